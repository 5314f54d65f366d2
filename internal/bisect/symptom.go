package bisect

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"abreast/internal/analysis"
	"abreast/internal/result"
	"abreast/internal/stats"
)

// Symptom is the one way of failing the gate that a bisection follows: a metric in a cell, or a fault.
type Symptom struct {
	// Subject is the newer revision's name in the run of the two ends.
	Subject string
	// Measure has no metric for a fault.
	analysis.Measure
	// Fault is the invalid finding that only the newer revision has, such as failed requests.
	Fault *analysis.Finding
	// Limit is the gate's limit, as a fraction.
	Limit float64
	// base is 0 where a loss is the logarithm of a ratio. Otherwise a loss is a difference, and Limit a share of base.
	base float64
}

// SymptomOf picks, from a failed gate, the check that stands out most from its noise, or else the fault.
func SymptomOf(summary *analysis.Summary) *Symptom {
	var best *Symptom
	clearest := math.Inf(-1)
	for _, check := range summary.Gate.Checks {
		if check.Outcome != analysis.GateFailed {
			continue
		}
		s := &Symptom{Subject: check.Subject, Measure: check.Measure, Limit: check.Limit}
		if check.Ratio == nil {
			if s.base = 1; s.metric().Unit != "share" {
				s.base = cmp.Or(s.resultOf(summary, check.Baseline).Value, 1)
			}
		}
		e := s.lossesOf(summary, check.Comparison).Estimate(1e-9)
		if clarity := e.Mean / max(e.StdErr, 1e-9); clarity > clearest {
			best, clearest = s, clarity
		}
	}
	if best != nil {
		return best
	}
	for _, verdict := range summary.Verdicts {
		for _, code := range summary.Gate.Causes {
			if fault := faultOf(summary, verdict.Subject, code); fault != nil && faultOf(summary, verdict.Baseline, code) == nil {
				return &Symptom{Subject: verdict.Subject, Fault: fault}
			}
		}
	}
	return nil
}

// faultOf finds an invalid finding about a subject, with a code or, for "", any.
func faultOf(summary *analysis.Summary, subject, code string) *analysis.Finding {
	at := slices.IndexFunc(summary.Findings, func(f analysis.Finding) bool {
		return f.Severity == analysis.SeverityInvalid && (code == "" || f.Code == code) && (string(f.Subject) == subject || slices.Contains(f.Subjects, subject))
	})
	if at < 0 {
		return nil
	}
	return &summary.Findings[at]
}

func (s *Symptom) metric() *result.Metric { return result.MetricNamed(s.Metric) }

func (s *Symptom) resultOf(summary *analysis.Summary, subject string) analysis.Result {
	return summary.Results[slices.IndexFunc(summary.Results, func(r analysis.Result) bool { return r.Subject == subject && s.Is(r.Measure) })]
}

// Losses gives a subject's loss against its baseline in each round of a run. A fault is a loss of 1. A
// subject that failed in any other way is an Untestable.
func (s *Symptom) Losses(summary *analysis.Summary, subject string) (stats.Sample, error) {
	if s.Fault != nil && faultOf(summary, subject, s.Fault.Code) != nil {
		return stats.Sample{1}, nil
	}
	if fault := faultOf(summary, subject, ""); fault != nil {
		return nil, Untestable(fault.Message)
	}
	if s.Fault != nil {
		return stats.Sample{0}, nil
	}
	at := slices.IndexFunc(summary.Comparisons, func(c analysis.Comparison) bool { return c.Subject == subject && s.Is(c.Measure) })
	if at < 0 {
		return nil, Untestable(fmt.Sprintf("Its %s could not be measured.", s.metric().Title))
	}
	return s.lossesOf(summary, summary.Comparisons[at]), nil
}

// lossesOf works from the two results, since a comparison turns from ratios to differences where a round gives 0.
func (s *Symptom) lossesOf(summary *analysis.Summary, c analysis.Comparison) (losses stats.Sample) {
	const mostRatio = 100
	theirs := s.resultOf(summary, c.Baseline).Values
	for _, ours := range s.resultOf(summary, c.Subject).Values {
		at := slices.IndexFunc(theirs, func(v analysis.RoundValue) bool { return v.Round == ours.Round })
		if at < 0 {
			continue
		}
		change := ours.Value - theirs[at].Value
		if s.base == 0 && change != 0 {
			change = math.Log(min(max(ours.Value/theirs[at].Value, 1.0/mostRatio), mostRatio))
		}
		losses = append(losses, s.sign()*change)
	}
	return losses
}

// sign is 1 where a higher value is worse, and -1 where a lower one is.
func (s *Symptom) sign() float64 { return -float64(s.metric().Better) }

// LimitLoss is the gate's limit as a loss.
func (s *Symptom) LimitLoss() float64 {
	switch {
	case s.Fault != nil:
		return 0
	case s.base != 0:
		return s.Limit * s.base
	}
	return s.sign() * math.Log1p(s.sign()*min(s.Limit, 0.99))
}

// Share turns a loss into a limit for a gate.
func (s *Symptom) Share(loss float64) float64 {
	if s.base != 0 {
		return loss / s.base
	}
	return s.sign() * math.Expm1(s.sign()*loss)
}

// Confirmation reads the run of a suspect against an earlier commit, whose gate is for this symptom alone.
func (s *Symptom) Confirmation(summary *analysis.Summary, subject string) (Confirmation, error) {
	loss, err := s.Losses(summary, subject)
	switch {
	case err != nil:
		return Confirmation{}, err
	case s.Fault != nil:
		return Confirmation{Confirmed: loss[0] > 0, Cleared: loss[0] == 0, Loss: loss}, nil
	}
	outcome := summary.Gate.Outcome
	return Confirmation{Confirmed: outcome == analysis.GateFailed, Cleared: outcome == analysis.GatePassed, Loss: loss}, nil
}

// change writes a loss in the metric's own terms.
func (s *Symptom) change(e stats.Estimate, rounds int) *Change {
	if s.Fault != nil {
		return nil
	}
	scale := func(v float64) *float64 {
		if s.base == 0 {
			return new(math.Exp(min(v, 200)))
		}
		return &v
	}
	c, mean := &Change{Rounds: rounds}, s.sign()*e.Mean
	if c.Ratio = scale(mean); s.base != 0 {
		c.Ratio, c.Difference = nil, c.Ratio
	}
	if e.HasInterval() {
		c.Low, c.High = scale(mean-e.HalfWidth(stats.Alpha)), scale(mean+e.HalfWidth(stats.Alpha))
	}
	return c
}
