package analysis

import (
	"slices"

	"abreast/internal/lists"
	"abreast/internal/result"
	"abreast/internal/stats"
)

// analysis holds the state that the steps of analysing one record share.
type analysis struct {
	*index
	// complete is true where the record holds every trial of a run that ended.
	complete bool
	// alpha is the significance level of the comparisons.
	alpha       float64
	detections  []*detection
	byScope     detectionIndex
	results     []Result
	comparisons []*comparison
	// rows holds the rows by which subjects can be ranked.
	rows map[rowKey]*row
	// noises caches the variances that were pooled over a grid's points.
	noises map[noiseKey]stats.Variance
}

// Analyse summarises a record, which may be of an unfinished run.
func Analyse(record *result.Record) *Summary {
	held, planned := record.Count()
	return summarise(newIndex(record, false), held, planned)
}

// summarise analyses an indexed record. The extra detections are those that the record alone does not
// show.
func summarise(x *index, held, planned int, extra ...*detection) *Summary {
	a := &analysis{index: x, alpha: x.run.Alpha(), complete: x.run.Complete && held == planned, results: []Result{}}
	a.rows, a.noises = map[rowKey]*row{}, map[noiseKey]stats.Variance{}
	a.detections = slices.Concat(extra, a.detect())
	if a.checksForRegression() {
		a.attributeToRevisions(a.detections)
	}
	a.byScope = indexDetections(a.detections)
	for _, c := range a.cells {
		a.measureCell(c)
	}
	a.measureSubjects()
	judged := slices.DeleteFunc(a.selected(a.judgedMetrics()), func(c *comparison) bool { return !a.judges(c.row) })
	gated := a.gatedComparisons()
	comparisons := a.decide(judged, gated)
	leagues, thresholds := a.leagues(), a.thresholds()
	s := &Summary{
		Format:        result.Format,
		Study:         a.run.Study,
		Complete:      a.complete,
		Trials:        held,
		PlannedTrials: planned,
		Stopped:       a.stopped(),
		Margin:        a.run.Margin,
		Verdicts:      a.overallVerdicts(judged),
		Gate:          a.gate(gated),
		Results:       a.results,
		Comparisons:   comparisons,
		Findings:      merge(a.detections),
		Thresholds:    thresholds,
		Failures:      a.failures(),
		Skipped:       append([]result.Skipped{}, a.run.Skipped...),
		Workloads:     a.workloads(),
		Ranking:       rankings(leagues),
		Standings:     a.standings(leagues),
		Tradeoffs:     a.tradeoffs(leagues),
		beaten:        a.beaten(leagues, thresholds),
		rankingOpen:   a.rankingIsOpen(leagues),
	}
	a.explain(s)
	return s
}

// checksForRegression is true where the run asks whether a change made a service worse.
func (a *analysis) checksForRegression() bool { return a.run.Revisions || len(a.run.Gate) > 0 }

// decide gives every comparison its verdict. The judged and the gated comparisons form one family for
// Holm's correction, because any winner among them is read as the run's result. Each other metric forms
// its own family. So do a metric's per-step comparisons, so that a flow of many steps weakens no other
// verdict.
func (a *analysis) decide(judged []*comparison, gated []gated) []Comparison {
	type family struct {
		metric      string
		step, phase bool
	}
	margins := map[*comparison]float64{}
	for _, c := range judged {
		margins[c] = a.run.Margin
	}
	for _, g := range gated {
		margins[g.comparison] = min(a.run.Margin, g.limit) // A limit under the margin replaces the margin.
	}
	families := map[family][]*comparison{}
	for _, c := range a.comparisons {
		var key family
		if _, primary := margins[c]; !primary {
			key, margins[c] = family{c.Metric, c.Step != "", c.Phase != ""}, a.run.Margin
		}
		families[key] = append(families[key], c)
	}
	for _, members := range families {
		correction := a.holm(members)
		for _, c := range members {
			c.decide(correction, margins[c], a.run.Margin)
		}
	}
	out := make([]Comparison, len(a.comparisons))
	for i, c := range a.comparisons {
		out[i] = c.Comparison
	}
	return out
}

func (a *analysis) workloads() []Workload {
	out := []Workload{}
	for i := range a.run.Workloads {
		w := &a.run.Workloads[i]
		judged := []string{}
		for _, name := range a.judgedMetrics() {
			if name = standIn(w, name); comparedIn(w, result.MetricNamed(name)) {
				judged = lists.AppendNew(judged, name)
			}
		}
		out = append(out, Workload{Name: w.Name, Shape: w.Shape, Schedule: w.Schedule, Why: w.Why, Headline: headline(w), Judged: judged})
	}
	return out
}
