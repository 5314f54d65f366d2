package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"

	"abreast/internal/disk"
	"abreast/internal/number"
	"abreast/internal/place"
	"abreast/internal/place/cgroup"
	"abreast/internal/place/local"
	"abreast/internal/place/process"
	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

// instance is a container. The engine's attached client is a local instance, which gives its output,
// its readiness and its end; its own processes are measured from outside, as any tree is.
type instance struct {
	place.Instance
	engine *Engine
	spec   place.StartSpec
	name   string
	cores  float64
	// tree is nil where the container's processes cannot be seen from here.
	tree      *process.Tree
	canSignal bool
	// cgroup is empty where it cannot be read from here.
	cgroup cgroup.Dir

	oomChecked sync.Once
	oomKilled  bool
	// killed is true once the client has reported that SIGKILL ended the container.
	killed atomic.Bool
}

// Start starts a container, or a local process for a dependency that has no image.
func (p *Place) Start(ctx context.Context, spec place.StartSpec) (place.Instance, error) {
	if spec.Built.Image == "" {
		return p.Place.Start(ctx, spec)
	}
	if err := spec.OneReplica(); err != nil {
		return nil, err
	}
	if spec.Dependency { // so that a pull is not taken for a slow start
		if _, err := p.inspect(ctx, spec.Name, spec.Built.Image); err != nil {
			return nil, err
		}
	}
	in := &instance{engine: p.engine, spec: spec, name: "abreast-" + local.RandomName()}
	cores := p.CoresFor(spec)
	if in.cores = float64(len(cores)); len(cores) == 0 {
		in.cores = float64(p.Environment().Cores)
	}
	if spec.Limits.CPUs > 0 {
		in.cores = min(in.cores, float64(spec.Limits.CPUs))
	}
	var err error
	in.Instance, err = p.StartWithUndo(ctx, in.client(cores), []string{p.engine.program, "rm", "--force", "--volumes", in.name})
	if failure, ok := errors.AsType[*result.Failure](err); ok {
		return nil, in.explain(failure)
	}
	if err != nil {
		return nil, err
	}
	in.findProcesses(ctx)
	if ignored := ignoredLimit(spec.Limits, in.cgroup); ignored != "" && in.live() != nil {
		return nil, errors.Join(fmt.Errorf("%s ignores the limit on %s, so the subjects would not be measured as the study says: "+
			"give it that cgroup controller (without root, systemd delegates it), or leave out --on container", p.engine.version, ignored), in.Stop())
	}
	return in, nil
}

// ignoredLimit names a limit that a container lacks. An engine that cannot set one starts it anyway.
func ignoredLimit(asked study.Limits, own cgroup.Dir) string {
	switch kept := own.Limits(); {
	case own == "":
	case asked.CPUs > 0 && (kept.CPUs == 0 || kept.CPUs > float64(asked.CPUs)+0.01):
		return "cpus"
	case asked.Memory > 0 && (kept.Memory == 0 || kept.Memory > int64(asked.Memory)):
		return "memory"
	}
	return ""
}

// limitedCgroup is the cgroup that has a container's limits. Under systemd, crun puts the processes
// into a child of it.
func limitedCgroup(own cgroup.Dir) cgroup.Dir {
	if parent, ok := strings.CutSuffix(string(own), "/container"); ok && own.Limits() == (cgroup.Limits{}) {
		return cgroup.Dir(parent)
	}
	return own
}

// client describes the start of the engine's client. Values reach the container through the client's
// environment, so that none shows in a list of processes.
func (in *instance) client(cores []int) place.StartSpec {
	spec, limits := in.spec, in.spec.Limits
	spec.Limits, spec.Tools = study.Limits{CPUs: limits.CPUs}, toolchain.Set{}
	spec.Vars = study.Merged(spec.Vars, place.MemoryVars(int64(limits.Memory)))
	args := []string{in.engine.program, "run", "--name", in.name, "--label", label, "--network", "host", "--pull", "never",
		"--log-driver", "none", "--security-opt", "no-new-privileges"}
	for _, name := range slices.Sorted(maps.Keys(study.Merged(spec.Vars, spec.Env, map[string]string{"PORT": "", "HOST": "", "SCRATCH": "", "CPUS": "", "MEMORY": ""}))) {
		args = append(args, "--env", name)
	}
	if limits.CPUs > 0 {
		args = append(args, "--cpus", fmt.Sprint(in.cores))
	}
	if limits.Memory > 0 {
		args = append(args, "--memory", fmt.Sprint(int64(limits.Memory)), "--memory-swap", fmt.Sprint(int64(limits.Memory)))
	}
	// A rootless engine is seldom given the cpuset controller. Podman's containers inherit its affinity.
	if len(cores) > 0 && !in.engine.rootless {
		args = append(args, "--cpuset-cpus", strings.ReplaceAll(strings.Trim(fmt.Sprint(cores), "[]"), " ", ","))
	}
	// As this user, its processes can be paused and its files removed. Without root, that is the container's 0.
	if in.spec.Built.Assembled {
		user := fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())
		if in.engine.rootless {
			user = "0:0"
		}
		args = append(args, "--user", user, "--cap-drop", "all")
	}
	command := []string{"--", spec.Built.Image}
	if spec.Run != "" {
		shell := process.Shell(spec.Run)
		command = slices.Concat([]string{"--entrypoint", shell[0]}, command, shell[1:])
	}
	spec.Run = "exec " + shellescape.QuoteCommand(args) + ` --volume "$SCRATCH:$SCRATCH:z" ` + shellescape.QuoteCommand(command)
	spec.Before = func(env []string) error {
		if !spec.Built.Assembled { // the image chooses its own user
			if err := os.Chmod(place.Scratch(env), 0o777|fs.ModeSticky); err != nil {
				return err
			}
		}
		if in.spec.Before == nil {
			return nil
		}
		return in.spec.Before(env)
	}
	spec.After = in.remove
	spec.Died = func(status int) { in.killed.Store(status == 128+int(syscall.SIGKILL)) }
	return spec
}

