// Package cpugroup sorts the stacks of a CPU profile into groups that mean the same in every language,
// and tells a service's own code from that of its runtime and its libraries.
package cpugroup

import (
	"path"
	"slices"
	"strings"

	"abreast/internal/result"
)

// Group is a kind of work.
type Group string

// The groups.
const (
	Own       Group = "own code"
	HTTP      Group = "HTTP"
	JSON      Group = "JSON"
	Logging   Group = "logging"
	Database  Group = "database driver"
	Collector Group = "collector and allocator"
	Compiler  Group = "compiler"
	Scheduler Group = "scheduler"
	Kernel    Group = "kernel"
	// Other is the rest of the runtime and the libraries, and code without symbols.
	Other Group = "other"
	// Unseen is the time of the processes and threads that could not be sampled.
	Unseen Group = "not sampled"
)

// All lists the groups in the order of reports.
var All = []Group{Own, HTTP, JSON, Logging, Database, Collector, Compiler, Scheduler, Kernel, Other, Unseen}

// Classifier remembers the frames that it has seen. Its zero value is ready for use.
type Classifier struct{ known map[*result.Frame]Group }

// OfFrame is the group of one frame. It is Other for a function that serves any caller, such as a copy.
func (c *Classifier) OfFrame(frame *result.Frame) Group {
	group, ok := c.known[frame]
	if !ok {
		if c.known == nil {
			c.known = map[*result.Frame]Group{}
		}
		group = classify(frame)
		c.known[frame] = group
	}
	return group
}

// OfStack is the group of the innermost frame that has one. So a copy counts for the code that asked for it.
// All that a collector's or a compiler's thread does outside the kernel is of that group.
func (c *Classifier) OfStack(frames []*result.Frame) Group {
	if ofRuntimeThread(frames) && c.OfFrame(frames[len(frames)-1]) != Kernel {
		return c.OfFrame(frames[0])
	}
	for _, frame := range slices.Backward(frames) {
		if group := c.OfFrame(frame); group != Other {
			return group
		}
	}
	return Other
}

// Charged is the index of the frame that answers for a stack's time: the innermost that is the service's own,
// since that is the code which its authors can change, or else the innermost that is a named function.
func (c *Classifier) Charged(frames []*result.Frame) int {
	if ofRuntimeThread(frames) {
		return 0
	}
	named := -1
	for i, frame := range slices.Backward(frames) {
		if c.OfFrame(frame) == Own {
			return i
		}
		if named < 0 && !Synthetic(frame.Function) {
			named = i
		}
	}
	return max(named, 0)
}

// ofRuntimeThread reports whether a stack is that of a thread which runs none of the service's code.
func ofRuntimeThread(frames []*result.Frame) bool {
	return len(frames) > 0 && (frames[0].Function == result.FrameCollector || frames[0].Function == result.FrameCompiler)
}

// Identity tells a function from all others, and is the same in two revisions. It is the function's name, save in
// JavaScript, where that names no module. A file outside the subject's folder may lie in a revision's own
// copy of the repository, so only the end of its path counts.
func Identity(frame *result.Frame) string {
	switch path.Ext(frame.File) {
	case ".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx":
	default:
		return frame.Function
	}
	file := frame.File
	if i := strings.LastIndex(file, "node_modules/"); i >= 0 {
		file = file[i:]
	} else if path.IsAbs(file) {
		file = path.Base(file)
	}
	return frame.Function + " " + file
}

var synthetic = map[string]Group{
	result.FrameKernel: Kernel, result.FrameCollector: Collector, result.FrameCompiler: Compiler,
	result.FrameRuntime: Other, result.FrameUnknown: Other, result.FrameUnseen: Unseen,
}

// Synthetic reports whether a name is that of a frame which stands for no function.
func Synthetic(function string) bool { return synthetic[function] != "" }

func classify(frame *result.Frame) Group {
	if group, ok := synthetic[frame.Function]; ok {
		return group
	}
	// A script's functions have no package in their names, which could so pass for any other language's.
	script := scriptFile.MatchString(frame.File)
	for _, rule := range rules {
		if !script && rule.functions.MatchString(frame.Function) || rule.files.MatchString(frame.File) {
			return rule.group
		}
	}
	return Own
}
