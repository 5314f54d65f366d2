// Package place is the seam between a run and where its subjects run: this machine, containers or
// a cluster. It is crossed for each slice, never for each request, and no process id shows through it.
//
// An error that a subject, a dependency or a hook causes is returned as a *result.Failure.
package place

import (
	"context"
	"io"
	"net"
	"os/exec"
	"strings"
	"time"

	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

// Place builds and starts subjects and their dependencies.
type Place interface {
	Traits() Traits
	// Environment describes the machine, and what the place does to measurements.
	Environment() result.Environment
	// Build makes a subject ready to start. Unchanged sources are not built again.
	Build(ctx context.Context, spec BuildSpec) (Built, error)
	// Start starts a subject or a dependency, and returns once it is ready.
	Start(ctx context.Context, spec StartSpec) (Instance, error)
	// Generators returns one command, not yet started, for each process that is to make load.
	// Each runs this tool with the given arguments, on the generator's cores.
	Generators(ctx context.Context, args ...string) ([]*exec.Cmd, error)
	// GeneratorProgram returns a command, not yet started, that runs another program, such as k6, on
	// this machine's generator cores. SIGINT and SIGTERM to its process are passed on, and none of
	// its processes outlives it. Its Dir, Env and standard files are the caller's to set.
	GeneratorProgram(ctx context.Context, program string, args ...string) *exec.Cmd
	// Hook runs a command on this machine, to its end, and leaves none of its processes.
	Hook(ctx context.Context, spec HookSpec) error
	// Workspace makes a folder of this machine that lasts until it is released or this process dies. In
	// the second case the command undo, if there is one, is run too.
	Workspace(undo ...string) (dir string, release func(), err error)
	// Machine returns the time that the machine has spent so far. It reports false where that is not known.
	Machine() (MachineTime, bool)
	// FreeMemory is the bytes that new processes could use, or 0 where that is not known.
	FreeMemory() int64
	// Dial connects to an address as the place's subjects would.
	Dial(ctx context.Context, network, addr string) (net.Conn, error)
	// Close stops and removes all that the place has made, but for its cache.
	Close() error
}

// Traits are what a place declares about itself.
type Traits struct {
	// CanPause is false where no instance can ever be paused.
	CanPause bool
	// StartTime is about how long the place itself adds to each start and stop.
	StartTime time.Duration
	// RunsImages is true where a StartSpec may name an image.
	RunsImages bool
	// Remote is true where dependencies run on other machines, out of reach of our orders for faults.
	Remote bool
}

// BuildSpec says what to build.
type BuildSpec struct {
	// Subject has an absolute Dir.
	Subject *study.Subject
	// Tools meet the subject's Needs, and BuildTools its BuildNeeds.
	Tools, BuildTools toolchain.Set
	// Untimed is true where the build's time is not reported, so that it may use warm caches.
	Untimed bool
	// Exclude lists absolute paths that are not sources, such as the study file and the results folder.
	Exclude []string
	// Log takes the commands' output.
	Log io.Writer
	// Step is told of each step as it begins, such as "fetching". It may be nil.
	Step func(what string)
}

// Announce tells Step, if there is one, that a step begins.
func (s BuildSpec) Announce(what string) {
	if s.Step != nil {
		s.Step(what)
	}
}

// Built is a subject that is ready to start.
type Built struct {
	// Dir is where its command runs.
	Dir string
	// Image is set in a place that runs images.
	Image string
	// Assembled is true for an image made from the artifact, which runs as any user.
	Assembled bool
	// Source is a hash of what it was built from, or of what it runs where it has no build.
	Source string
	// Time is how long the clean build took when it was made. Time and the sizes are 0 if not measured.
	Time          time.Duration
	ArtifactBytes int64
	ImageBytes    int64
	// Cached is true where nothing had to be built.
	Cached bool
}

// StartSpec says what to start.
type StartSpec struct {
	// Name is the name of the subject or the dependency.
	Name string
	// URL is set for what is already running.
	URL string
	// Dependency is true for what runs on the generator's cores, with no limits.
	Dependency bool
	Built      Built
	Tools      toolchain.Set
	// Run is a shell command. It is empty for an image's own.
	Run string
	// Unprivileged is true for a server that refuses to run as root. Root then runs it as nobody, who gets
	// the scratch folder. Cleanup is a shell command that runs once its processes have ended, however that
	// came about. Both are for a process of this machine.
	Unprivileged bool
	Cleanup      string
	// Folders lists what a dependency's command reads outside Built.Dir, which its image must hold too.
	Folders []string
	// Port is 0 for a free one.
	Port int
	// Socket takes the place of the port: a path for what is already running, and else a name in the scratch folder.
	Socket string
	// Processes run beside Run, as a part of the same subject.
	Processes []*study.Process
	Ready     study.Ready
	// Vars are given as they are: the matrix, and the addresses of dependencies.
	Vars map[string]string
	// Env is given with each ${NAME} filled in, from Vars, the start's own variables (PORT, HOST,
	// SCRATCH, CPUS, MEMORY, ABREAST) and this process's environment.
	Env    map[string]string
	Limits study.Limits
	// Profiled is true for a subject whose CPU will be profiled.
	Profiled bool
	// Before is called once the port and the scratch folder are chosen, just before the start and
	// outside its time, with the whole environment. It may be nil.
	Before func(env []string) error
	// After is called by Stop once nothing runs, while the scratch folder still exists. It may be nil.
	After func(env []string) error
	// Died is told the exit status of a process of this machine that ended by itself. It may be nil.
	Died func(status int)
	// Log takes the process's output, and is not written to once Stop has returned.
	Log io.Writer
}

// WithEnv returns vars with the spec's Env laid over them. Its templates are filled in from vars, and then by outer.
func (s StartSpec) WithEnv(vars map[string]string, outer func(name string) (string, bool)) map[string]string {
	env := study.Merged(vars)
	for name, template := range s.Env {
		env[name] = study.Expand(template, func(name string) (string, bool) {
			if value, ok := vars[name]; ok {
				return value, true
			}
			return outer(name)
		})
	}
	return env
}

// Scratch is the scratch folder in the environment that Before and After get.
func Scratch(env []string) string {
	for _, entry := range env {
		if dir, ok := strings.CutPrefix(entry, "SCRATCH="); ok {
			return dir
		}
	}
	return ""
}

// HookSpec says what to run.
type HookSpec struct {
	// Name is the hook's key in the study.
	Name string
	// Title starts the message of a failure. Default: "The hook NAME".
	Title string
	Run   string
	Dir   string
	// Env is the whole environment.
	Env []string
	// Timeout is 0 for the place's default.
	Timeout time.Duration
	Log     io.Writer
}

// Instance is one start of a subject or a dependency. Its methods may be called from several goroutines.
type Instance interface {
	Traits() InstanceTraits
	// Addr is the host:port at which subjects reach it.
	Addr() string
	// Route gives the URL that requests name on one of the place's routes, and an address to connect
	// to instead, such as an ingress's or a Unix socket's, or none. For any other name it gives the first route.
	Route(name string) (url, via string)
	// Startup is the time from just before its exec until it was ready.
	Startup() time.Duration
	// Pause stops every thread of it, and returns once they have stopped.
	Pause() error
	Resume() error
	// Usage is cheap enough to call for each slice. It reports false where nothing can be measured.
	Usage() (Usage, bool)
	// ResetPeak makes Usage's peak start from now.
	ResetPeak()
	// Settings gives its limits and runtime settings, for result.Start. Asking may disturb it, so ask after the load.
	Settings(ctx context.Context) map[string]string
	// Compiling is the CPU time so far of its JIT compilers, or 0 where that is not known.
	Compiling() time.Duration
	// Counters are empty where they are not known. They are too costly to read for each slice.
	Counters() Counters
	// Writes lists the files of this machine that it has open for writing, outside its scratch folder.
	Writes() []string
	// Done is closed once it has ended by itself, or was ended for passing its memory.
	Done() <-chan struct{}
	// Failure says why it ended, once Done is closed, and is nil before.
	Failure() *result.Failure
	// Stop sends SIGTERM, and SIGKILL after a grace period. Nothing of it is left. It may be called again.
	Stop() error
}

// InstanceTraits are what an instance declares about itself.
type InstanceTraits struct {
	// CanPause says that Pause and Resume work.
	CanPause bool
	// Foreign is true where its listening socket is outside its process tree.
	Foreign bool
	// External is true where it was running before, and runs on after.
	External bool
}

// UsageOf reports false for no instance, and where the usage would not be the server's.
func UsageOf(in Instance) (Usage, bool) {
	if in == nil || in.Traits().Foreign {
		return Usage{}, false
	}
	return in.Usage()
}

// CancelOnEnd cancels a context as soon as an instance ends by itself.
func CancelOnEnd(ctx context.Context, cancel func(), in Instance) {
	go func() {
		select {
		case <-in.Done():
			cancel()
		case <-ctx.Done():
		}
	}()
}

// Usage is what a whole process tree uses, or all the replicas of a subject.
type Usage struct {
	// CPU counts from the start, and includes processes that have ended.
	CPU time.Duration
	// Cores is how many it may use.
	Cores float64
	// Bytes is the resident memory, and PeakBytes its highest since the start or ResetPeak.
	Bytes, PeakBytes int64
	Descriptors      int
	Throttling       Throttling
	// ReplicaCPU is each replica's part of CPU, in a place that has replicas. ScaleTime ran from asking
	// for all of them to the last one's being ready, and is 0 for one.
	ReplicaCPU []time.Duration
	ScaleTime  time.Duration
}

// Throttling counts, from the start, the periods of a CPU quota in which a cgroup ran, and those in
// which it used the quota up and had to wait. Both are 0 where no quota is known.
type Throttling struct{ Periods, Throttled int64 }

// MachineTime is summed over the cores that the run may use.
type MachineTime struct {
	Busy, Stolen, Total time.Duration
}
