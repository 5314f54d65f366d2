package analysis

import (
	"cmp"
	"math"
	"slices"

	"abreast/internal/result"
	"abreast/internal/stats"
)

// leastPart is the smallest change in a component that matters, as a share of a request's whole CPU or latency.
const leastPart = 0.01

// cost is an Explanation with the statistics behind it.
type cost struct {
	Explanation
	stats.Estimate
	// margin is the least difference that matters.
	margin float64
}

// pair is a subject and its baseline in one cell.
type pair struct {
	ours, theirs *trialSet
	// cpu and latency are the verdicts on their CPU per request and their mean latency, and are empty where there is none.
	cpu, latency Verdict
}

// sides holds a value for each round of a subject and of its baseline. In a run, both have the same rounds.
type sides struct{ ours, theirs stats.Sample }

// rounds are the trials of a pair that can be compared, with a weight for each.
type rounds struct {
	pair
	trials  [2][]*result.Trial
	weights [2]stats.Sample
}

// explain says where each subject's costs differ from its baseline's, once the comparisons have their verdicts.
func (a *analysis) explain(s *Summary) {
	cpu, latency := map[*trialSet]Verdict{}, map[*trialSet]Verdict{}
	for _, c := range a.comparisons {
		if c.Metric == "cpu_per_request" {
			cpu[c.set] = c.Verdict
		} else if c.Metric == "latency_mean" && c.Step+c.Phase == "" {
			latency[c.set] = c.Verdict
		}
	}
	profiles := newProfiles()
	var sorted [][]*cost
	// Where the CPU of two subjects does not differ, nothing suggests that a function does. All those
	// functions form one family, so that a run of many cells accuses no more of them by chance.
	var unprompted []*cost
	s.Explanations, s.CPUBreakdowns = []Explanation{}, []CPUBreakdown{}
	for _, c := range a.cells {
		inTree := map[*trialSet]bool{}
		for _, set := range c.trialSets {
			if breakdown, ok := profiles.breakdown(set); ok {
				s.CPUBreakdowns = append(s.CPUBreakdowns, breakdown)
			}
			if set.baseline == nil {
				continue
			}
			p := pair{set, set.baseline, cpu[set], latency[set]}
			profiled := p.rounds(hasProfile, cpuOf)
			var functions []*cost
			if profiled != nil && (a.run.Revisions || profiles.sameProgram(profiled)) {
				functions = profiles.functions(profiled)
				s.CallTrees = append(s.CallTrees, profiles.callTree(profiled))
				inTree[set], inTree[set.baseline] = true, true
			}
			if p.cpu == Better || p.cpu == Worse {
				decideCosts(functions)
			} else {
				unprompted = append(unprompted, functions...)
			}
			sorted = append(sorted, functions, decideCosts(profiles.groups(profiled)), decideCosts(p.counters()))
		}
		for _, set := range c.trialSets {
			if alone := profiles.alone(set); alone != nil && !inTree[set] {
				s.CallTrees = append(s.CallTrees, profiles.callTree(alone))
			}
		}
	}
	decideCosts(unprompted)
	for _, costs := range sorted {
		s.Explanations = append(s.Explanations, worthListing(costs)...)
	}
}

// worthListing puts the largest difference first. Of functions it keeps those that moved or, if none did, the first few.
func worthListing(costs []*cost) []Explanation {
	const mostUnmoved = 3
	var all, moved []Explanation
	slices.SortStableFunc(costs, func(a, b *cost) int { return cmp.Compare(math.Abs(b.Difference), math.Abs(a.Difference)) })
	for _, c := range costs {
		if all = append(all, c.Explanation); c.Moved() {
			moved = append(moved, c.Explanation)
		}
	}
	switch {
	case len(all) == 0 || all[0].Kind != KindFunction:
		return all
	case len(moved) > 0:
		return moved
	}
	return all[:min(len(all), mostUnmoved)]
}

// decideCosts gives verdicts to a family of costs, with Holm's correction. Costs decide neither a
// run's verdict nor when it stops, so they are tested at the full alpha at any look.
func decideCosts(family []*cost) []*cost {
	ps := make([]float64, len(family))
	for i, c := range family {
		ps[i] = c.P()
	}
	correction := stats.Holm(ps, stats.Alpha)
	for i, c := range family {
		c.Low, c.High = interval(c.Estimate, stats.Alpha, identity)
		switch moved := ps[i] <= correction.Cutoff && math.Abs(c.Mean) > c.margin; {
		case c.Verdict == Invalid:
		case moved && c.Mean > 0:
			c.Verdict = Worse
		case moved:
			c.Verdict = Better
		case c.Low != nil && max(-*c.Low, *c.High) <= c.margin:
			c.Verdict = Same
		default:
			c.Verdict = Unclear
		}
	}
	return family
}

