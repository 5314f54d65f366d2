package result

// Profile is a CPU profile of a subject, taken after a trial's window, in the same start and under the same load.
type Profile struct {
	// File is relative to the results folder, with forward slashes. It is empty where Missing says why there is none.
	//
	// It is in pprof's format. Each sample has one value, cpu/nanoseconds, and the values add up to CPUSeconds.
	// Stacks have the leaf first, and an inlined call is a location of its own. Functions have a file, and
	// locations a line, where the program tells them.
	File string `json:"file,omitempty"`
	// Requests counts the successes while it was taken, and CPUSeconds is what the subject used meanwhile.
	Requests   int64   `json:"requests,omitempty"`
	CPUSeconds float64 `json:"cpu_seconds,omitempty"`
	// Profiler names what took the samples, such as "perf events", "ptrace" or "py-spy".
	Profiler string `json:"profiler,omitempty"`
	// Missing is a whole sentence that says why there is no profile, and what would give one. Beside a
	// File, it says so of the part of the subject that is under FrameUnseen.
	Missing string `json:"missing,omitempty"`
	// Stacks are those of File, once Record.ReadProfiles has read it.
	Stacks []Stack `json:"-"`
}

// These are the names of the synthetic frames, which stand in a profile for CPU time that no function accounts for.
const (
	// FrameKernel is always a leaf. Its callers are the stack that entered the kernel, where that is known.
	FrameKernel = "[kernel]"
	// FrameCollector and FrameCompiler are always roots: the runtime's garbage collector, and its JIT compiler.
	// Go's collector is made of ordinary functions, and has no such frame.
	FrameCollector = "[collector]"
	FrameCompiler  = "[compiler]"
	// FrameRuntime is the rest of a virtual machine's own work, outside the program's functions.
	FrameRuntime = "[runtime]"
	// FrameUnknown is code without a symbol. Its file is the program or library that holds it, if any does.
	FrameUnknown = "[unknown]"
	// FrameUnseen is always alone: the time of the processes and threads that could not be sampled.
	FrameUnseen = "[unseen]"
)

// SharedLibrary is the pattern of a frame's file that is a shared library, and not a source file.
const SharedLibrary = `\.so(?:\.[\d.]+)?$`
