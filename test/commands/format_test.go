//go:build linux

package commands_test

import (
	"testing"

	"abreast/internal/analysis"
	"abreast/internal/report"
)

func TestAResultsFolderOfFormat1Opens(t *testing.T) {
	for _, format := range report.Formats {
		if c := abreast(t, "testdata", "report", "format1", "--format", format).exits(0); c.stdout.Len() == 0 {
			t.Errorf("the %s report is empty", format)
		}
	}
	s := abreast(t, "testdata", "report", "format1", "--json").exits(0).summary()
	for _, c := range s.Comparisons {
		if c.Metric == "throughput" && c.Subject == "slow" && c.Verdict == analysis.Worse {
			return
		}
	}
	t.Errorf("slow is no longer worse: %+v", s.Comparisons)
}
