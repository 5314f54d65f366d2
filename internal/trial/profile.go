package trial

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"abreast/internal/load"
	"abreast/internal/model"
	"abreast/internal/place"
	"abreast/internal/result"
	"abreast/internal/schedule"
)

const (
	// profileShare is a profile's length as a fraction of the load before it, warm-up included.
	profileShare   = 0.25
	longestProfile = 5 * time.Second
)

// Profile takes a CPU profile of each of a cell's finished trials, if the run asks for that. Subjects that
// were measured in slices are profiled in slices. Whatever goes wrong is told in the profile, and fails no trial.
// cells lists every cell that shares the subjects' start.
func Profile(ctx context.Context, trials []*Trial, cells []*model.Cell, random *rand.Rand) error {
	var all []*profiling
	var loaded, slice time.Duration
	for _, t := range trials {
		if t.Failed() || t.Service.env.SaveProfile == nil {
			continue
		}
		t.Doing("profiling")
		p := &profiling{Trial: t, followed: slices.ContainsFunc(cells, func(c *model.Cell) bool { return c.After == t.cell.Workload })}
		if p.awake(func() error { return p.begin(ctx) }); p.session == nil {
			p.finish(ctx)
			continue
		}
		all, loaded, slice = append(all, p), loaded+profileLength(&t.Record), max(slice, seconds(t.Record.SliceSeconds))
	}
	if len(all) == 0 {
		return ctx.Err()
	}
	length := loaded / time.Duration(len(all))
	slice = max(cmp.Or(slice, length), all[0].Service.env.Drivers[all[0].cell.Protocol].Traits().ShortestBurst)
	// A turn lasts as long as its slowest response, so it is the time that is counted, and not the turns.
	for end := time.Now().Add(loaded); ctx.Err() == nil; {
		began := time.Now()
		for _, p := range schedule.Shuffled(random, all) {
			if p.err == nil {
				p.awake(func() error { return p.turn(ctx, slice) })
			}
		}
		if time.Until(end) < time.Since(began)/2 || !slices.ContainsFunc(all, func(p *profiling) bool { return p.err == nil }) {
			break
		}
	}
	for _, p := range all {
		p.finish(ctx)
	}
	return ctx.Err()
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func profileLength(t *result.Trial) time.Duration {
	window, warmup := t.Load.Seconds, 0.0
	if t.Warmup != nil {
		warmup = t.Warmup.Seconds
	}
	return min(seconds(min(window, profileShare*(warmup+window))), longestProfile)
}

// profiling is a trial whose profile is being taken.
type profiling struct {
	*Trial
	session place.Profiling
	// followed is true where another workload goes on from the state that this one leaves.
	followed bool
	rate     float64
	// sum and failed are totals over its turns.
	sum    schedule.Reading
	failed int64
	// err says why it will have no profile.
	err error
}

// awake takes a step with the subject awake, and keeps the first error.
func (p *profiling) awake(step func() error) {
	p.err = cmp.Or(p.err, p.Service.resume(), step(), p.Service.pause())
}

func (p *profiling) begin(ctx context.Context) error {
	instance, profilable := p.Service.instance.(place.Profilable)
	switch p.rate = p.cell.Pacing.Rate; {
	case p.Service.instance.Traits().External:
		return errors.New("abreast did not start it: give the subject a run command instead of a URL")
	case !profilable:
		return errors.New("it does not run as a plain process of this machine: use --on local")
	case p.Service.preloaded != nil || p.Record.Load == nil:
		return errors.New("its load was used up by the trial: give it a workload of requests")
	case p.followed && !p.cell.Requests.Constant:
		return errors.New("more load would change the state that the next workload goes on from: run this one alone with --workloads")
	case p.cell.Pacing.Kind == model.Breakpoint:
		return errors.New("its load was raised until it failed: add a workload with a steady load")
	case p.Record.Capacity != nil:
		for _, try := range p.Record.Capacity.Tries {
			if try.Broke == "" {
				p.rate = max(p.rate, try.Rate)
			}
		}
		if p.rate == 0 {
			return errors.New("it held no rate: add a workload with a steady load")
		}
	}
	session, err := instance.BeginProfile(ctx)
	if err == nil {
		p.session = session
	}
	return err
}

func (p *profiling) turn(ctx context.Context, length time.Duration) error {
	return p.Service.guard(ctx, func(ctx context.Context) error {
		defer p.session.Watch()()
		reading, err := p.Service.read(func() (load.Tick, error) {
			tick, err := p.generator.Run(ctx, load.Burst{Duration: length, Rate: p.rate})
			p.failed += tick.Failed
			return tick, err
		})
		p.sum = schedule.Sum(p.sum, reading)
		return err
	})
}

// finish puts the profile in the record. A start that did not survive it is replaced for the next cell.
func (p *profiling) finish(ctx context.Context) {
	s, record := p.Service, &result.Profile{}
	if p.session != nil {
		p.awake(func() error { return p.save(ctx, record) })
		s.loadCPU += p.sum.CPU
	}
	if failure := s.failure(); failure != nil {
		p.err = fmt.Errorf("it failed under the load that followed its trial (%s): see its log", strings.TrimSuffix(failure.Error(), "."))
		_ = p.Close(ctx)                       // the failure is known
		if p.cell.After == "" && !p.followed { // a new start would lack their state
			s.forget(ctx)
		}
	}
	if p.Record.Profile = record; p.err != nil {
		*record = result.Profile{Missing: fmt.Sprintf("%s has no profile, since %v.", p.Record.Subject, p.err)}
	}
}

var unsafeInName = regexp.MustCompile(`[^\w.=-]+`)

func (p *profiling) save(ctx context.Context, record *result.Profile) error {
	taken, err := p.session.End(ctx)
	if err := cmp.Or(p.err, err); err != nil {
		return err
	}
	// Requests that begin to fail, as when their data runs out, are not the work that was judged.
	const moreFailures = 0.01
	judged := p.Record.Load
	if share := float64(p.failed) / (float64(p.failed) + p.sum.Successes); p.sum.Successes == 0 ||
		share > moreFailures+2*float64(judged.Failed.Total())/float64(judged.Failed.Total()+judged.OK) {
		return errors.New("its requests failed once its trial was over: give it a load that can go on for longer")
	}
	cpu, env := seconds(p.sum.CPU)-taken.Overhead, p.Service.env
	data, err := taken.Encode(cpu, seconds(p.sum.Seconds), env.Secrets.Scrub)
	if err != nil {
		return err
	}
	// The hash keeps a trial that is measured again from replacing a file that the record names.
	hash, name := sha256.Sum256(data), unsafeInName.ReplaceAllString(env.Secrets.Scrub(p.Record.Subject+" "+p.cell.String()), "-")
	*record = result.Profile{
		File:     fmt.Sprintf("profiles/%.120s-round%d-%x.pb.gz", strings.TrimLeft(name, ".-"), p.Record.Round, hash[:3]),
		Requests: int64(p.sum.Successes), CPUSeconds: cpu.Seconds(), Profiler: taken.Profiler,
	}
	if taken.Missing != nil {
		record.Missing = fmt.Sprintf("A process of %s has no profile, since %v.", p.Record.Subject, taken.Missing)
	} else if taken.LacksSymbols() {
		record.Missing = fmt.Sprintf("Much of the code of %s has no symbols, so its profile says little: do not strip or pack it, "+
			"and build a native image with -g.", p.Record.Subject)
	}
	return env.SaveProfile(record.File, data)
}

// forget stops a service, and leaves it as if it had never been started.
func (s *Service) forget(ctx context.Context) {
	_ = s.Stop(ctx) // the trial is whole, and the next start shows whether anything is in its way
	*s = *NewService(s.env, s.subject, s.vars, s.sliced)
}
