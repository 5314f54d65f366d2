package study

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"abreast/internal/lists"
	"abreast/internal/result"
)

// Cell is a workload with one value for each variable of its matrix, and with every default filled in.
// Its steps are all in Mix.
type Cell struct {
	Workload
	Params result.Params
	// Table holds the rows of the data file.
	Table *Table
	TLS   TLS
	// OfStart names the matrix variables that the workload never uses. They are passed to the subjects' starts.
	OfStart []string
	// AnyDuration is true where the Duration is the default, which automatic rounds, `size` and `bisect` may change.
	AnyDuration bool
	// Spare is true where the Connections beyond the default number are opened only when all others are busy.
	Spare bool `json:",omitempty"`
}

// SetupNeedsLogin reports whether the setup uses what the login captures. Otherwise the setup
// comes first, since it may make the account.
func (c *Cell) SetupNeedsLogin() bool {
	for i := range c.Setup {
		if slices.ContainsFunc(c.Setup[i].Variables(), func(name string) bool { return captures(c.Login, name) && !captures(c.Setup[:i], name) }) {
			return true
		}
	}
	return false
}

// Shape says how the cell's load is driven.
func (c *Cell) Shape() result.Shape {
	switch {
	case c.Kafka != nil:
		return result.ShapeDrain
	case c.K6 != "":
		return result.ShapeK6
	case c.Capacity != nil:
		return result.ShapeCapacity
	case c.Until == UntilFailure:
		return result.ShapeBreakpoint
	case len(c.Stages) > 0:
		return result.ShapeStages
	case c.Rate > 0:
		return result.ShapeRate
	case c.Iterations > 0:
		return result.ShapeIterations
	}
	return result.ShapeClosed
}

// AllSteps lists the steps of every flow, in order.
func (c *Cell) AllSteps() []Step {
	var steps []Step
	for _, flow := range c.Mix {
		steps = append(steps, flow.Steps...)
	}
	return steps
}

// StepNames lists each name once.
func (c *Cell) StepNames() []string {
	var names []string
	for _, step := range c.AllSteps() {
		names = lists.AppendNew(names, step.Name)
	}
	return names
}

// Bounds are the cell's thresholds as the record has them.
func (c *Cell) Bounds() []result.Threshold {
	var bounds []result.Threshold
	for _, t := range c.Thresholds {
		bounds = append(bounds, result.Threshold(t))
	}
	return bounds
}

// cells checks a workload and gives its cells, with the values in set in place of its matrix's.
func (s *Study) cells(w *Workload, set map[string][]string) []*Cell {
	var cells []*Cell
	var shared *Cell
	ofStart := s.unusedAxes(w)
	if len(ofStart) > 0 && w.After != "" && w.K6 == "" {
		s.source.fail(&w.Matrix, "nothing uses ${%s}, since %s reuses processes that have already started: remove it, or remove after", ofStart[0], w.Name)
	}
	for _, params := range s.combinations(w, set) {
		own := w
		if s.source.varied[w] {
			own = &Workload{}
			(&decoder{source: s.source, params: params}).decode(s.source.nodes[w], reflect.ValueOf(own).Elem())
			own.Name, s.source.nodes[&own.Name] = w.Name, s.source.nodes[&w.Name]
		}
		if shared == nil || own != w {
			shared = s.completeWorkload(own, shared)
		}
		cell := *shared
		cell.Params, cell.OfStart = params, ofStart
		s.applyParams(&cell, w)
		s.fitPhases(&cell, own)
		s.checkProtocols(&cell, own)
		s.varyDependencies(&cell, w)
		cells = append(cells, &cell)
		if cell.Cold != cells[0].Cold || !slices.Equal(cell.Thresholds, cells[0].Thresholds) {
			s.source.fail(&w.Name, "cold and thresholds apply to all cells of %s, so they cannot use its matrix: split it into several workloads", w.Name)
		}
	}
	return cells
}

