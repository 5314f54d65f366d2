package analysis

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"abreast/internal/result"
)

// power is the share of runs that show a regression of the size called detectable.
const power = 0.8

func (a *analysis) gate() *Gate {
	if len(a.run.Gate) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(a.run.Gate))
	chosen := a.chosen(names)
	family := holm(chosen)
	g := &Gate{FailIfUnclear: a.run.FailIfUnclear, Checks: []GateCheck{}}
	by := map[GateOutcome][]GateCheck{}
	for _, c := range chosen {
		name, _ := c.named(names)
		check := c.check(family, a.run.Gate[name], a.run.Margin)
		g.Checks = append(g.Checks, check)
		by[check.Outcome] = append(by[check.Outcome], check)
	}
	gaps := a.gateGaps(names, len(chosen))
	switch {
	case len(by[GateFailed]) > 0:
		g.Outcome, g.Sentence = GateFailed, "The gate is shut: "+a.describeChecks(by[GateFailed])+"."
	case len(by[GateUnclear]) > 0:
		g.Outcome, g.Sentence = GateUnclear, "The gate shows no regression, but cannot rule one out: "+a.describeChecks(by[GateUnclear])+"."
	case gaps != "":
		g.Outcome, g.Sentence = GateUnclear, "The gate cannot rule a regression out: "+gaps+"."
	default:
		g.Outcome, g.Sentence = GatePassed, "The gate is passed: a regression past its limits is ruled out."
	}
	g.Sentence += " " + sensitivity(g.Checks)
	return g
}

// check holds one contest to a limit. A limit under the margin takes the margin's place.
func (c *contest) check(family correction, limit, margin float64) GateCheck {
	out := GateCheck{Comparison: c.judge(family, min(margin, limit)), Limit: limit, Outcome: GateUnclear}
	bad := -float64(c.metric.Better)
	harm, allowed := bad*c.mean, bad*c.onScale(bad*limit)
	switch {
	case out.Verdict == Worse && harm > allowed:
		out.Outcome = GateFailed
	case c.exact() && !c.void, c.tested() && harm+c.reach(alpha) <= allowed:
		out.Outcome = GatePassed
	}
	if c.exact() {
		out.Detectable = new(0.0)
	} else if c.tested() && c.base > 0 {
		size := c.reach(alpha/float64(family.open)) + student(c.freedom).Quantile(power)*c.stderr
		out.Detectable = new(size / c.base)
		if c.Ratio != nil {
			out.Detectable = new(math.Abs(exp(bad*size) - 1))
		}
	}
	return out
}

// gateGaps is a clause on what the gate was asked about and did not get to see.
func (a *analysis) gateGaps(names []string, checks int) string {
	if len(a.baselines) == 0 {
		return "there is no second subject to compare"
	}
	seen := map[[2]string]bool{}
	for _, c := range a.contests {
		if name, ok := c.named(names); ok {
			seen[[2]string{c.Subject, name}], seen[[2]string{c.Subject, c.Metric}] = true, true
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(a.baselines)) {
		if faults := slices.Concat(a.marks.faults[subject], a.marks.faults[a.baselines[subject]]); len(faults) > 0 {
			return "see " + list(appendNew(nil, faults...))
		}
		for _, name := range names {
			if !seen[[2]string{subject, name}] && (checks == 0 || a.expects(name)) {
				return fmt.Sprintf("%s was not compared for %s", title(name), subject)
			}
		}
	}
	return ""
}

// expects is false for a metric of requests where no workload's shape compares those.
func (a *analysis) expects(name string) bool {
	m := result.MetricNamed(name)
	return m == nil || m.OfFigures == nil || slices.ContainsFunc(a.cells, func(c *cell) bool { return comparedIn(c.workload, m) })
}

// describeChecks tells of the first few, and counts the rest.
func (a *analysis) describeChecks(checks []GateCheck) string {
	const most = 3
	var parts []string
	for _, check := range checks[:min(len(checks), most)] {
		parts = append(parts, a.describeCheck(check))
	}
	if len(checks) > most {
		parts = append(parts, fmt.Sprintf("and %d more like these", len(checks)-most))
	}
	return strings.Join(parts, "; ")
}

func (a *analysis) describeCheck(check GateCheck) string {
	one := []Comparison{check.Comparison}
	what := fmt.Sprintf("%s of %s%s", title(check.Metric), check.Subject, strings.TrimPrefix(a.places(one), ","))
	switch {
	case check.Outcome == GateFailed:
		return fmt.Sprintf("%s is %s, past the limit of %s", what, span(one), percent(check.Limit))
	case check.Verdict == Invalid:
		return fmt.Sprintf("%s has no verdict (see %s)", what, list(a.voiders(one)))
	case check.Low == nil:
		return what + " was measured only once"
	}
	worst := check.High
	if result.MetricNamed(check.Metric).Better == result.Higher {
		worst = check.Low
	}
	if check.Ratio != nil {
		one[0].Ratio = worst
	} else {
		one[0].Difference = worst
	}
	return fmt.Sprintf("%s may be up to %s, with a limit of %s", what, span(one), percent(check.Limit))
}

// sensitivity says how small a regression the run could have seen, in each metric's noisiest cell.
func sensitivity(checks []GateCheck) string {
	var names, parts []string
	sizes := map[string]float64{}
	for _, check := range checks {
		if check.Detectable != nil {
			names = appendNew(names, check.Metric)
			sizes[check.Metric] = max(sizes[check.Metric], *check.Detectable)
		}
	}
	if len(names) == 0 {
		return "This run could not have seen a regression of any size."
	}
	for _, name := range names {
		size := "any size"
		if sizes[name] > 0 {
			size = "about " + percent(sizes[name])
		}
		parts = append(parts, size+" in "+title(name))
	}
	return "This run could have seen a regression of " + list(parts) + "."
}
