package trial

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"time"

	"abreast/internal/load"
	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/wait"
)

// phaseObserver injects the faults of a burst's phases as their times come, and counts the calls in each.
type phaseObserver struct {
	service *Service
	phases  []study.Phase
	// begun counts the phases whose time came, and marks holds the calls so far at the end of each.
	begun int
	marks []map[string]int64
	// reached holds the dependencies that the subject called through what injects their faults.
	reached map[string]bool
	err     error
}

func (o *phaseObserver) Begin(context.Context) error { return nil }

func (o *phaseObserver) Watch(ctx context.Context, burst load.Burst) func(load.Tick) {
	if o.phases, o.reached = burst.Phases, map[string]bool{}; o.phases == nil {
		return func(load.Tick) {}
	}
	// An order that is cut short by the subject's death would pass for a failure of the dependency.
	orders := context.WithoutCancel(ctx)
	o.inject(orders, o.phases[0])
	o.begun = 1
	due := time.Now()
	stop := beside(ctx, func(ctx context.Context) {
		for ; o.begun < len(o.phases); o.begun++ {
			if due = due.Add(o.phases[o.begun-1].For.D()); wait.Sleep(ctx, time.Until(due)) != nil {
				return
			}
			o.inject(orders, o.phases[o.begun])
			o.mark(orders)
		}
	})
	return func(load.Tick) {
		stop()
		o.inject(orders, study.Phase{})
		o.mark(orders)
	}
}

// inject gives every subject the same draws in a round, and other draws in the next.
func (o *phaseObserver) inject(ctx context.Context, phase study.Phase) {
	for _, d := range o.service.dependencies {
		seed := fnv.New64a()
		fmt.Fprintln(seed, o.service.env.Seed, o.service.round, d.Plan.Name, phase.Name)
		reached, err := d.Inject(ctx, phase.Faults[d.Plan.Name], seed.Sum64())
		o.reached[d.Plan.Name], o.err = reached, cmp.Or(o.err, err)
	}
}

func (o *phaseObserver) mark(ctx context.Context) {
	calls := map[string]int64{}
	for _, d := range o.service.dependencies {
		n, err := d.Calls(ctx)
		if o.err = cmp.Or(o.err, err); n != nil {
			calls[d.Plan.Name] = *n
		}
	}
	o.marks = append(o.marks, calls)
}

func (o *phaseObserver) End(_ context.Context, into *result.Trial) error {
	if into.Load == nil || o.err != nil {
		return o.err
	}
	var before map[string]int64
	for i := range into.Load.Phases {
		phase := &into.Load.Phases[i]
		phase.Faults, phase.Calls, phase.Unreached = map[string]string{}, map[string]int64{}, i >= o.begun
		for name, f := range o.phases[i].Faults {
			phase.Faults[name] = f.String()
			for j := range into.Dependencies {
				if use := &into.Dependencies[j]; use.Name == name {
					use.Bypassed = !o.reached[name]
				}
			}
		}
		if i < len(o.marks) {
			for name, calls := range o.marks[i] {
				phase.Calls[name] = calls - before[name]
			}
			before = o.marks[i]
		}
	}
	return nil
}

// throughPhases measures a load with phases. A death that follows a planned fault is its result, and no failure.
func throughPhases(ctx context.Context, t *Trial) error {
	err := loadWhole(ctx, t, load.Whole(t.cell.Pacing))
	if l := t.Record.Load; deathIn(err) != nil && l != nil && l.FaultsBegan() {
		t.Record.Crash, l.Seconds, err = deathIn(err), t.cell.Pacing.Duration.Seconds(), nil
	}
	return err
}
