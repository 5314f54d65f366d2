package study

import (
	"maps"
	"slices"
	"strings"

	"abreast/internal/result"
)

// checkVary checks the variables of a grid, from a subject's `vary` or from --vary.
func (s *Study) checkVary(axes []*Axis) {
	for _, axis := range axes {
		s.checkAxis(axis, axis.Values)
		if slices.Contains(axisNames(s.Workloads), axis.Name) {
			s.source.fail(&axis.Name, "%s is a variable of the load, not of a subject: give its values with `matrix` or --set", axis.Name)
		}
		for _, w := range s.Workloads {
			if _, set := w.Env[axis.Name]; set {
				s.source.fail(&axis.Name, "the workload %s sets %s too, so all points would run alike: remove it from that env", w.Name, axis.Name)
			}
		}
	}
}

// withVary gives the grid of each subject that is started: its own `vary`, overridden by --vary.
func (s *Study) withVary(subjects []*Subject, ofFlags []*Axis) map[*Subject][]*Axis {
	s.checkVary(ofFlags)
	grids := map[*Subject][]*Axis{}
	for _, subject := range subjects {
		if subject.URL != "" {
			continue
		}
		grids[subject] = slices.Clone(subject.Vary)
		for _, axis := range ofFlags {
			if i := slices.Index(namesOf(subject.Vary), axis.Name); i >= 0 {
				grids[subject][i] = axis
			} else {
				grids[subject] = append(grids[subject], axis)
			}
		}
	}
	if len(ofFlags) > 0 && len(grids) == 0 && len(subjects) > 0 {
		s.source.fail(nil, "--vary sets a variable as a subject starts, and a URL is already running: give a command instead")
	}
	return grids
}

// variedByAll names the variables that every grid has, which the study's own env may therefore use.
func variedByAll(grids map[*Subject][]*Axis) (names []string) {
	all := slices.Collect(maps.Values(grids))
	for _, axis := range slices.Concat(all...) {
		if !slices.ContainsFunc(all, func(axes []*Axis) bool { return find(axes, axis.Name) == nil }) {
			names = append(names, axis.Name)
		}
	}
	return names
}

// points replaces each subject that has a grid by one for each of its points. The last variable changes fastest.
func (s *Study) points(subjects []*Subject, grids map[*Subject][]*Axis) (all []*Subject) {
	for _, subject := range subjects {
		if len(grids[subject]) == 0 {
			all = append(all, subject)
			continue
		}
		points := []result.Params{nil}
		for _, axis := range grids[subject] {
			if len(all)+len(points)*len(axis.Values) > MaxSubjects {
				s.source.fail(&axis.Name, "with the values of %s there are more than %d subjects: give fewer values", axis.Name, MaxSubjects)
				return subjects
			}
			points = withAxis(points, axis.Name, axis.Values)
		}
		for _, params := range points {
			point := subject.at(params)
			if len(subjects) > 1 {
				point.Name = subject.Name + " " + point.Name
			}
			all = append(all, point)
		}
	}
	for i, subject := range all {
		if slices.Index(namesOf(all), subject.Name) < i {
			s.source.fail(nil, "two subjects would be named %q: rename one, or change a value that is varied", subject.Name)
		}
	}
	return all
}

// withAxis combines each of some params with each value of one more variable.
func withAxis(all []result.Params, name string, values []string) (next []result.Params) {
	for _, params := range all {
		for _, value := range values {
			next = append(next, append(slices.Clone(params), result.Param{Name: name, Value: value}))
		}
	}
	return next
}

// at returns the subject at one point of its grid. The build sees only the variables that it reads, so
// points that differ in how they run share it.
func (s *Subject) at(params result.Params) *Subject {
	point := *s
	point.Name, point.Grid, point.Vary = strings.Join(strings.Fields(params.String()), " "), s.Name, nil
	point.Env, point.BuildEnv = Merged(s.Env, params.Map()), Merged(s.BuildEnv)
	for name, template := range point.Env {
		_, varied := params.Get(name)
		if !varied {
			point.Env[name] = withParams(template, params)
		}
		if (varied || point.Env[name] != template) && s.buildReads(name) {
			point.BuildEnv[name] = point.Env[name]
		}
	}
	return &point
}

// withParams puts some variables' values into a template, which stays a template.
func withParams(template string, params result.Params) string {
	if !slices.ContainsFunc(params, func(p result.Param) bool { return Mentions(template, p.Name) }) {
		return template
	}
	// Expand takes one level of escapes away, so it is given one more.
	return Expand(strings.ReplaceAll(template, "$${", "$$${"), params.Get)
}
