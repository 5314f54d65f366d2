package analysis

import (
	"slices"

	"abreast/internal/lists"
	"abreast/internal/result"
	"abreast/internal/stats"
)

// index sorts a record's trials by workload, cell, subject and round.
type index struct {
	run *result.Run
	// unpaired is true for a diff, whose subjects were not measured side by side.
	unpaired bool
	// pinned is true where the subjects that we started were kept to some of the machine's cores.
	pinned bool
	// howToExpect tells a user how to allow a response: in a study, or with a flag of abreast load.
	howToExpect string
	cells       []*cell
	// baselines maps each subject to its baseline. A subject that has none is missing.
	baselines map[string]string
	// grids maps each point to its grid.
	grids map[string]string
	// allRivals is true while every subject counts as each other's rival.
	allRivals bool
}

// cell holds the trials of each subject, in the study's order.
type cell struct {
	workload  *result.Workload
	params    result.Params
	trialSets []*trialSet
}

// trialSet is one subject's trials of one cell, in the order of their rounds.
type trialSet struct {
	cell     *cell
	subject  *result.Subject
	baseline *trialSet // It is nil for a subject without a baseline.
	trials   []*result.Trial
	failed   []*result.Trial
	// earlier holds the subject's trials of the workloads that ran before this one on the same start.
	earlier []*trialSet
	// settings are the effective settings of the subject's first start.
	settings map[string]string
	*index
	// workloadFacts is shared by the subject's trial sets in this workload.
	*workloadFacts
}

// workloadFacts holds what is true of one subject in all cells of a workload, since the cells may share a
// start.
type workloadFacts struct {
	// jvm is true where a start showed a JVM's settings.
	jvm bool
	// mostConnections is the most that any cell planned, with each stream as one.
	mostConnections int
}

func newIndex(record *result.Record, unpaired bool) *index {
	x := &index{run: &record.Run, unpaired: unpaired, howToExpect: "under expect", pinned: len(record.Environment.SubjectCores) > 0, baselines: record.Run.Baselines()}
	x.grids = map[string]string{}
	for _, s := range x.run.Subjects {
		x.grids[s.Name] = s.Grid
	}
	type key struct{ workload, params, subject string }
	rounds := map[key][]*result.Trial{}
	for _, t := range record.ActiveTrials() {
		k := key{t.Workload, t.Params.String(), t.Subject}
		rounds[k] = append(rounds[k], t)
	}
	for i := range x.run.Workloads {
		w := &x.run.Workloads[i]
		facts := make([]workloadFacts, len(x.run.Subjects))
		for _, params := range cellsOf(w) {
			c := &cell{workload: w, params: params}
			for j := range x.run.Subjects {
				s := &trialSet{cell: c, subject: &x.run.Subjects[j], workloadFacts: &facts[j], index: x, earlier: x.before(w, j)}
				s.fill(rounds[key{w.Name, params.String(), s.subject.Name}])
				c.trialSets = append(c.trialSets, s)
			}
			c.link()
			x.cells = append(x.cells, c)
		}
	}
	return x
}

// before lists a subject's trial sets in the chain of workloads that w comes after.
func (x *index) before(w *result.Workload, subject int) (earlier []*trialSet) {
	for _, c := range x.cells {
		if w.After != "" && c.workload.Name == w.After {
			earlier = lists.AppendNew(earlier, append(slices.Clone(c.trialSets[subject].earlier), c.trialSets[subject])...)
		}
	}
	return earlier
}

func cellsOf(w *result.Workload) []result.Params {
	if len(w.Cells) == 0 {
		return []result.Params{nil}
	}
	return w.Cells
}

func (s *trialSet) fill(rounds []*result.Trial) {
	for _, t := range rounds {
		if t.Failure != nil && !brokeByDesign(t) {
			s.failed = append(s.failed, t)
			continue
		}
		s.trials = append(s.trials, t)
		s.jvm = s.jvm || t.Start != nil && t.Start.Settings["collector"] != ""
		if s.settings == nil && t.Start != nil {
			s.settings = t.Start.Settings
		}
		if t.Load != nil {
			s.mostConnections = max(s.mostConnections, t.Load.Connections.Planned*max(t.Load.Connections.Streams, 1))
		}
	}
}

// brokeByDesign is true where a subject died of a ramp that was meant to break it.
func brokeByDesign(t *result.Trial) bool {
	return t.Breakpoint != nil && (t.Failure.Kind == result.FailedDied || t.Failure.Kind == result.FailedMemory)
}

// trialSetOf returns nil for a name that no subject has.
func (c *cell) trialSetOf(subject string) *trialSet {
	if i := slices.IndexFunc(c.trialSets, func(s *trialSet) bool { return s.subject.Name == subject }); i >= 0 {
		return c.trialSets[i]
	}
	return nil
}

// link points each trial set to its baseline's.
func (c *cell) link() {
	for _, s := range c.trialSets {
		s.baseline = c.trialSetOf(s.baselines[s.subject.Name])
	}
}

// loads returns the load of each trial that has one.
func (s *trialSet) loads() []*result.Load {
	var out []*result.Load
	for _, t := range s.trials {
		if t.Load != nil {
			out = append(out, t.Load)
		}
	}
	return out
}

// usually returns a trial for which the test holds, if it holds in more than half of the rounds, and nil
// otherwise. So a machine that is busy for one round raises no warning.
func (s *trialSet) usually(holds func(*result.Trial) bool) *result.Trial {
	var found []*result.Trial
	for _, t := range s.trials {
		if holds(t) {
			found = append(found, t)
		}
	}
	if 2*len(found) <= len(s.trials) {
		return nil
	}
	return found[len(found)/2]
}

// typical is the median over the rounds of a metric, or 0 if it was not measured.
func (s *trialSet) typical(metric string) float64 {
	m := result.MetricNamed(metric)
	var values stats.Sample
	for _, t := range s.trials {
		if value, ok := m.Value(t); ok {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return 0
	}
	return values.Median()
}

// rivals returns the trial sets of the subject's baseline, and of the subjects whose baseline it is.
func (s *trialSet) rivals() []*trialSet {
	return slices.DeleteFunc(slices.Clone(s.cell.trialSets), func(o *trialSet) bool { return o == s || !s.allRivals && o != s.baseline && o.baseline != s })
}