func (in *instance) findProcesses(ctx context.Context) {
	out, _ := in.engine.call(ctx, nil, "inspect", "--format", "{{.State.Pid}} {{.Id}}", in.name)
	number, id, _ := strings.Cut(out, " ")
	pid, _ := strconv.Atoi(number)
	// With an engine in a virtual machine, the pid belongs to some other process here.
	own := disk.Text("/proc/"+number+"/cgroup") + disk.Text("/proc/"+number+"/mountinfo")
	if pid <= 1 || id == "" || !strings.Contains(own, id) {
		return
	}
	in.cgroup = limitedCgroup(cgroup.Of(pid))
	in.tree = process.TreeOf(pid, in.cgroup.Anonymous)
	in.canSignal = !slices.ContainsFunc(in.tree.Pids(), func(pid int) bool {
		p, err := os.FindProcess(pid)
		if err != nil {
			return true
		}
		defer func() { _ = p.Release() }()
		return p.Signal(syscall.Signal(0)) != nil
	})
}

// remove runs once the client has ended, which may leave a container that ignored its signal.
func (in *instance) remove(env []string) error {
	in.checkOOM()
	ctx := context.Background()
	_, _ = in.engine.call(ctx, nil, "kill", in.name) // it fails for one that has ended
	_, err := in.engine.call(ctx, nil, "rm", "--force", "--volumes", in.name)
	if err != nil && strings.Contains(strings.ToLower(err.Error()), "no such container") {
		err = nil
	}
	if in.spec.After != nil {
		err = cmp.Or(in.spec.After(env), err)
	}
	return err
}

// checkOOM asks the engine, once, whether the kernel killed the container for lack of memory.
func (in *instance) checkOOM() {
	in.oomChecked.Do(func() {
		if in.spec.Limits.Memory > 0 {
			out, _ := in.engine.call(context.Background(), nil, "inspect", "--format", "{{.State.OOMKilled}}", in.name)
			in.oomKilled = out == "true"
		}
	})
}

// explain names a death for lack of memory. Podman does not always note one, so a kill under a limit counts too.
func (in *instance) explain(failure *result.Failure) *result.Failure {
	if failure == nil || in.spec.Limits.Memory == 0 || failure.Kind != result.FailedDied && failure.Kind != result.FailedStart {
		return failure
	}
	in.checkOOM()
	limit := number.Megabytes(int64(in.spec.Limits.Memory))
	how := "passed its memory limit of " + limit + ", and was ended by the kernel."
	if !in.oomKilled {
		if !in.killed.Load() {
			return failure
		}
		how = "was killed (exit status 137), as the kernel does when it passes its memory limit of " + limit + "."
	}
	named := in.spec.Failure(result.FailedMemory, how)
	named.Log = failure.Log
	return named
}

func (in *instance) Failure() *result.Failure { return in.explain(in.Instance.Failure()) }
func (in *instance) Writes() []string         { return nil }

// Traits says that CanPause is false under a quota of part of a core, which would be saved up during a pause.
func (in *instance) Traits() place.InstanceTraits {
	return place.InstanceTraits{Foreign: in.tree == nil, CanPause: in.canSignal && in.cores == math.Ceil(in.cores)}
}

// live is the container's tree, unless it has ended and its pids may have been reused.
func (in *instance) live() *process.Tree {
	select {
	case <-in.Done():
		return nil
	default:
		return in.tree
	}
}

func (in *instance) Pause() error {
	if tree := in.live(); tree != nil {
		return tree.Pause()
	}
	return nil
}

func (in *instance) Resume() error {
	if tree := in.live(); tree != nil {
		tree.Resume()
	}
	return nil
}

func (in *instance) ResetPeak() {
	if tree := in.live(); tree != nil {
		tree.ResetPeak()
	}
}

func (in *instance) Compiling() time.Duration {
	if tree := in.live(); tree != nil {
		return tree.Compiling()
	}
	return 0
}

func (in *instance) Counters() place.Counters {
	if tree := in.live(); tree != nil {
		return tree.Counters()
	}
	return place.Counters{}
}

func (in *instance) Usage() (place.Usage, bool) {
	tree := in.live()
	if tree == nil {
		return place.Usage{}, false
	}
	u := tree.Usage()
	return place.Usage{
		CPU: u.CPU, Cores: in.cores, Bytes: u.Bytes, PeakBytes: u.PeakBytes, Descriptors: u.Descriptors, Throttling: in.cgroup.Throttling(),
	}, true
}

func (in *instance) Settings(context.Context) map[string]string {
	settings := map[string]string{"cpus": fmt.Sprint(in.cores)}
	if in.spec.Limits.CPUs > 0 || in.spec.Limits.Memory > 0 {
		settings["limits"] = "the container's cgroup"
	}
	if in.spec.Limits.Memory > 0 {
		settings["memory"] = number.Megabytes(int64(in.spec.Limits.Memory))
	}
	if tree := in.live(); tree != nil {
		maps.Copy(settings, tree.JVMSettings())
	}
	return settings
}

func (in *instance) Stop() error {
	_ = in.Resume()
	if in.tree != nil {
		in.tree.Close()
	}
	return in.Instance.Stop()
}
