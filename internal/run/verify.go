package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"abreast/internal/check"
	"abreast/internal/dial"
	"abreast/internal/load"
	"abreast/internal/model"
	"abreast/internal/redact"
	"abreast/internal/result"
	"abreast/internal/schedule"
	"abreast/internal/study"
	"abreast/internal/trial"
)

// Verified is what the checks found in one subject.
type Verified struct {
	Subject string
	// Checked counts the responses that were looked at.
	Checked     int
	Failure     *result.Failure
	Wrong       []result.Sample
	Differences []result.Difference
	// Waived names the checks that it did not have to pass.
	Waived []string
}

// Verify builds, starts and checks every subject, with no load. What it returns holds no secret.
func (r *Runner) Verify(ctx context.Context) ([]Verified, []result.Skipped, error) {
	ctx = dial.With(ctx, r.Place.Dial)
	if err := r.build(ctx, false); err != nil {
		return nil, nil, err
	}
	verified, err := r.verify(ctx)
	return redact.Copy(r.Secrets, verified), redact.Copy(r.Secrets, r.record.Run.Skipped), cmp.Or(err, r.env.Dependencies.Close())
}

// verify sends every subject the study's checks and one iteration of each cell, and compares the
// responses. It starts the subjects anew, so that all hold the same data and a cold trial stays cold.
func (r *Runner) verify(ctx context.Context) ([]Verified, error) {
	groups := r.groups
	checks := model.Checks(r.Plan, func(d *study.Dependency) bool { return !r.Builtins[d.Builtin].Slow })
	if checks != nil {
		groups = slices.Concat(schedule.Groups([]model.Workload{{Cells: []*model.Cell{checks}}}), groups)
	}
	failures := map[*subject]*result.Failure{}
	for n, g := range groups {
		seq, began := *r.env.Seq, time.Now()
		for _, s := range r.subjects.active() {
			references, err := r.references(ctx, s, g, seq, false)
			var failure *result.Failure
			if err != nil && !errors.As(err, &failure) {
				return nil, err
			}
			for _, reference := range references {
				if reference.Cell == checks {
					reference.Waive(s.Waive)
				}
				if s.references[reference.Cell] = reference; !r.Header.Revisions { // an older revision may only lack the cell
					failure = cmp.Or(reference.Refused, failure)
				}
			}
			// A subject that fails on one workload's start alone fails in its trials, and keeps the others.
			ofWorkload := failure != nil && (failure.Kind == result.FailedSetup || failure.Kind == result.FailedMemory)
			if failures[s] = cmp.Or(failures[s], failure); failure != nil && n == 0 && (checks != nil || len(groups) == 1 || !ofWorkload) {
				s.failure = failure
				r.Progress.Say("error: " + failure.WithLog())
			}
		}
		r.eta.starts[g] = time.Since(began)
		for _, family := range r.subjects.families(r.Header.Revisions) {
			r.compare(ctx, family, g, seq, checks)
		}
	}
	var verified []Verified
	for _, s := range r.subjects {
		if s.failure == nil && checks != nil {
			s.checks.add(s.references[checks], r.Secrets)
		}
		v := Verified{Subject: s.Name, Waived: s.Waive, Failure: cmp.Or(s.failure, failures[s])}
		for _, g := range groups {
			for _, cell := range g.Cells() {
				v.add(s.references[cell], r.Secrets)
			}
		}
		verified = append(verified, v)
	}
	return verified, nil
}

func (v *Verified) add(reference *check.Reference, secrets *redact.Set) {
	if reference != nil {
		v.Checked += len(reference.Responses)
		v.Wrong = append(v.Wrong, check.Wrong(reference.Responses, secrets)...)
		v.Differences = append(v.Differences, reference.Differences...)
	}
}

// references gets a subject's responses to a group's cells on a fresh start. Every subject gets the same ${seq}.
// With again, its databases are filled anew, which shows the values that their init draws at random.
func (r *Runner) references(ctx context.Context, s *subject, g *schedule.Group, seq load.Sequence, again bool) ([]*check.Reference, error) {
	r.Progress.Doing(fmt.Sprintf("checking %s: %s", s.Name, g), 0)
	env := r.env
	env.Seq, env.SecondInit = &seq, again
	defer func() { r.env.Seq.Raise(seq.Next) }()
	return trial.References(ctx, trial.NewService(env, &s.Subject, g.Vars, false), g.Cells())
}

// compare checks each subject's responses against those of its family's first subject. Between revisions it also
// finds the cells that older ones lack, and ignores values that differ between two starts of the first.
func (r *Runner) compare(ctx context.Context, family subjects, g *schedule.Group, seq load.Sequence, checks *model.Cell) {
	secondStart := sync.OnceValue(func() []*check.Reference {
		references, _ := r.references(ctx, family[0], g, seq, true) // without responses, every difference counts
		return references
	})
	for i, cell := range g.Cells() {
		var references []*check.Reference
		for _, s := range family {
			references = append(references, s.references[cell])
		}
		var again func() *check.Reference
		var lacks map[string]string
		if r.Header.Revisions {
			again, lacks = func() *check.Reference { return secondStart()[i] }, check.Lacking(references)
		}
		for j, s := range family {
			if problem, ok := lacks[s.Name]; ok && cell != checks {
				s.lacking, references[j].Responses = append(s.lacking, result.Lack{Workload: cell.Workload, Params: cell.Params, Problem: problem}), nil
			}
			references[j].Against(references[0], again, r.Secrets)
		}
	}
}
