package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
)

// mostBorrowed caps the degrees of freedom that an estimate gains from the others. It is low, since a few
// quantities may be far noisier than the rest, and must keep most of their own variance.
const mostBorrowed = 4

// Moderate improves the standard errors of many estimates from samples of one small size, by Smyth's
// empirical Bayes method. Each squared error is expected to be about proportional to its scale. It is drawn
// towards that expectation, and gains degrees of freedom, as far as the estimates bear the expectation out.
func Moderate(estimates []Estimate, scales []float64) {
	var logs []float64
	var degreesOfFreedom float64
	for i, e := range estimates {
		if e.StdErr > 0 {
			logs, degreesOfFreedom = append(logs, math.Log(e.StdErr*e.StdErr/scales[i])), e.DegreesOfFreedom
		}
	}
	if len(logs) < 5 {
		return
	}
	// The logarithm of a sample variance has this bias and this variance, given its degrees of freedom.
	bias := func(df float64) float64 { return mathext.Digamma(df/2) - math.Log(df/2) }
	spread := func(df float64) float64 { return mathext.Zeta(2, df/2) }
	mean, variance := stat.MeanVariance(logs, nil)
	borrowed := float64(mostBorrowed)
	for spread(borrowed)+spread(degreesOfFreedom) < variance {
		borrowed *= 0.9
	}
	prior := math.Exp(mean - bias(degreesOfFreedom) + bias(borrowed))
	for i, e := range estimates {
		total := borrowed + e.DegreesOfFreedom
		estimates[i].StdErr = math.Sqrt((borrowed*prior*scales[i] + e.DegreesOfFreedom*e.StdErr*e.StdErr) / total)
		estimates[i].DegreesOfFreedom = total
	}
}
