package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"abreast/internal/analysis/cpugroup"
	"abreast/internal/result"
)

// trail splits one function's difference by call path, by callee, by group and by line.
type trail struct {
	*cost
	paths, callees, groups map[string]float64
	// lines holds the time at each line, by the callee there: first of the costlier side, then of the other.
	lines map[string][2]map[result.Frame]float64
}

// locate sets each function's file, line, call path, callee and group. It also changes each cost's
// Name from the function's identity to its name.
func (p *profiles) locate(r *rounds, costs []*cost) {
	const separator = "\x00"
	trails := map[string]*trail{}
	for _, c := range costs {
		trails[c.Name] = &trail{c, map[string]float64{}, map[string]float64{}, map[string]float64{}, map[string][2]map[result.Frame]float64{}}
	}
	p.eachStack(r, func(side, _ int, frames []*result.Frame, micros float64) {
		at := p.Charged(frames)
		t := trails[cpugroup.Identity(frames[at])]
		if t == nil {
			return
		}
		var path []string
		for _, frame := range frames[:at+1] {
			path = append(path, frame.Function)
		}
		callee := ""
		if at+1 < len(frames) {
			callee = frames[at+1].Function
		}
		if t.lines[callee][0] == nil {
			t.lines[callee] = [2]map[result.Frame]float64{{}, {}}
		}
		if micros /= float64(len(r.trials[side])); (side == 0) == (t.Difference > 0) {
			t.lines[callee][0][*frames[at]] += micros
		} else {
			t.lines[callee][1][*frames[at]] += micros
			micros = -micros
		}
		t.Name = frames[at].Function
		t.paths[strings.Join(path, separator)] += micros
		t.callees[callee] += micros
		t.groups[string(p.OfStack(frames))] += micros
	})
	for _, t := range trails {
		callee, group := largestFirst(t.callees)[0], largestFirst(t.groups)[0]
		t.Path = strings.Split(largestFirst(t.paths)[0], separator)
		if half := math.Abs(t.Difference) / 2; t.callees[callee] > half && !cpugroup.Synthetic(callee) {
			t.Callee = callee
		}
		if t.groups[group] > math.Abs(t.Difference)/2 {
			t.Group = group
		}
		line := grownLine(t.lines[callee][0], t.lines[callee][1])
		t.File, t.Line = line.File, line.Line
	}
}

// grownLine finds the line whose time exceeds its counterpart's by most. An edit shifts the numbers of lines
// and keeps their order, so counterparts are found as a diff finds them, with like times for like text.
func grownLine(costlier, cheaper map[result.Frame]float64) (grown result.Frame) {
	inOrder := func(a, b result.Frame) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) }
	ours, theirs := slices.SortedFunc(maps.Keys(costlier), inOrder), slices.SortedFunc(maps.Keys(cheaper), inOrder)
	// alike[i][j] scores the best alignment of ours[i:] with theirs[j:].
	alike := make([][]float64, len(ours)+1)
	for i := len(ours); i >= 0; i-- {
		alike[i] = make([]float64, len(theirs)+1)
		for j := len(theirs) - 1; i < len(ours) && j >= 0; j-- {
			a, b := costlier[ours[i]], cheaper[theirs[j]]
			alike[i][j] = max(alike[i+1][j], alike[i][j+1], alike[i+1][j+1]+min(a, b)*min(a, b)/max(a, b))
		}
	}
	most, j := math.Inf(-1), 0
	for i, line := range ours {
		for j < len(theirs) && alike[i][j] == alike[i][j+1] {
			j++
		}
		excess := costlier[line]
		if j < len(theirs) && alike[i][j] > alike[i+1][j] {
			excess -= cheaper[theirs[j]]
			j++
		}
		if excess > most {
			most, grown = excess, line
		}
	}
	return grown
}
