package schedule

import (
	"fmt"
	"math"
	"slices"

	"abreast/internal/model"
	"abreast/internal/result"
	"abreast/internal/stats"
)

// Job detects a background job: several slices in a row in which each success cost far more CPU than usual.
// A rival's slices show how much of that a slower machine explains. It returns nil if there is no job.
func Job(subject string, turns, rival []Reading) error {
	const costlier, inARow, leastShare = 2, 4, 0.05
	if len(turns) == 0 || len(rival) < len(turns) {
		return nil
	}
	// Fine slices are taken together, or a collector's cycle would pass for a job.
	together := max(int(math.Round(UsualSlice.Seconds()*float64(len(turns))/Sum(turns...).Seconds)), 1)
	if turns, rival = summed(turns, together), summed(rival, together); len(turns) < 3*inARow {
		return nil
	}
	costs, machine := relativeCosts(turns), relativeCosts(rival)
	run, extra := 0, 0.0
	for i, cost := range costs {
		if run, extra = run+1, extra+turns[i].CPU*(1-1/cost); cost <= costlier*min(max(machine[i], 1), 1.5) {
			run, extra = 0, 0
		}
		// A run from the first slice on is a subject that is still warming up.
		if run >= inARow && run <= i && extra >= leastShare*Sum(turns...).CPU {
			return NeedsBlocks{Why: subject + " works on a timer now and then, and pauses would multiply that work"}
		}
	}
	return nil
}

// summed adds up every n readings in a row.
func summed(readings []Reading, n int) (sums []Reading) {
	for some := range slices.Chunk(readings, n) {
		sums = append(sums, Sum(some...))
	}
	return sums
}

// relativeCosts gives each slice's CPU per success, as a multiple of the usual one.
func relativeCosts(turns []Reading) stats.Sample {
	var costs stats.Sample
	for _, r := range turns {
		costs = append(costs, r.CPU/(r.Successes+1)+1e-12)
	}
	usual := costs.Median()
	for i := range costs {
		costs[i] /= usual
	}
	return costs
}

// Waits finds a subject that stands idle through some of its slices, as while it refreshes a cache. If the clock
// decides when, all the waits of its pauses fall into its slices too. They may be too rare for an audit to meet.
func Waits(cell *model.Cell, t *result.Trial, turns []Reading, subjects int) error {
	if cell.Pacing.Open() || len(turns) == 0 {
		return nil
	}
	var rates, busy stats.Sample
	for _, turn := range turns {
		rates, busy = append(rates, turn.Successes/turn.Seconds), append(busy, turn.CPU/turn.Seconds)
	}
	lost, usualRate, usualBusy := 0.0, rates.Median(), busy.Median()
	for i, turn := range turns {
		if rates[i] < usualRate/2 && busy[i] <= usualBusy/2 {
			lost += turn.Seconds - turn.Successes/usualRate
		}
	}
	share := lost / Sum(turns...).Seconds
	if !(Gaps{share * (1 - 1/float64(subjects))}).Suspect(t.Machine) {
		return nil
	}
	return NeedsBlocks{Why: fmt.Sprintf("%s stands idle for %.0f%% of its slices, as with a cache that expires, and pauses would multiply such waits", t.Subject, 100*share)}
}
