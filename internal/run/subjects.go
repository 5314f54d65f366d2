package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"abreast/internal/build"
	"abreast/internal/check"
	"abreast/internal/dependency"
	"abreast/internal/load"
	"abreast/internal/model"
	"abreast/internal/place"
	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/toolchain"
	"abreast/internal/trial"
)

// subject is a subject whose toolchains are here, with the results of its build and its checks.
type subject struct {
	trial.Subject
	buildTools toolchain.Set
	baseline   string
	// failure is set if it could not be built, or started for its checks.
	failure *result.Failure
	// references holds its reference responses for each cell, and checks the outcome of the study's checks.
	references map[*model.Cell]*check.Reference
	checks     Verified
	// lacking says, of each cell that only a later revision serves, how this one refused it.
	lacking []result.Lack
}

func (s *subject) lacks(cell *model.Cell) bool {
	return slices.ContainsFunc(s.lacking, func(l result.Lack) bool { return l.Workload == cell.Workload && slices.Equal(l.Params, cell.Params) })
}

type subjects []*subject

// active lists the subjects that were built and could be started.
func (all subjects) active() subjects {
	return slices.DeleteFunc(slices.Clone(all), func(s *subject) bool { return s.failure != nil })
}

// entries gives the subjects as the record has them.
func (all subjects) entries() (entries []result.Subject) {
	for _, s := range all {
		entries = append(entries, result.Subject{
			Name: s.Name, Description: s.Description, Baseline: s.baseline, Grid: s.Grid, Command: cmp.Or(s.Run, s.URL, s.Image, s.Dockerfile), Toolchains: s.Tools.Versions,
			Source: s.Built.Source, BuildSeconds: s.Built.Time.Seconds(), ArtifactBytes: s.Built.ArtifactBytes, ImageBytes: s.Built.ImageBytes,
			Failure: s.failure, Wrong: s.checks.Wrong, Differences: s.checks.Differences, Lacks: s.lacking, Waived: s.Waive,
		})
	}
	return entries
}

// families groups the active subjects with their baseline, in the study's order.
func (all subjects) families(revisions bool) (families []subjects) {
	baselines, at := (&result.Run{Subjects: all.entries(), Revisions: revisions}).Baselines(), map[string]int{}
	for _, s := range all.active() {
		root := cmp.Or(baselines[s.Name], s.Name)
		if _, ok := at[root]; !ok {
			at[root], families = len(families), append(families, nil)
		}
		families[at[root]] = append(families[at[root]], s)
	}
	return families
}

// findSubjects keeps the subjects whose toolchains are here, and notes why the others are skipped.
func (r *Runner) findSubjects(ctx context.Context) error {
	var reasons []string
	for _, planned := range r.Plan.Subjects {
		variants, err := build.Variants(ctx, planned)
		if err != nil {
			r.record.Run.Skipped = append(r.record.Run.Skipped, result.Skipped{Subject: planned.Name, Reason: err.Error()})
			reasons = append(reasons, planned.Name+": "+err.Error())
		}
		for _, v := range variants {
			r.subjects = append(r.subjects, &subject{
				Subject: trial.Subject{Subject: v.Subject, Tools: v.Tools}, buildTools: v.BuildTools,
				baseline: r.Baselines[v.Subject.Name], references: map[*model.Cell]*check.Reference{},
			})
		}
	}
	if len(r.subjects) == 0 {
		return errors.New("no subject can run here:\n  " + strings.Join(reasons, "\n  "))
	}
	return nil
}

// findWorkloads refuses a load that this machine cannot make. A workload whose driver or built-in
// dependency lacks a toolchain is skipped instead, like a subject.
func (r *Runner) findWorkloads(ctx context.Context) error {
	var reasons []string
	for _, w := range model.Compile(r.Plan) {
		driver := r.Drivers[w.Cells[0].Protocol]
		needs := slices.Clone(driver.Traits().Needs)
		for _, d := range w.Cells[0].Start.Dependencies {
			needs = append(needs, r.Builtins.Needs(d, r.Place.Traits())...)
		}
		if _, err := toolchain.Find(ctx, needs); err != nil {
			r.record.Run.Skipped = append(r.record.Run.Skipped, result.Skipped{Subject: "the workload " + w.Entry.Name, Reason: err.Error()})
			reasons = append(reasons, w.Entry.Name+": "+err.Error())
			continue
		}
		for _, cell := range w.Cells {
			if err := dependency.CheckFaults(cell.Start.Faulty, r.Plan.Subjects, r.Place.Traits()); err != nil {
				return fmt.Errorf("workload %s: %w", w.Entry.Name, err)
			}
			if err := driver.Check(ctx, load.Job{Cell: cell, Vars: study.Merged(cell.Requests.Vars, r.Plan.Subjects[0].Vars), Log: r.logs.named}); err != nil {
				return fmt.Errorf("workload %s: %w", w.Entry.Name, err)
			}
		}
		r.workloads = append(r.workloads, w)
	}
	if len(r.workloads) == 0 {
		return errors.New("no workload can run here:\n  " + strings.Join(reasons, "\n  "))
	}
	return nil
}

// reportsBuildTime is false for a check of a change, which should be quick, unless it judges the build's time.
func (r *Runner) reportsBuildTime() bool {
	_, gated := r.Plan.Gate["build_time"]
	return gated || slices.Contains(r.Plan.Judge, "build_time") || len(r.Plan.Gate) == 0 && !r.Header.Revisions
}

// build builds every subject. One that fails is left out of the run.
func (r *Runner) build(ctx context.Context, timed bool) (err error) {
	for _, s := range r.subjects {
		s.Built, err = r.Place.Build(ctx, place.BuildSpec{
			Subject: s.Subject.Subject, Tools: s.Tools, BuildTools: s.buildTools, Untimed: !timed, Exclude: r.Exclude, Log: r.logs.named(s.Name + ".build"),
			Step: func(what string) { r.Progress.Doing(what+" "+s.Name, 0) },
		})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.As(err, &s.failure):
			s.failure.Message += build.MissedArtifact(s.Subject.Subject, s.failure.Log)
			r.Progress.Say("error: " + s.failure.WithLog())
		case err != nil:
			return fmt.Errorf("building %s: %w", s.Name, err)
		case s.Built.Cached && s.Built.Time > 0:
			r.Progress.Say(fmt.Sprintf("built %s in %.1f s (unchanged, from the cache)", s.Name, s.Built.Time.Seconds()))
		case s.Built.Time > 0:
			r.Progress.Say(fmt.Sprintf("built %s in %.1f s", s.Name, s.Built.Time.Seconds()))
		case !s.Built.Cached && s.Build != "":
			r.Progress.Say("built " + s.Name)
		}
		s.Tools = build.Activated(s.Tools, s.Subject.Subject, s.Built.Dir)
	}
	return nil
}
