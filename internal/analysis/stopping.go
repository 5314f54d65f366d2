package analysis

import (
	"slices"

	"abreast/internal/result"
)

func (a *analysis) stopped() *Stopped {
	switch {
	case !a.run.Complete || a.unpaired:
		return nil
	case a.run.Stopping == nil:
		return &Stopped{result.StoppedFixed, a.run.Rounds}
	}
	return &Stopped{a.run.Stopping.Reason, a.run.Rounds}
}

// Settled reports whether more rounds would change nothing that a record is asked for: its gate has
// failed, or each judged and gated comparison has an outcome or can get none, and so has the ranking.
func Settled(record *result.Record) bool {
	s := Analyse(record)
	var gated []Comparison
	if s.Gate != nil {
		if s.Gate.Outcome == GateFailed {
			return true
		}
		for _, check := range s.Gate.Checks {
			if gated = append(gated, check.Comparison); check.Outcome == GateUnclear && (check.isOpen() || check.Low != nil && check.Verdict != Invalid) {
				return false
			}
		}
	}
	for _, verdict := range s.Verdicts {
		for _, c := range verdict.Judged {
			isGated := slices.ContainsFunc(gated, func(g Comparison) bool { return g.Subject == c.Subject && g.Is(c.Measure) })
			if !isGated && c.isOpen() && record.Run.DroppedAt(c.Subject) == nil {
				return false
			}
		}
	}
	return !s.rankingOpen
}

// isOpen is true where more rounds could give a comparison an outcome. A comparison that a finding voids
// may still become significant, if its estimate is larger than the bias can account for.
func (c Comparison) isOpen() bool {
	return c.Low != nil && (c.Verdict == Unclear || c.Verdict == Invalid && c.open)
}
