// Package trial is the life of one subject's measurement of one cell, which is the same for every
// driver, place and schedule: Start, SetUp, WarmUp, one Turn or many, Finish and Close.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"abreast/internal/check"
	"abreast/internal/load"
	"abreast/internal/model"
	"abreast/internal/number"
	"abreast/internal/result"
	"abreast/internal/schedule"
	"abreast/internal/wait"
)

// Trial is a subject's measurement of a cell, while it is under way.
type Trial struct {
	// Record is what has been measured so far.
	Record  result.Trial
	Service *Service
	// Doing is told what goes on, such as "warming up".
	Doing func(what string)

	cell      *model.Cell
	reference *check.Reference
	generator load.Generator
	// observers is nil outside a window, and loaded is the seconds of load in the current one.
	observers []Observer
	loaded    float64
	// last is the latest burst's tick, and connected the latest load in which connections were opened.
	last      load.Tick
	connected *result.Load
	hang      hangWatch
	stalls    stalls
	// turns holds what it did in each slice.
	turns []schedule.Reading
	// search is nil until the first try of a capacity search.
	search *search
}

// New describes a trial. The reference holds the subject's responses to the cell without load.
func New(service *Service, reference *check.Reference, round int) *Trial {
	cell := reference.Cell
	service.round = round
	return &Trial{Service: service, cell: cell, reference: reference, Doing: func(string) {}, hang: hangWatch{subject: service.subject.Name, cell: cell}, Record: result.Trial{
		Subject: service.subject.Name, Workload: cell.Workload, Params: cell.Params, Round: round,
		Offered: cell.Offered(), Differences: reference.Differences,
	}}
}

// Failed reports whether the trial can go no further.
func (t *Trial) Failed() bool { return t.Record.Failure != nil }

// Do takes one step of the trial's life, with the subject awake, unless the trial has failed.
func (t *Trial) Do(ctx context.Context, step func(*Trial, context.Context) error) error {
	if t.Failed() {
		return nil
	}
	err := t.Service.resume()
	if err == nil {
		err = cmp.Or(step(t, ctx), t.Service.pause())
	}
	return t.Fail(ctx, err)
}

// Fail keeps an error that is the subject's as the trial's failure, and returns any other. What
// goes wrong after an interruption is no failure.
func (t *Trial) Fail(ctx context.Context, err error) error {
	var failure *result.Failure
	if err == nil || ctx.Err() == nil && errors.As(err, &failure) {
		t.Record.Failure = cmp.Or(t.Record.Failure, failure)
		return nil
	}
	return cmp.Or(ctx.Err(), err)
}

// Start starts the subject and its dependencies, unless an earlier trial has.
func (t *Trial) Start(ctx context.Context) error {
	s := t.Service
	if s.instance != nil {
		return nil
	}
	t.Doing("starting")
	err := s.prepare(ctx, t.cell, false)
	if err == nil && s.preloaded != nil { // the subject may be at work before it is ready
		t.generator, err = s.preloaded, t.beginWindow(ctx)
	}
	if err == nil {
		err = s.start(ctx, t.cell)
	}
	if err != nil || s.instance.Traits().External {
		return err
	}
	t.Record.Start = &result.Start{StartupMillis: result.Millis(s.instance.Startup()), Foreign: s.instance.Traits().Foreign}
	if s.preloaded == nil {
		err = wait.Sleep(ctx, settle)
		usage, _ := s.Usage()
		t.Record.Start.IdleBytes = usage.Bytes
	}
	return cmp.Or(err, s.failure())
}

// SetUp sends the workload's setup, unless an earlier trial has.
func (t *Trial) SetUp(ctx context.Context) error { return t.Service.setUp(ctx, t.cell) }

// open opens a generator for a cell, in one lane of ${seq}.
func (t *Trial) open(ctx context.Context, cell *model.Cell, lane, lanes int) error {
	if t.generator != nil {
		return nil
	}
	job := t.Service.job(cell)
	job.Lane, job.Lanes = int64(lane), int64(lanes)
	return t.Service.guard(ctx, func(context.Context) (err error) { // the generator outlives the guard
		t.generator, err = t.Service.env.Drivers[cell.Protocol].Open(ctx, job)
		return err
	})
}

// Turn loads the subject for one slice of its window, or with a length of 0 for the whole window.
// The slices of a search are its tries.
func (t *Trial) Turn(ctx context.Context, slice time.Duration) error {
	switch t.cell.Pacing.Kind {
	case model.Capacity:
		t.Record.SliceSeconds = slice.Seconds()
		return t.searchCapacity(ctx, slice > 0)
	case model.Breakpoint:
		return t.rampToFailure(ctx)
	case model.Phased:
		return throughPhases(ctx, t)
	}
	burst := load.Whole(t.cell.Pacing)
	burst.Duration, burst.Slice, t.Record.SliceSeconds = cmp.Or(slice, burst.Duration), slice > 0, slice.Seconds()
	// The first responses of a cold process are slow, and no stall.
	settled := t.Record.Warmup != nil || 2*t.loaded >= t.cell.Pacing.Duration.Seconds()
	if slice == 0 {
		return t.burst(ctx, burst, settled)
	}
	reading, err := t.Service.read(func() (load.Tick, error) { err := t.burst(ctx, burst, settled); return t.last, err })
	t.turns = append(t.turns, reading)
	return err
}

