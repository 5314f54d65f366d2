package analysis

import (
	"cmp"
	"maps"
	"slices"

	"abreast/internal/result"
	"abreast/internal/stats"
)

// Ranking orders the subjects by one judged metric in one cell.
type Ranking struct {
	Workload Name          `json:"workload"`
	Params   result.Params `json:"params"`
	Phase    Name          `json:"phase,omitempty"`
	Metric   string        `json:"metric"`
	// Order has the best first. Each subject of a list beats each of the later lists, so those that cannot
	// be told apart share one. A subject whose figure is meaningless is in none.
	Order [][]string `json:"order"`
	// Best names those that no other beats. It is the first list, or a part of it.
	Best []string `json:"best"`
	// Leads is true for the first judged metric that is ranked in the cell. The standings rest on those.
	Leads bool `json:"leads"`
}

// Standing is a subject's place over all cells. One subject is ahead of another if it beats it in some
// cell, and trails it in none.
type Standing struct {
	Subject string `json:"subject"`
	// Rank counts from 1, and ties share it: 1, 2, 2, 4.
	Rank int `json:"rank"`
	// Highest and Lowest bound the places that it may hold.
	Highest int `json:"highest"`
	Lowest  int `json:"lowest"`
	// DroppedAfter is the last round of a point that dropped out, and 0 for any other subject.
	DroppedAfter int `json:"dropped_after,omitempty"`
}

// subjectPair is two subjects in some order.
type subjectPair [2]string

// relation holds each pair whose first subject is ahead of its second.
type relation map[subjectPair]bool

// league holds the pairwise comparisons of all subjects in one row.
type league struct {
	*row
	subjects []string
	// pairs has the later subject of the study first.
	pairs map[subjectPair]*comparison
	beats relation
	// leads is Ranking.Leads.
	leads bool
}

// leagues compares all pairs of subjects in the judged rows. All of these form one family, so the probability
// that any equal subjects are told apart is at most alpha. Subjects with different baselines, as in a
// diff, are not ranked: nothing has checked that they do the same work.
func (a *analysis) leagues() []*league {
	if a.unpaired || len(slices.Compact(slices.Sorted(maps.Values(a.baselines)))) != 1 {
		return nil
	}
	all := *a
	all.byScope = a.biasAmongAll()
	var leagues []*league
	for _, r := range a.judgedRows() {
		l := &league{row: r, pairs: map[subjectPair]*comparison{}, beats: relation{}}
		for _, s := range a.run.Subjects {
			if len(r.values[s.Name]) > 0 && !all.byScope.on(r, s.Name).meaningless() {
				l.subjects = append(l.subjects, s.Name)
			}
		}
		if len(l.subjects) > 1 {
			l.leads = len(leagues) == 0 || r.cell != nil && (leagues[len(leagues)-1].cell != r.cell || leagues[len(leagues)-1].Phase != r.Phase) ||
				r.cell == nil && r.Metric == a.judgedMetrics()[0]
			leagues = append(leagues, l)
		}
	}
	for _, look := range a.decidingLooks() {
		all.alpha = look.Alpha
		all.comparePairs(leagues, look.Rounds)
	}
	for _, l := range leagues {
		for p, c := range l.pairs {
			l.beats[p], l.beats[subjectPair{p[1], p[0]}] = c.Verdict == Better, c.Verdict == Worse
		}
		l.beats.makeTransitive(l.subjects)
	}
	return leagues
}

// judgedRows lists, cell by cell, the rows of the judged metrics in the order in which those are named.
func (a *analysis) judgedRows() (rows []*row) {
	for _, c := range append(slices.Clone(a.cells), nil) {
		phases, w := []string{""}, (*result.Workload)(nil)
		if c != nil {
			phases, w = slices.Concat(c.workload.Phases, phases), c.workload
		}
		for _, phase := range phases {
			for _, name := range a.judgedMetrics() {
				if r := a.rows[rowKey{c, Name(phase), standIn(w, name)}]; r != nil && a.judges(r) && !slices.Contains(rows, r) {
					rows = append(rows, r)
				}
			}
		}
	}
	return rows
}

