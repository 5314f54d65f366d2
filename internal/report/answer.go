package report

import (
	"fmt"
	"slices"
	"strings"

	"abreast/internal/analysis"
	"abreast/internal/lists"
	"abreast/internal/number"
	"abreast/internal/report/doc"
	"abreast/internal/result"
)

// answer is the study's outcome in a line. It names no figure, since the table under it has them all.
type answer struct {
	tone        doc.Tone
	badge, line string
}

// ranked is true where three or more subjects were compared with one baseline.
func (v *view) ranked() bool { return len(v.Verdicts) > 1 && len(v.Standings) > 0 }

func (v *view) answer() answer {
	switch {
	case !v.measured():
		return answer{doc.Warn, "none", "No trial was finished, so there is no verdict."}
	case len(v.Verdicts) == 0:
		return answer{doc.Plain, "none", "Only " + strings.Join(v.subjects, ", ") + " was measured, so there is nothing to compare."}
	case len(v.Verdicts) == 1:
		return answer{toneOf(v.Verdicts[0].Verdict), string(v.Verdicts[0].Verdict), v.pairLine(v.Verdicts[0])}
	case v.ranked() && !v.record.Run.Revisions && len(v.Standings) > 1:
		return v.rankingAnswer()
	}
	return v.tallyAnswer()
}

// isSpeed is true for the metric that says how much a subject can do under a workload. Goodput under faults is no speed.
func (v *view) isSpeed(workload analysis.Name, metric string) bool {
	w := v.named[string(workload)]
	return w != nil && w.Headline == metric && w.phases == nil
}

// pairLine says how a subject differs from its baseline: in speed, in what its speed does not imply, and in memory.
func (v *view) pairLine(overall analysis.OverallVerdict) string {
	var speeds, others []*analysis.Comparison
	for i, c := range overall.Judged {
		if v.isSpeed(c.Workload, c.Metric) {
			speeds = append(speeds, &overall.Judged[i])
		} else {
			others = append(others, &overall.Judged[i])
		}
	}
	var clauses []string
	than := " than " + overall.Baseline
	for _, way := range []struct {
		verdict analysis.Verdict
		speed   string
	}{{analysis.Better, "faster"}, {analysis.Worse, "slower"}} {
		if some := withVerdict(speeds, way.verdict); len(some) > 0 {
			clauses, than = append(clauses, way.speed+than+v.where(measuresOf(some), len(speeds))), ""
		}
	}
	for _, verdict := range []analysis.Verdict{analysis.Better, analysis.Worse} {
		implied := len(withVerdict(speeds, verdict)) > 0
		some := slices.DeleteFunc(withVerdict(others, verdict), func(c *analysis.Comparison) bool { return implied && strings.HasPrefix(c.Metric, "latency_") })
		if len(some) > 0 {
			clauses, than = append(clauses, string(verdict)+than+" on "+v.metricsAndWhere(some, others)), ""
		}
	}
	lead := overall.Subject + " is " + lists.And(clauses)
	switch {
	case overall.Verdict == analysis.Invalid:
		return firstSentence(overall.Sentence)
	case overall.Verdict == analysis.Same:
		lead = overall.Subject + " is the same as " + overall.Baseline + ", to within " + number.Percent(v.Margin)
	case clauses == nil:
		lead = strings.TrimSuffix(firstSentence(overall.Sentence), ".")
	}
	return lead + v.memoryClause(overall) + "."
}

// metricsAndWhere names the metrics of some of all comparisons. A lone metric gets its cells too.
func (v *view) metricsAndWhere(some, all []*analysis.Comparison) string {
	var titles []string
	for _, c := range some {
		titles = lists.AppendNew(titles, metricOf(c.Metric, "").Title)
	}
	if len(titles) > 1 {
		return lists.And(titles)
	}
	all = slices.DeleteFunc(slices.Clone(all), func(c *analysis.Comparison) bool { return c.Metric != some[0].Metric })
	return titles[0] + v.where(measuresOf(some), len(all))
}

