// Package dependency starts what subjects depend on, and watches it from outside.
package dependency

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"abreast/internal/place"
	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

// Builtin describes a dependency that abreast brings along. Its functions may be nil.
type Builtin struct {
	Needs []study.Need
	// Slow is true where it takes so long to start that only the workloads which name it get it.
	Slow bool
	// Passive is true where it does nothing unless it is called, and so need not be paused.
	Passive bool
	// InjectsFaults is true where it takes orders for faults itself, and so needs no proxy.
	InjectsFaults bool
	// Describe completes the description of its start.
	Describe func(ctx context.Context, d *study.Dependency, spec *place.StartSpec) error
	// Await waits until it serves, where that is later than its port accepts.
	Await func(ctx context.Context, addr string) error
	// Reset zeroes its count of calls, and Count reports the calls since then.
	Reset func(ctx context.Context, addr string) error
	Count func(ctx context.Context, addr string, d *study.Dependency, into *result.DependencyUse) error
	// Database is set for one that holds data, and then takes the place of the functions.
	Database Database
}

// Builtins are by the name that a study gives them.
type Builtins map[string]Builtin

// Needs lists the toolchains of a dependency in a place. A database's image brings its own server.
func (b Builtins) Needs(d *study.Dependency, where place.Traits) []study.Need {
	if b[d.Builtin].Database != nil && where.RunsImages {
		return nil
	}
	return slices.Concat(d.Needs, b[d.Builtin].Needs)
}

// Pool starts dependencies, and keeps those that all subjects share.
type Pool struct {
	Place    place.Place
	Builtins Builtins
	// Lookup gives the variables of an address.
	Lookup func(name string) (string, bool)
	Log    func(name string) io.Writer
	shared []*Running
	// templates are those of the databases, by their jobs' keys.
	templates map[string]*template
}

// Running is a dependency that is up.
type Running struct {
	Plan     *study.Dependency
	Instance place.Instance
	Builtin  Builtin
	// probe is nil for one that cannot be timed from outside.
	probe *probe
	// vars gives a database's further variables at an address, without the prefix.
	vars func(addr string) map[string]string
	// faults is nil unless Get was asked for a dependency that can be given faults.
	faults *injection
}

// Shared reports whether it is up for the whole run.
func (d *Running) Shared() bool { return d.Plan.Per == study.PerRun }

// Instances lists the dependency itself, and its proxy if it has one.
func (d *Running) Instances() []place.Instance {
	if d.faults != nil && d.faults.proxy != nil {
		return []place.Instance{d.Instance, d.faults.proxy}
	}
	return []place.Instance{d.Instance}
}

// Release stops what was started for one subject alone.
func (d *Running) Release() (err error) {
	for _, in := range d.Instances() {
		if in != d.Instance || !d.Shared() {
			err = errors.Join(err, in.Stop())
		}
	}
	return err
}

// Vars are the variables by which subjects find it.
func (d *Running) Vars() map[string]string {
	instances := d.Instances()
	addr := instances[len(instances)-1].Addr()
	if d.vars == nil {
		return addressVars(d.Plan, addr, nil)
	}
	return addressVars(d.Plan, addr, d.vars(addr))
}

func addressVars(d *study.Dependency, addr string, more map[string]string) map[string]string {
	host, port, _ := net.SplitHostPort(addr)
	vars := map[string]string{}
	for name, value := range study.Merged(map[string]string{"URL": "http://" + addr, "ADDR": addr, "HOST": host, "PORT": port}, more) {
		vars[d.Prefix()+"_"+name] = value
	}
	return vars
}

// sharedFailure is the failure of a dependency that all subjects use. It ends the run and is not
// recorded as a trial's, so that --resume can go on once it is fixed.
type sharedFailure struct{ failure *result.Failure }

func (s sharedFailure) Error() string { return s.failure.WithLog() }

