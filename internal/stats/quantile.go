package stats

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"
)

// quantiles caches the quantiles of Student's t for whole degrees of freedom. Each takes a search, and
// comparing all pairs of subjects asks for the same few again and again.
var quantiles sync.Map

func quantile(t distuv.StudentsT, p float64) float64 {
	if t.Nu != math.Floor(t.Nu) {
		return t.Quantile(p)
	}
	key := [2]float64{t.Nu, p}
	value, known := quantiles.Load(key)
	if !known {
		value = t.Quantile(p)
		quantiles.Store(key, value)
	}
	return value.(float64)
}