func firstSentence(text string) string {
	if at := sentenceEnd.FindStringIndex(text); at != nil {
		return text[:at[0]+1]
	}
	return text
}

func measuresOf(some []*analysis.Comparison) (measures []analysis.Measure) {
	for _, c := range some {
		measures = append(measures, c.Measure)
	}
	return measures
}

// where names one or two of all the cells, and counts more. It is empty for all of them.
func (v *view) where(some []analysis.Measure, all int) string {
	var names []string
	for _, m := range some {
		names = append(names, v.cellName(m))
	}
	switch {
	case len(some) == all:
		return ""
	case len(some) > 2:
		return fmt.Sprintf(" in %d of %d cells", len(some), all)
	case len(v.workloads) == 1 && len(some[0].Params) > 0:
		return " at " + lists.And(names)
	}
	return " in " + lists.And(names)
}

// cellName names a cell by what sets it apart from the others.
func (v *view) cellName(m analysis.Measure) string {
	w := v.named[string(m.Workload)]
	params := slices.DeleteFunc(slices.Clone(m.Params), func(p result.Param) bool {
		return w != nil && !slices.ContainsFunc(w.cells, func(cell result.Params) bool { return !slices.Contains(cell, p) })
	})
	name := lists.Join(" ", params.String(), string(m.Phase))
	if len(v.workloads) == 1 && name != "" {
		return name
	}
	return lists.Join(" ", string(m.Workload), name)
}

// notableMemory is the ratio from which memory is worth a word, though the verdict does not rest on it.
const notableMemory = 1.5

func (v *view) memoryClause(overall analysis.OverallVerdict) string {
	all := v.comparisonsIn(v.everywhere(), "rss_peak", overall.Subject)
	always := func(verdict analysis.Verdict) bool {
		return len(all) > 0 && !slices.ContainsFunc(all, func(c *analysis.Comparison) bool {
			return c.Verdict != verdict || c.Ratio == nil || max(*c.Ratio, 1 / *c.Ratio) < notableMemory
		})
	}
	switch {
	case slices.Contains(v.decidingMetrics(), "rss_peak"):
	case always(analysis.Better):
		return ", and needs much less memory"
	case always(analysis.Worse):
		return ", and needs much more memory"
	}
	return ""
}

// rankingAnswer names the best subjects: overall, or cell by cell where that differs.
func (v *view) rankingAnswer() answer {
	leading := slices.DeleteFunc(slices.Clone(v.Ranking), func(r analysis.Ranking) bool { return !r.Leads })
	best := "the fastest"
	if first := leading[0]; !v.isSpeed(first.Workload, first.Metric) {
		best = "the best at " + metricOf(first.Metric, "").Title
	}
	var top, winners []string
	for _, s := range v.Standings {
		if s.Highest == 1 {
			top = append(top, s.Subject)
		}
	}
	won := map[string][]analysis.Measure{}
	for _, r := range leading {
		if len(r.Best) == 1 && slices.Contains(top, r.Best[0]) {
			winners, won[r.Best[0]] = lists.AppendNew(winners, r.Best[0]), append(won[r.Best[0]], measureOf(r))
		}
	}
	out, apart := answer{tone: doc.Good, badge: "ranking"}, withOtherLeaders(leading)
	switch {
	case len(top) == 1:
		out.line = top[0] + " is " + best
	case len(winners) > 0:
		clauses := []string{winners[0] + " is " + best + v.where(won[winners[0]], len(leading))}
		for _, winner := range winners[1:] {
			clauses = append(clauses, winner+v.where(won[winner], len(leading)))
		}
		out.line = lists.And(clauses)
	case apart != nil:
		var clauses []string
		for _, r := range apart {
			clauses = append(clauses, oneOf(r.Best)+v.where([]analysis.Measure{measureOf(r)}, len(leading)))
		}
		out.line = "Which is " + best + " depends on the load: " + strings.Join(clauses, ", and ")
	case len(top) > 0 && len(top) < len(v.Standings): // They may be far apart, so this is no tie.
		out.line = "One of " + someNames(top) + " is " + best
	case !slices.ContainsFunc(v.Verdicts, func(o analysis.OverallVerdict) bool { return o.Verdict != analysis.Same }):
		return answer{doc.Plain, "same", "All are the same as " + v.Verdicts[0].Baseline + ", to within " + number.Percent(v.Margin) + "."}
	default:
		return answer{doc.Plain, "tie", "No subject is clearly " + best + "."}
	}
	if left := len(v.Verdicts) + 1 - len(v.Standings); left > 0 {
		out.line += " of those that could be compared"
	}
	out.line += v.leanestClause(top) + "."
	return out
}

