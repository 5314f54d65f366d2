package check

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"abreast/internal/load"
	"abreast/internal/wait"
)

const (
	// A suspect response is confirmed by repeating its request without load, at least fewestAsks times.
	// The rarer such responses were under load, the more repeats it takes to rule out that they come anyway.
	fewestAsks, mostAsks = 4, 1000
	// askSpan is the least time over which the repeats are spread, so that they are no load themselves.
	askSpan = time.Second
	// No further suspect is tried after screenBudget, and none is asked about for over confirmBudget.
	screenBudget, confirmBudget = time.Second, 5 * time.Second
	// A subject may go on shedding for recoveryBudget after the load.
	recoveryBudget = 2 * time.Second
)

// Experiment finds out whether a step's responses under load are worse than those without load.
// Optional fields, empty lists and "not found" come without load too, while the effects of load shedding do not.
type Experiment struct {
	Rules Rules
	// Before is the step's response on a fresh start, if there is one.
	Before  *load.Response
	Samples []load.Sample
	// Constant says that the request and its response should never vary, so that values count too.
	// Writes says that the workload may change what a request gets, so that a repeat proves less.
	Constant, Writes bool
	// Rate is the step's responses a second under load.
	Rate float64

	shapes []shape // by sample
}

// Run returns a difference that only load brings about, or nil. It asks nothing where all responses are alike.
func (e *Experiment) Run(ctx context.Context) (*Difference, error) {
	if matchesAny(e.Rules.Ignore, nil) {
		return nil, nil
	}
	suspects := e.suspects()
	if len(suspects) > 0 && !e.Writes {
		if err := e.awaitRecovery(ctx, suspects[0]); err != nil {
			return nil, err
		}
	}
	if e.Constant && e.Before != nil {
		if d, err := e.confirmValues(ctx); d != nil || err != nil {
			return d, err
		}
	}
	start := time.Now()
	for n, i := range suspects {
		if n >= fewestAsks && time.Since(start) > screenBudget {
			break
		}
		if d, err := e.confirmLoss(ctx, i); d != nil || err != nil {
			return d, err
		}
	}
	return nil, nil
}

// suspects lists the samples that lack something which another response has. It puts one sample of
// each shape and length before any second one, and otherwise the shortest first.
func (e *Experiment) suspects() (suspects []int) {
	all := shape{parts: map[part]bool{}}
	if e.Before != nil {
		all = shapeOf(e.Before.Body, e.Rules)
	}
	known := map[string]shape{}
	for _, sample := range e.Samples {
		s, ok := known[string(sample.Body)]
		if !ok {
			s = shapeOf(sample.Body, e.Rules)
			known[string(sample.Body)] = s
			maps.Copy(all.parts, s.parts)
		}
		e.shapes, all.length = append(e.shapes, s), max(all.length, s.length)
	}
	turns, seen := make([]int, len(e.Samples)), map[[2]int]int{}
	for i, s := range e.shapes {
		if len(s.parts) < len(all.parts) || s.lacks(shortText, all) {
			like := [2]int{len(s.parts), len(e.Samples[i].Body)}
			suspects, turns[i] = append(suspects, i), seen[like]
			seen[like]++
		}
	}
	slices.SortStableFunc(suspects, func(a, b int) int {
		return cmp.Or(turns[a]-turns[b], len(e.Samples[a].Body)-len(e.Samples[b].Body))
	})
	return suspects
}

// awaitRecovery waits while the request that had the fullest response gets no more than the suspect
// sample did, as happens until a circuit breaker closes.
func (e *Experiment) awaitRecovery(ctx context.Context, suspect int) error {
	control, poor := 0, e.shapes[suspect]
	for i, s := range e.shapes {
		if len(s.parts)+s.length > len(e.shapes[control].parts)+e.shapes[control].length {
			control = i
		}
	}
	known := e.shapes[control]
	if e.Constant && e.Before != nil {
		known = shapeOf(e.Before.Body, e.Rules)
	}
	if len(poor.lost(known)) == 0 {
		return nil
	}
	for start := time.Now(); time.Since(start) < recoveryBudget; {
		got, err := e.Samples[control].Ask(false)
		if err != nil || got != nil && len(poor.lost(shapeOf(got.Body, e.Rules))) > 0 {
			return err
		}
		if err := wait.Sleep(ctx, recoveryBudget/20); err != nil {
			return err
		}
	}
	return nil
}

