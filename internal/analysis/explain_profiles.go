package analysis

import (
	"math"

	"abreast/internal/analysis/cpugroup"
	"abreast/internal/result"
	"abreast/internal/stats"
)

// profiles reads the stacks of a record's trials.
//
// A profile gives only shares. They are multiplied by the CPU per request of the trial's own window, which
// was measured beside the other subjects and with no profiler at work. So the parts add up to cpu_per_request.
type profiles struct {
	cpugroup.Classifier
	shares map[*result.Trial]*shares
}

// shares are the parts of one profile. Each map adds up to 1.
type shares struct {
	seconds float64
	// unnamed is the share of code that has no symbols, and no caller that gives it a group.
	unnamed float64
	groups  map[cpugroup.Group]float64
	// functions is keyed by cpugroup.Identity.
	functions map[string]float64
}

func newProfiles() *profiles { return &profiles{shares: map[*result.Trial]*shares{}} }

func hasProfile(t *result.Trial) bool {
	return t.Profile != nil && len(t.Profile.Stacks) > 0 && cpuOf(t) > 0
}

func (p *profiles) of(t *result.Trial) *shares {
	if known := p.shares[t]; known != nil {
		return known
	}
	s := &shares{groups: map[cpugroup.Group]float64{}, functions: map[string]float64{}}
	for _, stack := range t.Profile.Stacks {
		s.seconds += stack.Seconds
	}
	for _, stack := range t.Profile.Stacks {
		group := p.OfStack(stack.Frames)
		s.groups[group] += stack.Seconds / s.seconds
		if group == cpugroup.Other && stack.Frames[len(stack.Frames)-1].Function == result.FrameUnknown {
			s.unnamed += stack.Seconds / s.seconds
		}
		s.functions[cpugroup.Identity(stack.Frames[p.Charged(stack.Frames)])] += stack.Seconds / s.seconds
	}
	p.shares[t] = s
	return s
}

// eachStack visits the stacks of all rounds, each with its part of its side's value in that round. Side 0 is the subject.
func (p *profiles) eachStack(r *rounds, visit func(side, round int, frames []*result.Frame, micros float64)) {
	for side, trials := range r.trials {
		for round, t := range trials {
			scale := r.weights[side][round] * cpuOf(t) / p.of(t).seconds
			for _, stack := range t.Profile.Stacks {
				visit(side, round, stack.Frames, scale*stack.Seconds)
			}
		}
	}
}

// alone is the profiled rounds of one subject, with no baseline. It is nil if there are none.
func (p *profiles) alone(set *trialSet) *rounds {
	r := pair{ours: set, theirs: set}.rounds(hasProfile, cpuOf)
	if r != nil {
		r.theirs, r.trials[1] = nil, nil
	}
	return r
}

// breakdown divides a subject's CPU by its profiles or, without any, by its counters.
func (p *profiles) breakdown(set *trialSet) (CPUBreakdown, bool) {
	out := CPUBreakdown{Subject: set.subject.Name, Workload: set.cell.workload.Name, Params: set.cell.params, Kind: KindGroup}
	self := pair{ours: set, theirs: set}
	all := self.rounds(anyTrial, cpuOf)
	if all == nil {
		return out, false
	}
	cpu := math.Exp(figuresOf(all.trials[0], cpuOf).Log().Mean())
	add := func(r *rounds, name string, share func(*result.Trial) float64) {
		if mean := figuresOf(r.trials[0], share).Mean(); mean > 0 {
			out.Parts = append(out.Parts, CPUPart{name, mean * cpu})
		}
	}
	if r := self.rounds(hasProfile, cpuOf); r != nil {
		for _, group := range cpugroup.All {
			add(r, string(group), func(t *result.Trial) float64 { return p.of(t).groups[group] })
		}
	} else if r := self.rounds(hasCounters, cpuOf); r != nil {
		out.Kind = KindCounter
		for _, part := range cpuCounters {
			add(r, part.name, part.share)
		}
	}
	return out, len(out.Parts) > 0
}

func figuresOf(trials []*result.Trial, of func(*result.Trial) float64) (figures stats.Sample) {
	for _, t := range trials {
		figures = append(figures, of(t))
	}
	return figures
}

// groups compares the groups, unless a subject has much code without symbols. That may belong to any
// group, each of which would then seem to cost the subject less than it does.
func (p *profiles) groups(r *rounds) (costs []*cost) {
	const mostUnnamed = 0.25
	if r == nil {
		return nil
	}
	for _, trials := range r.trials {
		if figuresOf(trials, func(t *result.Trial) float64 { return p.of(t).unnamed }).Mean() > mostUnnamed {
			return nil
		}
	}
	for _, group := range cpugroup.All {
		c := r.compareCPU(Explanation{Kind: KindGroup, Name: string(group)}, func(t *result.Trial) float64 { return p.of(t).groups[group] * cpuOf(t) })
		if c.Value > 0 || c.BaselineValue > 0 {
			costs = append(costs, c)
		}
	}
	moderate(costs)
	return costs
}

// sameProgram reports whether one of two subjects spends most of its time in functions that the other has too.
// The kernel's time is left out, since any two programs share the few functions that enter it.
func (p *profiles) sameProgram(r *rounds) bool {
	spent := [2]map[string]float64{{}, {}}
	p.eachStack(r, func(side, _ int, frames []*result.Frame, micros float64) {
		if name := cpugroup.Identity(frames[p.Charged(frames)]); !cpugroup.Synthetic(name) && p.OfStack(frames) != cpugroup.Kernel {
			spent[side][name] += micros
		}
	})
	for side := range spent {
		var shared, all float64
		for name, micros := range spent[side] {
			if all += micros; spent[1-side][name] > 0 {
				shared += micros
			}
		}
		if shared > 0.7*all {
			return true
		}
	}
	return false
}

// functions compares the functions that cost enough to matter. They are chosen by the sum of both sides,
// which says nothing of the difference, so the rest need not count in the correction.
func (p *profiles) functions(r *rounds) (costs []*cost) {
	sums := map[string]float64{}
	for side, trials := range r.trials {
		for round, t := range trials {
			for name, share := range p.of(t).functions {
				sums[name] += share * r.weights[side][round] * cpuOf(t) / float64(len(trials))
			}
		}
	}
	// A function with under a hundredth of the CPU has too few samples to be told from 0.
	cpu := r.values(cpuOf)
	least := leastPart * (cpu.ours.Mean() + cpu.theirs.Mean())
	for _, name := range largestFirst(sums) {
		if sums[name] > least && !cpugroup.Synthetic(name) {
			costs = append(costs, r.compareCPU(Explanation{Kind: KindFunction, Name: name}, func(t *result.Trial) float64 { return p.of(t).functions[name] * cpuOf(t) }))
		}
	}
	moderate(costs)
	p.locate(r, costs)
	return costs
}

// moderate shrinks the variances of a profile's parts towards a common estimate. A count of samples
// varies in proportion to its mean, which is the scale.
func moderate(costs []*cost) {
	var estimates []stats.Estimate
	var scales []float64
	for _, c := range costs {
		estimates, scales = append(estimates, c.Estimate), append(scales, c.Value+c.BaselineValue)
	}
	stats.Moderate(estimates, scales)
	for i, c := range costs {
		c.Estimate = estimates[i]
	}
}
