package run

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"abreast/internal/model"
	"abreast/internal/result"
	"abreast/internal/schedule"
	"abreast/internal/stats"
	"abreast/internal/trial"
)

// auditor checks in every round that subjects perform in slices as they do under unbroken load. The end of
// a warm-up is unbroken load that costs nothing, so it screens each trial. Only a suspect gets an audit.
type auditor struct {
	// screened holds the gaps that each subject's warm-ups have shown in a cell since its last audit.
	screened             map[auditKey]schedule.Gaps
	audited, gaugedAlone map[auditKey]bool
	// signs counts the trials of each subject that looked biased.
	signs map[string]int
	// finest holds, for each cell, the shortest slice that did not bias any subject's figures.
	finest map[*model.Cell]schedule.Bound
}

type auditKey struct {
	subject string
	cell    *model.Cell
}

func newAuditor() *auditor {
	return &auditor{
		screened: map[auditKey]schedule.Gaps{}, audited: map[auditKey]bool{}, gaugedAlone: map[auditKey]bool{},
		signs: map[string]int{}, finest: map[*model.Cell]schedule.Bound{},
	}
}

// checkSlices looks at a cell's finished trials. If they cannot count, it returns schedule.NeedsLongerSlices
// or schedule.NeedsBlocks.
func (m *measurement) checkSlices(ctx context.Context, cell *model.Cell, trials []*trial.Trial) error {
	a, firstRound := m.auditor, m.batch.Round == 1 // then little is lost, and less evidence will do
	if a == nil {
		return nil
	}
	for _, t := range trials {
		if t.Failed() && t.Record.Failure.Kind != result.FailedMemory && t.Record.Failure.Kind != result.FailedGenerator {
			return schedule.Failed(t.Record.Subject)
		}
	}
	trials = healthy(trials)
	var suspects []*trial.Trial
	for i, t := range trials {
		key := auditKey{t.Record.Subject, cell}
		job := schedule.Job(key.subject, t.Turns(), trials[(i+1)%len(trials)].Turns())
		if err := cmp.Or(schedule.Backlog(cell, &t.Record), schedule.Outran(&t.Record), job, schedule.Waits(cell, &t.Record, t.Turns(), len(trials))); err != nil {
			if a.signs[key.subject]++; firstRound || a.signs[key.subject] > 1 {
				return err
			}
		}
		if cell.Pacing.Kind != model.Capacity && a.screen(key, t) {
			a.audited[key], a.screened[key], suspects = true, nil, append(suspects, t)
		}
	}
	if suspects == nil {
		return nil
	}
	m.doing(cell, "holding the slices to unbroken time")
	defer m.leaveOut(time.Now())
	return audit{cell, trials, suspects, m.batch.Random("audit")}.run(ctx)
}

// screen compares a trial with the end of its warm-up, and reports whether that calls for an audit. The warm-up
// of an open load proves nothing: its steps empty the queue, and its users may not think.
func (a *auditor) screen(key auditKey, t *trial.Trial) bool {
	unbroken, known := schedule.EndOf(t.Record.Warmup)
	if !known || key.cell.Pacing.Open() {
		return !a.audited[key]
	}
	a.screened[key] = append(a.screened[key], schedule.Gap(unbroken, schedule.Sum(t.Turns()...)))
	return !a.audited[key] && a.screened[key].Suspect(t.Record.Machine) || a.screened[key].Certain()
}

// audit is an experiment on the subjects of finished trials.
type audit struct {
	cell             *model.Cell
	trials, suspects []*trial.Trial
	random           *rand.Rand
}

// run returns nil if the trials' slices agree with unbroken load. Otherwise it looks for longer slices that do.
func (a audit) run(ctx context.Context) error {
	slice := time.Duration(a.trials[0].Record.SliceSeconds * float64(time.Second))
	sliced := map[*trial.Trial]gauged{}
	for _, t := range a.trials {
		sliced[t] = gauged{Reading: schedule.Sum(t.Turns()...)}
	}
	first, err := a.find(ctx, slice, sliced, schedule.Gaps.Judge)
	if first == nil {
		return err
	}
	for found := first; err == nil; {
		if slice = found.Longer(a.cell, slice); slice == 0 {
			return first.Blocks()
		}
		if found, err = a.find(ctx, slice, nil, schedule.Gaps.JudgeLonger); found == nil && err == nil {
			return first.Slices(slice)
		}
	}
	return err
}

// find gives the suspects unbroken and sliced stretches in turn, until one disagrees or all are cleared.
// The first sliced stretch may be given.
func (a audit) find(ctx context.Context, slice time.Duration, sliced map[*trial.Trial]gauged, judge func(schedule.Gaps) schedule.Outcome) (_ *schedule.Disagreement, err error) {
	stretch, gaps := schedule.Stretch(a.cell.Pacing.Duration, slice), map[*trial.Trial]schedule.Gaps{}
	for suspects := slices.Clone(a.suspects); len(suspects) > 0; sliced = nil {
		if sliced == nil {
			if sliced, err = gauge(ctx, a.random, a.trials, max(int(stretch/slice), 1), slice); err != nil {
				return nil, err
			}
		}
		for _, t := range suspects {
			// An unmeasured lead-in lets the effects of the pause pass. Its length varies, so that no timer of the subject can keep step.
			lead := stretch/4 + time.Duration(a.random.Int64N(int64(stretch/2)+1))
			var unbroken schedule.Reading
			if err := t.Do(ctx, func(t *trial.Trial, ctx context.Context) (err error) {
				unbroken, err = t.Gauge(ctx, lead, stretch)
				return err
			}); err != nil {
				return nil, err
			}
			if failed := slices.IndexFunc(a.trials, (*trial.Trial).Failed); failed >= 0 {
				return nil, schedule.Failed(a.trials[failed].Record.Subject)
			}
			if gaps[t] = append(gaps[t], schedule.GapOf(a.cell, unbroken, sliced[t].Reading)); judge(gaps[t]) == schedule.Disagrees {
				return &schedule.Disagreement{Subject: t.Record.Subject, Gaps: gaps[t]}, nil
			}
		}
		suspects = slices.DeleteFunc(suspects, func(t *trial.Trial) bool { return judge(gaps[t]) == schedule.Agrees })
	}
	return nil, nil //nolint:nilnil // nothing was found
}

// gauged is what a subject did in some slices, and the seconds that each took beyond its load.
type gauged struct {
	schedule.Reading
	switches stats.Sample
}

// gauge gives the subjects passes of slices that count in no figure.
func gauge(ctx context.Context, random *rand.Rand, trials []*trial.Trial, passes int, slice time.Duration) (map[*trial.Trial]gauged, error) {
	all := map[*trial.Trial]gauged{}
	for range passes {
		for _, t := range schedule.Shuffled(random, trials) {
			var reading schedule.Reading
			began := time.Now()
			if err := t.Do(ctx, func(t *trial.Trial, ctx context.Context) (err error) {
				reading, err = t.Gauge(ctx, 0, slice)
				return err
			}); err != nil {
				return nil, err
			}
			all[t] = gauged{schedule.Sum(all[t].Reading, reading), append(all[t].switches, time.Since(began).Seconds()-reading.Seconds)}
		}
	}
	return all, nil
}
