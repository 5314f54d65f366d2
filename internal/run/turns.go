package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"abreast/internal/model"
	"abreast/internal/schedule"
	"abreast/internal/trial"
)

// takeTurns gives every subject its window: whole, or in slices with a new order on each pass.
func (m *measurement) takeTurns(ctx context.Context, cell *model.Cell, trials []*trial.Trial) error {
	var names []string
	for _, t := range healthy(trials) {
		names = append(names, t.Record.Subject)
	}
	slices.Sort(names)
	announce, random := func() { m.doing(cell, "measuring "+strings.Join(names, ", ")) }, m.batch.Random(cell.String())
	pass := func(slice time.Duration) error {
		turn := func(t *trial.Trial, ctx context.Context) error { return t.Turn(ctx, slice) }
		if err := eachOf(ctx, schedule.Shuffled(random, trials), turn); err != nil {
			return err
		}
		return m.afterLoad(cell, trials)
	}
	announce()
	if !m.sliced {
		return pass(0)
	}
	if cell.Pacing.Kind == model.Capacity {
		m.noteBound(cell, schedule.Bound{Length: cell.Pacing.Duration, Why: "each try of a search needs a queue that is never emptied"})
		for slices.ContainsFunc(healthy(trials), func(t *trial.Trial) bool { return t.Record.Capacity == nil }) {
			if err := pass(cell.Pacing.Duration); err != nil {
				return err
			}
		}
		return nil
	}
	window := cell.Pacing.Duration
	if !cell.WarmsUp() { // the first slice shows how long responses take
		_, first := schedule.Turns(cell.Pacing, window, m.setting.Shortest(cell, nil, schedule.Bound{Length: min(schedule.UsualSlice, window)}).Length)
		if err := pass(first); err != nil || first >= window {
			return err
		}
		window -= first
	}
	bound, err := m.shortestSlice(ctx, cell, trials)
	if err != nil {
		return err
	}
	announce()
	passes, slice := schedule.Turns(cell.Pacing, window, bound.Length)
	// Where some requests time out, every slice lasts a timeout. The window is then cut short.
	deadline := time.Now().Add(time.Duration(len(trials)) * (5*time.Duration(passes)*slice + 2*cell.Requests.Timeout))
	for ; passes > 0 && err == nil && !time.Now().After(deadline); passes-- {
		err = pass(slice)
	}
	return err
}

// shortestSlice gives the shortest slice that suits the subjects as they are now.
func (m *measurement) shortestSlice(ctx context.Context, cell *model.Cell, trials []*trial.Trial) (schedule.Bound, error) {
	var latencies []schedule.Latency
	for _, t := range healthy(trials) {
		latencies = append(latencies, t.Latency())
	}
	bound, finest := m.setting.Shortest(cell, latencies, m.least(cell)), schedule.Bound{Length: schedule.UsualSlice}
	if m.auditor != nil && m.setting.Slice == 0 && cell.WarmsUp() && bound.Length < schedule.UsualSlice {
		if _, tested := m.auditor.finest[cell]; !tested {
			tests, err := m.testFineSlices(ctx, cell, healthy(trials))
			if err != nil {
				return bound, err
			}
			m.auditor.finest[cell] = schedule.Finest(tests)
		}
		finest = m.auditor.finest[cell]
	}
	bound = m.setting.Shortest(cell, latencies, m.least(cell), finest)
	m.noteBound(cell, bound)
	err := schedule.TooLong(cell, bound)
	if bound.Length = max(min(bound.Length, schedule.Longest(cell.Pacing)), m.least(cell).Length); m.pilot == nil || m.setting.Slice > 0 {
		return bound, nil // whole windows that take turns are no worse than blocks
	}
	return bound, err
}

// testFineSlices gives the subjects fine and usual slices by turns, for a second each. They count in no figure.
func (m *measurement) testFineSlices(ctx context.Context, cell *model.Cell, trials []*trial.Trial) ([]schedule.FineTest, error) {
	const cycles = 10
	m.doing(cell, "trying finer slices")
	defer m.leaveOut(time.Now())
	tests, random := make([]schedule.FineTest, len(trials)), m.batch.Random("fine")
	for range cycles {
		fine, err := gauge(ctx, random, trials, int(schedule.UsualSlice/schedule.FineSlice), schedule.FineSlice)
		if err != nil {
			return nil, err
		}
		usual, err := gauge(ctx, random, trials, 1, schedule.UsualSlice)
		if err != nil {
			return nil, err
		}
		for i, t := range trials {
			test := &tests[i]
			test.Subject, test.Switches = t.Record.Subject, append(test.Switches, fine[t].switches...)
			test.Fine, test.Usual = append(test.Fine, fine[t].Reading), append(test.Usual, usual[t].Reading)
		}
	}
	return tests, eachOf(ctx, trials, (*trial.Trial).Discard)
}
