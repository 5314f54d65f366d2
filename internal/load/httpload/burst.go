package httpload

import "time"

const (
	// rampStep is how often a ramp's level is brought up to date.
	rampStep = 5 * time.Millisecond
	// abandonAfter is how long a cancelled burst waits for the requests in flight.
	abandonAfter = 40 * time.Millisecond
)

// progress is how far a loop has come in a burst.
type progress struct {
	burst *shape
	tally *tally
	// closeAt is when requests stop being started, and giveUpAt when those in flight are dropped.
	closeAt, giveUpAt time.Duration
	level             int
	rampAt, flushAt   time.Duration
	underway          int // iterations
	// firstWave is the latest start of a request that meets an empty subject, just woken. It is negative if those requests are timed too.
	firstWave time.Duration

	paced bool
	next  int64 // iteration, at a fixed rate
	free  queue
	// phases is nil for a burst without any.
	phases phaseCounters

	timing
}

// run loads for one burst that began at epoch.
func (l *loop) run(s *shape, t *tally, epoch time.Time) {
	l.age += epoch.Sub(l.epoch)
	l.epoch, l.sweepAt = epoch, l.plan.timeout
	l.progress = progress{
		burst: s, tally: t, closeAt: s.closeAt, giveUpAt: never, firstWave: -1,
		paced: s.Rate > 0, next: int64(l.number), free: queue{ring: l.free.ring}, phases: newPhaseCounters(s),
	}
	l.batch.from, l.flushAt = 0, t.nextPoint(0)
	l.awake = l.wire.work(func() {
		l.start()
		for {
			until := l.runDueTimers()
			if l.over() {
				break
			}
			l.turn(until)
		}
	})
	for i := range l.users {
		if u := &l.users[i]; u.state == connecting || u.state == awaiting {
			l.hangUp(u)
			u.state = parked
			l.busy--
		}
	}
	l.session.flush()
	l.flush()
}

func (l *loop) start() {
	// A count of iterations is exact only if none is left over from the burst before.
	afresh := l.burst.Iterations > 0
	if afresh {
		l.sleepers = l.sleepers[:0]
	}
	for _, u := range l.sleepers {
		l.batch.think += u.thought
	}
	l.level = l.burst.level(l.tick())
	for i := range l.users {
		u := &l.users[i]
		if u.late, u.onTime, u.disturbed = 0, false, false; afresh {
			u.state, u.steps = parked, nil
		}
		if u.steps != nil {
			l.underway++
		}
		if u.state == parked {
			l.tick()
			l.advance(u)
			u.freeSince = 0
		}
	}
	// In a flow the first wave holds some steps more often than others, so leaving it out would bias their mix.
	if l.burst.Slice && len(l.plan.steps) == len(l.plan.flows) {
		l.firstWave = l.now
	}
}

// runDueTimers does all that is due by the clock, and returns when more will be.
func (l *loop) runDueTimers() time.Duration {
	if order := l.burst.order.Load(); order != carryOn {
		l.closeAt = min(l.closeAt, l.now)
		if order == abandon {
			l.giveUpAt = min(l.giveUpAt, l.now+abandonAfter)
		}
	}
	if l.now >= l.flushAt {
		l.flush()
	}
	until := min(l.flushAt, l.giveUpAt)
	if l.now >= l.closeAt {
		return until
	}
	if len(l.burst.Stages) > 0 {
		until = min(until, l.ramp())
	}
	until = min(until, l.closeAt, l.wakeUsers())
	if l.paced {
		until = min(until, l.pace())
	}
	if len(l.sleepers) > 0 { // a request that was just started may have failed at once
		until = min(until, l.sleepers[0].wake)
	}
	return until
}

func (l *loop) over() bool {
	switch {
	case l.busy > 0:
		return l.now >= l.giveUpAt
	case l.now >= l.closeAt:
		return true
	case l.paced:
		return l.next >= l.burst.planned && l.now >= l.burst.end && (l.underway == 0 || l.burst.Iterations == 0)
	}
	return l.underway == 0 && l.burst.spent()
}

// ramp starts the users that the level has reached. Those above it stop when their iterations end.
func (l *loop) ramp() time.Duration {
	if l.now < l.rampAt {
		return l.rampAt
	}
	before := l.level
	l.level, l.rampAt = l.burst.level(l.now), l.now+rampStep
	if l.now >= l.burst.rampEnd {
		l.rampAt = never
	}
	for i := before / l.loops * l.plan.job.Streams; i < len(l.users) && l.users[i].seat <= l.level; i++ {
		if u := &l.users[i]; u.state == parked {
			l.tick()
			l.advance(u)
		}
	}
	return l.rampAt
}

// pace starts the iterations that are due and have a free user.
func (l *loop) pace() time.Duration {
	s := l.burst
	for ; l.next < s.planned; l.next = s.after(l.next, l.number, l.loops) {
		if l.free.count == 0 {
			return never
		}
		due := s.due(l.next)
		if due > l.tick() {
			return due
		}
		u := l.free.pop()
		l.batch.started++
		if u.late = 0; u.freeSince > due {
			l.batch.waited++
		} else {
			u.late = l.now - due
			l.batch.lateness.Record(u.late)
		}
		if l.phases != nil {
			l.phases.start(u, due)
		}
		l.begin(u)
		l.resume(u, due)
	}
	if l.now < s.end {
		return s.end
	}
	return never
}
