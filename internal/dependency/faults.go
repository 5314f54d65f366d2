package dependency

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"abreast/internal/fault"
	"abreast/internal/place"
	"abreast/internal/study"
	"abreast/internal/wait"
)

// ProxyCommand is the hidden command of this tool that is the proxy, and ProxyTarget is the variable
// that holds the address to which it forwards.
const (
	ProxyCommand = "__proxy"
	ProxyTarget  = "ABREAST_PROXY_TO"
)

// CheckFaults returns an error if the faults of the named dependencies cannot be injected for every subject.
func CheckFaults(faulty []string, subjects []*study.Subject, where place.Traits) error {
	if len(faulty) > 0 && where.Remote {
		return errors.New("faults cannot be injected in a cluster: use --on local or --on container")
	}
	for _, s := range subjects {
		if i := slices.IndexFunc(faulty, s.Uses); i >= 0 && s.URL != "" {
			return fmt.Errorf("%s is already running, so it cannot be pointed at what injects the faults of %s: give it `run` in place of `url`", s.Name, faulty[i])
		}
	}
	return nil
}

// injection controls the process that injects one dependency's faults for one start of a subject.
type injection struct {
	control fault.Control
	// proxy is nil where the dependency injects them itself.
	proxy place.Instance
	// acceptedBefore counts the connections that the process had accepted before the subject started.
	acceptedBefore int64
}

// attach has a process that is about to start listen for orders.
func (j *injection) attach(spec *place.StartSpec) {
	const socket = "faults.sock"
	spec.Env = study.Merged(spec.Env, map[string]string{fault.ControlVariable: "${SCRATCH}/" + socket})
	spec.Before = func(env []string) error {
		j.control = fault.Control(filepath.Join(place.Scratch(env), socket))
		return nil
	}
}

// await waits until the process takes orders, which is a moment after its port accepts, and has seen our
// own check of that port.
func (j *injection) await(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for {
		if j.acceptedBefore, err = j.control.Set(ctx, study.Fault{}, 0); err == nil && (j.proxy == nil || j.acceptedBefore > 0) {
			return nil
		}
		if wait.Sleep(ctx, time.Millisecond) != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
}

// behindProxy gives a dependency as one subject reaches it: through a proxy of its own.
func (p *Pool) behindProxy(ctx context.Context, d *Running) (*Running, error) {
	proxied := *d
	proxied.faults = &injection{}
	spec := place.StartSpec{
		Name: "the proxy to " + d.Plan.Name, Dependency: true, Built: place.Built{Dir: "/"}, Run: `exec "$ABREAST" ` + ProxyCommand,
		Vars: map[string]string{ProxyTarget: d.Instance.Addr()}, Log: p.Log(d.Plan.Name + ".dependency"),
	}
	proxied.faults.attach(&spec)
	var err error
	if proxied.faults.proxy, err = p.Place.Start(ctx, spec); err != nil {
		return nil, errors.Join(cmp.Or(ctx.Err(), Blame(d.Plan, err)), d.Release())
	}
	return &proxied, nil
}

// Inject replaces the dependency's fault, and does nothing unless Get was called with faulty. It
// reports whether the subject has connected to what injects the fault.
func (d *Running) Inject(ctx context.Context, f study.Fault, seed uint64) (reached bool, err error) {
	if d.faults == nil {
		return false, nil
	}
	accepted, err := d.faults.control.Set(ctx, f, seed)
	if err != nil {
		return false, Blame(d.Plan, err)
	}
	return d.faults.proxy == nil || accepted > d.faults.acceptedBefore, nil
}

// withoutFaults gives a context in which our own requests to the dependency bypass its faults.
func (d *Running) withoutFaults(ctx context.Context) context.Context {
	if d.faults != nil && d.faults.proxy == nil {
		return d.faults.control.Context(ctx)
	}
	return ctx
}
