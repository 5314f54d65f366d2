package analysis

import (
	"math"
	"slices"

	"abreast/internal/lists"
	"abreast/internal/result"
)

// detectionIndex finds the detections that affect a figure.
type detectionIndex struct {
	at map[scopeKey][]*detection
	// invalid gives the codes of each subject's invalid findings.
	invalid map[string][]string
	// voiding holds the codes of the findings that void any figure.
	voiding map[string]bool
}

// scopeKey names a subject in one cell, in all cells of a workload, or everywhere.
type scopeKey struct {
	subject  string
	workload *result.Workload
	cell     *cell
}

func indexDetections(detections []*detection) detectionIndex {
	m := detectionIndex{at: map[scopeKey][]*detection{}, invalid: map[string][]string{}, voiding: map[string]bool{}}
	for _, det := range detections {
		at := scopeKey{det.subject, det.workload, det.cell}
		switch {
		case det.merge == bySubject:
			at = scopeKey{subject: det.subject}
		case det.wholeWorkload || det.severity == SeverityInvalid:
			at.cell = nil
		}
		// A detection for a whole workload comes once for each cell, and one copy is enough.
		if !slices.ContainsFunc(m.at[at], func(o *detection) bool {
			return o.code == det.code && o.group == det.group && o.severity == det.severity
		}) {
			m.at[at] = append(m.at[at], det)
		}
		if det.severity == SeverityInvalid {
			m.invalid[det.subject] = lists.AppendNew(m.invalid[det.subject], det.code)
		}
		if det.severity == SeverityInvalid || len(det.voids) > 0 {
			m.voiding[det.code] = true
		}
	}
	return m
}

// of lists the detections for a subject in a cell. With a nil cell, it lists those that hold everywhere.
func (m detectionIndex) of(subject string, c *cell) []*detection {
	detections := m.at[scopeKey{subject: subject}]
	if c == nil {
		return detections
	}
	return slices.Concat(detections, m.at[scopeKey{subject, c.workload, nil}], m.at[scopeKey{subject, c.workload, c}])
}

// unshared reports whether the other subject is free of a detection's finding.
func (m detectionIndex) unshared(det *detection, other string) bool {
	return !slices.ContainsFunc(m.of(other, det.cell), func(o *detection) bool { return o.code == det.code }) &&
		!slices.Contains(m.invalid[other], det.code)
}

// bias is what the findings do to one figure, or to one comparison.
type bias struct {
	codes []string
	// overstated is how much worse the subject may look than it is, and understated is how much better. Both
	// are logarithms of a ratio, and are infinite where the bias has no bound.
	overstated, understated float64
	// byPacing is true where nothing but the study's own pacing biases the figure.
	byPacing bool
	// ceiling is true where the generator or a dependency limited the speed.
	ceiling bool
}

func (b bias) biased() bool { return b.overstated+b.understated > 0 }

func (b bias) meaningless() bool { return math.IsInf(b.overstated, 1) && math.IsInf(b.understated, 1) }

// on gives the bias of one subject's figure.
func (m detectionIndex) on(r *row, subject string) bias {
	out := bias{codes: []string{}, byPacing: true}
	for _, det := range m.of(subject, r.cell) {
		voids := det.severity == SeverityInvalid && !slices.Contains(det.spares, r.Metric) || slices.Contains(det.voids, r.Metric)
		if det.underFaults && r.Phase != "" && !r.disturbed || !voids && !slices.Contains(det.affects, r.Metric) {
			continue
		}
		out.codes, out.ceiling = lists.AppendNew(out.codes, det.code), out.ceiling || det.ceiling
		if !voids {
			continue
		}
		size := math.Inf(1)
		if det.factor > 0 {
			size = math.Log(det.factor)
		}
		if det.direction != Optimistic {
			out.overstated += size
		}
		if det.direction != Pessimistic {
			out.understated += size
		}
		out.byPacing = out.byPacing && det.code == codePacing
	}
	return out
}

// against gives the bias of a comparison: whatever flatters the baseline handicaps the subject.
func (b bias) against(baseline bias) bias {
	return bias{
		codes:      lists.AppendNew(slices.Clone(b.codes), baseline.codes...),
		overstated: b.overstated + baseline.understated, understated: b.understated + baseline.overstated,
		byPacing: b.byPacing && baseline.byPacing, ceiling: b.ceiling || baseline.ceiling,
	}
}

// attributeToRevisions adapts the findings to a run that checks for a regression. There the question is
// what each revision does, and not what it could do. So its stall, its leak and the load that it puts on
// its database are part of its result, and a limit that only the new revision meets counts against it.
func (a *analysis) attributeToRevisions(detections []*detection) {
	seen := indexDetections(detections)
	for _, det := range detections {
		baseline, isNew := a.baselines[det.subject]
		onlyNew := isNew && seen.unshared(det, baseline)
		var counts bool
		switch {
		case det.severity == SeverityInvalid || det.direction == Meaningless:
		case det.direction == Optimistic: // The figure stays a bound, across which `worse` can still be found.
			counts = !onlyNew
		case det.transient: // The baseline's figure stays a bound, because it may be better once warm.
			counts = isNew
		case det.side == SideSubject || det.side == SideDependency:
			counts = true
		case det.ceiling:
			counts = onlyNew
		}
		if counts {
			det.voids, det.affects = nil, slices.Concat(det.affects, det.voids)
		}
	}
}
