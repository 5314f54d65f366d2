package analysis

import (
	"fmt"
	"maps"
	"slices"

	"abreast/internal/number"
	"abreast/internal/result"
	"abreast/internal/stats"
)

// interference sums, over some trials, the shares of the machine's CPU that were not the run's.
type interference struct{ other, stolen, trials float64 }

func (c interference) with(m *result.Machine) interference {
	return interference{c.other + m.Other, c.stolen + m.Stolen, c.trials + 1}
}

func (c interference) share() float64 { return (c.other + c.stolen) / max(c.trials, 1) }

// noisyMachine is one note for the whole run. One bad round is enough to widen every interval.
func (a *analysis) noisyMachine() *detection {
	var seen interference
	rounds := map[int]interference{}
	for _, c := range a.cells {
		c.eachTrial(func(t *result.Trial) {
			if t.Machine != nil {
				seen, rounds[t.Round] = seen.with(t.Machine), rounds[t.Round].with(t.Machine)
			}
		})
	}
	when := "during the load"
	if seen.share() < 0.1 {
		for _, round := range slices.Sorted(maps.Keys(rounds)) {
			if rounds[round].share() > seen.share() {
				seen, when = rounds[round], fmt.Sprintf("in round %d", round)
			}
		}
		if seen.share() < 0.15 {
			return nil
		}
	}
	message := fmt.Sprintf("Other programs used %s of the machine's CPU %s", number.Percent(seen.other/seen.trials), when)
	if seen.stolen/seen.trials >= 0.01 {
		message += fmt.Sprintf(", and its host took %s", number.Percent(seen.stolen/seen.trials))
	}
	return &detection{
		rule: rule{code: "noisy-machine", merge: byRun, side: SideMachine}, severity: SeverityNote, message: message + ".",
		advice: "The intervals allow for it, but the absolute figures are worse than a quiet machine's. Stop the other work for narrower intervals.",
	}
}

// enoughFor is the number of requests that a percentile needs to have five values beyond it. It is capped
// at 1,000, where p99.9 first differs from the maximum.
func enoughFor(quantile float64) int64 {
	return min(int64(5/(1-quantile)+0.5), 1000)
}

func fewSamples(s *trialSet) *detection {
	var counts stats.Sample
	for _, load := range s.loads() {
		if n := load.Latency.Count(); n > 0 {
			counts = append(counts, float64(n))
		}
	}
	if len(counts) == 0 {
		return nil
	}
	n := int64(counts.Median())
	det := &detection{severity: SeverityNote, weight: -float64(n), advice: "Raise the duration or the load, or read a lower percentile."}
	for _, m := range result.Metrics {
		if m.Quantile > 0 && m.Quantile < 1 && n < enoughFor(m.Quantile) {
			det.affects = append(det.affects, m.Name)
		}
	}
	if len(det.affects) == 0 {
		return nil
	}
	det.message = fmt.Sprintf("%s served only %s in a trial, too few for its %s", s.subject.Name, number.Plural(n, "request"), title(det.affects[0]))
	if len(det.affects) > 1 {
		det.message += " and those above"
	}
	det.message += "."
	return det
}

// heldAtUpperBound is true where a search ended at the study's bound, not at the subject's.
func heldAtUpperBound(t *result.Trial) bool {
	return t.Breakpoint != nil && t.Breakpoint.Broke == "" || t.Capacity != nil && t.Capacity.Bound == result.BoundByStudy
}

// limitNotReached detects a search whose result is only a lower bound. Two subjects that both held the
// highest load may still differ.
func limitNotReached(s *trialSet) *detection {
	t := s.usually(heldAtUpperBound)
	if t == nil {
		return nil
	}
	det := &detection{severity: SeverityNote, voids: []string{headline(s.cell.workload)}, direction: Pessimistic}
	if t.Breakpoint != nil {
		det.message = fmt.Sprintf("%s held to the ramp's top of %s connections, so its breakpoint is higher than that.", t.Subject, number.Count(int64(t.Breakpoint.Connections)))
		det.advice = "Ramp higher, tighten the thresholds, or lower the subjects' limits."
	} else {
		det.message = fmt.Sprintf("%s held the highest rate allowed, %s req/s, so its capacity is higher than that.", t.Subject, number.Short(t.Capacity.Requests))
		det.advice = "Raise capacity.to, or leave it out."
	}
	return det
}

func coarseTiming(s *trialSet) *detection {
	t := s.usually(func(t *result.Trial) bool {
		return t.Drain != nil && t.Drain.ResolutionSeconds > 0.05*t.Drain.Seconds
	})
	if t == nil {
		return nil
	}
	d, metrics := t.Drain, []string{"drain_time", "join_time"}
	det := &detection{
		severity: SeverityNote, affects: metrics, weight: d.ResolutionSeconds,
		message: fmt.Sprintf("The drain of %s took %s s, but was timed from %s, which is good only to about %s s.", t.Subject, number.Short(d.Seconds), d.From, number.Short(d.ResolutionSeconds)),
		advice:  "Use more messages, commit offsets more often, or time the drain from the built-in echo with kafka.calls.",
	}
	if 2*d.ResolutionSeconds >= d.Seconds {
		det.voids = metrics[:1]
	}
	return det
}

// unequalWork detects a subject that may hold more memory only because it served more requests.
func unequalWork(s *trialSet) *detection {
	grows := s.usually(func(t *result.Trial) bool {
		c := quarterMinimaOf(t, resident)
		return c.risesSteadily() && c.rise() >= max(5e6, 0.05*c[0])
	})
	if s.cell.workload.Shape != result.ShapeClosed || grows == nil {
		return nil
	}
	for _, rival := range s.rivals() {
		ours, theirs := s.typical("throughput"), rival.typical("throughput")
		memory, rivalMemory := s.typical("rss_end"), rival.typical("rss_end")
		// The extra work explains the gap only if the memory per request is not far above the rival's.
		explicable := memory*theirs <= 1.5*rivalMemory*ours
		if theirs > 0 && ours >= 1.05*theirs && memory > rivalMemory && explicable {
			return &detection{
				severity: SeverityNote, voids: loadMemory, direction: Pessimistic, factor: ours / theirs, weight: ours / theirs,
				message: fmt.Sprintf("Memory was compared at unequal work: %s served %s times as many requests as %s, and its memory grew as it did.", s.subject.Name, number.Short(ours/theirs), rival.subject.Name),
				advice:  "To compare memory at equal work, set a rate or a number of iterations.",
			}
		}
	}
	return nil
}
