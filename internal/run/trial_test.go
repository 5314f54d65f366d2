package run

import (
	"errors"
	"testing"

	"abreast/internal/httpload"
	"abreast/internal/result"
	"abreast/internal/study"
)

func TestOneLostRequestIsNoHang(t *testing.T) {
	cell := planOf(t, "  w: {request: /}").Cells[0][0]
	tr, lost := &trial{cell: cell}, httpload.Tick{Failed: 1, Max: cell.Timeout.D()}
	for range 10 {
		if tr.isSilent(lost) || tr.isSilent(httpload.Tick{OK: 1}) {
			t.Fatal("a subject that still answers counts as hung")
		}
	}
	if lost.Failed = 16; !tr.isSilent(lost) {
		t.Error("16 timeouts in a row are no hang")
	}
}

func TestFailuresInALaterWorkloadCostOnlyThatOne(t *testing.T) {
	plan := planOf(t, "  w: {request: /}\n  x: {request: /, after: w}")
	r := &Runner{
		record:   &result.Record{Run: result.Run{Subjects: make([]result.Subject, 1)}},
		failures: map[[2]string]int{{"a", "x"}: mostFailures},
	}
	if owed := r.owed(&layOut(plan, 1)[0], &subject{Subject: plan.Subjects[0]}); len(owed) != 1 || owed[0].Name != "w" {
		t.Errorf("%d cells are owed", len(owed))
	}
}

func TestADependencyIsBlamedOnce(t *testing.T) {
	const ended = "The dependency db ended with exit status 1."
	for cause, want := range map[error]string{
		&result.Failure{Message: ended}: ended,
		errors.New("refused"):           "The dependency db failed: refused.",
	} {
		if got := new(Runner).blame(&study.Dependency{Name: "db", Per: study.PerRun}, cause).Error(); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

func TestStartingIsNoCostOfAMessage(t *testing.T) {
	series := []result.UsageSample{{At: 0, CPUSeconds: 8}, {At: 1, CPUSeconds: 9}, {At: 2, CPUSeconds: 9.5}}
	if late, early := cpuBefore(series, 1.2), cpuBefore(series, -0.1); late != 9 || early != 0 {
		t.Errorf("%v and %v", late, early)
	}
}
