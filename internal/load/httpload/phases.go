package httpload

import (
	"time"

	"abreast/internal/result"
)

const (
	// A phase is counted in intervals of at least shortestInterval, and in at most mostIntervals.
	shortestInterval, mostIntervals = 50 * time.Millisecond, 400
	// faultSkew is how much sooner a fault may begin than the generator's clock has it.
	faultSkew = 100 * time.Millisecond
)

// phaseCounters is what one loop counts of a burst's phases. A request belongs to the phase in which it was due.
type phaseCounters []phaseCounter

type phaseCounter struct {
	from, to time.Duration
	// healthy is true before the first fault.
	healthy bool
	counter
	// By interval, good counts the successes in time, and kept the iterations with no failed or late request.
	good, kept []int64
}

func newPhaseCounters(s *shape) (c phaseCounters) {
	var from time.Duration
	healthy := true
	for _, phase := range s.Phases {
		healthy = healthy && len(phase.Faults) == 0
		intervals := min(max(phase.For.D()/shortestInterval, 1), mostIntervals)
		p := phaseCounter{from: from, to: from + phase.For.D(), healthy: healthy, good: make([]int64, intervals), kept: make([]int64, intervals)}
		p.latency.Reserve()
		c, from = append(c, p), p.to
	}
	return c
}

// at gives the index of the phase, and of the interval in it, that hold a time.
func (c phaseCounters) at(t time.Duration) (phase, interval int) {
	for phase < len(c)-1 && t >= c[phase].to {
		phase++
	}
	p := &c[phase]
	return phase, min(max(int(int64(t-p.from)*int64(len(p.good))/int64(p.to-p.from)), 0), len(p.good)-1)
}

// start counts an iteration as kept, until count sees one of its requests fail or come late.
func (c phaseCounters) start(u *user, due time.Duration) {
	phase, interval := c.at(due)
	c[phase].kept[interval]++
	u.due, u.onTime = due, true
}

// countRefusal records a 401 that was no expiry. The repeat that showed this is ours, and so is no goodput.
func (c phaseCounters) countRefusal(u *user, status int) {
	phase, _ := c.at(u.origin)
	c[phase].kinds[badStatus]++
	c[phase].addStatus(status)
	u.repeated = true
}

// count records a request's end.
func (c phaseCounters) count(u *user, k kind, now, deadline time.Duration) {
	phase, interval := c.at(u.origin)
	ended, _ := c.at(now + faultSkew)
	u.disturbed = !c[ended].healthy
	late := k == success && (now-u.origin > deadline || u.repeated)
	u.repeated = false
	if k == success && !late {
		c[phase].good[interval]++
	} else {
		if u.onTime {
			duePhase, dueInterval := c.at(u.due)
			c[duePhase].kept[dueInterval]--
			u.onTime = false
		}
		// A request that was still in time when a fault began counts in that fault's phase.
		hit, _ := c.at(min(now, u.origin+min(deadline, time.Second)) + faultSkew)
		for c[phase].healthy && phase < hit && !c[hit].healthy {
			phase++
		}
	}
	p := &c[phase]
	if p.kinds[k]++; late {
		p.late++
	}
	if p.bytes += u.parser.Size; k != notConnected {
		p.latency.Record(now - u.origin)
	}
	if k <= badCheck {
		p.addStatus(u.parser.Status)
	}
}

// phasesOf adds up the loops' counts of a finished burst.
func phasesOf(s *shape, loops []*loop) (phases []result.Phase) {
	for i, plan := range s.Phases {
		first := &loops[0].phases[i]
		n := time.Duration(len(first.good))
		phase := result.Phase{Name: plan.Name, Seconds: plan.For.D().Seconds(), Good: make([]int64, n), Missed: make([]int64, n)}
		for j := range n {
			phase.Missed[j] = s.dueBefore(first.from+plan.For.D()*(j+1)/n) - s.dueBefore(first.from+plan.For.D()*j/n)
		}
		for _, l := range loops {
			p := &l.phases[i]
			p.addTo(&phase.Figures, true)
			for j := range n {
				phase.Good[j], phase.Missed[j] = phase.Good[j]+p.good[j], phase.Missed[j]-p.kept[j]
			}
		}
		// An iteration that is due within a nanosecond of an interval's end may be counted in the next.
		var carry int64
		for j, missed := range phase.Missed {
			phase.Missed[j], carry = max(missed+carry, 0), min(missed+carry, 0)
		}
		phases = append(phases, phase)
	}
	return phases
}
