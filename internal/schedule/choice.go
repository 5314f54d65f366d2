package schedule

import (
	"cmp"
	"fmt"
	"time"

	"abreast/internal/model"
	"abreast/internal/study"
)

// Choice is how the subjects share the machine in one workload.
type Choice struct {
	// Mode is study.Slices or study.Blocks, and empty while the choice is open.
	Mode study.Schedule
	// Why is a clause for the report. Nothing is decided by it.
	Why string
	// Stalls gives the longest stall, in milliseconds, that the pilot saw of each subject.
	Stalls map[string]float64
	// Least is the length under which slices were found to bias the result.
	Least time.Duration
	// explained is the length of the slices that Why speaks of.
	explained time.Duration
}

// Setting is what is known of a run before anything starts.
type Setting struct {
	// Asked is the schedule that the study asks for, and Slice the length of a slice, or 0.
	Asked study.Schedule
	Slice time.Duration
	// Ports holds each subject's fixed port, or 0.
	Ports []int
	// CanPause is true where the place can pause a subject.
	CanPause bool
}

// Choices holds the choice of each workload that has one.
type Choices map[string]Choice

// Set records one choice, whose reason was found in one cell, for every workload of a batch.
func (c Choices) Set(s Setting, b *Batch, cause *model.Cell, choice Choice) {
	for _, cell := range b.Cells {
		own := choice
		if cell.Workload != cause.Workload && choice.Mode == study.Blocks && s.Asked != study.Blocks {
			own.Why = cmp.Or(s.cannotSlice(cell), "it shares its processes with "+cause.Workload+", which needs blocks")
			own.Stalls = nil
		}
		c[cell.Workload] = own
	}
}

// KeepSlices records that a batch's subjects tolerate slices.
func (c Choices) KeepSlices(b *Batch) {
	for _, cell := range b.Cells {
		choice := c[cell.Workload]
		choice.Mode = study.Slices
		c[cell.Workload] = choice
	}
}

// Lengthen records that a batch's subjects tolerate only slices of some length or more.
func (c Choices) Lengthen(b *Batch, least Bound) {
	for _, cell := range b.Cells {
		c[cell.Workload] = Choice{Mode: study.Slices, Why: explain(least), Least: max(least.Length, c[cell.Workload].Least)}
	}
}

// Least gives the bound that Lengthen has set on a cell's slices.
func (c Choices) Least(cell *model.Cell) Bound { return Bound{Length: c[cell.Workload].Least} }

// Explain records why a cell's slices are as long as they are. A workload keeps the reason for its longest slices.
func (c Choices) Explain(cell *model.Cell, b Bound) {
	if choice := c[cell.Workload]; b.Length > max(choice.explained, choice.Least) {
		choice.Why, choice.explained = explain(b), b.Length
		c[cell.Workload] = choice
	}
}

// Ahead gives the choice for a batch, and the cell that decides it, if the study alone does.
// Otherwise the choice stays open, for a Pilot to make.
func (s Setting) Ahead(b *Batch) (*model.Cell, Choice) {
	if s.Asked == study.Blocks {
		return b.Cells[0], Choice{Mode: study.Blocks, Why: "that was asked for"}
	}
	for _, cell := range b.Cells {
		if why := s.cannotSlice(cell); why != "" {
			if s.Asked == study.Slices {
				why = "slices were asked for, but " + why
			}
			return cell, Choice{Mode: study.Blocks, Why: why}
		}
	}
	if s.Asked == study.Slices {
		return b.Cells[0], Choice{Mode: study.Slices, Why: "that was asked for"}
	}
	for _, cell := range b.Cells {
		if why := s.shouldNotSlice(cell); why != "" {
			return cell, Choice{Mode: study.Blocks, Why: why}
		}
	}
	return b.Cells[0], Choice{}
}

var unbroken = map[model.PacingKind]string{
	model.Counted:    "a count of iterations needs unbroken time",
	model.Ramp:       "a ramp needs unbroken time",
	model.Breakpoint: "a ramp needs unbroken time",
	model.Phased:     "phases need unbroken time",
	model.SelfPaced:  "a load that sets its own pace needs unbroken time",
}

// cannotSlice says why a cell cannot be measured in slices, and is empty if it can.
func (s Setting) cannotSlice(cell *model.Cell) string {
	switch {
	case unbroken[cell.Pacing.Kind] != "":
		return unbroken[cell.Pacing.Kind]
	case cell.Cold:
		return "a cold start needs unbroken time"
	case !s.CanPause:
		return "subjects cannot be paused in this place"
	}
	taken := map[int]bool{}
	for _, port := range s.Ports {
		if port != 0 && taken[port] {
			return fmt.Sprintf("the subjects share the port %d (listening on $PORT would allow slices)", port)
		}
		taken[port] = true
	}
	return ""
}

// shouldNotSlice says why slices would bias a cell's result, and is empty if nothing says so yet.
func (s Setting) shouldNotSlice(cell *model.Cell) string {
	if len(s.Ports) == 1 {
		return "there is only one subject"
	}
	return cannotShare(cell)
}
