package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"abreast/internal/lists"
	"abreast/internal/number"
	"abreast/internal/result"
	"abreast/internal/stats"
)

// overallVerdicts gives each subject its overall verdict, from the judged comparisons.
func (a *analysis) overallVerdicts(selected []*comparison) []OverallVerdict {
	judged := map[string][]Comparison{}
	for _, c := range selected {
		judged[c.Subject] = append(judged[c.Subject], c.Comparison)
	}
	out := []OverallVerdict{}
	for _, subject := range a.run.Subjects {
		if baseline, ok := a.baselines[subject.Name]; ok {
			c := OverallVerdict{Subject: subject.Name, Baseline: baseline, Judged: append([]Comparison{}, judged[subject.Name]...)}
			a.conclude(&c)
			out = append(out, c)
		}
	}
	return out
}

// conclude sets the verdict and its sentence.
func (a *analysis) conclude(c *OverallVerdict) {
	by := map[Verdict][]Comparison{}
	for _, judged := range c.Judged {
		by[judged.Verdict] = append(by[judged.Verdict], judged)
	}
	invalid := lists.AppendNew(slices.Clone(a.byScope.invalid[c.Subject]), a.byScope.invalid[c.Baseline]...)
	var lead string
	switch {
	case len(invalid) > 0:
		c.Verdict = Invalid
		lead = fmt.Sprintf("%s cannot be compared with %s: see %s.", c.Subject, c.Baseline, lists.And(invalid))
		delete(by, Invalid)
	case len(c.Judged) == 0:
		c.Verdict = Unclear
		lead = fmt.Sprintf("%s and %s have no round in which %s was measured for both.", c.Subject, c.Baseline, strings.Join(titles(a.judgedMetrics()), " or "))
	case len(by[Invalid]) == len(c.Judged):
		c.Verdict = Invalid
		lead = fmt.Sprintf("%s cannot be compared with %s at %s: see %s.", c.Subject, c.Baseline, metricsOf(by[Invalid]), lists.And(a.voidingCodes(by[Invalid])))
		delete(by, Invalid)
	case len(by[Better])+len(by[Worse]) > 0:
		c.Verdict, lead = a.winner(c, by)
	case len(by[Same]) == len(c.Judged):
		c.Verdict = Same
		lead = fmt.Sprintf("%s is the same as %s, to within %s, at %s.", c.Subject, c.Baseline, number.Percent(a.run.Margin), metricsOf(by[Same]))
		delete(by, Same)
	default:
		c.Verdict = Unclear
		lead = fmt.Sprintf("%s does not differ significantly from %s.", c.Subject, c.Baseline)
	}
	if c.Verdict != Invalid {
		delete(by, Better)
		delete(by, Worse)
	}
	c.Sentence = strings.Join(append([]string{lead}, a.remarks(by, len(c.Judged))...), " ")
}

func (a *analysis) winner(c *OverallVerdict, by map[Verdict][]Comparison) (Verdict, string) {
	if len(by[Better]) > 0 && len(by[Worse]) > 0 {
		return Mixed, fmt.Sprintf("%s is better than %s at %s, but worse at %s.", c.Subject, c.Baseline, a.changes(by[Better]), a.changes(by[Worse]))
	}
	verdict := Better
	if len(by[Worse]) > 0 {
		verdict = Worse
	}
	return verdict, fmt.Sprintf("%s is %s than %s at %s.", c.Subject, verdict, c.Baseline, a.changes(by[verdict]))
}

// remarks describes the comparisons that the first sentence left out.
func (a *analysis) remarks(by map[Verdict][]Comparison, judged int) []string {
	var out []string
	for _, verdict := range []Verdict{Better, Worse} {
		if some := by[verdict]; len(some) > 0 {
			out = append(out, fmt.Sprintf("Elsewhere it is %s at %s.", verdict, a.changes(some)))
		}
	}
	if some := by[Same]; len(some) > 0 {
		out = append(out, fmt.Sprintf("It is the same, to within %s, %s.", number.Percent(a.run.Margin), a.coverage(some, judged)))
	}
	if some := by[Unclear]; len(some) > 0 {
		out = append(out, fmt.Sprintf("It is unclear %s%s.", a.coverage(some, judged), roundsAdvice(some)))
	}
	if some := by[Invalid]; len(some) > 0 {
		out = append(out, fmt.Sprintf("There is no verdict %s: see %s.", a.coverage(some, judged), lists.And(a.voidingCodes(some))))
	}
	return out
}

// coverage names the metrics in a run of one cell, and counts the comparisons in any other run.
func (a *analysis) coverage(some []Comparison, judged int) string {
	if len(a.cells) <= 1 && some[0].Phase == "" {
		return "at " + metricsOf(some)
	}
	return fmt.Sprintf("in %d of %d comparisons", len(some), judged)
}

