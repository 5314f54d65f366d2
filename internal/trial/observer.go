package trial

import (
	"context"
	"sync"
	"time"

	"abreast/internal/dependency"
	"abreast/internal/load"
	"abreast/internal/place"
	"abreast/internal/result"
)

// Observer watches something beside the load, through one window: a warm-up, a measurement, or one
// try of a search. A window has one burst or many.
type Observer interface {
	// Begin is called before the window's first burst. With a preloaded load, the subject has not started yet.
	Begin(ctx context.Context) error
	// Watch is called just before each burst, and the function that it returns just after.
	Watch(ctx context.Context, burst load.Burst) (stop func(load.Tick))
	// End adds what it saw to the record, which already has the generator's figures.
	End(ctx context.Context, into *result.Trial) error
}

// Observers each make one Observer for every window of load.
var Observers = []func(*Service) Observer{
	func(s *Service) Observer { return &counterObserver{service: s} },
	func(s *Service) Observer { return &usageObserver{service: s, spacing: 0.1} },
	func(s *Service) Observer { return &dependencyObserver{running: s.dependencies} },
	func(s *Service) Observer { return &machineObserver{service: s} },
	// It comes last, so that its clock starts with the generator's.
	func(s *Service) Observer { return &phaseObserver{service: s} },
}

// beside runs jobs until the function that it returns is called, which waits for them.
func beside(ctx context.Context, jobs ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// dependencyObserver records what the subject's dependencies did.
type dependencyObserver struct {
	running []*dependency.Running
	watches []*dependency.Watch
}

func (o *dependencyObserver) Begin(ctx context.Context) error {
	for _, d := range o.running {
		w, err := d.Watch(ctx)
		if err != nil {
			return err
		}
		o.watches = append(o.watches, w)
	}
	return nil
}

func (o *dependencyObserver) Watch(ctx context.Context, _ load.Burst) func(load.Tick) {
	var probes []func(context.Context)
	var ends []func()
	for _, w := range o.watches {
		probes, ends = append(probes, w.Probe), append(ends, w.Turn())
	}
	stop := beside(ctx, probes...)
	return func(load.Tick) {
		stop()
		for _, end := range ends {
			end()
		}
	}
}

func (o *dependencyObserver) End(ctx context.Context, into *result.Trial) error {
	into.Dependencies = nil
	for _, w := range o.watches {
		use, err := w.Use(ctx)
		if err != nil {
			return err
		}
		into.Dependencies = append(into.Dependencies, use)
	}
	return nil
}

// machineObserver records what else the machine did during the subject's turns.
type machineObserver struct {
	service *Service
	// since is when the current turn began, and spent the sum over the turns so far.
	since, spent place.MachineTime
	subjectCPU   time.Duration
	turns        int
}

func (o *machineObserver) Begin(context.Context) error {
	o.since, _ = o.service.env.Place.Machine()
	usage, _ := o.service.Usage()
	o.subjectCPU = usage.CPU
	return nil
}

func (o *machineObserver) Watch(context.Context, load.Burst) func(load.Tick) {
	if o.turns++; o.turns > 1 {
		o.since, _ = o.service.env.Place.Machine()
	}
	return func(load.Tick) {
		now, _ := o.service.env.Place.Machine()
		o.spent.Busy += now.Busy - o.since.Busy
		o.spent.Stolen += now.Stolen - o.since.Stolen
		o.spent.Total += now.Total - o.since.Total
	}
}

// End knows only the stolen time where the subject's CPU is unknown.
func (o *machineObserver) End(_ context.Context, into *result.Trial) error {
	total := o.spent.Total.Seconds()
	if total <= 0 {
		return nil
	}
	into.Machine = &result.Machine{Stolen: o.spent.Stolen.Seconds() / total}
	if usage, known := o.service.Usage(); known && usage.Bytes > 0 {
		other := (o.spent.Busy - (usage.CPU - o.subjectCPU)).Seconds()
		if into.Load != nil {
			other -= into.Load.Generator.CPUSeconds
		}
		for _, d := range into.Dependencies {
			other -= d.CPUSeconds
		}
		into.Machine.Other = max(other, 0) / total
	}
	return nil
}