func measureOf(r analysis.Ranking) analysis.Measure {
	return analysis.Measure{Workload: r.Workload, Params: r.Params, Phase: r.Phase}
}

// withOtherLeaders gives the first two rankings that have no best subject in common, or nil.
func withOtherLeaders(rankings []analysis.Ranking) []analysis.Ranking {
	for i, later := range rankings {
		for _, earlier := range rankings[:i] {
			if !slices.ContainsFunc(earlier.Best, func(subject string) bool { return slices.Contains(later.Best, subject) }) {
				return []analysis.Ranking{earlier, later}
			}
		}
	}
	return nil
}

func oneOf(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return "one of " + someNames(names)
}

// leanestClause names the subject that needs much less memory than the best do, in every cell, and no more than any other.
func (v *view) leanestClause(top []string) string {
	var leanest []string
	for _, t := range v.Tradeoffs {
		least := slices.MinFunc(t.Points, func(a, b analysis.TradeoffPoint) int { return int(a.MemoryBytes - b.MemoryBytes) })
		if !least.Front || slices.ContainsFunc(t.Points, func(p analysis.TradeoffPoint) bool {
			return slices.Contains(top, p.Subject) && p.MemoryBytes < notableMemory*least.MemoryBytes
		}) {
			return ""
		}
		leanest = lists.AppendNew(leanest, least.Subject)
	}
	if len(leanest) != 1 {
		return ""
	}
	return ", but " + leanest[0] + " needs much less memory"
}

// someNames lists a few names, and counts the rest.
func someNames(names []string) string {
	if len(names) > mostListed+1 {
		names = append(names[:mostListed:mostListed], fmt.Sprint(len(names)-mostListed, " more"))
	}
	return lists.And(names)
}

// tallyAnswer sorts the subjects by their verdicts, where the question is how each stands to its baseline.
func (v *view) tallyAnswer() answer {
	var baselines, clauses []string
	names := map[analysis.Verdict][]string{}
	for _, overall := range v.Verdicts {
		baselines, names[overall.Verdict] = lists.AppendNew(baselines, overall.Baseline), append(names[overall.Verdict], overall.Subject)
	}
	var out answer
	for _, verdict := range []analysis.Verdict{analysis.Worse, analysis.Mixed, analysis.Invalid, analysis.Better, analysis.Unclear, analysis.Same} {
		if names[verdict] == nil {
			continue
		}
		if clauses == nil {
			out = answer{tone: toneOf(verdict), badge: string(verdict)}
		}
		verb := " is "
		if len(names[verdict]) > 1 {
			verb = " are "
		}
		phrases := map[analysis.Verdict]string{analysis.Mixed: verb + "better at some things and worse at others", analysis.Invalid: " cannot be compared", analysis.Same: verb + "the same"}
		if phrases[verdict] == "" {
			phrases[verdict] = verb + string(verdict)
		}
		clauses = append(clauses, someNames(names[verdict])+phrases[verdict])
	}
	if len(baselines) > 1 {
		baselines[0] = "their own baselines"
	}
	out.line = "Against " + baselines[0] + ", " + strings.Join(clauses, "; ") + "."
	return out
}
