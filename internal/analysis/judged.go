package analysis

import (
	"slices"

	"abreast/internal/result"
)

// judgedMetrics names the metrics on which the overall verdict rests.
func (a *analysis) judgedMetrics() []string {
	switch {
	case !a.judgesByDefault():
		return a.run.Judge
	case slices.ContainsFunc(a.run.Workloads, func(w result.Workload) bool { return len(w.Phases) > 0 }):
		return []string{"throughput", metricRecovery, "latency_p95"}
	}
	return defaultJudge
}

var defaultJudge = []string{"throughput", "latency_p95"}

func (a *analysis) judgesByDefault() bool {
	return len(a.run.Judge) == 0 || slices.Equal(a.run.Judge, defaultJudge)
}

// headline is the metric that says how much a subject can do under a workload.
func headline(w *result.Workload) string {
	switch w.Shape {
	case result.ShapeCapacity:
		return "capacity"
	case result.ShapeBreakpoint:
		return "breakpoint"
	case result.ShapeDrain:
		return "drain_time"
	}
	if len(w.Phases) > 0 {
		return "goodput"
	}
	return "throughput"
}

// standIn returns the metric that a name means in a workload: "throughput" means the workload's headline
// metric. The workload is nil for a metric of the subject alone.
func standIn(w *result.Workload, metric string) string {
	if w != nil && metric == "throughput" {
		return headline(w)
	}
	return metric
}

// searches is true for a workload that raises the load until each subject reaches its own limit.
func searches(w *result.Workload) bool {
	return w.Shape == result.ShapeCapacity || w.Shape == result.ShapeBreakpoint
}

// comparedIn reports whether a workload's subjects can be compared by a metric. A search leaves each
// subject at a different load, where the stronger one would lose on latency for having gone further.
func comparedIn(w *result.Workload, m *result.Metric) bool {
	if m == nil || m.Better == result.Neither || m.OfStart != nil || m.OfSubject != nil || m.Name == metricRecovery && len(w.Phases) == 0 {
		return false
	}
	return m.OfFigures == nil || !searches(w) && w.Shape != result.ShapeDrain
}

// representsMetric reports whether a row is one by which its metric is judged and gated. A workload with
// phases is judged phase by phase, and goodput takes the place of throughput.
func (r *row) representsMetric() bool {
	switch {
	case r.Step != "":
		return false
	case r.cell == nil || len(r.cell.workload.Phases) == 0:
		return true
	}
	return r.Metric != "throughput" && (r.Phase != "" || r.metric.OfFigures == nil && r.metric.OfPhase == nil)
}

// judges reports whether the overall verdict may rest on a row. Under a fault, a quick error would win on
// latency, so percentiles count there only if the study names its own judged metrics.
func (a *analysis) judges(r *row) bool {
	return !r.disturbed || r.metric.Quantile == 0 || !a.judgesByDefault()
}

// paced is true where the study itself sets the figure of both subjects.
func (c *comparison) paced() bool { return c.meaningless() && c.byPacing }

// named returns the name, among those given, under which the comparison is judged or gated.
func (c *comparison) named(names []string) (string, bool) {
	if !c.row.representsMetric() {
		return "", false
	}
	if slices.Contains(names, c.Metric) {
		return c.Metric, true
	}
	return "throughput", c.row.cell != nil && c.Metric == headline(c.row.cell.workload) && slices.Contains(names, "throughput")
}

// selected returns the comparisons of the named metrics. It leaves out a throughput that the study itself
// sets, provided that the cell has another metric of speed or cost.
func (a *analysis) selected(names []string) []*comparison {
	type key struct {
		cell    *cell
		subject string
	}
	var out []*comparison
	judgeable := map[key]bool{}
	for _, c := range a.comparisons {
		if _, ok := c.named(names); ok {
			out = append(out, c)
			if !c.paced() && c.row.metric.Unit != "bytes" {
				judgeable[key{c.row.cell, c.Subject}] = true
			}
		}
	}
	return slices.DeleteFunc(out, func(c *comparison) bool { return c.paced() && judgeable[key{c.row.cell, c.Subject}] })
}
