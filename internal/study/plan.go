package study

import (
	"cmp"
	"maps"
	"slices"

	"abreast/internal/result"
)

// Selection is the part of a study that a command line asks for. What it leaves out comes from the
// profile, and then from the study.
type Selection struct {
	// Profile names a profile, or is empty for the default one.
	Profile string
	// Overrides take precedence over the profile.
	Overrides Profile
	Schedule  Schedule
	// Routes lists how load reaches a subject in a cluster. Several become the matrix variable Through.
	Routes []string
	// Vary adds to each subject's `vary`, and replaces the values of a variable that it has.
	Vary []*Axis
}

// Through names the matrix variable that holds the route of the load.
const Through = "through"

// Plan is the selected part of a study, ready to run.
type Plan struct {
	// Study has the selected subjects and rounds. Its workloads are in Cells.
	Study
	// Cells holds the cells of each selected workload.
	Cells [][]*Cell
	// Outside holds the variables that were taken from the environment. They may be secret.
	Outside map[string]string
}

// FullProfile is the whole study, unless the study says otherwise.
const FullProfile = "full"

// Select makes the plan of a selection. What is wrong comes back as one *Error.
func (s *Study) Select(sel Selection) (*Plan, error) {
	profile := s.profile(sel)
	p := &Plan{Study: *s}
	p.Workloads, p.Profiles = nil, nil
	p.Rounds, p.Schedule = cmp.Or(profile.Rounds, s.Rounds), cmp.Or(sel.Schedule, s.Schedule)
	p.Subjects = pick(s, s.Subjects, profile.Subjects, "subject")

	workloads := s.withEarlier(pick(s, s.Workloads, profile.Workloads, "workload"))
	for name := range sel.Overrides.Set {
		if !slices.ContainsFunc(workloads, func(w *Workload) bool {
			return axisOf(w, name) != nil || slices.Contains(keyAxes, name) && takes(w, name)
		}) {
			s.source.fail(nil, "--set %s: no selected workload has that matrix variable: %s", name, Suggest(name, axisNames(workloads)))
		}
	}
	for _, w := range workloads {
		set := setFor(w, profile.Set, sel.Overrides.Set)
		if len(sel.Routes) > 1 {
			set[Through] = sel.Routes
		}
		cells := s.cells(w, set)
		for _, cell := range cells {
			cell.override(profile)
			cell.AnyDuration = cell.AnyDuration && profile.Duration == 0
		}
		p.Cells = append(p.Cells, cells)
	}
	grids := s.withVary(p.Subjects, sel.Vary)
	p.Outside = s.resolve(p, grids)
	p.Subjects = s.points(p.Subjects, grids)
	for i, subject := range p.Subjects {
		own := *subject
		own.URL, _ = WebURL(Expand(own.URL, p.Lookup))
		if own.URL != "" && !IsURL(own.URL) && !s.source.failedAt(&subject.URL) {
			s.source.fail(&subject.URL, "once its variables are filled in, this url is not a service's address: write it like http://localhost:8080")
		}
		own.Vars = Merged(own.Vars)
		for name, value := range own.Vars {
			own.Vars[name] = Expand(value, p.Lookup)
		}
		p.Subjects[i] = &own
	}
	return p, s.source.err()
}

// Narrow keeps one cell of the plan, and the workloads whose processes that cell reuses. A plan with no
// such cell stays as it is.
func (p *Plan) Narrow(workload string, params result.Params) {
	var kept [][]*Cell
	for _, cells := range slices.Backward(p.Cells) {
		if cells[0].Name != workload {
			continue
		}
		if kept == nil {
			at := slices.IndexFunc(cells, func(c *Cell) bool { return slices.Equal(c.Params, params) })
			if at < 0 {
				return
			}
			cells = []*Cell{cells[at]}
		}
		kept, workload = slices.Insert(kept, 0, cells), cells[0].After
	}
	if kept != nil {
		p.Cells = kept
	}
}

