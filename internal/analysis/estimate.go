package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// alpha is the share of comparisons between identical subjects that may name a winner.
const alpha = 0.05

// estimate is a mean with its standard error. With no degrees of freedom it has no interval.
type estimate struct {
	mean, stderr, freedom float64
}

// meanOf estimates the mean of values whose standard deviation is at least leastDeviation.
func meanOf(values []float64, leastDeviation float64) estimate {
	if len(values) == 1 {
		return estimate{mean: values[0]}
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	if math.IsNaN(deviation) { // rounding can leave equal values a variance below 0
		deviation = 0
	}
	n := float64(len(values))
	return estimate{mean, max(deviation, leastDeviation) / math.Sqrt(n), n - 1}
}

// less is Welch's estimate of the difference between two independent means.
func (e estimate) less(other estimate) estimate {
	out := estimate{mean: e.mean - other.mean}
	if e.freedom == 0 || other.freedom == 0 {
		return out
	}
	a, b := e.stderr*e.stderr, other.stderr*other.stderr
	out.stderr, out.freedom = math.Sqrt(a+b), e.freedom+other.freedom
	if spread := a*a/e.freedom + b*b/other.freedom; spread > 0 {
		out.freedom = (a + b) * (a + b) / spread
	}
	return out
}

func student(freedom float64) distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: freedom} }

// reach is half the width of the interval that misses the truth with the given chance.
func (e estimate) reach(chance float64) float64 {
	return student(e.freedom).Quantile(1-chance/2) * e.stderr
}

// p is the chance of a mean this far from 0, were the truth 0.
func (e estimate) p() float64 {
	switch {
	case e.freedom == 0 || e.mean == 0:
		return 1
	case e.stderr == 0:
		return 0
	}
	return 2 * student(e.freedom).Survival(math.Abs(e.mean)/e.stderr)
}

// bounds gives the 95% interval through a change of scale, or nils if there is none.
func (e estimate) bounds(scale func(float64) float64) (low, high *float64) {
	if e.freedom == 0 {
		return nil, nil
	}
	reach := e.reach(alpha)
	return new(scale(e.mean - reach)), new(scale(e.mean + reach))
}

// exp undoes a logarithm. The cap keeps the widest intervals, from two rounds, finite.
func exp(v float64) float64 { return math.Exp(min(v, 200)) }

func identity(v float64) float64 { return v }

// correction is the outcome of Holm's method over a family of comparisons.
type correction struct {
	// cutoff is the greatest p that counts as shown, and is below 0 if none does.
	cutoff float64
	// open is how many were left unshown, and at least 1: the next has to pass alpha/open.
	open int
}

// holm holds the chance of any false winner among the contests to alpha.
func holm(contests []*contest) correction {
	var ps []float64
	for _, c := range contests {
		if c.tested() {
			ps = append(ps, c.p)
		}
	}
	slices.Sort(ps)
	out := correction{cutoff: -1, open: 1}
	for i, p := range ps {
		if out.open = len(ps) - i; p > alpha/float64(out.open) {
			break
		}
		out.cutoff = p
	}
	return out
}

func numbers(values []RoundValue) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		out[i] = v.Value
	}
	return out
}

func logs(values []float64) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		out[i] = math.Log(v)
	}
	return out
}

// median is the middle value, or the greater of the middle two. It needs at least one.
func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
