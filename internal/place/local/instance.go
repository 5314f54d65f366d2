package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"abreast/internal/place"
	"abreast/internal/place/process"
	"abreast/internal/result"
)

// instance is one start of a subject or a dependency.
type instance struct {
	place      *Place
	spec       place.StartSpec
	supervisor *process.Supervisor
	port       port
	limits     limits
	env        []string
	scratch    string
	// socket is the path of the Unix socket on which it listens, if it does.
	socket     string
	companions []*companion
	// unpin returns this process to all its cores.
	unpin func()

	started time.Time
	startup time.Duration
	addr    string
	listens bool
	foreign bool

	done     chan struct{}
	stopping chan struct{}
	failure  *result.Failure
	ended    sync.Once
	stopped  sync.Once
	stopErr  error
}

// Start starts a subject or a dependency, and returns once it is ready.
func (p *Place) Start(ctx context.Context, spec place.StartSpec) (place.Instance, error) {
	return p.StartWithUndo(ctx, spec, nil)
}

// StartWithUndo is Start for a command that makes something outside its own processes, such as a
// container. The command undo is run if this process dies before the instance is stopped.
func (p *Place) StartWithUndo(ctx context.Context, spec place.StartSpec, undo []string) (place.Instance, error) {
	if err := spec.OneReplica(); err != nil {
		return nil, err
	}
	in := &instance{place: p, spec: spec, unpin: func() {}, done: make(chan struct{}), stopping: make(chan struct{})}
	var err error
	if in.port, err = reservePort(spec.Port); err != nil {
		return nil, in.startFailure("could not be started: %v.", err)
	}
	if !spec.Dependency {
		in.unpin = p.pinToGenerator()
	}
	if in.supervisor, in.scratch, err = p.supervise(temporaryFor(spec), spec.Log); err != nil {
		in.port.release()
		in.unpin()
		return nil, err
	}
	in.supervisor.OnCrash(undo...)
	if err := in.start(ctx); err != nil {
		_ = in.Stop() // the first error is the one to tell
		if failure, ok := errors.AsType[*result.Failure](err); ok && failure.Log == "" {
			failure.Log = in.supervisor.Log.Tail()
		}
		return nil, err
	}
	p.track(in, true)
	return in, nil
}

