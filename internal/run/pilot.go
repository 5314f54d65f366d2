package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"abreast/internal/model"
	"abreast/internal/place"
	"abreast/internal/schedule"
	"abreast/internal/trial"
)

// pilot watches the first cell that is measured in slices, and ends it with schedule.NeedsBlocks if
// they would bias the result. A nil pilot finds nothing.
type pilot struct {
	place  place.Place
	rounds int
	// quiet holds the kinds of start that were seen to do nothing when idle.
	quiet map[string]bool
	// leaveOut excludes one-off work from the ETA, and passed is called if the pilot finds no bias.
	leaveOut func(since time.Time)
	passed   func()
}

// afterStart looks at the i-th of n starts.
func (p *pilot) afterStart(t *trial.Trial, i, n int) error {
	switch {
	case p == nil || t.Failed() && i == 0:
		return nil
	case t.Failed():
		return schedule.DidNotStart(t.Record.Subject)
	case i == n-1:
		return schedule.AfterStart(t.Signs(), 0)
	}
	return schedule.AfterStart(t.Signs(), p.place.FreeMemory())
}

// watchIdle looks for work that no request drives. A fresh process may still be compiling or
// loading, so only one that works through several looks in a row counts.
func (p *pilot) watchIdle(ctx context.Context, cell *model.Cell, b *schedule.Batch, trials []*trial.Trial, announce func()) error {
	key := fmt.Sprint(cell.Start.Env, b.Group.Vars, cell.Start.Dependencies)
	busy := slices.DeleteFunc(healthy(trials), func(t *trial.Trial) bool { _, measured := t.Service.Usage(); return !measured })
	if p == nil || p.quiet[key] || len(busy) == 0 {
		return nil
	}
	announce()
	defer p.leaveOut(time.Now())
	var found error
	for range 3 {
		shares, err := trial.IdleUse(ctx, busy, schedule.IdleLook(cell.Pacing.Duration*time.Duration(p.rounds)))
		if err != nil {
			return err
		}
		var still []*trial.Trial
		for i, t := range busy {
			if shares[i] >= schedule.IdleWork {
				still, found = append(still, t), schedule.WorksOnATimer(t.Record.Subject, shares[i])
			}
		}
		if busy = still; busy == nil {
			p.quiet[key] = true
			return nil
		}
	}
	return found
}

// afterLoad looks at the subjects after their warm-up, and after each pass of slices.
func (p *pilot) afterLoad(trials []*trial.Trial) error {
	if p == nil {
		return nil
	}
	var signs []schedule.Signs
	for _, t := range healthy(trials) {
		signs = append(signs, t.Signs())
	}
	return schedule.UnderLoad(signs, p.place.FreeMemory())
}