// Blame turns a dependency's error into the failure of a trial, or of the run if all subjects share it.
func Blame(d *study.Dependency, err error) error {
	cause, ok := errors.AsType[*result.Failure](err)
	if !ok {
		cause = &result.Failure{Message: fmt.Sprintf("The dependency %s failed: %v.", d.Name, err)}
	}
	failure := &result.Failure{Kind: result.FailedDependency, Message: cause.Message, Log: cause.Log}
	if d.Per == study.PerRun {
		return sharedFailure{failure}
	}
	return failure
}

// Get returns a dependency that is up: the shared one, or a fresh one. With faulty, it can be given faults
// by Inject. The caller releases it.
func (p *Pool) Get(ctx context.Context, planned *study.Dependency, vars map[string]string, user User, faulty bool) (*Running, error) {
	d, err := p.get(ctx, planned, vars, user, faulty)
	if err == nil && faulty && d.faults == nil {
		d, err = p.behindProxy(ctx, d)
	}
	if err != nil || !faulty {
		return d, err
	}
	if err := d.faults.await(ctx); err != nil {
		return nil, errors.Join(cmp.Or(ctx.Err(), Blame(planned, err)), d.Release())
	}
	return d, nil
}

func (p *Pool) get(ctx context.Context, planned *study.Dependency, vars map[string]string, user User, faulty bool) (*Running, error) {
	if i := slices.IndexFunc(p.shared, func(d *Running) bool { return d.Plan.Name == planned.Name }); i >= 0 {
		return p.shared[i], nil
	}
	d := &Running{Plan: planned, Builtin: p.Builtins[planned.Builtin]}
	if faulty && d.Builtin.InjectsFaults {
		d.faults = &injection{}
	}
	if err := p.start(ctx, d, vars, user); err != nil {
		return nil, cmp.Or(ctx.Err(), Blame(planned, err))
	}
	d.probe = probeOf(ctx, d)
	if d.Shared() {
		p.shared = append(p.shared, d)
	}
	return d, nil
}

// Spec is the part of a dependency's start that the study alone gives.
func Spec(d *study.Dependency) place.StartSpec {
	return place.StartSpec{Name: d.Name, Dependency: true, Built: place.Built{Dir: d.Dir, Image: d.Image}, Run: d.Run, Port: d.Port, Ready: d.Ready, Env: d.Env}
}

func (p *Pool) start(ctx context.Context, d *Running, vars map[string]string, user User) (err error) {
	if d.Builtin.Database != nil {
		return p.startDatabase(ctx, d, vars, user)
	}
	spec := Spec(d.Plan)
	spec.Vars, spec.Log = vars, p.Log(d.Plan.Name+".dependency")
	if d.Plan.Addr != "" {
		spec.URL = "http://" + strings.TrimPrefix(study.Expand(d.Plan.Addr, p.Lookup), "http://")
	}
	if spec.Tools, err = toolchain.Find(ctx, p.Builtins.Needs(d.Plan, p.Place.Traits())); err != nil {
		return err
	}
	if d.Builtin.Describe != nil {
		if err := d.Builtin.Describe(ctx, d.Plan, &spec); err != nil {
			return err
		}
	}
	if d.faults != nil {
		d.faults.attach(&spec)
	}
	if d.Instance, err = p.Place.Start(ctx, spec); err != nil || d.Builtin.Await == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	place.CancelOnEnd(ctx, cancel, d.Instance)
	if err = d.Builtin.Await(ctx, d.Instance.Addr()); d.Instance.Failure() != nil {
		err = d.Instance.Failure()
	}
	if err != nil {
		_ = d.Instance.Stop() // the first error says more
	}
	return err
}

// Close stops the dependencies that all subjects share, the latest first, and removes the databases' templates.
func (p *Pool) Close() error {
	var errs []error
	for _, d := range slices.Backward(p.shared) {
		errs = append(errs, d.Instance.Stop())
	}
	for _, t := range p.templates {
		errs = append(errs, t.close())
	}
	p.shared, p.templates = nil, nil
	return errors.Join(errs...)
}
