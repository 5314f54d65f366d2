package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"abreast/internal/analysis"
	"abreast/internal/result"
	"abreast/internal/stats"
)

// nextSteps says what to do about whatever keeps the run from answering.
func (v *view) nextSteps() (steps []string) {
	if marks := v.blockingMarks(); marks != "" {
		steps = append(steps, "Follow the advice of "+marks+", and run again.")
	}
	folder := cmp.Or(v.folder, "FOLDER")
	switch unclear := v.unclear(); {
	case !v.Complete, !v.measured():
	case len(v.Verdicts) == 0:
		steps = append(steps, "To compare, add a second subject, or run with --revs main,HEAD or --vary NAME=v1,v2.")
	case v.Stopped != nil && v.Stopped.Reason == result.StoppedBudget:
		steps = append(steps, "The budget was spent before all was settled. To go on, run the same command with: --resume --budget 10m --out "+shellescape.Quote(folder))
	case len(unclear) > 0 && v.Stopped != nil && v.Stopped.Reason == result.StoppedFixed:
		steps = append(steps, "To settle what is unclear, run with --rounds auto"+roundsClause(unclear)+".")
	case len(v.Verdicts) > 0 && v.isGrid() && !slices.ContainsFunc(v.Verdicts, func(o analysis.OverallVerdict) bool { return o.Verdict != analysis.Same }):
		steps = append(steps, "If the values should matter, check that the service reads a variable of that name.")
	}
	return steps
}

func (v *view) isGrid() bool {
	return slices.ContainsFunc(v.record.Run.Subjects, func(s result.Subject) bool { return s.Grid != "" })
}

// blockingMarks gives the marks of the findings that leave a subject with no verdict.
func (v *view) blockingMarks() string {
	var marks []string
	for i, group := range v.findingGroups {
		voids := slices.ContainsFunc(group.findings, func(f *analysis.Finding) bool { return len(f.Voids) > 0 })
		if group.severity() == analysis.SeverityInvalid || voids && slices.ContainsFunc(v.Verdicts, func(o analysis.OverallVerdict) bool {
			return (o.Verdict == analysis.Invalid || o.Verdict == analysis.Unclear) && slices.ContainsFunc(o.Judged, func(c analysis.Comparison) bool {
				return c.Verdict == analysis.Invalid && slices.Contains(c.Findings, group.code)
			})
		}) {
			marks = append(marks, markOf(i).Text)
		}
	}
	return strings.Join(marks, " and ")
}

// unclear lists the comparisons that leave the gate unclear or, without one, that have no verdict yet.
func (v *view) unclear() (open []analysis.Comparison) {
	if v.Gate == nil {
		return slices.DeleteFunc(v.deciding(), func(c analysis.Comparison) bool { return c.Verdict != analysis.Unclear || measuredOnce(&c) })
	}
	for _, check := range v.Gate.Checks {
		if v.Gate.Outcome == analysis.GateUnclear && check.Outcome == analysis.GateUnclear && check.Verdict != analysis.Invalid {
			open = append(open, check.Comparison)
		}
	}
	return open
}

// roundsClause says how many rounds would settle at least half of some comparisons, where that is known.
func roundsClause(unclear []analysis.Comparison) string {
	var needed stats.Sample
	for _, c := range unclear {
		needed = append(needed, float64(cmp.Or(c.RoundsNeeded, analysis.MostRounds+1)))
	}
	switch rounds := needed.Median(); {
	case rounds > analysis.MostRounds:
		return ""
	case rounds < slices.Max(needed):
		return fmt.Sprintf(": about %.0f rounds should settle most", rounds)
	default:
		return fmt.Sprintf(": about %.0f rounds should do", rounds)
	}
}
