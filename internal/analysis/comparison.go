package analysis

import (
	"math"
	"slices"

	"abreast/internal/result"
	"abreast/internal/stats"
)

// errorMargin is the smallest difference between error rates that matters: one request in 1,000.
const errorMargin = 0.001

// comparison is a Comparison with the statistics behind it. Its verdict is set last, because it depends on
// the other comparisons of its family.
type comparison struct {
	Comparison
	row *row
	// set, the subject's trials of the row's cell, is nil for a metric of the subject alone.
	set *trialSet
	// Estimate is of the log ratio, or of the difference.
	stats.Estimate
	// p is the p-value of the difference that remains once the bias is subtracted.
	p float64
	// alpha is the significance level before any correction.
	alpha float64
	// family is the correction of its family, and is set with the verdict.
	family stats.Correction
	// base is the value to which a difference is relative: the baseline's mean, or 1 for error rates.
	base float64
	// least is the smallest difference that matters, where a relative margin would allow none.
	least float64
	// pooled is true where the variance was pooled over a grid's points. forRanking is true where the
	// comparison only serves the ranking, which gives no advice on rounds.
	pooled, forRanking bool
	bias
}

// newComparison returns nil where the subject and the baseline have no round to compare.
func (a *analysis) newComparison(r *row, subject, baseline string) *comparison {
	ours, theirs := r.values[subject], r.values[baseline]
	if !a.unpaired {
		ours, theirs = commonRounds(ours, theirs)
	}
	if len(ours) == 0 || len(theirs) == 0 {
		return nil
	}
	last := ours[len(ours)-1].Round
	c := &comparison{row: r, base: 1, alpha: a.alphaOf(subject, baseline, last), bias: a.byScope.on(r, subject).against(a.byScope.on(r, baseline))}
	if r.cell != nil {
		c.set = r.cell.trialSetOf(subject)
	}
	c.Comparison = Comparison{Subject: subject, Baseline: baseline, Measure: r.Measure, Rounds: min(len(ours), len(theirs)), Values: []RoundValue{}, Findings: c.codes}

	x, y := sampleOf(ours), sampleOf(theirs)
	scale, minStdDev := identity, 0.0
	least, lowest := r.leastDifference(), min(slices.Min(x), slices.Min(y))
	byRatio := r.metric.Unit != "share" && lowest > least/max(a.run.Margin, 0.05)
	if byRatio {
		x, y, scale, minStdDev = x.Log(), y.Log(), exp, r.resolution()/math.Sqrt(12)
	} else if r.metric.Unit != "share" {
		c.base, c.least = math.Abs(y.Mean()), least
	}
	if !a.unpaired {
		for i := range x {
			x[i] -= y[i]
			c.Values = append(c.Values, RoundValue{ours[i].Round, scale(x[i])})
		}
		if c.Estimate = x.Estimate(minStdDev * math.Sqrt2); byRatio {
			c.Estimate, c.pooled = c.Pooled(len(x), a.sharedNoise(r, subject, baseline, last))
		}
	} else {
		c.Estimate = stats.Welch(x.Estimate(minStdDev), y.Estimate(minStdDev))
	}
	if !byRatio && c.biased() { // A bias is a ratio, so it cannot bound a difference.
		c.overstated, c.understated = math.Inf(1), math.Inf(1)
	}
	c.p = stats.Estimate{Mean: c.unbiased(), StdErr: c.StdErr, DegreesOfFreedom: c.DegreesOfFreedom}.P()
	c.p *= a.alpha / c.alpha // Its family is tested at the run's level.
	c.Low, c.High = interval(c.Estimate, c.alpha, scale)
	if byRatio {
		c.Ratio = new(exp(c.Mean))
	} else {
		c.Difference = new(c.Mean)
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

// searchGap is the log ratio of the lowest rate that broke to the highest that held. The capacity lies
// somewhere between them. The gap is 0 unless the search found both rates.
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

// commonRounds keeps the rounds that are in both lists, which must be sorted by round.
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
func (c *comparison) exact() bool {
	return c.row.metric.OfSubject != nil && c.row.metric.Unit == "bytes"
}

// tested is true where the comparison is a statistical test, and so could name a winner by chance.
func (c *comparison) tested() bool { return !c.meaningless() && c.HasInterval() }

// unbiased is the part of the estimate that no finding can account for.
func (c *comparison) unbiased() float64 {
	bad := -float64(c.row.metric.Better)
	if harm := bad * c.Mean; harm > 0 {
		return bad * max(harm-c.overstated, 0)
	}
	return bad * min(bad*c.Mean+c.understated, 0)
}

// onScale turns a relative change, such as -0.03, into a value of the estimate's scale.
func (c *comparison) onScale(change float64) float64 {
	if c.Ratio != nil {
		return math.Log(max(1+change, 0))
	}
	return math.Copysign(max(math.Abs(change)*c.base, c.least), change)
}

// band returns the bounds of the differences that are too small to matter, on the estimate's scale.
func (c *comparison) band(margin float64) (below, above float64) {
	if c.row.metric.Unit == "share" {
		margin = min(margin, errorMargin)
	}
	return c.onScale(-margin), c.onScale(margin)
}

// isWinner reports whether the difference is statistically significant, and larger than the margin.
func (c *comparison) isWinner(family stats.Correction, margin float64) bool {
	below, above := c.band(margin)
	size := c.unbiased()
	if c.pooled { // These two points may be noisier than the pool. Bonferroni's stricter level leaves room for that.
		family.Cutoff = min(family.Cutoff, family.Strictest)
	}
	return (size < below || size > above) && (c.exact() || c.tested() && c.p <= family.Cutoff)
}

// decide gives the comparison its verdict within a family. A winner must differ by more than winningMargin,
// and `same` needs the whole interval within margin.
func (c *comparison) decide(family stats.Correction, winningMargin, margin float64) {
	c.family = family
	below, above := c.band(margin)
	room := min(c.Mean-below, above-c.Mean)
	switch better := c.Mean*float64(c.row.metric.Better) > 0; {
	case c.isWinner(family, winningMargin) && better:
		c.Verdict, c.AtLeast = Better, c.overstated > 0 && c.understated == 0 || c.row.notRecovered(c.Baseline) > 0
	case c.isWinner(family, winningMargin):
		c.Verdict, c.AtLeast = Worse, c.understated > 0 && c.overstated == 0 || c.row.notRecovered(c.Subject) > 0
	case c.biased():
		c.Verdict, c.open = Invalid, c.unbiased() < below || c.unbiased() > above
	case c.exact() || c.tested() && c.HalfWidth(c.alpha) <= room:
		c.Verdict = Same
	case c.forRanking:
		c.Verdict = Unclear
	case room < 0:
		c.Verdict, c.RoundsNeeded = Unclear, c.SampleSize(c.Rounds, MostRounds, math.Abs(c.Mean), family.Alpha*stats.Alpha/c.alpha, power)
	default:
		c.Verdict, c.RoundsNeeded = Unclear, c.SampleSize(c.Rounds, MostRounds, room, stats.Alpha, power)
	}
}