// rowKey names the row of a metric in a cell or one of its phases, over all steps.
type rowKey struct {
	cell   *cell
	phase  Name
	metric string
}

// biasAmongAll indexes the detections as they are where every subject is each other's rival. A subject
// that compresses like its baseline, say, is still at a handicap against a third that does not.
func (a *analysis) biasAmongAll() detectionIndex {
	if len(a.run.Subjects) < 3 {
		return a.byScope
	}
	a.allRivals = true
	defer func() { a.allRivals = false }()
	pairwise := []string{"unequal-limits", "unequal-data", "unequal-encoding", "unequal-work"}
	kept := slices.DeleteFunc(slices.Clone(a.detections), func(det *detection) bool { return slices.Contains(pairwise, det.code) })
	redone := applyRules(slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return !slices.Contains(pairwise, r.code) }), a.cells)
	if a.checksForRegression() {
		a.attributeToRevisions(redone)
	}
	return indexDetections(append(kept, redone...))
}

// comparePairs decides, on the rounds up to a look, the pairs that were still measured then. A pair that
// ended earlier keeps its verdict, and its place in the family.
func (a *analysis) comparePairs(leagues []*league, rounds int) {
	var ps []float64
	var current []*comparison
	for _, l := range leagues {
		r := l.through(rounds)
		for i, subject := range l.subjects {
			for _, rival := range l.subjects[:i] {
				p := subjectPair{subject, rival}
				if c := l.pairs[p]; c != nil && min(a.run.RoundsOf(subject), a.run.RoundsOf(rival)) < rounds {
					if c.Verdict == Better || c.Verdict == Worse {
						ps = append(ps, 0)
					} else if c.tested() {
						ps = append(ps, 1)
					}
				} else if c := a.newComparison(r, subject, rival); c != nil {
					if l.pairs[p], current = c, append(current, c); c.tested() {
						ps = append(ps, c.p)
					}
				}
			}
		}
	}
	family := stats.Holm(ps, a.alpha)
	for _, c := range current {
		c.forRanking = true
		c.decide(family, a.run.Margin, a.run.Margin)
	}
}

// makeTransitive takes the transitive closure: if a is ahead of b, and b of c, then a is ahead of c. Subjects
// that form a cycle are tied.
func (ahead relation) makeTransitive(subjects []string) {
	for _, b := range subjects {
		for _, a := range subjects {
			for _, c := range subjects {
				if ahead[subjectPair{a, b}] && ahead[subjectPair{b, c}] {
					ahead[subjectPair{a, c}] = true
				}
			}
		}
	}
	ahead.removeMutual()
}

func (ahead relation) removeMutual() {
	for p := range ahead {
		if reverse := (subjectPair{p[1], p[0]}); ahead[p] && ahead[reverse] {
			ahead[p], ahead[reverse] = false, false
		}
	}
}

// count gives the number of subjects that are ahead of one, and the number that are behind it.
func (ahead relation) count(subjects []string, subject string) (before, behind int) {
	for _, other := range subjects {
		if ahead[subjectPair{other, subject}] {
			before++
		}
		if ahead[subjectPair{subject, other}] {
			behind++
		}
	}
	return before, behind
}

// tiers splits the subjects wherever all before the split are ahead of all after it. Any other split
// could part two equal subjects, because a third beat one of them by a hair. Each tier is sorted by score.
func (ahead relation) tiers(subjects []string, score map[string]float64) (tiers [][]string) {
	before := map[string]int{}
	for _, s := range subjects {
		before[s], _ = ahead.count(subjects, s)
	}
	unplaced := slices.SortedStableFunc(slices.Values(subjects), func(a, b string) int { return before[a] - before[b] })
	for len(unplaced) > 0 {
		n := 1
		for i := 0; i < n; i++ {
			for j := n; j < len(unplaced); j++ {
				if !ahead[subjectPair{unplaced[i], unplaced[j]}] {
					n = j + 1
				}
			}
		}
		tiers = append(tiers, slices.SortedStableFunc(slices.Values(unplaced[:n]), func(a, b string) int { return cmp.Compare(score[b], score[a]) }))
		unplaced = unplaced[n:]
	}
	return tiers
}

