package analysis

import (
	"slices"

	"abreast/internal/result"
)

const metricRecovery = "recovery_time"

// phaseRows measures each phase, in order.
func (c *cell) phaseRows() (out []*row) {
	for i, name := range c.workload.Phases {
		for _, m := range result.Metrics {
			r := c.row(m, "")
			r.Phase = Name(name)
			c.eachTrial(func(t *result.Trial) {
				if value, ok := m.InPhase(t, i); ok {
					r.add(t.Subject, t.Round, value)
					r.disturbed = r.disturbed || i >= len(t.Load.Healthy())
				}
			})
			if r.values != nil {
				out = append(out, r)
			}
		}
	}
	return out
}

// leastDifference is the smallest absolute difference that matters in goodput or recovery time, which may lie
// near 0, where ratios mislead. It is 0 for any other metric.
func (r *row) leastDifference() (least float64) {
	if r.Metric != "goodput" && r.Metric != metricRecovery {
		return 0
	}
	r.cell.eachTrial(func(t *result.Trial) {
		switch {
		case t.Load == nil || t.Load.Pace == nil:
		case r.Metric == "goodput":
			least = t.Load.Pace.Rate / 100
		default:
			for _, recovery := range t.Load.Recoveries() {
				least = max(least, 2*t.Load.Phases[recovery.Phase].Interval(), 2/t.Load.Pace.Rate)
			}
		}
	})
	return least
}

// notRecovered counts the rounds in which a subject's goodput never came back, in a row of recovery times.
func (r *row) notRecovered(subject string) (rounds int) {
	if r.Metric != metricRecovery {
		return 0
	}
	r.cell.eachTrial(func(t *result.Trial) {
		if t.Subject == subject && t.Load != nil && slices.ContainsFunc(t.Load.Recoveries(), func(recovery result.Recovery) bool {
			return recovery.Never && (r.Phase == "" || t.Load.Phases[recovery.Phase].Name == string(r.Phase))
		}) {
			rounds++
		}
	})
	return rounds
}

// beforeFaults gives a cell as it was until its first fault, which is all that most findings may rest on.
func (c *cell) beforeFaults() *cell {
	if len(c.workload.Phases) == 0 {
		return c
	}
	healthy := &cell{workload: c.workload, params: c.params}
	for _, s := range c.trialSets {
		own := *s
		own.cell, own.trials = healthy, nil
		for _, t := range s.trials {
			own.trials = append(own.trials, healthyPart(t))
		}
		healthy.trialSets = append(healthy.trialSets, &own)
	}
	healthy.link()
	return healthy
}

// healthyPart keeps what a trial counted before its first fault. It drops what was only summed over the whole.
func healthyPart(t *result.Trial) *result.Trial {
	own := *t
	own.Load, own.Dependencies = nil, nil
	if t.Usage != nil {
		own.Usage = &result.Usage{Cores: t.Usage.Cores}
	}
	own.Differences = slices.DeleteFunc(slices.Clone(t.Differences), func(d result.Difference) bool { return d.UnderFaults })
	if t.Load == nil {
		return &own
	}
	phases := t.Load.Healthy()
	l := &result.Load{
		Seconds: t.Load.PhaseStart(len(phases)), Samples: t.Load.Samples, Encodings: t.Load.Encodings,
		Generator: result.Generator{Limit: t.Load.Generator.Limit}, Address: t.Load.Address, OtherAddresses: t.Load.OtherAddresses,
	}
	for i := range phases {
		l.Add(&phases[i].Figures)
	}
	for _, d := range t.Dependencies {
		use := result.DependencyUse{Name: d.Name, Builtin: d.Builtin}
		for _, p := range phases {
			if calls, counted := p.Calls[d.Name]; counted && use.Calls == nil {
				use.Calls = &calls
			} else if counted {
				*use.Calls += calls
			}
		}
		own.Dependencies = append(own.Dependencies, use)
	}
	if len(phases) > 0 || l.Generator.Limit != "" {
		own.Load = l
	}
	return &own
}
