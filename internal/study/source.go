package study

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// source is a study's text, where each value stands in it, and what is wrong with it.
type source struct {
	name  string
	lines []string
	// nodes is keyed by the address of a decoded value, or by an entry of a map.
	nodes map[any]*yaml.Node
	// origins gives, for a node that was reached through a YAML alias, the line of the anchor or of the alias.
	origins map[*yaml.Node]string
	// varied holds the workloads that use their matrix in a number, and so differ from cell to cell.
	varied map[*Workload]bool
	// variants holds each form that a dependency takes through the matrix.
	variants map[variant]*Dependency
	// protos holds the descriptors of each .proto file that has been compiled.
	protos map[string][]byte
	// data holds the data files that have been read.
	data     []*dataFile
	problems []problem
}

// entry is the key in source.nodes of one value of a map.
type entry struct {
	owner any // the map's address
	key   string
}

type problem struct {
	line, column int // from 1; 0 if unknown
	message      string
	origin       string
}

func newSource(name, text string) *source {
	return &source{
		name: name, lines: strings.Split(text, "\n"),
		nodes: map[any]*yaml.Node{}, origins: map[*yaml.Node]string{}, varied: map[*Workload]bool{},
		variants: map[variant]*Dependency{}, protos: map[string][]byte{},
	}
}

// given reports whether the file has the value at this address.
func (s *source) given(value any) bool { return s.nodes[value] != nil }

// fail notes a problem with the value at this address.
func (s *source) fail(value any, format string, args ...any) {
	s.failAt(s.nodes[value], format, args...)
}

func (s *source) failAt(node *yaml.Node, format string, args ...any) {
	p := problem{message: fmt.Sprintf(format, args...)}
	if node != nil {
		p.line, p.column, p.origin = node.Line, node.Column, s.origins[node]
	}
	// A mistake inside an anchor is told once, however many aliases use it.
	told := func(o problem) bool { return o.line == p.line && o.column == p.column && o.message == p.message }
	if len(s.problems) <= maxProblems && !slices.ContainsFunc(s.problems, told) {
		s.problems = append(s.problems, p)
	}
}

// failedAt reports whether a value could not even be read, so that its absence is no second problem.
func (s *source) failedAt(value any) bool {
	node := s.nodes[value]
	return node != nil && slices.ContainsFunc(s.problems, func(p problem) bool {
		return p.line == node.Line && p.column == node.Column
	})
}

const maxProblems = 50

// Error is all that is wrong with a study.
type Error struct{ text string }

func (e *Error) Error() string { return e.text }

// err returns the problems noted so far, in the file's order, and forgets them.
func (s *source) err() error {
	problems := s.problems
	s.problems = nil
	if len(problems) == 0 {
		return nil
	}
	slices.SortStableFunc(problems, func(a, b problem) int {
		return cmp.Or(a.line-b.line, a.column-b.column)
	})
	var texts []string
	for _, p := range problems[:min(len(problems), maxProblems)] {
		texts = append(texts, s.show(p))
	}
	if len(problems) > maxProblems {
		texts = append(texts, "and more: fix these first")
	}
	return &Error{strings.Join(texts, "\n")}
}

func (s *source) show(p problem) string {
	switch {
	case s.name == "":
		return p.message
	case p.line < 1 || p.line > len(s.lines):
		return s.name + ": " + p.message
	}
	if p.origin != "" {
		p.message += " (" + p.origin + ")"
	}
	const width = 100
	line := []rune(strings.Map(printable, s.lines[p.line-1]))
	column := min(max(p.column-1, 0), len(line))
	from := max(column-width/2, 0)
	if len(line) <= width {
		from = 0
	}
	shown := string(line[from:min(from+width, len(line))])
	return fmt.Sprintf("%s:%d:%d: %s\n%5d | %s\n      | %s^", s.name, p.line, column+1, p.message,
		p.line, shown, strings.Repeat(" ", column-from))
}

func printable(r rune) rune {
	if r < ' ' || r == 0x7f {
		return ' '
	}
	return r
}
