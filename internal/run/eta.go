package run

import (
	"fmt"
	"slices"
	"time"

	"abreast/internal/model"
	"abreast/internal/result"
	"abreast/internal/schedule"
	"abreast/internal/stats"
)

// eta estimates how long a run will take. It uses the time of each group's latest batch, and before there
// is one, the time that the checks took for the group's starts and setups.
type eta struct {
	// run tells how far the rounds have come.
	run      *result.Run
	groups   []*schedule.Group
	subjects subjects
	// least is the number of automatic rounds that the budget cannot cut, and placeStart what the place adds to a start.
	least         int
	placeStart    time.Duration
	batch, starts map[*schedule.Group]time.Duration
	// announced is the time that the run was said to take.
	announced time.Duration
}

// newETA guarantees enough rounds for the first look or, if the user set a budget, the two that an interval needs.
func newETA(o Options, run *result.Run, groups []*schedule.Group, all subjects) *eta {
	e := &eta{run: run, groups: groups, subjects: all, least: stats.FirstLook, placeStart: o.Place.Traits().StartTime}
	if o.Budget > 0 || o.Plan.Budget > 0 {
		e.least = 2
	}
	e.batch, e.starts = map[*schedule.Group]time.Duration{}, map[*schedule.Group]time.Duration{}
	return e
}

// batchTime is how long a group's batch should take.
func (e *eta) batchTime(g *schedule.Group) time.Duration {
	if took, known := e.batch[g]; known {
		return took
	}
	total, timed := e.starts[g]
	for _, s := range e.subjects.active() {
		start, warmup := e.usualTimes(s)
		if !timed {
			total += start
		}
		for _, cell := range g.Cells() {
			total += warmupTime(cell, warmup) + loadTime(cell.Pacing)
			warmup = max(warmup/8, 750*time.Millisecond)
		}
	}
	return total
}

func (e *eta) roundTime() (total time.Duration) {
	for _, g := range e.groups {
		total += e.batchTime(g)
	}
	return total
}

// sizeWindows sets the duration of each cell for which the study gives none. It uses the run's window,
// and chooses that from the budget if there is none yet. Fixed rounds have no budget, and keep the default.
func (e *eta) sizeWindows() {
	if e.run.Stopping == nil {
		return
	}
	var open []*model.Cell
	var upkeep, fixed time.Duration
	cells, subjects := 0, time.Duration(len(e.subjects.active()))
	for _, g := range e.groups {
		upkeep += e.batchTime(g)
		for _, cell := range g.Cells() {
			cells, upkeep = cells+1, upkeep-subjects*loadTime(cell.Pacing)
			if cell.Pacing.AnyDuration {
				open = append(open, cell)
			} else {
				fixed += subjects * loadTime(cell.Pacing)
			}
		}
	}
	if open == nil || subjects == 0 {
		return
	}
	if each := upkeep / time.Duration(cells) / subjects; e.run.Window == 0 {
		budget, windows := time.Duration(e.run.Stopping.BudgetSeconds*float64(time.Second)), len(open)*int(subjects)
		e.run.Window = schedule.Window(budget, windows, each, fixed+upkeep-time.Duration(windows)*each).Seconds()
	}
	for _, cell := range open {
		cell.Pacing.Duration = time.Duration(e.run.Window * float64(time.Second))
	}
}

// targetRounds is the fixed count, or the number of rounds at which the run may next stop.
func (e *eta) targetRounds() int {
	run := e.run
	if run.Stopping == nil {
		return run.Rounds
	}
	affordable := run.Rounds - 1 + int((run.Stopping.BudgetSeconds-run.Seconds)/max(e.roundTime().Seconds(), 1e-3))
	return max(min(stats.NextLook(run.Rounds-1), affordable), e.least, run.Rounds)
}

func (e *eta) roundName(b *schedule.Batch) string {
	if e.run.Stopping != nil {
		return fmt.Sprintf("round %d of %d or more", b.Round, e.targetRounds())
	}
	return fmt.Sprintf("round %d of %d", b.Round, e.targetRounds())
}

// timeLeft runs until the target number of rounds, from within a batch that began at some time.
func (e *eta) timeLeft(current *schedule.Batch, began time.Time) time.Duration {
	left := time.Duration(e.targetRounds()-current.Round)*e.roundTime() + max(e.batchTime(current.Group)-time.Since(began), time.Second)
	batches := schedule.Round(e.groups, current.Round, e.run.Seed)
	for _, b := range batches[slices.IndexFunc(batches, func(b *schedule.Batch) bool { return b.Group == current.Group })+1:] {
		left += e.batchTime(b.Group)
	}
	return left
}

// usualTimes guesses how long a subject takes to start, and to warm up.
func (e *eta) usualTimes(s *subject) (start, warmup time.Duration) {
	start = e.placeStart
	if s.Tools.Versions["jdk"] != "" && s.Tools.Versions["native-image"] == "" {
		return start + 2*time.Second, 12 * time.Second
	}
	return start + 200*time.Millisecond, 2250 * time.Millisecond
}

func warmupTime(cell *model.Cell, auto time.Duration) time.Duration {
	if cell.Warmup.Fixed {
		return cell.Warmup.Duration.D() + iterationsTime(cell.Pacing, cell.Warmup.Iterations)
	}
	return min(auto, cell.Warmup.Max.D())
}

func loadTime(p model.Pacing) time.Duration {
	const usualTries, unknown = 7, 5 * time.Second
	switch p.Kind {
	case model.Capacity:
		return usualTries * p.Duration
	case model.SelfPaced:
		return max(p.Duration, unknown)
	}
	return p.Length() + iterationsTime(p, p.Iterations)
}

func iterationsTime(p model.Pacing, n int64) time.Duration {
	rate := p.Rate
	if rate == 0 {
		const usualRate = 10_000.0
		rate = min(usualRate, float64(p.Connections)/max(p.Think.Seconds(), 1e-6))
	}
	return time.Duration(min(float64(n)/rate, 1e6) * float64(time.Second))
}
