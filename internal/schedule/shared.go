package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"abreast/internal/model"
	"abreast/internal/stats"
	"abreast/internal/study"
)

// Subjects that are up together meet in a dependency that they share. A paused one keeps its locks and
// leases, and the last to start sets the schema for all. Neither shows against unbroken time, which they
// affect as well. So each subject is also measured before its rivals have started.

// Shared names the first dependency that a cell's subjects share, and is empty for none.
func Shared(cell *model.Cell) string {
	for _, d := range cell.Start.Dependencies {
		if d.Per == study.PerRun {
			return d.Name
		}
	}
	return ""
}

const ownCopy = "(`per: subject` would allow slices)"

// cannotShare says why the subjects of a cell cannot be up together, though only their dependency is in the way.
func cannotShare(cell *model.Cell) string {
	for _, d := range cell.Start.Dependencies {
		// The calls to a built-in one are counted from a window's start to its end.
		if d.Per == study.PerRun && (d.Builtin != "" || !cell.WarmsUp() || cell.After != "") {
			return "the subjects share " + d.Name + ", where a paused one would keep its locks and leases " + ownCopy
		}
	}
	return ""
}

// Blocked is for a subject whose requests failed while it shared a dependency with paused rivals.
func Blocked(cell *model.Cell, subject string) error {
	return NeedsBlocks{Why: fmt.Sprintf("requests to %s failed while it shared %s with a paused subject, which may hold a lock %s", subject, Shared(cell), ownCopy)}
}

// Crowded compares what a subject did before its rivals had started with what it does beside them, both in
// unbroken time. It is nil if they agree.
func Crowded(cell *model.Cell, subject string, alone, together Reading) error {
	const costlier, slower = 0.15, 0.25
	gap := Gap(alone, together)
	differs := math.Abs(gap) > slower
	if min(alone.CPU, together.CPU, alone.DependencyCPU, together.DependencyCPU) > 0 {
		// A slower machine raises the subject's own cost too, and a warmer subject lowers only that.
		cost := math.Log(together.DependencyCPU / (together.Successes + 1) / alone.DependencyCPU * (alone.Successes + 1))
		own := math.Log(together.cost() / alone.cost())
		differs = gap < -slower || math.Abs(stats.Sample{cost, cost - own, 0}.Median()) > costlier
	}
	if !differs {
		return nil
	}
	return NeedsBlocks{Why: fmt.Sprintf("%s performs differently once its rivals have started on %s, as with a migration or a lease %s", subject, Shared(cell), ownCopy)}
}

// Quietest sums the third of some short readings in which responses were quickest. Other programs come
// and go, and so disturb those readings least, while a rival's migration or lease affects every reading.
func Quietest(readings []Reading) Reading {
	latency := func(r Reading) float64 { return (r.Waited + r.Seconds) / (r.Successes + 1) }
	sorted := slices.SortedFunc(slices.Values(readings), func(a, b Reading) int { return cmp.Compare(latency(a), latency(b)) })
	return Sum(sorted[:(len(sorted)+2)/3]...)
}
