// Package local builds and runs subjects as processes of this machine.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"abreast/internal/build"
	"abreast/internal/dial"
	"abreast/internal/place"
	"abreast/internal/place/cgroup"
	"abreast/internal/place/process"
	"abreast/internal/profile"
	"abreast/internal/result"
)

const hookTimeout = 10 * time.Minute

// Options configure a Place.
type Options struct {
	// Self is the path of this tool's binary. Default: that of this process.
	Self string
	// CacheDir keeps the builds.
	CacheDir string
	// Unpinned leaves all cores to the generator, for a run that starts no subject on this machine.
	Unpinned bool
}

// Place is this machine.
type Place struct {
	self     string
	cores    cores
	quota    float64
	cgroup   cgroup.Dir
	cache    *build.Cache
	lifeline *process.Lifeline
	cacheDir string
	profiler profile.Profiler

	mu      sync.Mutex
	running map[*instance]bool
}

var _ place.Place = (*Place)(nil)

// New returns this machine as a place.
func New(options Options) (*Place, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("subjects cannot be run on Windows itself: run abreast inside WSL (https://learn.microsoft.com/windows/wsl/install)")
	}
	self, err := filepath.Abs(options.Self)
	if options.Self == "" {
		self, err = os.Executable()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find this tool's own binary: %w", err)
	}
	parent, err := cgroup.Delegated()
	if err != nil {
		return nil, err
	}
	lifeline, err := process.NewLifeline(self)
	if err != nil {
		return nil, err
	}
	p := &Place{self: self, cgroup: parent, cores: cores{all: allowedCores()}, quota: cpuQuota(), lifeline: lifeline, cacheDir: options.CacheDir, running: map[*instance]bool{}}
	if !options.Unpinned {
		p.cores = splitCores(allowedCores(), siblingsOf)
	}
	p.cache = &build.Cache{Dir: filepath.Join(options.CacheDir, "builds"), Run: p.runStep}
	return p, nil
}

// Traits declares that processes can be paused.
func (p *Place) Traits() place.Traits { return place.Traits{CanPause: true} }

// Dial connects from this machine.
func (p *Place) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	return dial.Direct(ctx, network, addr)
}

// Build makes a subject ready to start.
func (p *Place) Build(ctx context.Context, spec place.BuildSpec) (place.Built, error) {
	return p.cache.Build(ctx, spec)
}

// runStep runs one step of a build, on all cores.
func (p *Place) runStep(ctx context.Context, step build.Step) (process.Outcome, error) {
	port, err := reservePort(0)
	if err != nil {
		return process.Outcome{}, err
	}
	defer port.release()
	supervisor, scratch, err := p.supervise(os.TempDir(), step.Log)
	if err != nil {
		return process.Outcome{}, err
	}
	vars := p.startVars(port.number, scratch, p.cores.count(p.cores.all), 0)
	// An empty cache makes a Go build clean.
	env := append(step.Tools.Apply(os.Environ()), "GOCACHE="+filepath.Join(scratch, "go-build"))
	env = withoutGradleReuse(environment(env, vars, step.Env, false))
	command := process.Command{Args: process.Shell(step.Command), Dir: step.Dir, Env: env, Cores: p.cores.all}
	return supervisor.Run(ctx, command, step.Timeout)
}

// supervise starts a supervisor with a fresh scratch folder inside temporary, which it removes at its end.
func (p *Place) supervise(temporary string, log io.Writer) (*process.Supervisor, string, error) {
	// The folder is made only once its supervisor runs, so that a crash never leaves it behind.
	scratch, err := filepath.Abs(filepath.Join(temporary, "abreast-"+RandomName()))
	if err != nil {
		return nil, "", err
	}
	supervisor, err := process.New(p.self, scratch, log)
	if err != nil {
		return nil, "", err
	}
	if err := os.Mkdir(scratch, 0o700); err != nil {
		supervisor.Close()
		return nil, "", fmt.Errorf("cannot make a scratch folder: %w", err)
	}
	return supervisor, scratch, nil
}

// Generators returns the one command that makes load.
func (p *Place) Generators(ctx context.Context, args ...string) ([]*exec.Cmd, error) {
	return []*exec.Cmd{p.GeneratorProgram(ctx, p.self, args...)}, nil
}

// GeneratorProgram returns a command that runs a program on the generator's cores.
func (p *Place) GeneratorProgram(ctx context.Context, program string, args ...string) *exec.Cmd {
	return p.lifeline.Command(ctx, p.cores.generator, program, args...)
}

// Hook runs a command to its end.
func (p *Place) Hook(ctx context.Context, spec place.HookSpec) error {
	timeout, title := cmp.Or(spec.Timeout, hookTimeout), cmp.Or(spec.Title, "The hook "+spec.Name)
	outcome, err := p.run(ctx, process.Command{Args: process.Shell(spec.Run), Dir: spec.Dir, Env: spec.Env}, timeout, spec.Log)
	failure := &result.Failure{Kind: result.FailedHook, Log: outcome.Tail}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		failure.Message = fmt.Sprintf("%s could not be run: %v.", title, err)
	case outcome.TimedOut:
		failure.Message = fmt.Sprintf("%s had not ended after %s.", title, timeout)
	case !outcome.OK():
		failure.Message = fmt.Sprintf("%s %s.", title, outcome.Exit)
	default:
		return nil
	}
	return failure
}

func (p *Place) run(ctx context.Context, command process.Command, timeout time.Duration, log io.Writer) (process.Outcome, error) {
	supervisor, err := process.New(p.self, "", log)
	if err != nil {
		return process.Outcome{}, err
	}
	return supervisor.Run(ctx, command, timeout)
}

// Self is the path of this tool's binary.
func (p *Place) Self() string { return p.self }

// Workspace makes a folder that lasts until it is released or this process dies. In the second case
// the command undo, if there is one, is run too.
func (p *Place) Workspace(undo ...string) (dir string, release func(), err error) {
	supervisor, dir, err := p.supervise(os.TempDir(), nil)
	if err != nil {
		return "", nil, err
	}
	supervisor.OnCrash(undo...)
	return dir, supervisor.Close, nil
}

// Close stops all that still runs.
func (p *Place) Close() error {
	defer p.lifeline.Close()
	return p.StopAll()
}

// StopAll stops the subjects and the dependencies.
func (p *Place) StopAll() error {
	p.mu.Lock()
	running := slices.Collect(maps.Keys(p.running))
	p.mu.Unlock()
	errs := make([]error, len(running))
	var stops sync.WaitGroup
	for i, in := range running {
		stops.Go(func() { errs[i] = in.Stop() })
	}
	stops.Wait()
	return errors.Join(errs...)
}

func (p *Place) track(in *instance, running bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if running {
		p.running[in] = true
	} else {
		delete(p.running, in)
	}
}

// RandomName is 12 letters and digits.
func RandomName() string { return strings.ToLower(rand.Text()[:12]) }