// scores are higher for the better estimates.
func (l *league) scores() map[string]float64 {
	scores := l.levels()
	for subject := range scores {
		scores[subject] *= float64(l.metric.Better)
	}
	return scores
}

func (l *league) unbeaten(subject string) bool {
	before, _ := l.beats.count(l.subjects, subject)
	return before == 0
}

// trails reports whether the first of a pair is behind the second by their comparison alone. This only ever
// withholds a claim, so it needs no correction, under which a large loss among many pairs could pass for none.
func (l *league) trails(p subjectPair, margin float64) bool {
	c, behind := l.pairs[p], -1.0
	if c == nil {
		c, behind = l.pairs[subjectPair{p[1], p[0]}], 1
	}
	return c != nil && behind*c.Mean*float64(l.metric.Better) > 0 && c.isWinner(stats.Correction{Cutoff: stats.Alpha, Strictest: stats.Alpha}, margin)
}

func rankings(leagues []*league) []Ranking {
	out := []Ranking{}
	for _, l := range leagues {
		order := l.beats.tiers(l.subjects, l.scores())
		best := slices.DeleteFunc(slices.Clone(order[0]), func(s string) bool { return !l.unbeaten(s) })
		out = append(out, Ranking{Workload: l.Workload, Params: l.Params, Phase: l.Phase, Metric: l.Metric, Order: order, Best: best, Leads: l.leads})
	}
	return out
}

// standings leaves out a subject that has an invalid finding, or is ranked in no cell.
func (a *analysis) standings(leagues []*league) []Standing {
	ahead, score, ranked := relation{}, map[string]float64{}, map[string]bool{}
	for _, l := range leagues {
		if !l.leads {
			continue
		}
		for p, beats := range l.beats {
			ahead[p] = ahead[p] || beats
		}
		for place, subject := range slices.Concat(relation{}.tiers(l.subjects, l.scores())...) {
			score[subject], ranked[subject] = score[subject]+float64(len(l.subjects)-place), true
		}
	}
	ahead.removeMutual()
	for _, l := range leagues {
		for p := range ahead {
			ahead[p] = ahead[p] && (!l.leads || !l.trails(p, a.run.Margin))
		}
	}
	var subjects []string
	for _, s := range a.run.Subjects {
		if ranked[s.Name] && len(a.byScope.invalid[s.Name]) == 0 {
			subjects = append(subjects, s.Name)
		}
	}
	out := []Standing{}
	for _, tier := range ahead.tiers(subjects, score) {
		rank := len(out) + 1
		for _, subject := range tier {
			before, behind := ahead.count(subjects, subject)
			s := Standing{Subject: subject, Rank: rank, Highest: before + 1, Lowest: len(subjects) - behind}
			if look := a.run.DroppedAt(subject); look != nil {
				s.DroppedAfter = look.Rounds
			}
			out = append(out, s)
		}
	}
	return out
}

// rankingIsOpen reports whether more rounds could yet tell two subjects apart by a leading metric. In a
// grid only the best point has to be found, and a run that checks for a regression needs no ranking.
func (a *analysis) rankingIsOpen(leagues []*league) bool {
	for _, l := range leagues {
		for p, c := range l.pairs {
			if !l.leads || !c.isOpen() || l.beats[p] || l.beats[subjectPair{p[1], p[0]}] || a.droppedEither(p[0], p[1]) != nil {
				continue
			}
			if a.grids[p[0]]+a.grids[p[1]] == "" || l.unbeaten(p[0]) && l.unbeaten(p[1]) {
				return !a.checksForRegression()
			}
		}
	}
	return false
}