// beginWindow starts the observers, unless they are at work.
func (t *Trial) beginWindow(ctx context.Context) error {
	if t.observers != nil {
		return nil
	}
	t.observers, t.loaded = []Observer{}, 0
	for _, newObserver := range Observers {
		observer := newObserver(t.Service)
		if err := observer.Begin(ctx); err != nil {
			return cmp.Or(ctx.Err(), t.Service.failure(), err)
		}
		t.observers = append(t.observers, observer)
	}
	return nil
}

// burst loads the subject for a while, while the observers watch. A settled subject's long waits count as stalls.
func (t *Trial) burst(ctx context.Context, burst load.Burst, settled bool) error {
	if err := t.beginWindow(ctx); err != nil {
		return err
	}
	var tick load.Tick
	err := t.Service.guard(ctx, func(ctx context.Context) (err error) {
		if settled && t.stalls.watching {
			defer t.stalls.watch(ctx, t.Service.env.Place)(&tick)
		}
		for _, observer := range t.observers {
			stop := observer.Watch(ctx, burst)
			defer func() { stop(tick) }()
		}
		tick, err = t.generator.Run(ctx, burst)
		return err
	})
	if t.loaded += tick.Seconds; tick.Seconds > 0 {
		t.last = tick
	}
	if failure := deathIn(err); failure != nil {
		failure.Message = fmt.Sprintf("%s (%safter %.1f s of load).", strings.TrimSuffix(failure.Message, "."), level(burst, t.last), t.loaded)
	}
	if err == nil && t.cell.Pacing.Kind != model.Capacity && burst.Phases == nil && t.hang.isSilent(tick) {
		return t.hang.failure()
	}
	return err
}

// endWindow puts what the generator and the observers saw into a record.
func (t *Trial) endWindow(ctx context.Context, into *result.Trial) error {
	observers := t.observers
	t.observers = nil
	err := t.generator.Take(into)
	for _, observer := range observers {
		err = cmp.Or(err, observer.End(ctx, into))
	}
	// A load that opened no connection gets the times of those that it used.
	if l := into.Load; l != nil && (!l.Connect.IsZero() || t.connected == nil) {
		t.connected = l
	} else if l != nil {
		l.Connect, l.TLS, l.Connections.Opened = t.connected.Connect, t.connected.TLS, t.connected.Connections.Opened
	}
	return cmp.Or(ctx.Err(), t.Service.failure(), err)
}

// loadWhole measures a window in one burst, and records its figures even if the subject dies.
func loadWhole(ctx context.Context, t *Trial, burst load.Burst) error {
	err := t.burst(ctx, burst, false)
	if err == nil || deathIn(err) != nil {
		err = cmp.Or(err, t.endWindow(ctx, &t.Record))
	}
	return err
}

// deathIn returns the failure of a subject that has died, and nil for any other error.
func deathIn(err error) *result.Failure {
	if failure, ok := errors.AsType[*result.Failure](err); ok && (failure.Kind == result.FailedDied || failure.Kind == result.FailedMemory) {
		return failure
	}
	return nil
}

func level(burst load.Burst, tick load.Tick) string {
	switch {
	case burst.Rate > 0:
		return fmt.Sprintf("at %.0f iterations a second, ", burst.Rate)
	case tick.Connections > 0:
		return "at " + number.Plural(tick.Connections, "connection") + ", "
	}
	return ""
}

// Finish ends the window, and then does what would have disturbed it.
func (t *Trial) Finish(ctx context.Context) error {
	s, record := t.Service, &t.Record
	if t.observers != nil {
		if err := t.endWindow(ctx, record); err != nil {
			return err
		}
	}
	if record.Load != nil && record.Breakpoint == nil && record.Crash == nil {
		if err := t.hang.checkAlive(ctx, s, record.Load); err != nil {
			return err
		}
		if err := t.examine(ctx); err != nil {
			return err
		}
	}
	if record.Start != nil && s.failure() == nil {
		record.Start.Settings = s.instance.Settings(ctx)
	}
	return nil
}

// examine has the generator look into its load, and compares the sampled responses with the reference responses.
func (t *Trial) examine(ctx context.Context) error {
	examiner, ok := t.generator.(load.Examiner)
	if !ok {
		return nil
	}
	return t.Service.guard(ctx, func(ctx context.Context) error {
		samples, err := examiner.Examine(ctx, t.Record.Load)
		if err != nil {
			return err
		}
		fallbacks := t.reference.UnderFaults(samples, t.Service.env.Secrets)
		samples = slices.DeleteFunc(samples, func(s load.Sample) bool { return s.Disturbed })
		found, err := t.reference.UnderLoad(ctx, samples, t.Record.Load, t.Service.env.Secrets)
		t.Record.Differences = slices.Concat(t.Record.Differences, found, fallbacks)
		return err
	})
}

// Close ends the generator, unless the service owns it. It may be called again.
func (t *Trial) Close(ctx context.Context) error {
	generator := t.generator
	if t.generator = nil; generator == nil || t.Service.preloaded != nil {
		return nil
	}
	if err := generator.Close(ctx); err != nil {
		return cmp.Or(t.Service.failure(), err)
	}
	return nil
}
