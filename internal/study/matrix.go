package study

import (
	"reflect"
	"slices"

	"go.yaml.in/yaml/v4"

	"abreast/internal/lists"
	"abreast/internal/result"
)

// keyAxes are the matrix variables that set the key of the same name.
var keyAxes = []string{"connections", "rate"}

// combinations gives the params of each cell. The matrix's last variable changes fastest.
func (s *Study) combinations(w *Workload, set map[string][]string) []result.Params {
	axes := slices.Clone(w.Matrix)
	for _, name := range keyAxes {
		if set[name] != nil && axisOf(w, name) == nil && takes(w, name) {
			axes = append(axes, &Axis{Name: name})
		}
	}
	if set[Through] != nil && axisOf(w, Through) == nil && w.Kafka == nil {
		axes = append(axes, &Axis{Name: Through})
	}
	all := []result.Params{{}}
	for _, axis := range axes {
		values := axis.Values
		if set[axis.Name] != nil {
			values = set[axis.Name]
		}
		if len(all)*len(values) > MaxCells {
			s.source.fail(&w.Matrix, "the matrix of %s has more than %d cells: give it fewer values", w.Name, MaxCells)
			return all[:1]
		}
		s.checkAxis(axis, values)
		if next := withAxis(all, axis.Name, values); next != nil {
			all = next
		}
	}
	return all
}

func axisOf(w *Workload, name string) *Axis { return find(w.Matrix, name) }

// takes reports whether a workload's shape leaves its connections or its rate free to be set.
func takes(w *Workload, key string) bool {
	if w.Kafka != nil || w.K6 != "" || len(w.Stages) > 0 {
		return false
	}
	return key == "connections" || w.Capacity == nil
}

func (s *Study) checkAxis(axis *Axis, values []string) {
	reserved := slices.Concat(requestVariables, []string{VarI}, startVariables)
	switch {
	case !variablePattern.MatchString(axis.Name):
		s.source.fail(&axis.Name, "%q cannot name a variable: use letters, digits and _", axis.Name)
	case slices.Contains(reserved, axis.Name):
		s.source.fail(&axis.Name, "${%s} is set by abreast: choose another name", axis.Name)
	case len(values) == 0:
		s.source.fail(&axis.Name, "%s has no values: give it at least one", axis.Name)
	}
	for i, value := range values {
		if slices.Index(values, value) < i {
			s.source.fail(&axis.Name, "%s has the value %s twice: remove one", axis.Name, value)
		}
	}
}

// applyParams sets the keys that a matrix variable of the same name stands for.
func (s *Study) applyParams(c *Cell, w *Workload) {
	for _, p := range c.Params {
		var at any
		if axis := axisOf(w, p.Name); axis != nil {
			at = axis
		}
		var err error
		switch p.Name {
		case "connections":
			err = setPlain(reflect.ValueOf(&c.Connections).Elem(), p.Value)
			if err == nil && (c.Connections < 1 || c.Connections > MaxConnections) {
				s.source.fail(at, "connections is %d: it must be from 1 to %d", c.Connections, MaxConnections)
			}
		case "streams": // it sets the key only in an HTTP/2 workload that does not use ${streams} itself
			if w.Streams == 0 && (w.HTTP2 || slices.ContainsFunc(c.AllSteps(), func(step Step) bool { return step.GRPC != "" })) && !mentions(s.source.nodes[w], p.Name) {
				if setPlain(reflect.ValueOf(&c.Streams).Elem(), p.Value) != nil || c.Streams < 1 || c.Streams > MaxStreams {
					s.source.fail(at, "streams is %s: it must be from 1 to %d", p.Value, MaxStreams)
				}
				c.OfStart = slices.DeleteFunc(slices.Clone(c.OfStart), func(name string) bool { return name == p.Name })
			}
			continue
		case "rate":
			err = setPlain(reflect.ValueOf(&c.Rate).Elem(), p.Value)
			if err == nil && (c.Rate <= 0 || c.Rate > MaxRate) {
				s.source.fail(at, "rate is %v: it must be above 0 and at most %d", c.Rate, MaxRate)
			}
		default:
			continue
		}
		if err != nil {
			s.source.fail(at, "%s: %v", p.Name, err)
		}
		if !takes(w, p.Name) && c.K6 == "" && !s.source.varied[w] {
			s.source.fail(at, "the load of %s sets its own %s: remove it from the matrix", w.Name, p.Name)
		}
	}
}

// mentions is Mentions for every text in a YAML tree.
func mentions(node *yaml.Node, name string) bool {
	return node != nil && (Mentions(node.Value, name) || slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return mentions(child, name) }))
}

// unusedAxes lists the variables of a workload's matrix that none of its own texts names.
func (s *Study) unusedAxes(w *Workload) []string {
	var names []string
	for _, axis := range w.Matrix {
		if node := s.source.nodes[w]; node != nil && !slices.Contains(keyAxes, axis.Name) && !mentions(node, axis.Name) {
			names = append(names, axis.Name)
		}
	}
	return names
}

// axisNames lists what --set and a profile can set.
func axisNames(workloads []*Workload) []string {
	names := slices.Clone(keyAxes)
	for _, w := range workloads {
		names = lists.AppendNew(names, namesOf(w.Matrix)...)
	}
	return names
}
