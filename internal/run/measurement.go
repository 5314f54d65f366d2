package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"abreast/internal/model"
	"abreast/internal/result"
	"abreast/internal/schedule"
	"abreast/internal/trial"
)

// measurement takes the trials of a batch through their lives.
type measurement struct {
	env     trial.Env
	batch   *schedule.Batch
	setting schedule.Setting
	sliced  bool
	// pilot is nil once the schedule has been chosen.
	pilot *pilot
	// auditor is nil unless slices are the run's own choice.
	auditor *auditor
	// least gives the shortest slice that earlier trials allow in a cell, and noteBound records the one that is used.
	least     func(*model.Cell) schedule.Bound
	noteBound func(*model.Cell, schedule.Bound)
	// leaveOut excludes one-off work, which later rounds will not repeat, from the ETA.
	leaveOut func(since time.Time)
	froze    func() bool
	doing    func(cell *model.Cell, what string)
	keep     func([]result.Trial) error
}

// run starts each entrant once, side by side, and measures every cell that any of them has pending.
func (m *measurement) run(ctx context.Context, entrants []*entrant) error {
	cells := slices.DeleteFunc(slices.Clone(m.batch.Cells), func(cell *model.Cell) bool {
		return !slices.ContainsFunc(entrants, func(e *entrant) bool { return slices.Contains(e.pending, cell) })
	})
	services, failed := map[*entrant]*trial.Service{}, map[*trial.Service]bool{}
	for _, e := range entrants {
		services[e] = trial.NewService(m.env, &e.Subject, m.batch.Group.Vars, m.sliced)
		defer services[e].Stop(ctx) //nolint:errcheck // on every path that counts it was stopped before
	}
	for i, cell := range cells {
		var trials []*trial.Trial
		for _, e := range entrants {
			if slices.Contains(e.cells, cell) && !failed[services[e]] {
				t := trial.New(services[e], e.references[cell], m.batch.Round)
				t.Doing = func(what string) { m.doing(cell, what+" "+e.Name) }
				trials = append(trials, t)
			}
		}
		err := m.measure(ctx, cell, trials)
		var records []result.Trial
		for _, t := range trials {
			err = cmp.Or(err, t.Fail(ctx, t.Close(ctx)))
			if failed[t.Service] = t.Failed(); t.Failed() || i == len(cells)-1 {
				err = cmp.Or(err, t.Fail(ctx, t.Service.StopAfter(ctx, &t.Record)))
			}
			records = append(records, t.Record)
		}
		if ctx.Err() == nil && m.froze() {
			return errFrozen
		}
		if err == nil { // trials that were finished are kept, even after an interruption
			err = cmp.Or(m.keep(records), ctx.Err())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// measure is the life of a cell's trials. Each step is taken by every subject before the next begins.
func (m *measurement) measure(ctx context.Context, cell *model.Cell, trials []*trial.Trial) error {
	each := func(step func(*trial.Trial, context.Context) error) error { return eachOf(ctx, trials, step) }
	compareWithAlone, err := m.gaugeAlone(ctx, cell, trials)
	if err != nil {
		return err
	}
	steps := []func() error{
		func() error { return m.start(ctx, cell, trials) },
		// All setups come first, since their ${seq} would fall into the generators' lanes.
		func() error { return each((*trial.Trial).SetUp) },
		func() error {
			return each(func(t *trial.Trial, ctx context.Context) error {
				return t.WarmUp(ctx, slices.Index(trials, t), len(trials))
			})
		},
		func() error { return m.afterLoad(cell, trials) },
		compareWithAlone,
		func() error { return m.takeTurns(ctx, cell, trials) },
		func() error { return each((*trial.Trial).Finish) },
		func() error { return m.checkSlices(ctx, cell, trials) },
		func() error { return trial.Profile(ctx, trials, m.batch.Cells, m.batch.Random("profile")) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	if m.pilot != nil {
		m.pilot.passed()
		m.pilot = nil
	}
	return nil
}

func eachOf(ctx context.Context, trials []*trial.Trial, step func(*trial.Trial, context.Context) error) error {
	for _, t := range trials {
		if err := t.Do(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func healthy(trials []*trial.Trial) []*trial.Trial {
	return slices.DeleteFunc(slices.Clone(trials), (*trial.Trial).Failed)
}

func (m *measurement) start(ctx context.Context, cell *model.Cell, trials []*trial.Trial) error {
	for i, t := range trials {
		if err := t.Do(ctx, (*trial.Trial).Start); err != nil {
			return err
		}
		if err := m.pilot.afterStart(t, i, len(trials)); err != nil {
			return err
		}
	}
	return m.pilot.watchIdle(ctx, cell, m.batch, trials, func() { m.doing(cell, "watching the subjects idle") })
}

// afterLoad looks at the subjects after their warm-up, and after each pass of slices.
func (m *measurement) afterLoad(cell *model.Cell, trials []*trial.Trial) error {
	return cmp.Or(m.blocked(cell, healthy(trials)), m.pilot.afterLoad(trials))
}
