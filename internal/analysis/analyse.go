package analysis

import "abreast/internal/result"

// analysis holds what the steps of judging one record share.
type analysis struct {
	*index
	// paired is true where the subjects' rounds ran side by side.
	paired   bool
	marks    marks
	results  []Result
	contests []*contest
}

// Analyse judges a record, which may be of an unfinished run.
func Analyse(record *result.Record) *Summary { return summarise(record, true) }

func summarise(record *result.Record, paired bool) *Summary {
	a := &analysis{index: newIndex(record), paired: paired, results: []Result{}}
	hits := a.detect()
	a.marks = newMarks(hits)
	for _, c := range a.cells {
		a.measureCell(c)
	}
	a.measureSubjects()
	return &Summary{
		Format:      result.Format,
		Study:       a.run.Study,
		Complete:    a.run.Complete,
		Margin:      a.run.Margin,
		Verdicts:    a.closings(),
		Gate:        a.gate(),
		Results:     a.results,
		Comparisons: a.comparisons(),
		Findings:    merge(hits),
		Thresholds:  a.thresholds(),
		Failures:    a.failures(),
		Skipped:     append([]result.Skipped{}, a.run.Skipped...),
		Workloads:   a.workloads(),
	}
}

// comparisons corrects each metric's comparisons together. Those of steps are a family apart, so
// that a long flow does not blunt the verdicts on the whole.
func (a *analysis) comparisons() []Comparison {
	type family struct {
		metric string
		step   bool
	}
	families := map[family][]*contest{}
	for _, c := range a.contests {
		key := family{c.Metric, c.Step != ""}
		families[key] = append(families[key], c)
	}
	corrections := map[family]correction{}
	for key, members := range families {
		corrections[key] = holm(members)
	}
	out := make([]Comparison, len(a.contests))
	for i, c := range a.contests {
		out[i] = c.judge(corrections[family{c.Metric, c.Step != ""}], a.run.Margin)
	}
	return out
}

func (a *analysis) workloads() []Workload {
	out := []Workload{}
	for i := range a.run.Workloads {
		w := &a.run.Workloads[i]
		judged := []string{}
		for _, name := range a.judge() {
			if name = standIn(w, name); comparedIn(w, result.MetricNamed(name)) {
				judged = appendNew(judged, name)
			}
		}
		out = append(out, Workload{Name: w.Name, Shape: w.Shape, Schedule: w.Schedule, Why: w.Why, Headline: headline(w), Judged: judged})
	}
	return out
}

// judge names the metrics on which the closing verdict rests.
func (a *analysis) judge() []string {
	if len(a.run.Judge) == 0 {
		return []string{"throughput", "latency_p95"}
	}
	return a.run.Judge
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
	default:
		return "throughput"
	}
}

// standIn is the metric that a name stands for in a workload, or for a subject alone if w is nil.
func standIn(w *result.Workload, metric string) string {
	if w != nil && metric == "throughput" {
		return headline(w)
	}
	return metric
}

// searches is true where each subject is driven to a limit of its own.
func searches(w *result.Workload) bool {
	return w.Shape == result.ShapeCapacity || w.Shape == result.ShapeBreakpoint
}

// comparedIn reports whether a workload's subjects can be compared by a metric. After a search they
// stand at different loads, where the stronger would lose on latency for having gone further.
func comparedIn(w *result.Workload, m *result.Metric) bool {
	if m == nil || m.Better == result.Neither || m.OfStart != nil || m.OfSubject != nil {
		return false
	}
	return m.OfFigures == nil || !searches(w) && w.Shape != result.ShapeDrain
}
