package result

import (
	"cmp"
	"math"
)

// databases gives the product behind each built-in database, and what it calls a call.
var databases = map[string]struct{ product, call string }{
	"postgres": {"PostgreSQL", "statement"},
	"redis":    {"Redis", "command"},
}

// IsDatabase reports whether the dependency is a built-in database.
func (d *DependencyUse) IsDatabase() bool { return databases[d.Builtin].product != "" }

// Title names the dependency for people: a built-in database by its product, and any other by its name.
func (d *DependencyUse) Title() string { return cmp.Or(databases[d.Builtin].product, d.Name) }

// CallNoun is the word for one of its Calls: "statement", "command" or "call".
func (d *DependencyUse) CallNoun() string { return cmp.Or(databases[d.Builtin].call, "call") }

// toHundredths rounds a number of calls. A pool's occasional ping would otherwise make equal subjects
// differ, and no gate of 0% could pass.
func toHundredths(calls float64) float64 { return math.Round(calls*100) / 100 }

// callsPerRequest is for each success. In a load with phases, where failures are planned, it is for each request.
func callsPerRequest(t *Trial) (float64, bool) {
	calls, counted := 0.0, false
	for _, d := range t.Dependencies {
		if d.Calls != nil {
			calls, counted = calls+float64(*d.Calls), true
		}
	}
	each, ok := quotient(calls, t.Successes())
	if t.Load != nil && len(t.Load.Phases) > 0 {
		each, ok = quotient(calls, float64(t.Load.Requests()))
	}
	return toHundredths(each), ok && counted
}

// dependencyCPUPerRequest adds up the dependencies that are our processes.
func dependencyCPUPerRequest(t *Trial) (float64, bool) {
	seconds, measured := 0.0, false
	for _, d := range t.Dependencies {
		seconds, measured = seconds+d.CPUSeconds, measured || d.Cores > 0
	}
	each, ok := quotient(seconds*1e6, t.Successes())
	return each, ok && measured
}
