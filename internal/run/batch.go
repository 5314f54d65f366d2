package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"abreast/internal/model"
	"abreast/internal/result"
	"abreast/internal/schedule"
	"abreast/internal/study"
)

// runBatch measures what is pending of a batch, and again if the machine froze meanwhile.
func (r *Runner) runBatch(ctx context.Context, b *schedule.Batch, keep func([]result.Trial) error) error {
	for tries := 0; ; tries++ {
		freezes := r.freezes.freezes()
		froze := func() bool { return tries < mostFreezes && r.freezes.freezes() > freezes }
		if err := r.tryBatch(ctx, b, keep, froze); !errors.Is(err, errFrozen) {
			return err
		}
		r.Progress.Say("the machine stood still for over a second, so those trials are measured again")
	}
}

// tryBatch has all subjects up at once in slices, or one after the other in blocks. While the choice
// is the run's own, slices are tried, and given up as soon as they would bias the result.
func (r *Runner) tryBatch(ctx context.Context, b *schedule.Batch, keep func([]result.Trial) error, froze func() bool) error {
	setting := schedule.Setting{Asked: r.Plan.Schedule, Slice: r.Plan.Slice.D(), CanPause: r.Place.Traits().CanPause}
	for _, s := range r.inRound(b.Round) {
		setting.Ports = append(setting.Ports, s.Port)
	}
	first, entrants := b.Cells[0], r.entrants(b)
	if r.choices[first.Workload].Mode == "" {
		cause, choice := setting.Ahead(b)
		r.choices.Set(setting, b, cause, choice)
	}
	began := time.Now()
	leaveOut := func(since time.Time) { began = began.Add(time.Since(since)) }
	m := &measurement{env: r.env, batch: b, setting: setting, keep: keep, froze: froze, leaveOut: leaveOut, doing: func(cell *model.Cell, what string) {
		r.Progress.Doing(fmt.Sprintf("%s, %s: %s", r.eta.roundName(b), cell, what), r.eta.timeLeft(b, began))
	}}
	mode := r.choices[first.Workload].Mode
	m.least, m.noteBound = r.choices.Least, func(*model.Cell, schedule.Bound) {}
	if m.sliced = mode != study.Blocks; m.sliced && setting.Asked == study.Auto {
		m.auditor, m.noteBound = r.auditor, r.choices.Explain
	}
	if mode == "" {
		m.pilot = &pilot{place: r.Place, quiet: r.quiet, rounds: r.eta.targetRounds(), leaveOut: leaveOut, passed: func() { r.choices.KeepSlices(b) }}
	}
	together := [][]*entrant{entrants}
	if !m.sliced {
		together = slices.Collect(slices.Chunk(entrants, 1))
	}
	for _, some := range together {
		var why schedule.NeedsBlocks
		var longer schedule.NeedsLongerSlices
		switch err := m.run(ctx, some); {
		case errors.As(err, &why):
			r.choices.Set(setting, b, first, schedule.Choice{Mode: study.Blocks, Why: why.Why, Stalls: why.Stalls})
			r.measureAgain(b)
			return nil
		case errors.As(err, &longer):
			r.choices.Lengthen(b, longer.Bound)
			r.measureAgain(b)
			return nil
		case err != nil:
			return err
		}
	}
	if len(entrants) == len(setting.Ports) {
		r.eta.batch[b.Group] = time.Since(began)
	}
	return nil
}

// measureAgain makes all trials of a batch's workloads pending again.
func (r *Runner) measureAgain(b *schedule.Batch) {
	for _, cell := range b.Cells {
		r.ledger.Forget(cell.Workload)
	}
	r.round = 1
	r.record.Run.Readmit()
}

// entrants lists the subjects that have pending trials in a batch, in the batch's own order.
func (r *Runner) entrants(b *schedule.Batch) (entrants []*entrant) {
	for _, s := range schedule.Shuffled(b.Random("subjects"), r.inRound(b.Round)) {
		if cells, pending := r.cellsOf(b, s); len(pending) > 0 {
			entrants = append(entrants, &entrant{subject: s, cells: cells, pending: pending})
		}
	}
	return entrants
}

// cellsOf lists the cells of a batch that a subject can be measured in, and those in which it has yet to be.
func (r *Runner) cellsOf(b *schedule.Batch, s *subject) (cells, pending []*model.Cell) {
	cells = slices.DeleteFunc(slices.Clone(r.ledger.Reachable(b, s.Name)), s.lacks)
	return cells, r.ledger.Pending(b.Round, s.Name, cells)
}

// entrant is a subject in one batch.
type entrant struct {
	*subject
	cells, pending []*model.Cell
}