// confirmLoss reports a part that a sample lacks and that every response without load has.
func (e *Experiment) confirmLoss(ctx context.Context, i int) (*Difference, error) {
	sample, own := &e.Samples[i], e.shapes[i]
	var lost []part
	var wanted shape
	persists := func(got *load.Response) bool {
		s := shapeOf(got.Body, e.Rules)
		if wanted.parts == nil {
			lost = e.beyondFirstVisit(own.lost(s), s)
		}
		wanted, lost = s, slices.DeleteFunc(lost, func(p part) bool { return !own.lacks(p, s) })
		return len(lost) > 0
	}
	if e.Before != nil && (e.Writes || e.Constant) && !persists(e.Before) {
		return nil, nil
	}
	if e.Writes { // a repeat may be refused as a duplicate, so it can only clear the suspect
		if got, err := sample.Ask(false); err != nil || got != nil && len(own.lost(shapeOf(got.Body, e.Rules))) == 0 {
			return nil, err
		}
	}
	alike := func(j int) bool {
		return !slices.ContainsFunc(lost, func(p part) bool { return !e.shapes[j].lacks(p, wanted) })
	}
	if confirmed, err := e.repeat(ctx, sample, persists, alike); !confirmed {
		return nil, err
	}
	d := lost[0].difference(wanted, sample.Body, e.Rules)
	return &d, nil
}

// beyondFirstVisit drops a few lost fields that the response on a fresh start is without too. A
// repeat may hit a cache, and say so in a field that no first visit has.
func (e *Experiment) beyondFirstVisit(lost []part, repeat shape) []part {
	if e.Before == nil || 2*len(lost) >= len(repeat.parts) {
		return lost
	}
	first := shapeOf(e.Before.Body, e.Rules)
	if 2*len(first.lost(repeat)) >= len(repeat.parts) { // it is another kind of response, such as "not found"
		return lost
	}
	return slices.DeleteFunc(lost, func(p part) bool { return first.lacks(p, repeat) && !strings.HasSuffix(p.where, "#") })
}

// confirmValues reports a value that is the same in every response before and after the load, but
// different under it. Timestamps and counters change without load too, and so are not reported.
func (e *Experiment) confirmValues(ctx context.Context) (*Difference, error) {
	found := make([][]Difference, len(e.Samples))
	for i := range e.Samples {
		if e.Samples[i].Even {
			found[i] = compareResponses(e.Before, &e.Samples[i].Response, e.Rules)
		}
	}
	first := func() int { return slices.IndexFunc(found, func(d []Difference) bool { return len(d) > 0 }) }
	if first() < 0 {
		return nil, nil
	}
	persists := func(got *load.Response) bool {
		moving := compareResponses(e.Before, got, e.Rules)
		for i := range found {
			found[i] = slices.DeleteFunc(found[i], func(d Difference) bool { return slices.ContainsFunc(moving, d.overlaps) })
		}
		return first() >= 0
	}
	if confirmed, err := e.repeat(ctx, &e.Samples[first()], persists, func(j int) bool { return len(found[j]) > 0 }); !confirmed {
		return nil, err
	}
	return &found[first()][0], nil
}

func (d Difference) overlaps(other Difference) bool {
	return other.Where == "body" || strings.HasPrefix(d.Where+".", other.Where+".") || strings.HasPrefix(other.Where, d.Where+".")
}

// repeat sends a sample's request again without load, and reports whether the difference persists in
// enough responses. alike reports whether the sample at an index has the same difference.
func (e *Experiment) repeat(ctx context.Context, sample *load.Sample, persists func(*load.Response) bool, alike func(int) bool) (bool, error) {
	start, responses, failures, needed := time.Now(), 0, 0, fewestAsks
	for failures < responses+fewestAsks {
		got, err := sample.Ask(e.Writes)
		switch {
		case err != nil:
			return false, err
		case got == nil:
			failures++
		case !persists(got):
			return false, nil
		default:
			responses, needed = responses+1, e.asksFor(alike)
		}
		if responses >= needed || responses >= fewestAsks && time.Since(start) > confirmBudget {
			return true, nil
		}
		gap := askSpan / time.Duration(needed)
		if e.Rate > 0 { // keep well under a limit on the rate, which the load may only just have reached
			gap = max(gap, min(time.Duration(3*float64(time.Second)/e.Rate), askSpan/fewestAsks))
		}
		if err := wait.Sleep(ctx, gap); err != nil {
			return false, err
		}
	}
	return false, nil
}

// asksFor is the number of repeats that would almost surely include a response like the alike samples,
// if those were as common without load as under it.
func (e *Experiment) asksFor(alike func(int) bool) int {
	even, hits := 0, 0
	for i := range e.Samples {
		if e.Samples[i].Even {
			if even++; alike(i) {
				hits++
			}
		}
	}
	if hits < 3 {
		return mostAsks
	}
	return 12 * even / (hits - 2)
}
