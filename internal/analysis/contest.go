package analysis

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"

	"abreast/internal/result"
)

// errorMargin is the smallest difference between error rates that matters: one request in 1,000.
const errorMargin = 0.001

// contest is a comparison before its verdict, which depends on the family that it is judged in.
type contest struct {
	Comparison
	metric *result.Metric
	cell   *cell // nil for a metric of the subject alone
	// estimate is of the log ratio, or of the difference.
	estimate
	p float64
	// base is what a difference is a share of: the baseline's mean, or 1 for error rates.
	base float64
	bearing
}

// newContest returns nil where the two have no round to compare.
func (a *analysis) newContest(r *row, subject, baseline string) *contest {
	ours, theirs := r.values[subject], r.values[baseline]
	if a.paired {
		ours, theirs = commonRounds(ours, theirs)
	}
	if len(ours) == 0 || len(theirs) == 0 {
		return nil
	}
	c := &contest{metric: r.metric, cell: r.cell, base: 1, bearing: a.marks.on(r, subject, baseline)}
	c.Comparison = Comparison{Subject: subject, Baseline: baseline, Measure: r.Measure, Rounds: min(len(ours), len(theirs)), Values: []RoundValue{}, Findings: c.codes}

	x, y := numbers(ours), numbers(theirs)
	scale, grain := identity, 0.0
	byRatio := r.metric.Unit != "share" && slices.Min(x) > 0 && slices.Min(y) > 0
	if byRatio {
		x, y, scale, grain = logs(x), logs(y), exp, r.resolution()/math.Sqrt(12)
	} else if r.metric.Unit != "share" {
		c.base = math.Abs(stat.Mean(y, nil))
	}
	if a.paired {
		for i := range x {
			x[i] -= y[i]
			c.Values = append(c.Values, RoundValue{ours[i].Round, scale(x[i])})
		}
		c.estimate = meanOf(x, grain*math.Sqrt2)
	} else {
		c.estimate = meanOf(x, grain).less(meanOf(y, grain))
	}
	c.p = c.estimate.p()
	c.Low, c.High = c.bounds(scale)
	if byRatio {
		c.Ratio = new(exp(c.mean))
	} else {
		c.Difference = new(c.mean)
	}
	return c
}

// resolution is the relative step between the values that a metric can take. Rounds that land on
// the same steps agree exactly, which must not pass for certainty.
func (r *row) resolution() float64 {
	switch m := r.metric; {
	case m.Name == "capacity" || m.Name == "breakpoint":
		step := 0.05
		r.cell.eachTrial(func(t *result.Trial) { step = max(step, searchGap(t.Capacity)) })
		return step
	case m.Quantile > 0:
		return 0.005
	}
	return 0
}

// searchGap is the log ratio of the closest rates that broke and held, between which a search left
// the capacity unknown. It is 0 unless there are both.
func searchGap(search *result.Capacity) float64 {
	if search == nil {
		return 0
	}
	held, broke := 0.0, math.Inf(1)
	for _, try := range search.Tries {
		if try.Broke == "" {
			held = max(held, try.Rate)
		} else {
			broke = min(broke, try.Rate)
		}
	}
	if held == 0 || math.IsInf(broke, 1) {
		return 0
	}
	return math.Log(broke / held)
}

// commonRounds keeps the rounds that both have. Both are in order.
func commonRounds(a, b []RoundValue) (ours, theirs []RoundValue) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].Round < b[0].Round:
			a = a[1:]
		case a[0].Round > b[0].Round:
			b = b[1:]
		default:
			ours, theirs = append(ours, a[0]), append(theirs, b[0])
			a, b = a[1:], b[1:]
		}
	}
	return ours, theirs
}

// exact is true for a size, which a second build would give again.
func (c *contest) exact() bool { return c.metric.OfSubject != nil && c.metric.Unit == "bytes" }

// tested is true where the contest could name a winner by chance.
func (c *contest) tested() bool { return !c.void && c.freedom > 0 }

// onScale turns a relative change, such as -0.03, into a value of the estimate's scale.
func (c *contest) onScale(change float64) float64 {
	if c.Ratio != nil {
		return math.Log(max(1+change, 0))
	}
	return change * c.base
}

// judge gives the comparison its verdict within a family.
func (c *contest) judge(family correction, margin float64) Comparison {
	if c.metric.Unit == "share" {
		margin = min(margin, errorMargin)
	}
	out := c.Comparison
	below, above := c.onScale(-margin), c.onScale(margin)
	matters := c.mean < below || c.mean > above
	room := min(c.mean-below, above-c.mean)
	switch {
	case c.void:
		out.Verdict = Invalid
	case matters && (c.exact() || c.tested() && c.p <= family.cutoff):
		out.Verdict = Worse
		if c.mean*float64(c.metric.Better) > 0 {
			out.Verdict = Better
		}
	case c.exact() || c.tested() && c.reach(alpha) <= room:
		out.Verdict = Same
	case matters:
		out.Verdict, out.RoundsNeeded = Unclear, c.roundsToReach(math.Abs(c.mean), alpha/float64(family.open))
	default:
		out.Verdict, out.RoundsNeeded = Unclear, c.roundsToReach(room, alpha)
	}
	return out
}

// roundsToReach is how many rounds like these would narrow the interval to the given reach.
func (c *contest) roundsToReach(reach, chance float64) int {
	if c.freedom == 0 {
		return 0
	}
	have := float64(c.Rounds)
	rounds := sort.Search(MostRounds+1, func(n int) bool {
		then := estimate{stderr: c.stderr * math.Sqrt(have/float64(n)), freedom: c.freedom * float64(n-1) / (have - 1)}
		return n > c.Rounds && then.reach(chance) < reach
	})
	if rounds > MostRounds {
		return 0
	}
	return rounds
}

// named returns the name, among those given, by which the contest is judged or gated.
func (c *contest) named(names []string) (string, bool) {
	if c.Step != "" {
		return "", false
	}
	if slices.Contains(names, c.Metric) {
		return c.Metric, true
	}
	return "throughput", c.cell != nil && c.Metric == headline(c.cell.workload) && slices.Contains(names, "throughput")
}

// chosen returns the contests of the named metrics. Where the study itself sets a cell's
// throughput, that is left out, so long as the cell has another metric to be judged by.
func (a *analysis) chosen(names []string) []*contest {
	type key struct {
		cell    *cell
		subject string
	}
	var out []*contest
	judgeable := map[key]bool{}
	for _, c := range a.contests {
		if _, ok := c.named(names); ok {
			out = append(out, c)
			if !c.paced {
				judgeable[key{c.cell, c.Subject}] = true
			}
		}
	}
	return slices.DeleteFunc(out, func(c *contest) bool { return c.paced && judgeable[key{c.cell, c.Subject}] })
}
