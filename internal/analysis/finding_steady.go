package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"abreast/internal/number"
	"abreast/internal/result"
	"abreast/internal/stats"
)

const warmupAdvice = "Use warmup: auto, with a higher max if it was cut short. To measure a cold start on purpose, set cold: true."

// notSteady detects a subject that was still warming up, which voids its speed, or that slows down.
func notSteady(s *trialSet) *detection {
	w := s.cell.workload
	if w.Cold || w.Shape == result.ShapeDrain {
		return nil
	}
	det := cmp.Or(drifting(s), cutShort(s), stillCompiling(s), coldJVM(s))
	if det != nil && det.transient {
		det.voids, det.direction, det.advice = append(s.speed(), "cpu_per_request"), Pessimistic, warmupAdvice
	}
	return det
}

// constantLoad is true where the offered load is known to stay the same throughout a trial.
func constantLoad(t *result.Trial) bool {
	return t.Loaded() && t.Script == nil && t.Breakpoint == nil && rampShare(t.Load) == 0
}

// endQuarters returns the first and the last quarter of a load's series, or nils if it is too short.
func endQuarters(t *result.Trial) (first, last []result.Point) {
	if !constantLoad(t) {
		return nil, nil
	}
	points := t.Load.Series
	// The last point is left out, because connections run out of work one by one there.
	if n := len(points); n > 4 {
		points = points[:n-1]
	}
	quarter := len(points) / 4
	return points[:quarter], points[len(points)-quarter:]
}

// drift is how one trial changed between its first and its last quarter.
type drift struct {
	// gain is above 1 where the subject sped up.
	gain     float64
	from, to float64
	// unit is req/s, or ms where the study sets the throughput and only latency can move.
	unit string
}

func driftOf(t *result.Trial) drift {
	first, last := endQuarters(t)
	// Failures that begin during the load change the speed of everything, and have a finding of their own.
	if len(first) == 0 || float64(t.Load.Failed.Total()) > mostFailed*float64(t.Load.Requests()) {
		return drift{gain: 1}
	}
	if t.Load.Pace != nil || thinks(t) {
		// Latency varies far more than throughput, so its change is damped. Only a fall counts, because a rise
		// means a queue, which rate-missed reports.
		from, to := typicalLatency(first), typicalLatency(last)
		return drift{max(1+((from+1)/(to+1)-1)/3, 1), from, to, "ms"}
	}
	from, early := rateOf(first)
	to, late := rateOf(last)
	// With few responses for each connection, they arrive in bunches and give no reliable rate.
	if max(early, late) < int64(max(50, 5*t.Load.Connections.Planned)) {
		return drift{gain: 1}
	}
	return drift{(to + 1e-9) / (from + 1e-9), from, to, "req/s"}
}

func rateOf(points []result.Point) (rate float64, responses int64) {
	var seconds float64
	for _, p := range points {
		responses, seconds = responses+p.OK, seconds+p.Seconds
	}
	return float64(responses) / max(seconds, 1e-9), responses
}

func typicalLatency(points []result.Point) float64 {
	var means stats.Sample
	for _, p := range points {
		if p.OK > 0 {
			means = append(means, p.Mean)
		}
	}
	if len(means) == 0 {
		return 0
	}
	return means.Median()
}

// These are the least gains or losses that must appear in nearly every round, for runs of 1, 2, 3 and more
// rounds. The speed of a shared machine varies by a third within a second, so a subject that follows the
// machine's speed needs a larger change.
var (
	leastGain          = []float64{1.7, 1.35, 1.25, 1.15}
	leastGainWandering = []float64{2.6, 1.9, 1.6, 1.4, 1.3}
)

// followsTheMachine is true where the machine's speed, and not a timer, may set that of the load.
func followsTheMachine(t *result.Trial) bool {
	if !t.Loaded() {
		return false
	}
	busy, known := t.SubjectBusy()
	return !known || busy >= 0.3 || t.Load.GeneratorBusy() >= 0.3 || t.AvailableSeconds() < 0.9*t.Load.Seconds
}

// ownDrift is the part of a trial's drift that its rivals in the same slices did not share. It reports
// false where no rival was interleaved with the subject.
func (s *trialSet) ownDrift(t *result.Trial) (drift, bool) {
	var others stats.Sample
	for _, rival := range s.cell.trialSets {
		for _, o := range rival.trials {
			if rival != s && !s.unpaired && o.Round == t.Round && t.SliceSeconds > 0 && followsTheMachine(o) {
				others = append(others, driftOf(o).gain)
			}
		}
	}
	d := driftOf(t)
	if others == nil {
		return d, false
	}
	d.gain = stats.Sample{d.gain, d.gain / others.Median(), 1}.Median() // This is the gain nearer to 1, or 1 if their directions differ.
	return d, true
}

func drifting(s *trialSet) *detection {
	var whole, own []drift
	for _, t := range s.trials {
		whole = append(whole, driftOf(t))
		if d, ok := s.ownDrift(t); ok {
			own = append(own, d)
		}
	}
	if s.usually(followsTheMachine) == nil {
		return s.driftPast(whole, leastGain)
	}
	return cmp.Or(s.driftPast(whole, leastGainWandering), s.driftPast(own, leastGain))
}

