// Package fake is a place and a driver that start no process and send no request, for tests. They
// only sleep, so under testing/synctest a whole study runs in milliseconds, and always alike.
//
//revive:disable:exported The seams document their methods.
package fake

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os/exec"
	"sync"
	"time"

	"abreast/internal/place"
	"abreast/internal/result"
)

// Server says how a subject or a dependency behaves. With only Work, it is healthy and uses one core.
type Server struct {
	// Work is the CPU time of one request, and Wait the further time that each takes.
	Work, Wait time.Duration
	// DependencyWork is the CPU time that each request takes of every dependency that is awake.
	DependencyWork time.Duration
	// Idle is the share of a core that it uses while it is awake with no load.
	Idle float64
	// Respond gives the status and the body for a request. Default: 200, and an empty object.
	Respond func(request string) (int, string)
	// Burst may change what a burst does. It gets the time since the start.
	Burst func(age time.Duration, burst *Outcome)
	// DiesAfter is the number of requests after which it exits, or 0.
	DiesAfter int64
	// DiesOfAPause is true where it exits once it is resumed.
	DiesOfAPause bool
	// Exclusive is true where it does not start beside another subject.
	Exclusive bool
	Traits    *place.InstanceTraits
}

// Place runs Servers by name, on a machine with two cores.
type Place struct {
	Servers map[string]Server
	// Hog is the share of the machine that other programs use.
	Hog float64

	mu      sync.Mutex
	began   time.Time
	busy    time.Duration
	running map[string]*Instance
	// Starts counts those of each name, and Overlaps the bursts during which another subject was awake.
	Starts   map[string]int
	Overlaps int
}

// NewPlace returns a place with some servers.
func NewPlace(servers map[string]Server) *Place {
	return &Place{Servers: servers, began: time.Now(), running: map[string]*Instance{}, Starts: map[string]int{}}
}

// Running is the number of instances that have not been stopped.
func (p *Place) Running() int { return len(p.running) }

// Start takes 10 ms.
func (p *Place) Start(_ context.Context, spec place.StartSpec) (place.Instance, error) {
	server := p.Servers[spec.Name]
	if p.Starts[spec.Name]++; server.Exclusive && len(p.running) > 0 {
		return nil, spec.Failure(result.FailedStart, "found its lock taken.")
	}
	if spec.Before != nil {
		if err := spec.Before(nil); err != nil {
			return nil, err
		}
	}
	time.Sleep(10 * time.Millisecond)
	in := &Instance{Server: server, spec: spec, place: p, started: time.Now(), woke: time.Now(), done: make(chan struct{})}
	p.running[in.Addr()] = in
	return in, nil
}

// Machine counts the CPU of the instances and of the hog.
func (p *Place) Machine() (place.MachineTime, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	total := 2 * time.Since(p.began)
	return place.MachineTime{Busy: p.busy + time.Duration(p.Hog*float64(total)), Total: total}, true
}

func (p *Place) Traits() place.Traits                                          { return place.Traits{CanPause: true} }
func (p *Place) Environment() result.Environment                               { return result.Environment{Cores: 2} }
func (p *Place) Hook(context.Context, place.HookSpec) error                    { return nil }
func (p *Place) FreeMemory() int64                                             { return 0 }
func (p *Place) Close() error                                                  { return nil }
func (p *Place) GeneratorProgram(context.Context, string, ...string) *exec.Cmd { return nil }
func (p *Place) Build(context.Context, place.BuildSpec) (place.Built, error) {
	return place.Built{}, nil
}
func (p *Place) Generators(context.Context, ...string) ([]*exec.Cmd, error) { return nil, nil }
func (p *Place) Workspace(...string) (string, func(), error)                { return "", nil, errors.ErrUnsupported }
func (p *Place) Dial(context.Context, string, string) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}

// Instance is one start of a Server.
type Instance struct {
	Server
	spec          place.StartSpec
	place         *Place
	started, woke time.Time
	paused        bool
	pauses        int
	closed        int
	cpu           time.Duration
	served        int64
	done          chan struct{}
	failure       *result.Failure
}

// use adds CPU time, and the idle work since the last call.
func (in *Instance) use(cpu time.Duration) time.Duration {
	in.place.mu.Lock()
	defer in.place.mu.Unlock()
	if !in.paused {
		cpu += time.Duration(in.Idle * float64(time.Since(in.woke)))
	}
	in.woke, in.cpu, in.place.busy = time.Now(), in.cpu+cpu, in.place.busy+cpu
	return in.cpu
}

func (in *Instance) Traits() place.InstanceTraits {
	return *cmp.Or(in.Server.Traits, &place.InstanceTraits{CanPause: true})
}

func (in *Instance) Usage() (place.Usage, bool) {
	return place.Usage{CPU: in.use(0), Cores: 1, Bytes: 20e6, PeakBytes: 20e6}, !in.Traits().External
}

func (in *Instance) Pause() error  { in.use(0); in.paused = true; in.pauses++; return nil }
func (in *Instance) Resume() error { in.use(0); in.paused = false; return nil }
func (in *Instance) Stop() error   { delete(in.place.running, in.Addr()); return nil }

func (in *Instance) Addr() string                               { return in.spec.Name + ":80" }
func (in *Instance) Route(string) (url, via string)             { return in.Addr(), "" }
func (in *Instance) Startup() time.Duration                     { return 10 * time.Millisecond }
func (in *Instance) ResetPeak()                                 {}
func (in *Instance) Settings(context.Context) map[string]string { return nil }
func (in *Instance) Counters() place.Counters                   { return place.Counters{} }
func (in *Instance) Compiling() time.Duration                   { return 0 }
func (in *Instance) Writes() []string                           { return nil }
func (in *Instance) Done() <-chan struct{}                      { return in.done }
func (in *Instance) Failure() *result.Failure                   { return in.failure }
