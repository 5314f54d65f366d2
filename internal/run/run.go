// Package run measures a study: it builds and checks the subjects, goes through the rounds, and writes
// each trial to the record. It judges nothing, and knows no driver and no place but by their seams.
package run

import (
	"cmp"
	"context"
	"errors"
	"time"

	"abreast/internal/dependency"
	"abreast/internal/dial"
	"abreast/internal/load"
	"abreast/internal/model"
	"abreast/internal/place"
	"abreast/internal/redact"
	"abreast/internal/result"
	"abreast/internal/schedule"
	"abreast/internal/study"
	"abreast/internal/trial"
)

// Options say what to run, where, and with what.
type Options struct {
	Plan     *study.Plan
	Place    place.Place
	Drivers  map[model.Protocol]load.Driver
	Builtins dependency.Builtins
	// Header has the parts of the record that come from the call, such as Command, Seed, Place and Revisions.
	Header  result.Run
	Version string
	// Baselines gives the baseline of each subject for which that is not the first.
	Baselines map[string]string
	// Exclude lists the paths that are no subject's source.
	Exclude  []string
	Progress Progress
	// Budget, unless 0, replaces the plan's. For a resumed run it counts from now.
	Budget time.Duration
	// Explain asks for a CPU profile after each trial.
	Explain bool
	// Settled says of a record whether it needs no further round.
	Settled func(*result.Record) bool
	// Beaten names the points of a grid that need no further round.
	Beaten func(*result.Record) []string
	// Secrets starts with the plan's secrets, and gains those that the run learns.
	Secrets *redact.Set
}

// Progress is told how a run goes. Its texts may hold secrets.
type Progress interface {
	// Say is for what should stay on the screen.
	Say(text string)
	// Doing is for what goes on now. The time left is 0 where it is not known.
	Doing(what string, left time.Duration)
}

// Runner runs one plan.
type Runner struct {
	Options
	env       trial.Env
	subjects  subjects
	workloads []model.Workload
	groups    []*schedule.Group
	choices   schedule.Choices
	ledger    schedule.Ledger
	logs      *logs
	// round is the earliest that may have pending trials.
	round int
	eta   *eta
	// quiet and auditor carry what pilots and audits have found from one batch to the next.
	quiet   map[string]bool
	auditor *auditor
	freezes *freezeWatch
	// record is only written, but for what a resumed run takes over.
	record *result.Record
}

// New finds the toolchains of a plan, and refuses one that cannot be run here. It starts nothing.
func New(ctx context.Context, o Options) (*Runner, error) {
	r := &Runner{Options: o, round: 1, choices: schedule.Choices{}, quiet: map[string]bool{}, auditor: newAuditor(), logs: &logs{secrets: o.Secrets, byName: map[string]*log{}}, record: newRecord(o)}
	r.env = trial.Env{
		Place: o.Place, Drivers: o.Drivers, Hooks: o.Plan.Hooks, Dir: o.Plan.Dir,
		Dependencies: &dependency.Pool{Place: o.Place, Builtins: o.Builtins, Lookup: o.Plan.Lookup, Log: r.logs.named},
		Seed:         o.Header.Seed, Seq: &load.Sequence{Next: r.record.Run.FirstSeq}, Secrets: o.Secrets, Log: r.logs.named,
	}
	if err := errors.Join(r.findSubjects(ctx), r.findWorkloads(ctx)); err != nil {
		return nil, &load.Refusal{Err: err}
	}
	r.groups, r.record.Run.Fingerprint = schedule.Groups(r.workloads), fingerprint(o, r.subjects)
	r.eta = newETA(o, &r.record.Run, r.groups, r.subjects)
	return r, nil
}

func newRecord(o Options) *result.Record {
	run, plan := o.Header, o.Plan
	run.Format, run.Study, run.Description = result.Format, plan.Name, plan.Description
	run.Started, run.Rounds, run.FirstSeq = time.Now().Truncate(time.Second), max(int(plan.Rounds), 1), 1
	if plan.Rounds == study.AutoRounds {
		run.Stopping = &result.Stopping{BudgetSeconds: cmp.Or(o.Budget, plan.Budget.D(), study.DefaultBudget.D()).Seconds()}
	}
	run.Margin, run.Judge, run.Gate = float64(plan.Margin), plan.Judge, map[string]float64{}
	for metric, limit := range plan.Gate {
		run.Gate[metric] = float64(limit)
	}
	environment := o.Place.Environment()
	environment.Version, environment.Method = o.Version, result.Method
	return &result.Record{Run: run, Environment: environment}
}

