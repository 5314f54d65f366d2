package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"abreast/internal/lists"
	"abreast/internal/result"
)

// power is the share of runs that find a regression of the size called detectable.
const power = 0.8

// standInMetric is gated where the generator or a dependency caps the speed of the subjects.
const standInMetric = "cpu_per_request"

// gated is a comparison that the gate holds to a limit.
type gated struct {
	*comparison
	limit float64
	// standsIn is true where the metric was not asked for, but takes the place of a capped speed.
	standsIn bool
}

func (a *analysis) gateMetrics() []string { return slices.Sorted(maps.Keys(a.run.Gate)) }

// gatedComparisons lists what the gate checks. Where speed is capped, two subjects reach the same speed
// even if one needs twice the CPU. So their CPU per request is checked too, unless their speeds differ
// despite the cap.
func (a *analysis) gatedComparisons() []gated {
	names := a.gateMetrics()
	selected := a.selected(names)
	family := a.holm(selected)
	decided, capped := map[*trialSet]bool{}, map[*trialSet]float64{}
	var out []gated
	for _, c := range selected {
		name, _ := c.named(names)
		g := gated{comparison: c, limit: a.run.Gate[name]}
		switch earlier, seen := capped[c.set]; {
		case !c.ceiling:
		case c.isWinner(family, min(a.run.Margin, g.limit)):
			decided[c.set] = true
		case !seen || g.limit < earlier:
			capped[c.set] = g.limit
		}
		out = append(out, g)
	}
	for _, c := range a.comparisons {
		limit, ok := capped[c.set]
		if !ok || decided[c.set] || c.Metric != standInMetric || c.Step != "" || c.biased() {
			continue
		}
		out = slices.DeleteFunc(out, func(g gated) bool { return g.set == c.set && g.ceiling && g.biased() })
		if !slices.Contains(selected, c) {
			out = append(out, gated{c, limit, true})
		}
	}
	return out
}

func (a *analysis) gate(comparisons []gated) *Gate {
	if len(a.run.Gate) == 0 {
		return nil
	}
	g := &Gate{FailIfUnclear: a.run.FailIfUnclear, Checks: []GateCheck{}}
	by, checked := map[GateOutcome][]GateCheck{}, map[string]bool{}
	var causes []*detection
	for _, c := range comparisons {
		check := a.check(c)
		g.Checks, by[check.Outcome] = append(g.Checks, check), append(by[check.Outcome], check)
		checked[c.Subject] = checked[c.Subject] || check.Outcome != GateUnclear || !c.biased() && c.HasInterval()
		if check.Outcome == GateFailed {
			causes = append(causes, a.causesOf(c.comparison)...)
		}
	}
	g.Judged = len(a.baselines) > 0
	for subject := range a.baselines {
		g.Judged = g.Judged && checked[subject]
	}
	invalid, gaps := a.newlyInvalid(), a.gateGaps(len(comparisons))
	switch {
	case len(by[GateFailed]) > 0:
		g.Outcome, g.Sentence = GateFailed, "The gate failed: "+a.describeChecks(by[GateFailed])+"."
		if len(causes) > 0 {
			g.Sentence += fmt.Sprintf(" The likely cause is %s: %s", causes[0].code, causes[0].message)
		}
	case len(invalid) > 0:
		g.Outcome, g.Sentence = GateFailed, fmt.Sprintf("The gate failed on %s: %s %s", invalid[0].code, invalid[0].message, invalid[0].advice)
		causes = invalid
	case !g.Judged:
		why := gaps
		if len(by[GateUnclear]) > 0 {
			why = a.describeChecks(slices.DeleteFunc(by[GateUnclear], func(c GateCheck) bool { return checked[c.Subject] && gaps == "" }))
		}
		g.Outcome, g.Sentence = GateUnclear, "The gate could check nothing: "+cmp.Or(why, "no gated metric was measured")+"."
	case len(by[GateUnclear]) > 0:
		g.Outcome, g.Sentence = GateUnclear, "The gate cannot rule a regression out: "+a.describeChecks(by[GateUnclear])+". "+sensitivity(g.Checks)
	case gaps != "":
		g.Outcome, g.Sentence = GateUnclear, "The gate cannot rule a regression out: "+gaps+"."
	default:
		g.Outcome, g.Sentence = GatePassed, "The gate passed: a regression past "+limitsOf(g.Checks)+" is ruled out."
		// A clear gain passes however noisy it is, and the noise then says nothing about the outcome.
		if !slices.ContainsFunc(g.Checks, func(c GateCheck) bool { return c.Detectable == nil || *c.Detectable > c.Limit }) {
			g.Sentence += " " + sensitivity(g.Checks)
		}
	}
	for _, det := range causes {
		g.Causes = lists.AppendNew(g.Causes, det.code)
	}
	g.Sentence = strings.TrimSpace(g.Sentence) + a.gateRemarks(g.Checks)
	return g
}

