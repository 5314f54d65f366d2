package run

import (
	"fmt"
	"slices"

	"abreast/internal/lists"
	"abreast/internal/number"
)

// look drops the points of a grid that are clearly beaten, and reports whether the run is settled.
func (r *Runner) look() bool {
	run := &r.record.Run
	if run.DropsPoints() {
		if beaten := r.Beaten(r.record); len(beaten) > 0 {
			run.Stopping.Drop(beaten)
			r.Progress.Say(fmt.Sprintf("dropped after %s, as clearly beaten: %s", number.Plural(run.Rounds, "round"), lists.And(beaten)))
		}
	}
	return r.Settled(r.record)
}

// inRound lists the active subjects that had not dropped out before a round.
func (r *Runner) inRound(round int) subjects {
	return slices.DeleteFunc(r.subjects.active(), func(s *subject) bool {
		look := r.record.Run.DroppedAt(s.Name)
		return look != nil && look.Rounds < round
	})
}
