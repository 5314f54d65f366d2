package schedule

import (
	"fmt"
	"time"

	"abreast/internal/model"
	"abreast/internal/result"
)

// tailsPerSlice is the least length of an open load's slice, as a multiple of the tail latency.
const tailsPerSlice = 10

// Backlog looks at a finished trial of an open load. The end of each slice empties the subject's queue,
// which is harmless only where the queue would have emptied by itself.
func Backlog(cell *model.Cell, t *result.Trial) error {
	if !cell.Pacing.Open() || !t.Loaded() {
		return nil
	}
	pace, slice := t.Load.Pace, time.Duration(t.SliceSeconds*float64(time.Second))
	switch tail := t.Load.Latency.Quantile(0.99); {
	case pace != nil && (!pace.Kept() || 20*pace.Waited > pace.Planned):
		return NeedsBlocks{Why: t.Subject + " has a backlog, which the end of each slice would clear (a lower rate would allow slices)"}
	case t.Usage != nil && t.Usage.Cores > 0 && t.Usage.CPUSeconds >= result.SaturatedSubject*t.Usage.Cores*t.Load.Seconds:
		return NeedsBlocks{Why: t.Subject + " is close to its capacity, where a queue needs unbroken time to build up (less load would allow slices)"}
	case cell.Pacing.Think > 0 && t.Load.Connections.Closed > 0:
		return NeedsBlocks{Why: t.Subject + " closes connections, and pauses would make those of thinking users seem idle for longer"}
	case 2*tail > slice:
		longer := Bound{tailsPerSlice * tail, fmt.Sprintf("the slowest responses of %s take %s", t.Subject, brief(tail))}
		if err := TooLong(cell, longer); err != nil {
			return err
		}
		return NeedsLongerSlices{longer}
	}
	return nil
}