func (in *instance) start(ctx context.Context) error {
	spec := in.spec
	in.limits = in.place.limitsFor(spec)
	vars := in.place.startVars(in.port.number, in.scratch, in.limits.cpus, in.limits.memory)
	maps.Copy(vars, spec.Vars)
	if spec.Socket != "" {
		in.socket = filepath.Join(in.scratch, spec.Socket)
		vars["SOCKET"] = in.socket
	}
	if err := in.reserveCompanions(vars); err != nil {
		return err
	}
	in.env = in.environment(vars)
	var logged <-chan struct{}
	if spec.Ready.Log != "" {
		pattern, err := regexp.Compile(spec.Ready.Log)
		if err != nil {
			return in.startFailure("has an invalid pattern in ready.log: %v.", err)
		}
		logged = in.supervisor.Log.Await(pattern)
	}
	if spec.Before != nil {
		if err := spec.Before(in.env); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if in.limits.cgroup != "" {
		if err := in.limits.cgroup.Create(in.limits.forKernel()); err != nil {
			return in.startFailure("could not be given its limits: %v.", err)
		}
	}
	user, err := handOver(spec, in.scratch)
	if err != nil {
		return in.startFailure("refuses to run as root, and cannot be given to another user: %v.", err)
	}
	command := process.Command{
		Args: process.Shell(spec.Run), Dir: spec.Built.Dir, Env: in.commandEnv(in.env), Cores: in.limits.cores,
		Cgroup: string(in.limits.cgroup), User: user, Cleanup: spec.Cleanup,
	}
	if err := in.startCompanions(ctx, command, vars); err != nil {
		return err
	}
	if _, err := in.run(command); err != nil {
		return err
	}
	if err := in.await(ctx, func(ctx context.Context) error { return in.awaitReady(ctx, logged) }); err != nil {
		return err
	}
	ports, known := in.supervisor.Tree.Ports()
	// In a container, root may not see the sockets of another user's processes.
	in.foreign = in.listens && known && !spec.Unprivileged && in.socket == "" && !slices.Contains(ports, in.port.number)
	return nil
}

func (in *instance) environment(vars map[string]string) []string {
	return environment(in.spec.Tools.Apply(os.Environ()), vars, in.spec.Env, true)
}

// commandEnv adds what only the subject's own processes get, and not its hooks.
func (in *instance) commandEnv(env []string) []string {
	return in.profilable(in.limits.tell(env, in.spec))
}

// await waits for a sign of readiness, as long as the study allows and the subject lives.
func (in *instance) await(ctx context.Context, sign func(context.Context) error) error {
	waiting, cancel := context.WithTimeout(ctx, in.readyTimeout())
	defer cancel()
	place.CancelOnEnd(waiting, cancel, in)
	err := sign(waiting)
	if ended := cmp.Or(ctx.Err(), in.failedWhileStarting()); ended != nil || err == nil {
		return ended
	}
	return in.startFailure("was not ready after %s: %v.%s", in.readyTimeout(), err, in.otherPorts())
}

func (in *instance) failedWhileStarting() error {
	switch failure := in.Failure(); {
	case failure == nil:
		return nil
	case failure.Kind == result.FailedMemory:
		return failure
	}
	return in.startFailure("%s before it was ready.", in.exit())
}

func (in *instance) startFailure(format string, args ...any) *result.Failure {
	return in.newFailure(result.FailedStart, format, args...)
}

// newFailure makes a sentence about the instance.
func (in *instance) newFailure(kind result.FailureKind, format string, args ...any) *result.Failure {
	return in.spec.Failure(kind, fmt.Sprintf(format, args...))
}

// exit waits for the instance's end. A command that succeeds may have left its server running, and
// then it is that server's end which counts.
func (in *instance) exit() process.Exit {
	exit := in.supervisor.Exit()
	if exit.Status == 0 && exit.Of == "" && in.spec.Processes == nil {
		return in.supervisor.LastExit()
	}
	return exit
}

func (in *instance) watchExit() {
	exit := in.exit()
	in.end(func() *result.Failure {
		if in.spec.Died != nil {
			in.spec.Died(exit.Status)
		}
		if failure := in.diedOfMemory(exit); failure != nil {
			return failure
		}
		return in.newFailure(result.FailedDied, "%s.", exit)
	})
}

// end kills what is left of an instance that has failed, and records why. Only the first call counts.
func (in *instance) end(why func() *result.Failure) {
	in.ended.Do(func() {
		select {
		case <-in.stopping:
			return
		default:
		}
		_ = in.supervisor.Stop(0) // Stop reports what cannot be killed
		in.failure = why()
		in.failure.Log = in.supervisor.Log.Tail()
		close(in.done)
	})
}

func (in *instance) Addr() string           { return in.addr }
func (in *instance) Startup() time.Duration { return in.startup }
func (in *instance) Pause() error           { return in.supervisor.Tree.Pause() }
func (in *instance) ResetPeak()             { in.supervisor.Tree.ResetPeak() }
func (in *instance) Done() <-chan struct{}  { return in.done }

func (in *instance) Route(string) (url, via string) {
	if in.socket != "" {
		return "http://localhost", in.addr
	}
	return "http://" + in.addr, ""
}

func (in *instance) Traits() place.InstanceTraits {
	return place.InstanceTraits{Foreign: in.foreign, CanPause: !in.foreign && !in.limits.hasQuota()}
}

func (in *instance) Resume() error {
	in.supervisor.Tree.Resume()
	return nil
}

func (in *instance) Usage() (place.Usage, bool) {
	if in.foreign {
		return place.Usage{}, false
	}
	u := in.supervisor.Tree.Usage()
	return place.Usage{
		CPU: u.CPU, Cores: in.limits.coreTime(), Bytes: u.Bytes, PeakBytes: u.PeakBytes, Descriptors: u.Descriptors,
		Throttling: in.limits.cgroup.Throttling(),
	}, true
}

func (in *instance) Settings(context.Context) map[string]string {
	if in.foreign {
		return nil // the limits were not on the server
	}
	settings := in.limits.settings()
	maps.Copy(settings, in.supervisor.Tree.JVMSettings())
	return settings
}

func (in *instance) Compiling() time.Duration { return in.supervisor.Tree.Compiling() }

func (in *instance) Counters() place.Counters {
	counters := in.supervisor.Tree.Counters()
	if in.companions != nil {
		in.nameProcesses(&counters)
	}
	return counters
}

func (in *instance) Writes() []string {
	scratch, _ := filepath.EvalSymlinks(in.scratch)
	return slices.DeleteFunc(in.supervisor.Tree.Writes(), func(path string) bool {
		return strings.HasPrefix(path, scratch+"/") || strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/") ||
			strings.Contains(path, "/hsperfdata_")
	})
}

func (in *instance) Failure() *result.Failure {
	select {
	case <-in.done:
		failure := *in.failure // a copy, since callers add to its message
		return &failure
	default:
		return nil
	}
}

func (in *instance) Stop() error {
	in.stopped.Do(func() {
		close(in.stopping)
		in.stopErr = in.supervisor.Stop(process.Grace)
		if in.spec.After != nil && !in.started.IsZero() {
			if err := in.spec.After(in.env); err != nil {
				in.stopErr = err
			}
		}
		in.supervisor.Close()
		in.port.release()
		for _, c := range in.companions {
			c.port.release()
		}
		in.unpin()
		in.place.track(in, false)
	})
	return in.stopErr
}
