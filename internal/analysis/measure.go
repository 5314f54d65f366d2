package analysis

import (
	"maps"
	"math"
	"slices"

	"abreast/internal/result"
	"abreast/internal/stats"
)

// row is one measure, with each subject's values.
type row struct {
	Measure
	metric *result.Metric
	cell   *cell // It is nil for a metric of the subject alone.
	values map[string][]RoundValue
	// disturbed is true for a phase that has faults, or follows one.
	disturbed bool
}

func (r *row) add(subject string, round int, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	if r.values == nil {
		r.values = map[string][]RoundValue{}
	}
	r.values[subject] = append(r.values[subject], RoundValue{round, value})
}

func (c *cell) row(m *result.Metric, step string) *row {
	return &row{Measure: Measure{Workload: Name(c.workload.Name), Params: c.params, Step: Name(step), Metric: m.Name}, metric: m, cell: c}
}

// eachTrial visits the finished trials of all subjects.
func (c *cell) eachTrial(visit func(*result.Trial)) {
	for _, s := range c.trialSets {
		for _, t := range s.trials {
			visit(t)
		}
	}
}

func (a *analysis) measureCell(c *cell) {
	for _, m := range append(slices.Clone(result.Metrics), c.trends()...) {
		if m.OfFigures == nil && m.OfTrial == nil {
			continue
		}
		r := c.row(m, "")
		c.eachTrial(func(t *result.Trial) {
			if value, ok := m.Value(t); ok {
				r.add(t.Subject, t.Round, value)
			}
		})
		a.addRow(r)
	}
	for _, r := range append(c.stepRows(), c.phaseRows()...) {
		a.addRow(r)
	}
}

// trends are the metrics of a k6 script's custom trends, by name.
func (c *cell) trends() []*result.Metric {
	found := map[string]*result.Metric{}
	c.eachTrial(func(t *result.Trial) {
		if t.Script == nil {
			return
		}
		for _, trend := range t.Script.Trends {
			if m := result.MetricNamed(result.TrendPrefix + trend.Name); m != nil {
				if trend.Time {
					m.Unit = "ms"
				}
				found[m.Name] = m
			}
		}
	})
	var out []*result.Metric
	for _, name := range slices.Sorted(maps.Keys(found)) {
		out = append(out, found[name])
	}
	return out
}

// stepRows measures each step, in the order in which they first appear.
func (c *cell) stepRows() []*row {
	var out []*row
	rows := map[string][]*row{}
	c.eachTrial(func(t *result.Trial) {
		if t.Load == nil {
			return
		}
		for i := range t.Load.Steps {
			step := &t.Load.Steps[i]
			if rows[step.Name] == nil {
				for _, m := range result.Metrics {
					if m.OfFigures != nil {
						rows[step.Name] = append(rows[step.Name], c.row(m, step.Name))
					}
				}
				out = append(out, rows[step.Name]...)
			}
			for _, r := range rows[step.Name] {
				if value, ok := r.metric.OfFigures(&step.Figures, t.Load.Seconds); ok {
					r.add(t.Subject, t.Round, value)
				}
			}
		}
	})
	return out
}

// measureSubjects adds the metrics of each subject alone.
func (a *analysis) measureSubjects() {
	for _, m := range result.Metrics {
		r := &row{Measure: Measure{Metric: m.Name}, metric: m}
		for i := range a.run.Subjects {
			subject := &a.run.Subjects[i]
			switch {
			case m.OfStart != nil:
				a.poolStarts(r, i)
			case m.OfSubject != nil:
				if value, ok := m.OfSubject(subject); ok {
					r.add(subject.Name, 1, value)
				}
			}
		}
		a.addRow(r)
	}
}

// poolStarts averages each round's starts into one value. Runtimes size themselves by their limits, so it
// takes only the starts with the same limits and replicas as the subject's first.
func (a *analysis) poolStarts(r *row, subject int) {
	var first *result.Start
	rounds := map[int]stats.Sample{}
	for _, c := range a.cells {
		for _, t := range c.trialSets[subject].trials {
			if t.Start == nil {
				continue
			}
			if first == nil {
				first = t.Start
			}
			if value, ok := r.metric.OfStart(t.Start); ok && changesIn(first.Settings, t.Start.Settings, "cpus", "memory", "limits", "replicas") == nil {
				rounds[t.Round] = append(rounds[t.Round], value)
			}
		}
	}
	for _, round := range slices.Sorted(maps.Keys(rounds)) {
		r.add(a.run.Subjects[subject].Name, round, rounds[round].Mean())
	}
}

// addRow adds each subject's result, and its comparison with its baseline.
func (a *analysis) addRow(r *row) {
	compared := r.metric.Better != result.Neither && (r.cell == nil || comparedIn(r.cell.workload, r.metric))
	if key := (rowKey{r.cell, r.Phase, r.Metric}); compared && r.representsMetric() && a.rows[key] == nil {
		a.rows[key] = r
	}
	for _, subject := range a.run.Subjects {
		values := r.values[subject.Name]
		if len(values) == 0 {
			continue
		}
		bias := a.byScope.on(r, subject.Name)
		out := Result{Subject: subject.Name, Measure: r.Measure, Unit: r.metric.Unit, Rounds: len(values), Values: values, Findings: bias.codes, Void: bias.biased()}
		out.NotRecovered = r.notRecovered(subject.Name)
		out.Value, out.Low, out.High = centralValue(r.metric, sampleOf(values))
		a.results = append(a.results, out)
		if baseline, ok := a.baselines[subject.Name]; ok && compared {
			if c := a.newComparison(r, subject.Name, baseline); c != nil {
				a.comparisons = append(a.comparisons, c)
			}
		}
	}
}

// centralValue returns the mean of the rounds, with its interval. The mean is geometric where that is
// possible.
func centralValue(m *result.Metric, values stats.Sample) (value float64, low, high *float64) {
	least, most := slices.Min(values), slices.Max(values)
	if least == most { // A logarithm and its inverse would add a rounding error.
		low, high = interval(stats.Estimate{Mean: least, DegreesOfFreedom: float64(len(values) - 1)}, stats.Alpha, identity)
		return least, low, high
	}
	if m.Unit != "share" && least > 0 {
		e := values.Log().Estimate(0)
		low, high = interval(e, stats.Alpha, exp)
		return exp(e.Mean), low, high
	}
	e := values.Estimate(0)
	low, high = interval(e, stats.Alpha, func(v float64) float64 {
		if m.Unit == "share" {
			v = min(v, 1)
		}
		if least >= 0 {
			v = max(v, 0)
		}
		return v
	})
	return e.Mean, low, high
}