// Lookup gives a variable that was taken from the environment.
func (p *Plan) Lookup(name string) (string, bool) {
	value, ok := p.Outside[name]
	return value, ok
}

// setFor gives the values that replace those of a workload's matrix. --set may also add connections or a rate to
// a workload whose matrix lacks them, which a profile, written for many workloads, does not.
func setFor(w *Workload, ofProfile, ofFlags map[string][]string) map[string][]string {
	set := map[string][]string{}
	for name, values := range ofProfile {
		if axisOf(w, name) != nil {
			set[name] = values
		}
	}
	maps.Copy(set, ofFlags)
	return set
}

// profile lays a selection's overrides over its profile.
func (s *Study) profile(sel Selection) Profile {
	var p Profile
	if found := find(s.Profiles, cmp.Or(sel.Profile, "default")); found != nil {
		p = *found
	} else if sel.Profile != "" && sel.Profile != FullProfile && sel.Profile != "default" {
		s.source.fail(nil, "there is no profile %q: %s", sel.Profile, Suggest(sel.Profile, s.ProfileNames()))
	}
	over := sel.Overrides
	if len(over.Subjects) > 0 {
		p.Subjects = over.Subjects
	}
	if len(over.Workloads) > 0 {
		// A profile's duration suits the profile's own workloads.
		if len(p.Workloads) > 0 && sel.Profile == "" && slices.ContainsFunc(over.Workloads, func(name string) bool { return !slices.Contains(p.Workloads, name) }) {
			p.Duration = 0
		}
		p.Workloads = over.Workloads
	}
	p.Rounds, p.Duration, p.Warmup = cmp.Or(over.Rounds, p.Rounds), cmp.Or(over.Duration, p.Duration), cmp.Or(over.Warmup, p.Warmup)
	return p
}

// pick returns the named items in the order of the names, or all for none.
func pick[T hasName](s *Study, items []T, names []string, what string) []T {
	if len(names) == 0 {
		return slices.Clone(items)
	}
	var picked []T
	for i, name := range names {
		if slices.Index(names, name) == i && s.checkKnown(&name, what, namesOf(items)) {
			picked = append(picked, find(items, name))
		}
	}
	return picked
}

// withEarlier adds the workloads whose processes the picked ones reuse, and puts all in the study's order.
func (s *Study) withEarlier(picked []*Workload) []*Workload {
	for i := 0; i < len(picked); i++ {
		if before := find(s.Workloads, picked[i].After); before != nil && !slices.Contains(picked, before) {
			picked = append(picked, before)
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Workloads), func(w *Workload) bool { return !slices.Contains(picked, w) })
}

// override applies a profile's duration and warm-up.
func (c *Cell) override(p Profile) {
	if c.Kafka != nil {
		return
	}
	if p.Warmup != nil && !c.Cold {
		limit := cmp.Or(p.Warmup.Max, c.Warmup.Max)
		c.Warmup = *p.Warmup
		c.Warmup.Max = limit
	}
	if p.Duration == 0 {
		return
	}
	c.Iterations = 0
	if len(c.Stages)+len(c.Phases) == 0 {
		c.Duration = p.Duration
		return
	}
	scale := float64(p.Duration) / float64(c.Length())
	c.Stages, c.Phases = slices.Clone(c.Stages), slices.Clone(c.Phases)
	for i := range c.Phases {
		c.Phases[i].For = max(Duration(float64(c.Phases[i].For)*scale), Duration(shortestPhase))
	}
	c.Duration = lengthOf(c.Phases)
	for i := range c.Stages {
		c.Stages[i].Over = Duration(float64(c.Stages[i].Over) * scale)
	}
}

// Length is the time that the cell's duration or stages take.
func (c *Cell) Length() Duration {
	length := c.Duration
	for _, stage := range c.Stages {
		length += stage.Over
	}
	return length
}
