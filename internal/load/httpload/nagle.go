package httpload

import (
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"abreast/internal/result"
)

const (
	// ackDelay is how long Linux holds an acknowledgement back. A response that waited for one took
	// at least stalled.
	ackDelay, stalled = 40 * time.Millisecond, 35 * time.Millisecond
	// leastStall is the least gain, in milliseconds, that tells of a stall.
	leastStall = 10
	// The experiment is given up after nagleBudget, unless it has too few pairs to say anything,
	// and after nagleLimit in any case.
	nagleBudget, nagleLimit = 3 * time.Second, 10 * time.Second
	fewestPairs, mostPairs  = 3, 40
)

// NagleTest describes the experiment of ConfirmNagle.
type NagleTest struct {
	// Slow gives the fraction of slow responses of each step that may stall, by its index in the load's Steps.
	Slow map[int]float64 `json:"slow"`
	// Idle is how long a connection rested between iterations, at a fixed rate.
	Idle time.Duration `json:"idle,omitempty"`
}

// ConfirmNagle tests whether the responses of a load that an engine has just made waited for delayed
// acknowledgements, and sets load.QuickAck if the test decides that, either way. It sends nothing
// unless the latencies leave room for such a wait. The outcome holds NextSeq, if anything was sent.
func ConfirmNagle(ctx context.Context, experiment func(context.Context, Experiment) (Outcome, error), load *result.Load) (Outcome, error) {
	test := &NagleTest{Slow: map[int]float64{}}
	steps := load.Steps
	if len(steps) == 0 {
		steps = []result.StepFigures{{Figures: load.Figures}}
	}
	waited := load.Latency.Mean().Seconds() * float64(load.Latency.Count())
	for i := range steps {
		var slow float64
		steps[i].Latency.Each(func(latency time.Duration, n int64) {
			if latency >= stalled {
				slow += float64(n)
			}
		})
		// The stalls must be able to account for a part of all waiting that matters.
		if share := slow / float64(steps[i].Latency.Count()); steps[i].OK > 0 && slow >= 3 && share >= 0.03 && slow*ackDelay.Seconds() >= 0.04*waited {
			test.Slow[i] = share
		}
	}
	if len(test.Slow) == 0 {
		return Outcome{}, nil
	}
	if pace := load.Pace; pace != nil && pace.Started > 0 {
		test.Idle = time.Duration((load.Seconds*float64(load.Connections.Planned) - waited - load.ThinkSeconds) / float64(pace.Started) * float64(time.Second))
	}
	outcome, err := experiment(ctx, Experiment{Nagle: test})
	load.QuickAck = outcome.QuickAck
	return outcome, err
}

// pairs holds a step's latencies in milliseconds, with delayed acknowledgements and with immediate ones.
type pairs struct{ delayed, immediate []float64 }

// decide reports whether the gain is statistically significant, and whether there is a decision either way.
// A latency that varies by itself must not pass for a stall.
func (p *pairs) decide() (stall, decided bool) {
	n := float64(len(p.immediate))
	if n < fewestPairs {
		return false, false
	}
	gains := make([]float64, len(p.immediate))
	for i := range gains {
		gains[i] = p.delayed[i] - p.immediate[i]
	}
	gain, deviation := stat.MeanStdDev(gains, nil)
	margin := deviation / math.Sqrt(n)
	if gain < leastStall {
		return false, gain+2*margin < 2*leastStall
	}
	stall = gain > margin*distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.999)
	return stall, stall
}

// nagleRun is the experiment on one connection, so that no request queues behind another.
type nagleRun struct {
	*loop
	user *user
	// slow is NagleTest.Slow by the index in plan.steps. It is 0 for a step that is not tested.
	slow []float64
	idle time.Duration
	// pause is how long the connection would rest, under load, before its next request.
	pause time.Duration
}