// completeWorkload checks a workload and fills in its defaults. Files are read only if no other cell has.
func (s *Study) completeWorkload(w *Workload, other *Cell) *Cell {
	s.checkName(&w.Name)
	s.checkEnv(&w.Env)
	fillIn(w.Env, s.fileVariables)
	s.checkConstants(&w.Vars)
	s.checkShape(w)
	s.checkLinks(w)
	c := &Cell{Workload: *w}
	c.Step, c.Steps = Step{}, nil
	c.Mix = s.completeFlows(w)
	c.Login = s.completeEarlySteps(w.Login, w.Headers, timed)
	c.Setup = s.completeEarlySteps(w.Setup, w.Headers, untimed)
	shareFollow(w.Follow, c.Login)
	shareFollow(w.Follow, c.Setup)
	for _, flow := range c.Mix {
		shareFollow(w.Follow, flow.Steps)
	}
	c.TLS = s.readTLS(w)
	if other != nil {
		c.Table = other.Table
	} else {
		s.readFiles(w, c)
	}

	c.Connections = cmp.Or(c.Connections, DefaultConnections)
	if len(c.Stages) > 0 {
		c.Connections = slices.MaxFunc(c.Stages, func(a, b Stage) int { return a.To - b.To }).To
	} else if c.Iterations == 0 && c.K6 == "" && c.Kafka == nil {
		c.Duration, c.AnyDuration = cmp.Or(c.Duration, DefaultDuration), c.Duration == 0
	}
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	c.Warmup.Max = cmp.Or(c.Warmup.Max, DefaultWarmupMax)
	if c.Cold {
		c.Warmup = Warmup{Fixed: true}
	}
	if !s.source.given(&w.Limits) && w.Limits == (Limits{}) {
		c.Limits = s.Limits
	}
	if c.Cookies == nil {
		keep := len(c.Login) > 0 || slices.ContainsFunc(c.Mix, func(f Flow) bool { return len(f.Steps) > 1 || slices.ContainsFunc(f.Steps, Step.Follows) })
		c.Cookies = &keep
	}
	if c.Dependencies = s.startOf(w).Dependencies; c.Dependencies == nil {
		c.Dependencies = namesOf(s.Dependencies)
	}
	c.Phases = s.completePhases(w, c)
	s.checkThresholds(w, c)
	if c.K6 != "" {
		c.K6 = s.path(c.K6)
	}
	if c.Kafka != nil {
		c.Kafka = s.completeKafka(w, c.Dependencies)
	}
	c.Ignore, c.Unordered = slices.Concat(s.Ignore, c.Ignore), slices.Concat(s.Unordered, c.Unordered)
	return c
}

// startOf gives the workload that starts the processes on which w runs.
func (s *Study) startOf(w *Workload) *Workload {
	for _, earlier := range slices.Backward(s.Workloads) {
		if earlier.Name == w.After {
			w = earlier
		}
	}
	return w
}

func (s *Study) readFiles(w *Workload, c *Cell) {
	var err error
	if _, err = encodingCalled(w.Encoding); err != nil {
		s.source.fail(&w.Encoding, "%v", err)
	} else if w.Data != "" {
		if c.Table, err = s.readTable(w.Data, w.Encoding, c.unresolved(s.subjectVars())); err != nil {
			s.source.fail(&w.Data, "%v", err)
		}
	}
	if w.Encoding != "" && w.Data == "" && !s.source.failedAt(&w.Data) {
		s.source.fail(&w.Encoding, "`encoding` describes a data file, and this workload has none: add data, or remove encoding")
	}
	if w.K6 != "" {
		if _, err = ReadFile(s.path(w.K6), MaxUploadBytes); err != nil {
			s.source.fail(&w.K6, "%v", err)
		}
	}
}

func (s *Study) checkThresholds(w *Workload, c *Cell) {
	parts := append(c.StepNames(), c.PhaseNames()...)
	for i, t := range w.Thresholds {
		if t.Step != "" && !slices.Contains(parts, t.Step) {
			s.source.fail(&w.Thresholds[i], "%s has no step %q: %s", w.Name, t.Step, Suggest(t.Step, parts))
		}
		if t.Metric == "goodput" && w.Deadline == 0 && len(w.Phases) == 0 {
			s.source.fail(&w.Thresholds[i], "goodput counts the successes within a deadline, and %s has none: add `deadline`", w.Name)
		}
	}
}

func (s *Study) completeKafka(w *Workload, dependencies []string) *Kafka {
	k := *w.Kafka
	inRange(s, &w.Kafka.Partitions, "partitions", 1, 1000)
	inRange(s, &w.Kafka.Messages, "messages", 1, MaxMessages)
	k.Broker = cmp.Or(k.Broker, BuiltinKafka)
	k.Partitions, k.Messages = cmp.Or(k.Partitions, 1), cmp.Or(k.Messages, 1000)
	if !slices.Contains(dependencies, k.Broker) {
		s.source.fail(&w.Kafka, "%s needs the broker %q: add `%[2]s: {builtin: kafka}` or its addr to the dependencies", w.Name, k.Broker)
	}
	if echo := find(s.Dependencies, k.Calls); k.Calls != "" && (echo == nil || echo.Builtin != BuiltinEcho || !slices.Contains(dependencies, k.Calls)) {
		s.source.fail(&w.Kafka.Calls, "%q is not a built-in echo among the dependencies of %s: add it, or remove calls", k.Calls, w.Name)
	}
	for _, name := range s.variablesIn(&w.Kafka.Value, k.Value) {
		if name != VarI && name != VarNow && axisOf(w, name) == nil {
			s.source.fail(&w.Kafka.Value, "a message has no ${%s}: use ${i}, ${now} or the matrix", name)
		}
	}
	if strings.TrimSpace(k.Value) == "" {
		k.Value = `{"id": ${i}, "sent_ms": ${now}}`
	}
	return &k
}
