package analysis

import (
	"math"
	"slices"

	"abreast/internal/result"
	"abreast/internal/stats"
)

// Beaten names the points of a grid that need no further round, because they are clearly not its best.
func Beaten(record *result.Record) []string { return Analyse(record).beaten }

// beaten lists the points that one healthy point of their grid beats in every cell, and that are no better
// than it at another judged metric. The baseline stays, since every change is measured against it.
func (a *analysis) beaten(leagues []*league, thresholds []ThresholdOutcome) (names []string) {
	for _, point := range a.run.Subjects {
		_, hasBaseline := a.baselines[point.Name]
		if point.Grid == "" || !hasBaseline || a.run.DroppedAt(point.Name) != nil || len(leagues) == 0 {
			continue
		}
		if slices.ContainsFunc(a.run.Subjects, func(rival result.Subject) bool {
			broke := slices.ContainsFunc(thresholds, func(t ThresholdOutcome) bool { return t.Subject == rival.Name && !t.Held })
			return rival.Grid == point.Grid && !broke && len(a.byScope.invalid[rival.Name]) == 0 &&
				!slices.ContainsFunc(leagues, func(l *league) bool { return l.keeps(point.Name, rival.Name, a.run.Margin) })
		}) {
			names = append(names, point.Name)
		}
	}
	return names
}

// keeps reports whether a league gives a reason to keep a point beside a rival.
func (l *league) keeps(point, rival string, margin float64) bool {
	if l.beats[subjectPair{rival, point}] {
		return false
	}
	c, sign := l.pairs[subjectPair{point, rival}], float64(l.metric.Better)
	if c == nil {
		c, sign = l.pairs[subjectPair{rival, point}], -sign
	}
	if l.leads || c == nil {
		return true
	}
	_, above := c.band(margin)
	return sign*c.Mean > above
}

// droppedEither returns the look at which the first of two subjects dropped out, or nil.
func (a *analysis) droppedEither(subject, rival string) *result.Look {
	ours, theirs := a.run.DroppedAt(subject), a.run.DroppedAt(rival)
	if ours == nil || theirs != nil && theirs.Rounds < ours.Rounds {
		return theirs
	}
	return ours
}

// alphaOf is the significance level for two subjects over some rounds. Once either has dropped out, their
// pair is not tested again, so it keeps the level of that look.
func (a *analysis) alphaOf(subject, rival string, rounds int) float64 {
	if look := a.droppedEither(subject, rival); look != nil && look.Rounds <= rounds {
		return look.Alpha
	}
	return a.alpha
}

// decidingLooks lists the looks at which points dropped out, and last the record as it stands.
func (a *analysis) decidingLooks() (looks []result.Look) {
	if a.run.Stopping != nil {
		looks = slices.DeleteFunc(slices.Clone(a.run.Stopping.Looks), func(l result.Look) bool { return len(l.Dropped) == 0 || l.Rounds >= a.run.Rounds })
	}
	return append(looks, result.Look{Rounds: a.run.Rounds, Alpha: a.alpha})
}

// through returns the row as it was after some rounds.
func (r *row) through(rounds int) *row {
	out := &row{Measure: r.Measure, metric: r.metric, cell: r.cell, disturbed: r.disturbed, values: map[string][]RoundValue{}}
	for subject, values := range r.values {
		out.values[subject] = slices.DeleteFunc(slices.Clone(values), func(v RoundValue) bool { return v.Round > rounds })
	}
	return out
}

// logRatios gives the logarithm of a subject's value over a rival's in each round that both have. It is
// nil if any value has no logarithm.
func (r *row) logRatios(subject, rival string) (logs stats.Sample) {
	ours, theirs := commonRounds(r.values[subject], r.values[rival])
	for i := range ours {
		if ours[i].Value <= 0 || theirs[i].Value <= 0 {
			return nil
		}
		logs = append(logs, math.Log(ours[i].Value/theirs[i].Value))
	}
	return logs
}

// levels estimates each subject's value as if it had been in every round, by its ratio to the subject with
// the most rounds. So a point that dropped out gains nothing from rounds in which the machine was faster.
func (r *row) levels() map[string]float64 {
	fullest, levels := "", map[string]float64{}
	for subject, values := range r.values {
		levels[subject], _, _ = centralValue(r.metric, sampleOf(values))
		if most := len(r.values[fullest]); len(values) > most || len(values) == most && subject < fullest {
			fullest = subject
		}
	}
	for subject, values := range r.values {
		if logs := r.logRatios(subject, fullest); logs != nil && len(values) < len(r.values[fullest]) {
			levels[subject] = levels[fullest] * exp(logs.Mean())
		}
	}
	return levels
}

// noiseKey names the noise of one grid in one row, up to a round.
type noiseKey struct {
	row    *row
	grid   string
	rounds int
}

// sharedNoise is the variance of a log ratio between two points of one grid, up to the last round of both.
// All points run one program, so the variance is pooled over all their pairs, and two rounds can then make
// a large difference significant. It is the zero value for subjects that share no grid.
func (a *analysis) sharedNoise(r *row, subject, rival string, last int) stats.Variance {
	key := noiseKey{r, a.grids[subject], last}
	if key.grid == "" || key.grid != a.grids[rival] || a.checksForRegression() {
		return stats.Variance{}
	}
	if _, known := a.noises[key]; !known {
		r = r.through(last)
		var points []string
		for _, s := range a.run.Subjects {
			if s.Grid == key.grid && len(r.values[s.Name]) > 1 && !a.byScope.on(r, s.Name).meaningless() {
				points = append(points, s.Name)
			}
		}
		a.noises[key] = stats.PoolPairs(len(points), func(i, j int) stats.Sample { return r.logRatios(points[i], points[j]) })
	}
	return a.noises[key]
}
