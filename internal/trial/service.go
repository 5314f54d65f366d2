package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"abreast/internal/check"
	"abreast/internal/dependency"
	"abreast/internal/load"
	"abreast/internal/model"
	"abreast/internal/place"
	"abreast/internal/redact"
	"abreast/internal/study"
	"abreast/internal/toolchain"
	"abreast/internal/wait"
)

// Env is what all trials of a run share.
type Env struct {
	Place        place.Place
	Drivers      map[model.Protocol]load.Driver
	Dependencies *dependency.Pool
	// SecondInit gives a start the data of another run of each database's init.
	SecondInit bool
	// Hooks run in Dir.
	Hooks   study.Hooks
	Dir     string
	Seed    uint64
	Seq     *load.Sequence
	Secrets *redact.Set
	Log     func(name string) io.Writer
	// SaveProfile writes a file of the results folder. It is nil unless the subjects are to be profiled.
	SaveProfile func(name string, data []byte) error
}

// Subject is a study's subject with its toolchains and its build.
type Subject struct {
	*study.Subject
	Tools toolchain.Set
	Built place.Built
}

// Service is one start of a subject, with its dependencies. The trials of several cells may share it.
type Service struct {
	env     Env
	subject *Subject
	// vars is the part of the matrix that the start gets.
	vars map[string]string
	// sliced is true where it is paused whenever it is not its turn.
	sliced bool
	// round is the round that its trials belong to.
	round int

	// instance is nil before the start and after the stop.
	instance     place.Instance
	dependencies []*dependency.Running
	preloaded    load.Preloaded
	logEnd       logEnd
	// captured holds what each workload's setup captured, once it has run.
	captured map[string]map[string]string
	warm     bool
	// loadCPU is the seconds that it has used in windows of load, warm-ups included.
	loadCPU float64
}

// NewService describes a start, which its first trial makes. It must be stopped, also after an error.
func NewService(env Env, subject *Subject, vars map[string]string, sliced bool) *Service {
	return &Service{env: env, subject: subject, vars: vars, sliced: sliced, captured: map[string]map[string]string{}}
}

// settle is how long a process is given for what has just happened to show: its idle memory, or its death.
const settle = 100 * time.Millisecond

// prepare starts the dependencies that a cell needs, and fills in its load if that must come first.
func (s *Service) prepare(ctx context.Context, cell *model.Cell, rehearsal bool) error {
	user := dependency.User{
		Subject: s.subject.Subject, Built: s.subject.Built, Tools: s.subject.Tools,
		Env: study.Merged(s.subject.Env, cell.Start.Env), Matrix: s.vars, SecondInit: s.env.SecondInit,
	}
	for _, planned := range cell.Start.Dependencies {
		if !s.subject.Uses(planned.Name) {
			continue
		}
		d, err := s.env.Dependencies.Get(ctx, planned, s.vars, user, slices.Contains(cell.Start.Faulty, planned.Name))
		if err != nil {
			return err
		}
		s.dependencies, s.vars = append(s.dependencies, d), study.Merged(s.vars, d.Vars())
	}
	driver := s.env.Drivers[cell.Protocol]
	if err := s.failure(); err != nil || !driver.Traits().Preloads {
		return err
	}
	job := s.job(cell)
	job.Rehearsal = rehearsal
	return s.guard(ctx, func(ctx context.Context) error {
		generator, err := driver.Open(ctx, job)
		if err == nil {
			s.preloaded = generator.(load.Preloaded)
			s.vars = study.Merged(s.vars, s.preloaded.Vars())
		}
		return err
	})
}

// start starts the subject, between the study's hooks.
func (s *Service) start(ctx context.Context, cell *model.Cell) error {
	subject, hooks, log := s.subject, s.env.Hooks, s.env.Log(s.subject.Name)
	spec := place.StartSpec{
		Name: subject.Name, URL: subject.URL, Built: subject.Built, Tools: subject.Tools, Run: subject.Run, Port: subject.Port, Ready: subject.Ready,
		Limits: cell.Start.Limits, Vars: study.Merged(s.vars, map[string]string{"SUBJECT": subject.Name}), Env: study.Merged(subject.Env, cell.Start.Env),
		Socket: subject.Socket, Processes: subject.Processes, Log: io.MultiWriter(log, &s.logEnd), Profiled: s.env.SaveProfile != nil,
	}
	hook := func(ctx context.Context, name, command string, env []string) error {
		if command == "" {
			return nil
		}
		return s.env.Place.Hook(ctx, place.HookSpec{Name: name, Run: command, Dir: s.env.Dir, Env: env, Log: log})
	}
	if hooks != (study.Hooks{}) || s.preloaded != nil {
		spec.Before = func(env []string) error {
			err := hook(ctx, "before_start", hooks.BeforeStart, env)
			if err == nil && s.preloaded != nil {
				s.preloaded.Begin(ctx)
			}
			return err
		}
		// It cleans up, so it runs after Ctrl-C too.
		spec.After = func(env []string) error { return hook(context.WithoutCancel(ctx), "after_stop", hooks.AfterStop, env) }
	}
	fmt.Fprintf(log, "--- %s: start for %s\n", time.Now().Format(time.TimeOnly), cell)
	instance, err := s.env.Place.Start(ctx, spec)
	if err != nil {
		return cmp.Or(ctx.Err(), s.failure(), err)
	}
	s.instance = instance
	return nil
}

// Started reports whether the subject is up.
func (s *Service) Started() bool { return s.instance != nil }

