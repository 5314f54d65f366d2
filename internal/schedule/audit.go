package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"abreast/internal/model"
	"abreast/internal/result"
	"abreast/internal/stats"
)

// A paused subject's clock runs on, so a rate limiter gathers tokens in the pauses and a cache expires
// in them. No list could hold all such causes. So unbroken time is the truth, and slices count only
// while they agree with it.

// Reading is what a subject did in some time under load.
type Reading struct {
	Successes, Seconds float64
	// CPU and DependencyCPU are in seconds, and 0 where they are unknown. Waited sums the latencies.
	CPU, DependencyCPU, Waited float64
}

// cost is the CPU time for each success or, where that is unknown, the time.
func (r Reading) cost() float64 { return cmp.Or(r.CPU, r.Seconds) / (r.Successes + 1) }

// Sum adds readings up.
func Sum(readings ...Reading) (sum Reading) {
	for _, r := range readings {
		sum = Reading{sum.Successes + r.Successes, sum.Seconds + r.Seconds, sum.CPU + r.CPU, sum.DependencyCPU + r.DependencyCPU, sum.Waited + r.Waited}
	}
	return sum
}

// EndOf gives the last second of a warm-up, or its second half if that is shorter. It reports false
// where that is too short to tell anything.
func EndOf(w *result.Warmup) (Reading, bool) {
	if w == nil || w.Seconds < 1 {
		return Reading{}, false
	}
	var r Reading
	from := w.Seconds - min(w.Seconds/2, 1)
	for _, p := range w.Series {
		if p.At >= from {
			r.Successes, r.Seconds = r.Successes+float64(p.OK), r.Seconds+p.Seconds
		}
	}
	if i := slices.IndexFunc(w.Usage, func(u result.UsageSample) bool { return u.At >= from }); i >= 0 && i < len(w.Usage)-1 {
		first, last := w.Usage[i], w.Usage[len(w.Usage)-1]
		r.CPU = (last.CPUSeconds - first.CPUSeconds) / (last.At - first.At) * r.Seconds
	}
	return r, r.Seconds > 0
}

// Gap is the logarithm of how much faster a subject ran in slices than in unbroken time. A machine
// whose speed wanders changes the throughput too, but not the share of its time in which the subject
// is busy. So where the CPU time is known, a change in throughput counts as far as the busy share
// confirms it, or as far as it exceeds the machine's usual wander. The latter is for a cache that takes
// CPU to refresh, which leaves its subject as busy as ever.
func Gap(unbroken, sliced Reading) float64 {
	rate := math.Log((sliced.Successes + 1) / sliced.Seconds * unbroken.Seconds / (unbroken.Successes + 1))
	if unbroken.CPU <= 0 || sliced.CPU <= 0 {
		return rate
	}
	busy := math.Log(sliced.CPU / sliced.Seconds * unbroken.Seconds / unbroken.CPU)
	return stats.Sample{rate, busy, past(rate, wander)}.Median()
}

// wander is how much the speed of a machine usually changes from one second to the next.
const wander = 0.1

// past gives the part of a difference that lies beyond an allowance.
func past(difference, allowance float64) float64 {
	return difference - min(max(difference, -allowance), allowance)
}