// driftPast detects a drift that nearly all rounds show.
func (s *trialSet) driftPast(drifts []drift, leastByRounds []float64) *detection {
	n := len(drifts)
	if n == 0 {
		return nil
	}
	slices.SortFunc(drifts, func(a, b drift) int { return cmp.Compare(a.gain, b.gain) })
	least, excused, typical := leastByRounds[min(n, len(leastByRounds))-1], n/6, drifts[n/2]
	change := fmt.Sprintf("from %s to %s %s between the first and the last quarter of the window", number.Short(typical.from), number.Short(typical.to), typical.unit)
	switch {
	case drifts[excused].gain >= least:
		return &detection{
			severity: SeverityWarning, weight: typical.gain, transient: true,
			message: fmt.Sprintf("%s was still warming up: it went %s.", s.subject.Name, change),
		}
	case drifts[n-1-excused].gain <= 1/least:
		return &detection{
			severity: SeverityWarning, weight: 1 / typical.gain, affects: s.speed(),
			message: fmt.Sprintf("%s slowed down, %s, so its figures depend on the duration.", s.subject.Name, change),
			advice:  "Look for state that grows with the requests, or for throttling. With iterations in place of duration, all subjects do the same work.",
		}
	}
	return nil
}

func cutShort(s *trialSet) *detection {
	t := s.usually(func(t *result.Trial) bool { return t.Warmup != nil && t.Warmup.Capped })
	if t == nil {
		return nil
	}
	return &detection{
		severity: SeverityWarning, transient: true,
		message: fmt.Sprintf("%s was still speeding up when its warm-up reached the cap of %s s.", t.Subject, number.Short(t.Warmup.Seconds)),
	}
}

// stillCompiling detects warm-up without any drift. A JVM's throughput stays flat for seconds, while its
// compiler uses the CPU time that the compiled code saves.
func stillCompiling(s *trialSet) *detection {
	t := s.usually(func(t *result.Trial) bool {
		return t.Loaded() && t.Usage != nil && t.Usage.CPUSeconds > 0 && t.Usage.CompilerSeconds >= max(0.2*t.Usage.CPUSeconds, 0.1*t.AvailableSeconds())
	})
	if t == nil {
		return nil
	}
	share := t.Usage.CompilerSeconds / t.Usage.CPUSeconds
	return &detection{
		severity: SeverityWarning, transient: true, weight: share,
		message: fmt.Sprintf("%s was still warming up: its JIT compiler took %s of its CPU during the window.", t.Subject, number.Percent(share)),
	}
}

// coldJVM detects a JVM with almost no warm-up, in a place that cannot see the compiler's work.
func coldJVM(s *trialSet) *detection {
	if !s.jvm {
		return nil
	}
	t := s.usually(func(t *result.Trial) bool {
		return t.Start != nil && constantLoad(t) && (t.Usage == nil || t.Usage.CompilerSeconds == 0) && t.Capacity == nil && t.Load.Seconds < 30 && (t.Warmup == nil || t.Warmup.Seconds < 1)
	})
	if t == nil {
		return nil
	}
	return &detection{
		severity: SeverityWarning, transient: true,
		message: fmt.Sprintf("%s is a JVM, and was measured after less than a second of warm-up, while it still compiles its code.", t.Subject),
	}
}

// missedStall detects windows that mostly end before a stall which the subject is known to have. Each
// window would have lost at most that much time.
func missedStall(s *trialSet) *detection {
	stall := s.cell.workload.Stalls[s.subject.Name]
	t := s.usually(func(t *result.Trial) bool { return t.Loaded() && result.Millis(t.Load.Latency.Max()) < stall/2 })
	if t == nil {
		return nil
	}
	return &detection{
		severity: SeverityWarning, voids: s.speed(), direction: Optimistic, factor: 1 + stall/1000/t.Load.Seconds,
		message: fmt.Sprintf("%s once stalled for %s ms, but most of its windows of %s s hold no such stall.", t.Subject, number.Short(stall), number.Short(t.Load.Seconds)),
		advice:  "Raise the duration until each window holds several stalls.",
	}
}

// deferredWork detects a subject that leaves work until after its load. An ordinary exit takes far less CPU.
func deferredWork(s *trialSet) *detection {
	var starts int
	var late []*result.Deferred
	for _, t := range s.trials {
		if t.Usage != nil && t.Usage.Deferred != nil {
			if starts++; t.Usage.Deferred.CPUSeconds >= max(0.4, 0.1*t.Usage.Deferred.LoadCPUSeconds) {
				late = append(late, t.Usage.Deferred)
			}
		}
	}
	if 2*len(late) <= starts {
		return nil
	}
	d := late[len(late)/2]
	return &detection{
		severity: SeverityWarning, voids: append(s.speed(), "cpu_per_request"), direction: Optimistic, wholeWorkload: true,
		message: fmt.Sprintf("%s used %s s of CPU after its load had ended, beside %s s under load, so it puts work off that no figure counts.",
			s.subject.Name, number.Short(d.CPUSeconds), number.Short(d.LoadCPUSeconds)),
		advice: "Have it flush within the window, or raise the duration until the last flush is a small part of the work.",
	}
}