// Usage reads the subject's CPU and memory. It reports false before the start, and where the process is not the server.
func (s *Service) Usage() (place.Usage, bool) { return place.UsageOf(s.instance) }

// failure says why the subject or one of its dependencies has ended, if one has.
func (s *Service) failure() error {
	for _, d := range s.dependencies {
		for _, in := range d.Instances() {
			if failure := in.Failure(); failure != nil {
				return dependency.Blame(d.Plan, failure)
			}
		}
	}
	if s.instance != nil && s.instance.Failure() != nil {
		return new(*s.instance.Failure())
	}
	return nil
}

// guard runs a job that is cancelled if the subject or a dependency ends, which is then the error.
func (s *Service) guard(ctx context.Context, job func(context.Context) error) error {
	guarded, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.instance != nil {
		place.CancelOnEnd(guarded, cancel, s.instance)
	}
	for _, d := range s.dependencies {
		place.CancelOnEnd(guarded, cancel, d.Instance)
	}
	err := job(guarded)
	if err != nil {
		_ = wait.Sleep(guarded, settle) // a death is known a moment after the errors that it causes
		s.completeLoginFailure(err)
	}
	for _, d := range s.dependencies {
		if blamed, ok := errors.AsType[*load.DependencyError](err); ok && blamed.Name == d.Plan.Name {
			err = dependency.Blame(d.Plan, blamed.Err)
		}
	}
	return cmp.Or(ctx.Err(), s.failure(), err)
}

// pausable lists the processes that work for this subject alone and are paused with it.
func (s *Service) pausable() []place.Instance {
	var instances []place.Instance
	if s.instance != nil {
		instances = append(instances, s.instance)
	}
	for _, d := range s.dependencies {
		if !d.Shared() && !d.Builtin.Passive {
			instances = append(instances, d.Instance)
		}
	}
	return slices.DeleteFunc(instances, func(in place.Instance) bool { return !s.sliced || !in.Traits().CanPause })
}

func (s *Service) pause() error {
	for _, instance := range s.pausable() {
		if err := instance.Pause(); err != nil {
			return cmp.Or(s.failure(), err)
		}
	}
	return nil
}

func (s *Service) resume() error {
	for _, instance := range slices.Backward(s.pausable()) {
		if err := instance.Resume(); err != nil {
			return cmp.Or(s.failure(), err)
		}
	}
	return nil
}

// Stop ends the subject, and then what was there for it alone. It may be called again.
func (s *Service) Stop(ctx context.Context) error {
	_ = s.resume() // it may need its dependencies to stop well
	var errs []error
	if s.instance != nil {
		errs = append(errs, s.instance.Stop())
	}
	if s.preloaded != nil {
		errs = append(errs, s.preloaded.Close(ctx))
	}
	for _, d := range slices.Backward(s.dependencies) {
		errs = append(errs, d.Release())
	}
	s.instance, s.preloaded, s.dependencies = nil, nil, nil
	return errors.Join(errs...)
}

// job describes a cell's load on the service.
func (s *Service) job(cell *model.Cell) load.Job {
	hash := fnv.New64a()
	fmt.Fprint(hash, s.env.Seed, cell.String())
	job := load.Job{
		Cell: cell, Vars: study.Merged(cell.Requests.Vars, s.subject.Vars, s.captured[cell.Workload]), Dependencies: map[string]string{},
		Patience: s.subject.Ready.Timeout.D(), Seq: s.env.Seq, Seed: hash.Sum64(), Secrets: s.env.Secrets, Log: s.env.Log,
	}
	if s.instance != nil {
		route, _ := cell.Params.Get(study.Through)
		if job.URL, job.Via = s.instance.Route(route); s.subject.TLS {
			job.URL = strings.Replace(job.URL, "http://", "https://", 1)
		}
	}
	for _, d := range s.dependencies {
		job.Dependencies[d.Plan.Name] = d.Instance.Addr()
	}
	return job
}

// send sends steps once, after the cell's login.
func (s *Service) send(ctx context.Context, cell *model.Cell, steps []study.Step) (sent *load.Sent, err error) {
	if len(steps) == 0 {
		return &load.Sent{}, nil
	}
	err = s.guard(ctx, func(ctx context.Context) error {
		sent, err = s.env.Drivers[cell.Protocol].Send(ctx, s.job(cell), steps)
		return err
	})
	if err == nil {
		s.addLog(ctx, sent.Responses)
	}
	return sent, err
}

// setUp sends a workload's setup, unless this start has had it.
func (s *Service) setUp(ctx context.Context, cell *model.Cell) error {
	if s.captured[cell.Workload] != nil {
		return nil
	}
	own := *cell
	if !cell.Requests.SetupNeedsLogin { // the setup may make the account
		own.Requests.Login = nil
	}
	sent, err := s.send(ctx, &own, cell.Requests.Setup)
	if err != nil {
		return err
	}
	if wrong := check.Wrong(sent.Responses, s.env.Secrets); wrong != nil {
		wrong[0].Log = wrong[len(wrong)-1].Log
		return s.stepFailure("setup", &wrong[0])
	}
	// What the login captures belongs to each connection.
	s.captured[cell.Workload] = study.Merged(sent.Captured)
	maps.DeleteFunc(s.captured[cell.Workload], func(name, _ string) bool {
		return slices.ContainsFunc(cell.Requests.Login, func(step study.Step) bool { _, ok := step.Capture[name]; return ok })
	})
	return nil
}
