package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"abreast/internal/place"
	"abreast/internal/result"
	"abreast/internal/study"
)

// service is one start of a subject, with its dependencies.
type service struct {
	runner  *Runner
	subject *subject
	// instance is nil for a subject given by URL.
	instance     place.Instance
	url          string
	dependencies []*dependency
	// leave stands in for the stop of a subject given by URL.
	leave func() error
	// start is what the start showed, until a trial takes it.
	start *result.Start
	// seeded holds what each workload's setup captured, once it has run.
	seeded map[string]map[string]string
	// warm is true once it has been warmed up, and failed once it can be measured no more.
	warm, failed bool
}

// launch says how to start a subject.
type launch struct {
	// cell gives the environment, the limits and the dependencies.
	cell *study.Cell
	vars map[string]string
	// before is called once the dependencies are up, and gives further variables. It may be nil.
	before func(*service) (map[string]string, error)
	// just is called as the last thing before the subject starts. It may be nil.
	just func()
}

// settle is the wait between a start's first answer and the reading of its idle memory.
const settle = 100 * time.Millisecond

// start starts a subject afresh. The service must be stopped, also after an error.
func (r *Runner) start(ctx context.Context, s *subject, l launch) (*service, error) {
	v := &service{runner: r, subject: s, url: s.URL, seeded: map[string]map[string]string{}}
	vars := l.vars
	for _, planned := range r.dependenciesOf(l.cell) {
		d, err := r.dependencyFor(ctx, planned, vars)
		if err != nil {
			return v, err
		}
		v.dependencies, vars = append(v.dependencies, d), study.Merged(vars, d.vars())
	}
	if err := v.check(); err != nil {
		return v, err
	}
	if l.before != nil {
		more, err := l.before(v)
		if err != nil {
			return v, err
		}
		vars = study.Merged(vars, more)
	}
	vars = study.Merged(vars, map[string]string{"SUBJECT": s.Name})
	log := r.log(s.Name)
	before := func(env []string) error {
		err := r.hook(ctx, place.HookSpec{Name: "before_start", Run: r.Plan.Hooks.BeforeStart, Env: env, Log: log})
		if err == nil && l.just != nil {
			l.just()
		}
		return err
	}
	after := func(env []string) error { // it cleans up, so it runs after Ctrl-C too
		return r.hook(context.WithoutCancel(ctx), place.HookSpec{Name: "after_stop", Run: r.Plan.Hooks.AfterStop, Env: env, Log: log})
	}
	if s.URL != "" {
		return v, v.join(ctx, vars, study.Merged(s.Env, l.cell.Env), before, after)
	}

	fmt.Fprintf(log, "--- %s: start for %s\n", time.Now().Format(time.TimeOnly), cellName(l.cell))
	var err error
	v.instance, err = r.Place.Start(ctx, place.StartSpec{
		Name: s.Name, Built: s.built, Tools: s.tools, Run: s.Run, Port: s.Port, Ready: s.Ready, Limits: l.cell.Limits,
		Vars: vars, Env: study.Merged(s.Env, l.cell.Env), Log: log, Before: before, After: after,
	})
	if err != nil {
		v.instance = nil
		return v, firstError(ctx.Err(), v.check(), err)
	}
	v.url = "http://" + v.instance.Addr()
	v.start = &result.Start{StartupMillis: result.Millis(v.instance.Startup()), Foreign: v.instance.Foreign()}
	return v, nil
}

func (r *Runner) hook(ctx context.Context, spec place.HookSpec) error {
	if spec.Run == "" {
		return nil
	}
	spec.Dir = r.Plan.Dir
	return r.Place.Hook(ctx, spec)
}

// readIdle notes the memory of a service that has had no load yet.
func (v *service) readIdle(ctx context.Context) error {
	if v.start == nil {
		return nil
	}
	err := sleep(ctx, settle)
	if usage, ok := v.usage(); ok {
		v.start.IdleBytes = usage.Bytes
	}
	return firstError(err, v.check())
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// usage reports false where it would not be the server's.
func (v *service) usage() (place.Usage, bool) {
	if v.instance == nil || v.instance.Foreign() {
		return place.Usage{}, false
	}
	return v.instance.Usage()
}

// check returns why the subject or one of its dependencies has ended, if one has.
func (v *service) check() error {
	for _, d := range v.dependencies {
		if d.instance != nil && d.instance.Failure() != nil {
			return v.runner.blame(d.Dependency, d.instance.Failure())
		}
	}
	if v.instance != nil && v.instance.Failure() != nil {
		failure := *v.instance.Failure()
		return &failure
	}
	return nil
}

// guard runs a job that is cancelled if the subject or a dependency ends, which is then the error.
func (v *service) guard(ctx context.Context, job func(context.Context) error) error {
	guarded, cancel := context.WithCancel(ctx)
	defer cancel()
	if v.instance != nil {
		cancelOn(guarded, v.instance.Done(), cancel)
	}
	for _, d := range v.dependencies {
		if d.instance != nil {
			cancelOn(guarded, d.instance.Done(), cancel)
		}
	}
	err := job(guarded)
	if err != nil && guarded.Err() == nil {
		_ = sleep(guarded, settle) // a death is known a moment after the errors that it causes
	}
	return firstError(ctx.Err(), v.check(), err)
}

// own lists the processes that work for this subject alone and can be paused with it.
// The echo runs on, as it does nothing by itself.
func (v *service) own() []place.Instance {
	var instances []place.Instance
	if v.instance != nil && v.instance.CanPause() && !v.instance.Foreign() {
		instances = append(instances, v.instance)
	}
	for _, d := range v.dependencies {
		if d.Per == study.PerSubject && d.Builtin == "" && d.instance.CanPause() {
			instances = append(instances, d.instance)
		}
	}
	return instances
}

// awake runs a job with the service resumed, and pauses it again.
func (v *service) awake(job func() error) error {
	if err := v.resume(); err != nil {
		return err
	}
	return firstError(job(), v.pause())
}

func (v *service) pause() error {
	for _, instance := range v.own() {
		if err := instance.Pause(); err != nil {
			return firstError(v.check(), err)
		}
	}
	return nil
}

func (v *service) resume() error {
	for _, instance := range slices.Backward(v.own()) {
		if err := instance.Resume(); err != nil {
			return firstError(v.check(), err)
		}
	}
	return nil
}

// stop ends the subject, and then the dependencies that were its own. It may be called again.
func (v *service) stop() error {
	_ = v.resume() // it may need its dependencies to stop well
	var errs []error
	if v.instance != nil {
		errs = append(errs, v.instance.Stop())
	}
	if v.leave != nil {
		errs = append(errs, v.leave())
	}
	for _, d := range slices.Backward(v.dependencies) {
		if d.Per == study.PerSubject {
			errs = append(errs, d.instance.Stop())
		}
	}
	v.instance, v.leave, v.dependencies = nil, nil, nil
	return errors.Join(errs...)
}

func (v *service) dependency(name string) *dependency {
	return v.dependencies[slices.IndexFunc(v.dependencies, func(d *dependency) bool { return d.Name == name })]
}

func cellName(cell *study.Cell) string {
	if len(cell.Params) == 0 {
		return cell.Name
	}
	return cell.Name + " " + cell.Params.String()
}
