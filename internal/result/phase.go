package result

import "slices"

// Phase is one stretch of a load at a fixed rate. Its figures are of the requests that were due in it.
type Phase struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
	// Faults describes the fault of each dependency that had one.
	Faults map[string]string `json:"faults,omitempty"`
	Figures
	// Good and Missed divide the phase into equal intervals. Good counts the successes within the deadline.
	// Missed counts the iterations that were due, and had a failed or late request or were never started.
	Good   []int64 `json:"good"`
	Missed []int64 `json:"missed"`
	// Calls counts the calls that each built-in dependency got during it.
	Calls map[string]int64 `json:"calls,omitempty"`
	// Unreached is true where the subject had died before it began.
	Unreached bool `json:"unreached,omitempty"`
}

// Faulty reports whether a dependency had a fault in the phase.
func (p Phase) Faulty() bool { return len(p.Faults) > 0 }

// Interval is the length of the phase's intervals, in seconds.
func (p Phase) Interval() float64 { return p.Seconds / float64(max(len(p.Good), 1)) }

// merge adds the same phase of another generator or round.
func (p *Phase) merge(other *Phase) {
	p.Add(&other.Figures)
	for i := range min(len(p.Good), len(other.Good)) {
		p.Good[i], p.Missed[i] = p.Good[i]+other.Good[i], p.Missed[i]+other.Missed[i]
	}
}

// Healthy gives the phases before the first fault.
func (l *Load) Healthy() []Phase {
	if first := slices.IndexFunc(l.Phases, Phase.Faulty); first >= 0 {
		return l.Phases[:first]
	}
	return l.Phases
}

// FaultsBegan reports whether the subject lived until the first fault.
func (l *Load) FaultsBegan() bool {
	first := len(l.Healthy())
	return first < len(l.Phases) && !l.Phases[first].Unreached
}

// PhaseStart is the seconds of load before a phase.
func (l *Load) PhaseStart(phase int) (seconds float64) {
	for _, p := range l.Phases[:phase] {
		seconds += p.Seconds
	}
	return seconds
}

// Recovery is what followed the end of a fault, up to the next fault or the end of the load.
type Recovery struct {
	// Phase is the index of the first phase after the fault.
	Phase int
	// Seconds is the time until goodput was back. Where it never was, Never is true, and this is the time that was watched.
	Seconds float64
	Never   bool
}

// Goodput is back from the first moment at which it is near its healthy level, stays so for settleSeconds,
// and has no lasting relapse. One short stall of the machine, later on, is no relapse.
const (
	backShare, relapseShare = 0.95, 0.9
	settleSeconds           = 1.0
)

// stretch is some intervals in a row, as running totals that begin with zeros.
type stretch struct{ seconds, missed []float64 }

func stretchOf(phases []Phase) stretch {
	s := stretch{[]float64{0}, []float64{0}}
	for _, p := range phases {
		for _, missed := range p.Missed {
			last := len(s.seconds) - 1
			s.seconds, s.missed = append(s.seconds, s.seconds[last]+p.Interval()), append(s.missed, s.missed[last]+float64(missed))
		}
	}
	return s
}

// served is the share of the iterations due between two intervals that went well.
func (s stretch) served(from, to int, rate float64) float64 {
	return 1 - (s.missed[to]-s.missed[from])/(rate*(s.seconds[to]-s.seconds[from]))
}

// Recoveries returns one recovery for each faulty phase that is followed by a phase without faults.
func (l *Load) Recoveries() (all []Recovery) {
	if l.Pace == nil {
		return nil
	}
	healthy := 1.0
	if s := stretchOf(l.Healthy()); len(s.seconds) > 1 {
		healthy = s.served(0, len(s.seconds)-1, l.Pace.Rate)
	}
	for i := 1; i < len(l.Phases) && healthy > 0; i++ {
		if l.Phases[i-1].Faulty() && !l.Phases[i].Faulty() {
			r := stretchOf((&Load{Phases: l.Phases[i:]}).Healthy()).recovery(l.Pace.Rate, healthy)
			r.Phase = i
			all = append(all, r)
		}
	}
	return all
}

func (s stretch) recovery(rate, healthy float64) Recovery {
	end := len(s.seconds) - 1
	watched := s.seconds[end]
	settle := min(settleSeconds, watched/2)
	for i := 0; i < end && watched-s.seconds[i] >= settle/4; i++ {
		settled, _ := slices.BinarySearch(s.seconds, s.seconds[i]+settle-1e-9)
		if min(s.served(i, i+1, rate), s.served(i, min(settled, end), rate)) >= backShare*healthy && s.served(i, end, rate) >= relapseShare*healthy {
			return Recovery{Seconds: s.seconds[i]}
		}
	}
	return Recovery{Seconds: watched, Never: true}
}

// recoveryTime is the longest of a load's recoveries.
func recoveryTime(l *Load) (seconds float64, ok bool) {
	for _, r := range l.Recoveries() {
		seconds, ok = max(seconds, r.Seconds), true
	}
	return seconds, ok
}

func recoveryTimeIn(t *Trial, phase int) (float64, bool) {
	for _, r := range t.Load.Recoveries() {
		if r.Phase == phase {
			return r.Seconds, true
		}
	}
	return 0, false
}

func callsPerRequestIn(t *Trial, phase int) (float64, bool) {
	p, calls := &t.Load.Phases[phase], int64(0)
	for _, n := range p.Calls {
		calls += n
	}
	each, ok := quotient(float64(calls), float64(p.Requests()))
	return toHundredths(each), ok && len(p.Calls) > 0
}

// peakMemoryIn is the highest of the readings in a phase, which are about five a second.
func peakMemoryIn(t *Trial, phase int) (float64, bool) {
	if t.Usage == nil {
		return 0, false
	}
	var peak int64
	from, last := t.Load.PhaseStart(phase), phase == len(t.Load.Phases)-1
	for _, sample := range t.Usage.Series {
		if sample.At > from && (last || sample.At <= t.Load.PhaseStart(phase+1)) {
			peak = max(peak, sample.Bytes)
		}
	}
	return positive(float64(peak))
}