// testNagle gives the mean latencies of the first tested step that stalls, or else of one that does not.
func (e *Engine) testNagle(ctx context.Context, test *NagleTest) (found *result.QuickAck) {
	run := nagleRun{loop: e.loops[0], idle: test.Idle, slow: make([]float64, len(e.plan.steps))}
	for i, s := range e.plan.steps {
		if s.streams { // its events may come as slowly as the server likes
			continue
		}
		var halted int64
		for _, l := range e.loops {
			halted += l.halted[i]
		}
		// A stall halts a response that has begun, though TLS and HTTP/2 can hide the beginning.
		if halted > 0 || e.plan.target.tls != nil || e.plan.target.http2 || e.plan.hasWebSocket {
			run.slow[i] = test.Slow[s.figures]
		}
	}
	for i := range run.users { // a server may serve only some of its connections
		if u := &run.users[i]; u.loggedIn && (run.user == nil || u.open && (!run.user.open || u.idleSince > run.user.idleSince)) {
			run.user = u
		}
	}
	if network, _ := e.plan.target.endpoint(0); !hasEpoll || run.user == nil || network != "tcp" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, nagleLimit)
	defer cancel()
	run.alone(run.user, func() {
		for _, f := range e.plan.flows {
			means, stall := run.testFlow(ctx, f.steps)
			if means != nil {
				found = means
			}
			if stall {
				return
			}
		}
	})
	return found
}

func (r *nagleRun) testFlow(ctx context.Context, steps []*step) (means *result.QuickAck, stall bool) {
	suspects, seldom := map[int]*pairs{}, true
	for i, s := range steps {
		if share := r.slow[s.index]; share > 0 {
			suspects[i], seldom = &pairs{}, seldom && share < 0.9
		}
	}
	// Where requests only read, both halves of a pair can be the same iteration.
	reads := !slices.ContainsFunc(steps, func(s *step) bool { return !s.safe })
	start := time.Now()
	for n := 0; len(suspects) > 0 && n < mostPairs && (n < 2*fewestPairs || time.Since(start) < nagleBudget); n++ {
		r.plan.draw(&r.user.values)
		if reads && seldom && !r.findSlow(ctx, steps) {
			break
		}
		var took [2][]time.Duration
		for _, half := range [][]int{{0, 1}, {1, 0}}[n%2] { // the second may find a cache warm
			if reads {
				r.plan.redraw(&r.user.values, r.user.iteration())
			} else {
				r.plan.draw(&r.user.values)
			}
			took[half] = r.iterate(ctx, steps, half == 1)
		}
		if ctx.Err() != nil {
			break
		}
		for i, s := range steps[:min(len(took[0]), len(took[1]))] {
			p := suspects[i]
			if p == nil {
				continue
			}
			p.delayed, p.immediate = append(p.delayed, result.Millis(took[0][i])), append(p.immediate, result.Millis(took[1][i]))
			stall, decided := p.decide()
			if !stall && (!decided || !reads && float64(len(p.delayed))*r.slow[s.index] < fewestPairs) {
				continue
			}
			means = &result.QuickAck{DelayedMillis: stat.Mean(p.delayed, nil), ImmediateMillis: stat.Mean(p.immediate, nil)}
			if delete(suspects, i); stall {
				return means, true
			}
		}
	}
	return means, false
}

// findSlow goes on to an iteration with a slow response, as only some items may be large enough to stall.
func (r *nagleRun) findSlow(ctx context.Context, steps []*step) bool {
	for start, tries := time.Now(), 0; tries < 100 && time.Since(start) < nagleBudget/3; tries++ {
		for i, took := range r.iterate(ctx, steps, false) {
			if took >= stalled && r.slow[steps[i].index] > 0 {
				return true
			}
		}
		r.plan.draw(&r.user.values)
	}
	return false
}

// iterate returns the latencies of a flow's steps, up to the first failure.
func (r *nagleRun) iterate(ctx context.Context, steps []*step, immediate bool) (took []time.Duration) {
	u := r.user
	// The kernel drops the option again by itself, and setting it sends an acknowledgement that is pending.
	acknowledge := func() {
		if immediate && u.open {
			r.wire.control(r.session.connection(u), func(fd uintptr) { setQuickAck(fd, true) })
		}
	}
	r.pause += max(r.idle, 0)
	for _, s := range steps {
		// Acknowledgements are delayed only on a connection that sends soon after it has received.
		if time.Sleep(min(r.pause, 2*ackDelay)); r.pause < ackDelay/2 && u.open {
			r.wire.control(r.session.connection(u), func(fd uintptr) { setQuickAck(fd, false) })
		}
		r.pause = (s.think.Min + s.think.Max).D() / 2
		var latency time.Duration
		if ctx.Err() != nil || r.once(ctx, u, s, acknowledge, func(kind, error) { latency = r.now - u.origin }) != success {
			break
		}
		took = append(took, latency)
	}
	return took
}
