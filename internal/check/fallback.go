package check

import (
	"slices"

	"abreast/internal/load"
	"abreast/internal/redact"
	"abreast/internal/result"
)

// leastFallbacks is the share of the successes under faults that must differ before they count as fallbacks.
const leastFallbacks = 0.1

// UnderFaults looks for successes that, once faults have begun, are unlike all those before: a fallback,
// or an error with status 200. It asks the subject nothing, since that may not have recovered.
func (r *Reference) UnderFaults(samples []load.Sample, secrets *redact.Set) []result.Difference {
	for index, step := range r.Cell.Requests.Steps() {
		before := r.success(index)
		if before == nil || matchesAny(r.Cell.Ignore, nil) {
			continue
		}
		usual := shapeOf(before.Body, r.rules())
		differences := func(got *load.Response) (found []Difference) {
			for _, lost := range shapeOf(got.Body, r.rules()).lost(usual) {
				found = append(found, lost.difference(usual, got.Body, r.rules()))
			}
			if r.Cell.Requests.Constant && !isPartlyChecked(step, before.Body) {
				found = append(found, compareResponses(before, got, r.rules())...)
			}
			return found
		}
		if d := onlyUnderFaults(samples, index, differences); d != nil {
			found := d.record(before.Request, r.Subject, secrets)
			found.UnderFaults = true
			return []result.Difference{found}
		}
	}
	return nil
}

// onlyUnderFaults returns a difference that many of a step's samples under faults have, and no healthy one.
func onlyUnderFaults(samples []load.Sample, index int, differences func(*load.Response) []Difference) *Difference {
	var healthy, found []Difference
	var disturbed [][]Difference
	for i := range samples {
		switch s := &samples[i]; {
		case s.Index != index:
		case !s.Disturbed:
			healthy = append(healthy, differences(&s.Response)...)
		case s.Even:
			disturbed = append(disturbed, differences(&s.Response))
		}
	}
	for _, all := range disturbed {
		if i := slices.IndexFunc(all, func(d Difference) bool { return !slices.ContainsFunc(healthy, d.overlaps) }); i >= 0 {
			found = append(found, all[i])
		}
	}
	if len(found) < 2 || float64(len(found)) < leastFallbacks*float64(len(disturbed)) {
		return nil
	}
	return &found[0]
}
