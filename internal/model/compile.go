package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"abreast/internal/lists"
	"abreast/internal/result"
	"abreast/internal/study"
)

// Workload is the cells of one workload, and its entry in the record.
type Workload struct {
	Cells []*Cell
	Entry result.Workload
}

// Compile gives the workloads of a plan.
func Compile(plan *study.Plan) []Workload {
	var workloads []Workload
	for _, cells := range plan.Cells {
		first := cells[0]
		w := Workload{Entry: result.Workload{
			Name: first.Name, Description: first.Description, Shape: first.Shape(), Cold: first.Cold,
			Steps: first.StepNames(), Thresholds: first.Bounds(), After: first.After, Writes: writes(first), Phases: first.PhaseNames(),
		}}
		for _, cell := range cells {
			w.Cells, w.Entry.Cells = append(w.Cells, compile(plan, cell)), append(w.Entry.Cells, cell.Params)
		}
		workloads = append(workloads, w)
	}
	for _, later := range slices.Backward(workloads) {
		if i := slices.IndexFunc(workloads, func(w Workload) bool { return w.Entry.Name == later.Entry.After }); i >= 0 {
			for _, cell := range workloads[i].Cells {
				for _, next := range later.Cells {
					cell.Start.Faulty = lists.AppendNew(cell.Start.Faulty, next.Start.Faulty...)
				}
			}
		}
	}
	return workloads
}

// Checks gives the study's checks as a cell, or nil where it has none. The cell has the dependencies
// that a workload needs, and the others if they are quick to start.
func Checks(plan *study.Plan, isQuick func(*study.Dependency) bool) *Cell {
	if len(plan.Checks) == 0 {
		return nil
	}
	first := plan.Cells[0][0]
	cell := &study.Cell{TLS: first.TLS, Workload: study.Workload{
		Name: "checks", Mix: []study.Flow{{Steps: plan.Checks}}, Cookies: new(true), Limits: plan.Limits,
		Ignore: plan.Ignore, Unordered: plan.Unordered, HTTP2: first.HTTP2,
	}}
	for _, cells := range plan.Cells {
		cell.Dependencies = append(cell.Dependencies, cells[0].Dependencies...)
		cell.Params = append(slices.Clone(cells[0].Params), cell.Params...)
	}
	for _, d := range plan.Dependencies {
		if isQuick(d) {
			cell.Dependencies = append(cell.Dependencies, d.Name)
		}
	}
	return compile(plan, cell)
}

func compile(plan *study.Plan, c *study.Cell) *Cell {
	out := &Cell{
		Workload: c.Name, Params: c.Params, After: c.After, Protocol: HTTP, Pacing: pacingOf(plan, c), Warmup: c.Warmup, Cold: c.Cold,
		Start:      Start{Key: startKey(plan, c), Env: c.Env, Limits: c.Limits, Dependencies: plan.DependenciesOf(c), Faulty: c.Faulty()},
		Thresholds: c.Bounds(), Ignore: c.Ignore, Unordered: c.Unordered,
		Requests: Requests{
			Setup: c.Setup, Login: c.Login, SetupNeedsLogin: c.SetupNeedsLogin(), Flows: c.Mix, Data: c.Table, Constant: isConstant(plan, c),
			Timeout: c.Timeout.D(), Deadline: c.Deadline.D(), Cookies: *c.Cookies, KeepAlive: c.KeepAlive == nil || *c.KeepAlive, HTTP2: c.HTTP2, TLS: c.TLS,
		},
	}
	known := study.Merged(plan.Outside, c.Params.Map())
	out.Requests.Vars = study.Merged(known)
	for name, value := range c.Vars {
		out.Requests.Vars[name] = study.Expand(value, func(name string) (string, bool) { value, ok := known[name]; return value, ok })
	}
	switch {
	case c.K6 != "":
		out.Protocol, out.Script = K6, c.K6
	case c.Kafka != nil:
		out.Protocol, out.Topic, out.Warmup = Kafka, *c.Kafka, study.Warmup{Fixed: true}
		out.Topic.Value = study.Expand(out.Topic.Value, c.Params.Get)
	}
	return out
}

func pacingOf(plan *study.Plan, c *study.Cell) Pacing {
	p := Pacing{Connections: c.Connections, Streams: c.Streams, Threads: c.Threads, Duration: c.Duration.D(), Iterations: c.Iterations, Stages: c.Stages, Rate: c.Rate}
	for _, step := range c.AllSteps() {
		p.Think = max(p.Think, step.Think.Max.D())
	}
	switch {
	case c.Mix == nil:
		p.Kind = SelfPaced
	case c.Capacity != nil:
		p.Kind, p.Capacity = Capacity, *c.Capacity
	case c.Until == study.UntilFailure:
		p.Kind = Breakpoint
	case len(c.Phases) > 0:
		p.Kind, p.Phases, p.Spare = Phased, c.Phases, c.Spare
	case len(c.Stages) > 0:
		p.Kind = Ramp
	case c.Iterations > 0:
		p.Kind = Counted
	default:
		p.AnyDuration = c.AnyDuration && plan.Rounds == study.AutoRounds
	}
	return p
}

// isConstant decides Requests.Constant.
func isConstant(plan *study.Plan, c *study.Cell) bool {
	steps := c.AllSteps()
	return len(c.Login) == 0 && !slices.ContainsFunc(steps, func(step study.Step) bool {
		return len(steps) > 1 && !strings.HasPrefix(step.Request, "GET ") || slices.ContainsFunc(step.Variables(), func(name string) bool {
			_, inMatrix := c.Params.Get(name)
			_, inVars := c.Vars[name]
			_, inSubject := plan.Subjects[0].Vars[name]
			return !inMatrix && !inVars && !inSubject
		})
	})
}

// startKey holds all that a cell gives to a start: its limits, and the matrix values that a
// command, a variable or the setup uses. A cell that is cold, drains a topic, runs a script, ramps to
// failure or has phases needs a start of its own.
func startKey(plan *study.Plan, cell *study.Cell) string {
	if cell.Cold || cell.Mix == nil || cell.Until != "" || len(cell.Phases) > 0 {
		return cell.Params.String()
	}
	texts := slices.AppendSeq([]string{plan.Hooks.BeforeStart, plan.Hooks.AfterStop}, maps.Values(cell.Env))
	for _, s := range plan.Subjects {
		texts = slices.AppendSeq(append(texts, s.Commands(), s.Ready.Run), maps.Values(s.Env))
	}
	ofStart := slices.Clone(cell.OfStart)
	for _, d := range plan.DependenciesOf(cell) {
		texts = slices.AppendSeq(append(texts, d.Run, d.Ready.Run, d.Init.Run), maps.Values(d.Env))
		ofStart = append(ofStart, d.Varies...)
	}
	key := fmt.Sprint(cell.Limits)
	for i := range cell.Setup {
		key += fmt.Sprint(" ", cell.Setup[i].Repeat)
		for _, name := range cell.Setup[i].Variables() {
			texts = append(texts, "$"+name, cell.Vars[name])
		}
	}
	for _, p := range cell.Params {
		if slices.Contains(ofStart, p.Name) || slices.ContainsFunc(texts, func(text string) bool { return study.Mentions(text, p.Name) }) {
			key += fmt.Sprintf(" %s=%q", p.Name, p.Value)
		}
	}
	return key
}