// Run measures the plan into a folder, going on from an earlier record if there is one. With an
// error, or when ctx is cancelled, the record still holds every trial that was finished; it is nil
// if the folder was left as it was. It holds no secret, and neither does the folder.
func (r *Runner) Run(ctx context.Context, folder *result.Folder, earlier *result.Record) (*result.Record, error) {
	ctx, folder.Redactor = dial.With(ctx, r.Place.Dial), r.Secrets
	if r.Explain {
		r.env.SaveProfile = folder.WriteFile
	}
	if earlier != nil {
		earlier = r.Secrets.Restore(earlier)
		if err := r.resume(earlier); err != nil {
			return nil, &load.Refusal{Err: err}
		}
	} else if err := r.save(folder); err != nil {
		return nil, err
	}
	r.eta.sizeWindows()
	r.announce()
	err := r.build(ctx, r.reportsBuildTime())
	if earlier != nil {
		if err = cmp.Or(err, r.subjects.sameSources(earlier)); err != nil {
			return nil, err
		}
	}
	if err == nil {
		err = r.measure(ctx, folder)
	}
	err = cmp.Or(err, r.env.Dependencies.Close(), r.save(folder), r.logs.save(folder))
	return r.Secrets.Record(r.record), err
}

// measure checks the subjects, and then measures round after round.
func (r *Runner) measure(ctx context.Context, folder *result.Folder) error {
	run := &r.record.Run
	began, before := time.Now(), run.Seconds
	checkpoint := func() error {
		run.Seconds = before + time.Since(began).Seconds()
		return cmp.Or(r.save(folder), r.logs.save(folder))
	}
	if err := checkpoint(); err != nil {
		return err
	}
	if _, err := r.verify(ctx); err != nil {
		return err
	}
	if len(r.record.Trials) == 0 { // the checks have timed the starts
		run.Window = 0
		r.eta.sizeWindows()
	}
	r.announceAgain()
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	r.freezes = watchFreezes(watching)
	keep := func(trials []result.Trial) error { return r.keep(folder, trials) }
	for !run.Complete {
		// A round that shows the slices of a workload to be biased makes its earlier trials pending again.
		for b := r.nextBatch(); b != nil; b = r.nextBatch() {
			if err := cmp.Or(r.runBatch(ctx, b, keep), ctx.Err(), checkpoint()); err != nil {
				return err
			}
		}
		if run.Complete = run.Stopping == nil || schedule.Stop(run, r.eta.roundTime(), r.eta.least, r.look); !run.Complete {
			run.Rounds++
		}
	}
	return nil
}

// nextBatch is the earliest batch with pending trials in the rounds that have begun, or nil.
func (r *Runner) nextBatch() *schedule.Batch {
	for ; r.round <= r.record.Run.Rounds; r.round++ {
		for _, b := range schedule.Round(r.groups, r.round, r.env.Seed) {
			if r.entrants(b) != nil {
				return b
			}
		}
	}
	return nil
}

// keep adds finished trials to the record. One that a resumed run measured again, for the sake of
// another subject, is left out.
func (r *Runner) keep(folder *result.Folder, trials []result.Trial) error {
	var fresh []result.Trial
	for _, t := range trials {
		if t.NextSeq = r.env.Seq.Next; !r.ledger.Add(&t) {
			continue
		}
		if fresh = append(fresh, t); t.Failure != nil {
			r.Progress.Say("error: " + t.Failure.WithLog())
		}
	}
	// The schedule is saved first, so that no trial is ever in the folder without it.
	if err := r.save(folder); err != nil {
		return err
	}
	if err := folder.Append(fresh...); err != nil {
		return err
	}
	r.record.Trials = append(r.record.Trials, fresh...)
	return nil
}

// save writes what is known of the subjects and the workloads.
func (r *Runner) save(folder *result.Folder) error {
	run := &r.record.Run
	run.Subjects, run.Workloads = r.subjects.entries(), nil
	for _, w := range r.workloads {
		choice := r.choices[w.Entry.Name]
		if choice.Mode != "" {
			w.Entry.Schedule, w.Entry.Why, w.Entry.Stalls, w.Entry.LeastSlice = string(choice.Mode), choice.Why, choice.Stalls, choice.Least.Seconds()
		}
		run.Workloads = append(run.Workloads, w.Entry)
	}
	return folder.Save(r.record)
}
