package run

import (
	"context"
	"slices"
	"time"

	"abreast/internal/model"
	"abreast/internal/schedule"
	"abreast/internal/trial"
)

// gaugeAlone checks whether subjects that share a dependency slow each other down. It warms up and measures
// the first unchecked subject before any rival starts. Once all are warm, compare measures that subject again.
func (m *measurement) gaugeAlone(ctx context.Context, cell *model.Cell, trials []*trial.Trial) (compare func() error, err error) {
	i := slices.IndexFunc(trials, func(t *trial.Trial) bool {
		return m.auditor != nil && !m.auditor.gaugedAlone[auditKey{t.Record.Subject, cell}]
	})
	if i < 0 || schedule.Shared(cell) == "" || len(trials) < 2 || trials[i].Service.Started() {
		return func() error { return nil }, nil
	}
	t := trials[i]
	read := func() (schedule.Reading, error) {
		defer m.leaveOut(time.Now())
		var readings []schedule.Reading
		err := t.Do(ctx, func(t *trial.Trial, ctx context.Context) error {
			stretch := schedule.Stretch(cell.Pacing.Duration, 0)
			parts, part := schedule.Turns(model.Pacing{Rate: cell.Pacing.Rate}, stretch, max(stretch/10, m.setting.Shortest(cell, []schedule.Latency{t.Latency()}).Length))
			for lead := stretch / 4; len(readings) < parts; lead = 0 {
				reading, err := t.Gauge(ctx, lead, part)
				if readings = append(readings, reading); err != nil {
					return err
				}
			}
			return t.Discard(ctx)
		})
		return schedule.Quietest(readings), err
	}
	var alone schedule.Reading
	err = t.Do(ctx, (*trial.Trial).Start)
	if err == nil {
		err = t.Do(ctx, (*trial.Trial).SetUp)
	}
	if err == nil {
		err = t.Do(ctx, func(t *trial.Trial, ctx context.Context) error { return t.WarmUp(ctx, 0, 1) })
	}
	if err == nil {
		alone, err = read()
	}
	if err == nil {
		err = t.Do(ctx, (*trial.Trial).Close) // the rivals' setups must not take a ${seq} from its lane
	}
	return func() (crowded error) {
		m.auditor.gaugedAlone[auditKey{t.Record.Subject, cell}] = true
		for range 6 { // a busy moment of the machine passes
			together, err := read()
			if err != nil || t.Failed() {
				return err
			}
			if crowded = schedule.Crowded(cell, t.Record.Subject, alone, together); crowded == nil {
				break
			}
		}
		return crowded
	}, err
}

// blocked finds a subject that may be waiting for a lock which a paused rival holds.
func (m *measurement) blocked(cell *model.Cell, trials []*trial.Trial) error {
	if m.auditor == nil || schedule.Shared(cell) == "" || cell.Pacing.Kind == model.Capacity { // a search overloads on purpose
		return nil
	}
	if i := slices.IndexFunc(trials, (*trial.Trial).HadFailures); i >= 0 {
		return schedule.Blocked(cell, trials[i].Record.Subject)
	}
	return nil
}
