package httpload

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"abreast/internal/result"
)

// cores is how many this process may use, as the runtime found at its start.
var cores = runtime.GOMAXPROCS(0)

var errEngineClosed = errors.New("the load engine is closed")

// Engine makes load in this process. Its methods are for one goroutine at a time.
type Engine struct {
	plan  *plan
	loops []*loop
	tally *tally
	// native is set for the epoll wire, and ramped once the users have had unequal time.
	native, ramped bool
	closed         bool
}

// Open connects a job's users and logs them in. A wrong response to a login step is a
// *result.Failure. A server that refuses connections is no error: Run tries again, and counts the failures.
func Open(ctx context.Context, job Job) (*Engine, error) {
	if job.Connections == 0 { // its flows may need what SendOnce has yet to capture
		job.Flows = nil
	}
	p, err := resolvedPlan(ctx, job)
	if err != nil {
		return nil, err
	}
	return open(ctx, p)
}

func open(ctx context.Context, p *plan) (*Engine, error) {
	job := &p.job
	count := min(cmp.Or(job.Threads, usableCores()), job.Connections)
	if err := checkDescriptors(job.Connections, count); err != nil {
		return nil, err
	}
	if err := p.target.resolve(ctx); err != nil {
		return nil, err
	}
	e := &Engine{plan: p, tally: newTally(p), native: hasEpoll && !job.Portable}
	for number := range count {
		l := newLoop(p, number, count, (job.Connections-number+count-1)/count)
		if err := l.connect(e.native); err != nil {
			e.Close()
			return nil, err
		}
		e.loops = append(e.loops, l)
	}
	problems := make([]error, count)
	<-e.each(func(l *loop) { l.wire.work(func() { problems[l.number] = l.prepare(ctx) }) })
	if err := cmp.Or(problems...); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// each drives all loops side by side, and closes the channel when they are done.
func (e *Engine) each(drive func(*loop)) <-chan struct{} {
	var group sync.WaitGroup
	for _, l := range e.loops {
		group.Go(func() { drive(l) })
	}
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	return done
}

// Run loads for one burst, lets the requests in flight end, and leaves the connections open.
// It calls progress, unless nil, about five times a second. If ctx is cancelled it soon returns
// the totals so far with ctx's error, and what was measured can still be taken.
func (e *Engine) Run(ctx context.Context, burst Burst, progress func(Tick)) (Tick, error) {
	if e.closed {
		return Tick{}, errEngineClosed
	}
	s, err := newShape(burst, e.plan.job.Connections)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return Tick{NextSeq: e.plan.nextSeq()}, err
	}
	e.tally.beginBurst(len(burst.StopOn) > 0)
	defer context.AfterFunc(ctx, func() { s.order.Store(abandon) })()
	startedBefore, cpu, epoch := e.tally.pace.Started, processCPU(), time.Now()
	w := watch{engine: e, shape: s, epoch: epoch}
	w.follow(e.each(func(l *loop) { l.run(s, e.tally, epoch) }), progress)

	end := length(s, e.loops)
	e.account(s, end, processCPU()-cpu)
	if s.Rate > 0 {
		e.accountPace(s, e.tally.pace.Started-startedBefore)
	}
	w.conclude(end)
	return w.tick(end), ctx.Err()
}

// account adds a finished burst to the tally.
func (e *Engine) account(s *shape, end, cpu time.Duration) {
	t, load := e.tally, &e.tally.load
	t.elapsed += end
	t.series.EndAt(t.elapsed)
	for _, l := range e.loops {
		awake := l.awake
		if !e.native || e.plan.target.tls != nil { // some of its work is done on other goroutines
			awake = max(awake, cpu/time.Duration(usableCores()))
		}
		load.Generator.IdleSeconds += max(end-awake, 0).Seconds()
		load.ThinkSeconds = max(load.ThinkSeconds-l.suspend(end).Seconds(), 0)
	}
	load.Phases = append(load.Phases, phasesOf(s, e.loops)...)
	load.Generator.CPUSeconds += cpu.Seconds()
	load.Connections.Planned = max(load.Connections.Planned, s.peak(end))
	e.ramped = e.ramped || len(s.Stages) > 0
}

func (e *Engine) accountPace(s *shape, started int64) {
	pace, planned := &e.tally.pace, s.planned
	if s.order.Load() == carryOn {
		pace.Waited += planned - started
	} else {
		planned = max(min(planned, s.dueBefore(min(e.loops[0].closeAt, s.end))), started)
	}
	pace.Rate = s.Rate
	pace.Planned += planned
}

// Take returns all that was measured since the last Take.
func (e *Engine) Take() (*result.Load, error) {
	load, job := e.tally.total(), &e.plan.job
	if job.Streams > 1 {
		load.Connections.Streams = job.Streams
	}
	load.Generator.Loops, load.Generator.Cores = len(e.loops), usableCores()
	var responses int64
	for u := range e.users {
		responses += u.responses
	}
	for u := range e.users {
		// Where users average under ten responses, a user may have none by chance.
		if mean := responses / int64(job.Connections*job.Streams); !e.ramped && job.Spare == 0 && mean >= 10 && 10*u.responses < mean {
			load.Connections.Starved++
		}
		u.responses = 0
	}
	load.Connections.Starved /= job.Streams
	for _, l := range e.loops {
		clear(l.reported)
		load.AddEncodings(l.encodings)
	}
	if responses > 0 {
		load.Address, load.OtherAddresses = e.plan.target.alternatives(e.loops[0].address)
	}
	e.tally, e.ramped = newTally(e.plan), false
	return load, nil
}

func (e *Engine) users(yield func(*user) bool) {
	for _, l := range e.loops {
		for i := range l.users {
			if !yield(&l.users[i]) {
				return
			}
		}
	}
}

// Close closes the connections.
func (e *Engine) Close() error {
	if !e.closed {
		for _, l := range e.loops {
			l.disconnect()
		}
	}
	e.closed = true
	return nil
}
