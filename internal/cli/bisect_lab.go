package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"abreast/internal/analysis"
	"abreast/internal/bisect"
	"abreast/internal/build/revision"
	"abreast/internal/number"
	"abreast/internal/result"
	"abreast/internal/stats"
	"abreast/internal/study"
)

// commitLab measures pairs of commits for a bisection, each pair in a run of its own.
type commitLab struct {
	ctx       context.Context
	m         *measurement
	study     *study.Study
	selection study.Selection
	history   []bisect.Commit
	series    *series
	// symptom is nil until the two ends have failed the gate, and schedule is what their run chose for its workload.
	symptom  *bisect.Symptom
	schedule study.Schedule
	// latest is the last run that was a test: that of the ends, or a confirmation.
	latest *recorded
}

// plan selects the study afresh. Once there is a symptom, it keeps only what is needed to see that.
func (l *commitLab) plan() (*study.Plan, error) {
	plan, err := l.m.plan(l.study, l.selection)
	if err != nil {
		return nil, err
	}
	for _, cell := range slices.Concat(plan.Cells...) {
		if cell.AnyDuration {
			cell.Duration, cell.AnyDuration = bisectDuration, false
		}
	}
	s := l.symptom
	if s == nil {
		return plan, nil
	}
	if at := strings.LastIndex(s.Subject, "@"); at >= 0 {
		plan.Subjects = slices.DeleteFunc(plan.Subjects, func(subject *study.Subject) bool { return subject.Name != s.Subject[:at] })
	}
	if s.Fault == nil {
		plan.Judge, plan.Gate = []string{s.Metric}, map[string]study.Percent{s.Metric: study.Percent(s.Limit)}
		plan.Narrow(string(s.Workload), s.Params)
	}
	return plan, nil
}

// refusedCommit is the error of a commit that cannot be checked out to run.
type refusedCommit struct{ error }

// pair runs two commits of a plan side by side. It fails unless the earlier one could be measured.
func (l *commitLab) pair(plan *study.Plan, earlier, later int) (*recorded, error) {
	copies, err := revision.Scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(copies)
	m, names := *l.m, []string{l.history[earlier].Short, l.history[later].Short}
	if m.baselines, err = revision.Apply(l.ctx, plan, names, copies, m.place.name() != onLocal); err != nil {
		return nil, refusedCommit{err}
	}
	done, err := l.series.record(l.ctx, m, plan, strings.Join(names, "-"))
	if err != nil {
		return nil, err
	}
	baselines := done.Record.Run.Baselines()
	for _, failure := range done.Summary.Failures {
		if baselines[failure.Subject] == "" || failure.Kind == result.FailedGenerator {
			return nil, fmt.Errorf("the bisection cannot go on without %s, which could not be measured: its logs are in %s", failure.Subject, done.Folder)
		}
	}
	return done, nil
}

// compareEnds runs the whole plan at the good and at the bad end.
func (l *commitLab) compareEnds(plan *study.Plan) (ends *recorded, err error) {
	if l.latest, err = l.pair(plan, 0, len(l.history)-1); errors.As(err, &refusedCommit{}) {
		return nil, usageError(err)
	} else if err != nil {
		return nil, err
	}
	for _, subject := range l.latest.Record.Run.Subjects {
		if f := subject.Failure; f != nil && f.Kind != result.FailedDied && f.Kind != result.FailedMemory {
			return nil, fmt.Errorf("%s could not be built or started, so there is no loss to follow: end the range at a commit that runs", subject.Name)
		}
	}
	return l.latest, nil
}

// search follows the clearest way in which the ends failed the gate, and puts what it finds into a result.
func (l *commitLab) search(found *bisect.Result, ends *analysis.Summary, gated bool) error {
	if l.symptom = bisect.SymptomOf(ends); l.symptom == nil {
		return nil
	}
	whole, err := l.symptom.Losses(ends, l.symptom.Subject)
	if err != nil {
		return err
	}
	for _, w := range ends.Workloads {
		if w.Name == string(l.symptom.Workload) {
			l.schedule = study.Schedule(w.Schedule)
		}
	}
	s := bisect.New(l, len(l.history)-1, whole, l.symptom.LimitLoss(), gated)
	outcome, err := s.Run()
	found.Conclude(l.history, l.symptom, s, outcome)
	return err
}

// Measure keeps the schedule that suited both ends, so that a short run spends no time on choosing one.
func (l *commitLab) Measure(commit, rounds int) (loss stats.Sample, err error) {
	c := l.history[commit]
	l.series.say("\ntrying commit %d of %d for %s: %s %s", commit, len(l.history)-1, number.Plural(rounds, "round"), c.Short, c.Title)
	plan, err := l.plan()
	if err != nil {
		return nil, err
	}
	if plan.Rounds = study.Rounds(rounds); l.schedule != "" {
		plan.Schedule = l.schedule
	}
	done, err := l.pair(plan, 0, commit)
	if errors.As(err, &refusedCommit{}) && l.ctx.Err() == nil {
		err = bisect.Untestable(err.Error())
	} else if err == nil {
		loss, err = l.symptom.Losses(done.Summary, newerIn(done))
	}
	if why := bisect.Untestable(""); errors.As(err, &why) {
		l.series.say("%s is skipped: %s", c.Short, why)
	} else if err == nil && l.symptom.Fault == nil {
		l.series.say("%s has a loss of %s against %s", c.Short, number.Percent(l.symptom.Share(loss.Mean())), l.history[0].Short)
	}
	return loss, err
}

// Confirm is a run like any other gate's, with its own choice of a schedule.
func (l *commitLab) Confirm(earlier, commit int, limit float64) (bisect.Confirmation, error) {
	l.series.say("\nconfirming %s against %s", l.history[commit].Short, l.history[earlier].Short)
	plan, err := l.plan()
	if err != nil {
		return bisect.Confirmation{}, err
	}
	if l.symptom.Fault == nil {
		plan.Gate[l.symptom.Metric] = study.Percent(l.symptom.Share(limit))
	}
	done, err := l.pair(plan, earlier, commit)
	if err != nil {
		return bisect.Confirmation{}, err
	}
	l.latest = done
	return l.symptom.Confirmation(done.Summary, newerIn(done))
}

// newerIn names the newer revision in the run of a pair.
func newerIn(done *recorded) string {
	subjects := done.Record.Run.Subjects
	return subjects[len(subjects)-1].Name
}
