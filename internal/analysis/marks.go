package analysis

import (
	"slices"

	"abreast/internal/result"
)

// marks finds the hits that bear on a figure.
type marks struct {
	at map[spot][]*hit
	// faults gives the codes of each subject's invalid findings.
	faults map[string][]string
	// voiding holds the codes that void anything.
	voiding map[string]bool
}

// spot is a subject in one cell, in all cells of a workload, or everywhere.
type spot struct {
	subject  string
	workload *result.Workload
	cell     *cell
}

func newMarks(hits []*hit) marks {
	m := marks{at: map[spot][]*hit{}, faults: map[string][]string{}, voiding: map[string]bool{}}
	for _, h := range hits {
		at := spot{h.subject, h.workload, h.cell}
		switch {
		case h.merge == bySubject:
			at = spot{subject: h.subject}
		case h.wide || h.severity == SeverityInvalid:
			at.cell = nil
		}
		// A wide hit comes once for each cell, and one of them is enough.
		if !slices.ContainsFunc(m.at[at], func(o *hit) bool { return o.code == h.code && o.group == h.group && o.severity == h.severity }) {
			m.at[at] = append(m.at[at], h)
		}
		if h.severity == SeverityInvalid {
			m.faults[h.subject] = appendNew(m.faults[h.subject], h.code)
		}
		if h.severity == SeverityInvalid || len(h.voids) > 0 {
			m.voiding[h.code] = true
		}
	}
	return m
}

// bearing is what the findings do to one figure.
type bearing struct {
	codes []string
	void  bool
	// paced is true where the figure is void only because the study sets it.
	paced bool
}

func (m marks) on(r *row, subjects ...string) bearing {
	out := bearing{codes: []string{}}
	spoilt := false
	for _, subject := range subjects {
		hits := m.at[spot{subject: subject}]
		if r.cell != nil {
			hits = slices.Concat(hits, m.at[spot{subject, r.cell.workload, nil}], m.at[spot{subject, r.cell.workload, r.cell}])
		}
		for _, h := range hits {
			voids := h.severity == SeverityInvalid || slices.Contains(h.voids, r.Metric)
			if voids || slices.Contains(h.bears, r.Metric) {
				out.codes = appendNew(out.codes, h.code)
			}
			out.void = out.void || voids
			spoilt = spoilt || voids && h.code != codePacing
		}
	}
	out.paced = out.void && !spoilt
	return out
}