// GapOf is Gap for any load. An open one sets its own throughput, so there the cost of a request and its
// latency count too. The latency of a subject that mostly idles wanders more than the machine does.
func GapOf(cell *model.Cell, unbroken, sliced Reading) float64 {
	if !cell.Pacing.Open() {
		return Gap(unbroken, sliced)
	}
	latency := func(r Reading) float64 { return (r.Waited + 1e-6) / (r.Successes + 1) }
	gaps := []float64{past(math.Log(latency(unbroken)/latency(sliced)), 2*wander), past(math.Log(unbroken.cost()/sliced.cost()), wander)}
	return slices.MaxFunc(gaps, func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
}

const (
	// tolerance is the gap that slices may have. A gap over wideGap in every pair needs no significance test.
	tolerance, wideGap = 0.04, 0.25
	// auditAlpha is the significance level of each look at the gaps.
	auditAlpha = 0.01
	// An audit takes pairs of an unbroken stretch and a sliced one.
	fewestPairs, mostPairs = 3, 8
)

// Stretch is the length of the stretches in an audit of some slices.
func Stretch(duration, slice time.Duration) time.Duration {
	return min(duration, max(time.Second, slice, min(3*slice, 1500*time.Millisecond)))
}

// Gaps holds one subject's Gap in one cell for each pair of an unbroken and a sliced stretch.
type Gaps stats.Sample

func (g Gaps) size() float64 { return math.Abs(stats.Sample(g).Mean()) }

// Suspect reports whether the mean gap is past the tolerance, and past what other programs on the machine explain.
func (g Gaps) Suspect(machine *result.Machine) bool {
	noise := 0.0
	if machine != nil {
		noise = machine.Other + machine.Stolen
	}
	return g.size() > max(tolerance, noise/math.Sqrt(float64(len(g))))
}

// Certain reports whether the mean gap is past the tolerance, and statistically significant.
func (g Gaps) Certain() bool {
	return len(g) >= fewestPairs && g.size() > tolerance && (slices.Min(g) > wideGap || slices.Max(g) < -wideGap || stats.Sample(g).Estimate(0).P() <= auditAlpha)
}

// Outcome is what an audit has shown of one subject so far.
type Outcome int

// The outcomes.
const (
	Undecided Outcome = iota
	Agrees
	Disagrees
)

// Judge gives the outcome of an audit so far. Slices agree unless the gap is certain, or may yet become so.
func (g Gaps) Judge() Outcome {
	switch {
	case g.Certain():
		return Disagrees
	case g.size() <= tolerance, len(g) >= mostPairs, len(g) >= fewestPairs && g.size() < stats.Sample(g).Estimate(0).StdErr:
		return Agrees
	}
	return Undecided
}

// JudgeLonger audits longer slices for a subject whose shorter ones disagreed. Here it is agreement that must be proved.
func (g Gaps) JudgeLonger() Outcome {
	switch {
	case len(g) >= fewestPairs && g.size()+stats.Sample(g).Estimate(0).StdErr <= tolerance:
		return Agrees
	case len(g) > fewestPairs, g.size() > 2*tolerance:
		return Disagrees
	}
	return Undecided
}

// Disagreement is a subject whose slices disagree with unbroken time.
type Disagreement struct {
	Subject string
	Gaps    Gaps
}

// Longer gives the slice to try next, or 0 if the window would hold too few. What a pause leaves behind is
// at best spread over the slice that follows it.
func (d *Disagreement) Longer(cell *model.Cell, slice time.Duration) time.Duration {
	const least, step = 250 * time.Millisecond, 50 * time.Millisecond
	longer := max(time.Duration(float64(slice)*max(2*d.Gaps.size()/tolerance, 3)), least).Round(step)
	if longer > cell.Pacing.Duration/usualTurns {
		return 0
	}
	return longer
}

func (d *Disagreement) describe(kind string) string {
	change, way := math.Expm1(stats.Sample(d.Gaps).Mean()), "faster"
	if change < 0 {
		change, way = -change, "slower"
	}
	return fmt.Sprintf("%s runs at least %.0f%% %s in %s than in unbroken time, as with a rate limiter, a cache that expires or a queue that builds up",
		d.Subject, 100*change, way, kind)
}

// Blocks is the error for a disagreement that no slice is long enough to end.
func (d *Disagreement) Blocks() error {
	return NeedsBlocks{Why: d.describe("slices") + " (without that, or with a much longer duration, slices would do)"}
}

// Slices is the error for a disagreement that slices of some length do not have.
func (d *Disagreement) Slices(length time.Duration) error {
	return NeedsLongerSlices{Bound{length, d.describe("finer ones")}}
}

// Outran is for a search whose tries took turns. It finds a subject that held a rate which it did not
// reach in its unbroken warm-up, and is nil for any other trial.
func Outran(t *result.Trial) error {
	unbroken, known := EndOf(t.Warmup)
	if !known || t.Capacity == nil || t.Capacity.Requests == 0 {
		return nil
	}
	held := Reading{Successes: float64(t.Load.OK), Seconds: t.Load.Seconds}
	if t.Usage != nil {
		held.CPU = t.Usage.CPUSeconds
	}
	if gaps := (Gaps{Gap(unbroken, held)}); gaps[0] > 0 && gaps.Suspect(t.Machine) {
		return (&Disagreement{t.Subject, gaps}).Blocks()
	}
	return nil
}
