package analysis

import (
	"fmt"
	"slices"
	"strings"

	"abreast/internal/number"
	"abreast/internal/result"
)

// loadSubject is what findings call the subject of a load on its own.
const loadSubject = "the server"

// LoadFindings gives the reasons to doubt one load on its own. A broken threshold is among them,
// as the invalid finding threshold-broken. The list is never nil.
func LoadFindings(load *result.Load, thresholds []result.Threshold) []Finding {
	// A single load has no warm-up, so it is analysed as a cold workload.
	x := newIndex(&result.Record{
		Run:    result.Run{Subjects: []result.Subject{{Name: loadSubject}}, Workloads: []result.Workload{{Shape: result.ShapeClosed, Cold: true}}},
		Trials: []result.Trial{{Subject: loadSubject, Round: 1, Load: load}},
	}, false)
	x.howToExpect = "with --expect-status"
	// Whoever asks for a rate needs no note that it set the throughput.
	detections := slices.DeleteFunc(applyRules(rules, x.cells), func(det *detection) bool { return det.code == codePacing && det.severity == SeverityNote })
	findings := merge(detections)
	for i := range findings {
		f := &findings[i]
		f.Subject, f.Message = "", strings.ToUpper(f.Message[:1])+f.Message[1:]
	}
	for _, threshold := range thresholds {
		value, measured := threshold.Measure(load)
		if measured && threshold.Allows(value) {
			continue
		}
		seen := "nothing was measured"
		if measured {
			seen = "it was " + number.InUnit(value, result.MetricNamed(threshold.Metric).Unit)
		}
		findings = append(findings, Finding{
			Code: "threshold-broken", Severity: SeverityInvalid, Voids: []string{}, Side: SideSubject,
			Message: fmt.Sprintf("The threshold %s did not hold: %s.", threshold.Text, seen),
			Advice:  "Fix the server, or lower the load.",
		})
	}
	sortFindings(findings)
	return findings
}