// roundsAdvice is a clause that says how many rounds would settle the unclear comparisons.
func roundsAdvice(unclear []Comparison) string {
	var needed stats.Sample
	single := true
	for _, c := range unclear {
		single = single && c.Rounds == 1
		if c.RoundsNeeded > 0 {
			needed = append(needed, float64(c.RoundsNeeded))
		}
	}
	switch {
	case single:
		return "; one measurement gives no interval"
	case len(needed) == 0:
		return ""
	case len(unclear) == 1:
		return fmt.Sprintf("; about %.0f rounds would settle it", needed[0])
	case len(needed) == len(unclear) && len(needed) <= 2:
		return fmt.Sprintf("; about %.0f rounds would settle both", slices.Max(needed))
	}
	rounds := needed.Median()
	settled := len(slices.DeleteFunc(needed, func(n float64) bool { return n > rounds }))
	return fmt.Sprintf("; about %.0f rounds would settle %d of them", rounds, settled)
}

// voidingCodes are the codes of the findings that void the comparisons.
func (a *analysis) voidingCodes(some []Comparison) []string {
	var codes []string
	for _, c := range some {
		for _, code := range c.Findings {
			if a.byScope.voiding[code] {
				codes = lists.AppendNew(codes, code)
			}
		}
	}
	return codes
}

func title(metric string) string {
	if m := result.MetricNamed(metric); m != nil {
		return m.Title
	}
	return metric
}

func titles(metrics []string) []string {
	out := make([]string, len(metrics))
	for i, name := range metrics {
		out[i] = title(name)
	}
	return out
}

func metricNames(some []Comparison) []string {
	var names []string
	for _, c := range some {
		names = lists.AppendNew(names, c.Metric)
	}
	return names
}

func metricsOf(some []Comparison) string { return lists.And(titles(metricNames(some))) }

// changes says, for each metric, by how much and where the subject differs.
func (a *analysis) changes(some []Comparison) string {
	var parts []string
	for _, name := range metricNames(some) {
		ofMetric := slices.DeleteFunc(slices.Clone(some), func(c Comparison) bool { return c.Metric != name })
		parts = append(parts, fmt.Sprintf("%s (%s%s)", title(name), changeRange(ofMetric), a.location(ofMetric)))
	}
	return lists.And(parts)
}

// changeRange describes the least and the greatest of some changes, which all have one direction.
func changeRange(some []Comparison) string {
	var ratios []float64
	for _, c := range some {
		if c.Ratio != nil {
			ratios = append(ratios, *c.Ratio)
		}
	}
	if len(ratios) == 0 {
		return difference(some[0])
	}
	least, most := slices.Min(ratios), slices.Max(ratios)
	between := func(from, to, suffix string) string {
		if some[0].AtLeast && len(some) == 1 {
			return "at least " + to + suffix
		}
		if from == to {
			return to + suffix
		}
		return from + " to " + to + suffix
	}
	switch {
	case most >= 2:
		return between(number.Short(least), number.Short(most), " times as high")
	case most >= 1:
		return between(number.Percent(least-1), number.Percent(most-1), " higher")
	}
	return between(number.Percent(1-most), number.Percent(1-least), " lower")
}

func difference(c Comparison) string {
	way, size := " higher", math.Abs(*c.Difference)
	if *c.Difference < 0 {
		way = " lower"
	}
	unit := result.MetricNamed(c.Metric).Unit
	if unit == "share" {
		return number.Short(100*size) + " percentage points" + way
	}
	return number.InUnit(size, unit) + way
}

// location is a clause that says in which cells some comparisons were made. It is empty for a run of one
// cell.
func (a *analysis) location(some []Comparison) string {
	switch {
	case some[0].Phase != "" && len(some) == 1 && len(a.cells) == 1:
		return ", in " + string(some[0].Phase)
	case some[0].Phase != "" && len(some) == 1:
		return ", in " + lists.Join(" ", string(some[0].Workload), some[0].Params.String(), string(some[0].Phase))
	case slices.ContainsFunc(some, func(c Comparison) bool { return c.Phase != "" }):
		return fmt.Sprintf(", in %d places", len(some))
	case len(a.cells) <= 1 || some[0].Workload == "":
		return ""
	case len(some) == 1:
		return strings.TrimSpace(fmt.Sprintf(", in %s %s", some[0].Workload, some[0].Params))
	case len(some) == len(a.cells):
		return ", in every cell"
	}
	return fmt.Sprintf(", in %d of %d cells", len(some), len(a.cells))
}