// check holds one comparison to its limit.
func (a *analysis) check(c gated) GateCheck {
	out := GateCheck{Comparison: c.Comparison, Limit: c.limit, Outcome: GateUnclear, StandIn: c.standsIn}
	bad := -float64(c.row.metric.Better)
	harm, allowed := bad*c.Mean, bad*c.onScale(bad*c.limit)
	// A leak that only the new revision has will exceed any limit in the end.
	unbounded := a.checksForRegression() && math.IsInf(c.understated, 1) && !c.ceiling && slices.Contains(loadMemory, c.Metric)
	switch {
	case c.Verdict == Worse && (harm-c.overstated > allowed || unbounded):
		out.Outcome = GateFailed
	case c.exact() && !c.biased(), c.tested() && harm+c.understated+c.HalfWidth(c.alpha) <= allowed:
		out.Outcome = GatePassed
	}
	if c.exact() {
		out.Detectable = new(0.0)
	} else if c.tested() && c.base > 0 && c.overstated == 0 {
		size := c.Detectable(c.family.Alpha, power)
		out.Detectable = new(size / c.base)
		if c.Ratio != nil {
			out.Detectable = new(math.Abs(exp(bad*size) - 1))
		}
	}
	return out
}

// causesOf lists the warnings that may explain why a comparison is worse: those that the baseline does not
// share, and a saturated dependency, which the subject may load more heavily.
func (a *analysis) causesOf(c *comparison) []*detection {
	return slices.DeleteFunc(slices.Clone(a.byScope.of(c.Subject, c.row.cell)), func(det *detection) bool {
		explains := det.side == SideDependency || det.side == SideSubject && a.byScope.unshared(det, c.Baseline)
		return det.severity != SeverityWarning || !explains || !slices.Contains(c.codes, det.code)
	})
}

// newlyInvalid lists the invalid findings that a subject itself causes, and that its baseline is free of.
func (a *analysis) newlyInvalid() []*detection {
	return slices.DeleteFunc(slices.Clone(a.detections), func(det *detection) bool {
		baseline, compared := a.baselines[det.subject]
		return !compared || det.severity != SeverityInvalid || det.side != SideSubject || !a.byScope.unshared(det, baseline)
	})
}

// gateGaps is a clause that says what the gate should have checked and could not. It is empty if nothing
// is missing.
func (a *analysis) gateGaps(checks int) string {
	if len(a.baselines) == 0 {
		return "there is no second subject to compare"
	}
	names, seen := a.gateMetrics(), map[[2]string]bool{}
	for _, c := range a.comparisons {
		if name, ok := c.named(names); ok {
			seen[[2]string{c.Subject, name}], seen[[2]string{c.Subject, c.Metric}] = true, true
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(a.baselines)) {
		if invalid := slices.Concat(a.byScope.invalid[subject], a.byScope.invalid[a.baselines[subject]]); len(invalid) > 0 {
			return "see " + lists.And(lists.AppendNew(nil, invalid...))
		}
		for _, name := range names {
			if !seen[[2]string{subject, name}] && (checks == 0 || a.expects(name)) {
				return fmt.Sprintf("%s was not compared for %s", title(name), subject)
			}
		}
	}
	if !a.complete {
		return "the run is not complete"
	}
	return ""
}

// expects is false for a metric of requests where no workload's shape compares those.
func (a *analysis) expects(name string) bool {
	m := result.MetricNamed(name)
	return m == nil || m.OfFigures == nil || slices.ContainsFunc(a.cells, func(c *cell) bool { return comparedIn(c.workload, m) })
}