// rounds picks the trials that are usable and have a whole, such as CPU per request, whose parts are
// to be compared. It returns nil if there are none.
//
// A round in which the machine was slow makes every part of both subjects larger, and their differences
// too. The weights take that out: they bring the sum of the two wholes to the same level in each round.
func (p pair) rounds(usable func(*result.Trial) bool, whole func(*result.Trial) float64) *rounds {
	r := &rounds{pair: p}
	for side, set := range []*trialSet{p.ours, p.theirs} {
		r.trials[side] = slices.DeleteFunc(slices.Clone(set.trials), func(t *result.Trial) bool { return t.Successes() == 0 || !usable(t) || whole(t) <= 0 })
	}
	paired := !p.ours.unpaired
	for side := range r.trials {
		r.trials[side] = slices.DeleteFunc(r.trials[side], func(t *result.Trial) bool {
			return paired && !slices.ContainsFunc(r.trials[1-side], func(other *result.Trial) bool { return other.Round == t.Round })
		})
		r.weights[side] = slices.Repeat(stats.Sample{1}, len(r.trials[side]))
	}
	if len(r.trials[0]) == 0 || len(r.trials[1]) == 0 {
		return nil
	}
	if paired {
		var levels stats.Sample
		for i, t := range r.trials[0] {
			levels = append(levels, whole(t)+whole(r.trials[1][i]))
		}
		typical := math.Exp(levels.Log().Mean())
		for i, level := range levels {
			r.weights[0][i], r.weights[1][i] = typical/level, typical/level
		}
	}
	return r
}

// values returns a figure of each trial, multiplied by the trial's weight.
func (r *rounds) values(of func(*result.Trial) float64) sides {
	var out [2]stats.Sample
	for side, trials := range r.trials {
		for i, t := range trials {
			out[side] = append(out[side], r.weights[side][i]*of(t))
		}
	}
	return sides{out[0], out[1]}
}

// difference estimates the subject's mean minus the baseline's.
func (r *rounds) difference(v sides) stats.Estimate {
	if r.ours.unpaired {
		return stats.Welch(v.ours.Estimate(0), v.theirs.Estimate(0))
	}
	differences := slices.Clone(v.ours)
	for i := range differences {
		differences[i] -= v.theirs[i]
	}
	return differences.Estimate(0)
}

// compare fills in a cost whose kind, name and unit are given.
func (r *rounds) compare(e Explanation, of func(*result.Trial) float64) *cost {
	v := r.values(of)
	e.Subject, e.Baseline, e.Workload, e.Params = r.ours.subject.Name, r.theirs.subject.Name, r.ours.cell.workload.Name, r.ours.cell.params
	e.Value, e.BaselineValue, e.Rounds = v.ours.Mean(), v.theirs.Mean(), min(len(v.ours), len(v.theirs))
	e.Difference = e.Value - e.BaselineValue
	return &cost{Explanation: e, Estimate: r.difference(v), margin: r.ours.run.Margin * e.BaselineValue}
}

// compareCPU compares a part of the subjects' own CPU. It is invalid where the comparison of their whole CPU is.
func (r *rounds) compareCPU(e Explanation, of func(*result.Trial) float64) *cost {
	if e.Unit = "µs"; r.cpu == Invalid {
		e.Verdict = Invalid
	}
	c := r.compare(e, of)
	c.margin = leastPart * r.least(cpuOf)
	return c
}

// least is the lesser of the two subjects' means of a figure.
func (r *rounds) least(of func(*result.Trial) float64) float64 {
	v := r.values(of)
	return min(v.ours.Mean(), v.theirs.Mean())
}

// cpuOf is a trial's CPU in µs for each successful request, or 0 if that was not measured.
func cpuOf(t *result.Trial) float64 {
	if t.Usage == nil || t.Successes() == 0 {
		return 0
	}
	return t.Usage.CPUSeconds * 1e6 / t.Successes()
}
