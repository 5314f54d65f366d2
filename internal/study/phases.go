package study

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"abreast/internal/lists"
	"abreast/internal/number"
)

// Phase is one stretch of a workload's unbroken load.
type Phase struct {
	// Name names the phase in reports and thresholds.
	Name string `json:"name" yaml:"name"`
	// For is the phase's length.
	For Duration `json:"for" yaml:"for"`
	// Faults gives what goes wrong with each of some dependencies, by name.
	Faults map[string]Fault `json:"faults,omitempty" yaml:"faults"`
}

// Fault is what goes wrong with a dependency. In a file, down, hang or reset alone stands for that key with true.
type Fault struct {
	// Delay is added to each call: a duration, or a range such as 5ms..50ms.
	Delay Wait `json:"delay,omitzero" yaml:"delay"`
	// Errors is the share of calls that the built-in echo responds to with status 503.
	Errors Share `json:"errors,omitempty" yaml:"errors"`
	// Hang is the share of calls that never get a response, or true for all. Their connections are reset when the phase ends.
	Hang Share `json:"hang,omitempty" yaml:"hang"`
	// Reset is the share of calls whose connection is reset, or true for all.
	Reset Share `json:"reset,omitempty" yaml:"reset"`
	// Down resets the dependency's connections, and refuses new ones.
	Down bool `json:"down,omitempty" yaml:"down"`
}

// Set reads the short form.
func (f *Fault) Set(text string) error {
	known, ok := map[string]Fault{"down": {Down: true}, "hang": {Hang: 1}, "reset": {Reset: 1}}[strings.ToLower(text)]
	if *f = known; !ok {
		return fmt.Errorf("%q is not a fault: write down, hang or reset, or a map like {errors: 50%%, delay: 2s}", text)
	}
	return nil
}

// String describes the fault, as in "50% errors, 2s delay".
func (f Fault) String() string {
	share := func(s Share, what string) string {
		if s == 0 {
			return ""
		}
		return number.Percent(float64(s)) + " " + what
	}
	delay := ""
	if f.Delay.Max > 0 {
		delay = f.Delay.String() + " delay"
	}
	if f.Down {
		return "down"
	}
	return lists.Join(", ", share(f.Errors, "errors"), share(f.Hang, "hangs"), share(f.Reset, "resets"), delay)
}

// Share is a part of some calls, written as 50%, or as true for all of them.
type Share float64

// Set reads the written form.
func (s *Share) Set(text string) error {
	if all, ok := parseBool(text); ok {
		*s = Share(count(all))
		return nil
	}
	var p Percent
	if err := p.Set(text); err != nil || p > 1 {
		return fmt.Errorf("%q is not a share of the calls: write it like 50%%, up to 100%%, or as true", text)
	}
	*s = Share(p)
	return nil
}

const (
	shortestPhase = 100 * time.Millisecond
	// mostSpare bounds the connections of a workload with phases that does not give their number.
	mostSpare = 5000
)

// completePhases checks a workload's phases, and gives them without the faults that do nothing.
func (s *Study) completePhases(w *Workload, c *Cell) (phases []Phase) {
	if len(w.Phases) > MaxPhases {
		s.source.fail(&w.Phases, "there are %d phases, and the limit is %d: split the workload", len(w.Phases), MaxPhases)
		return nil
	}
	for i := range w.Phases {
		p := &w.Phases[i]
		switch {
		case p.Name == "":
			s.source.fail(p, "this phase has no name: write it like {name: failing, for: 5s}")
		case slices.ContainsFunc(phases, func(o Phase) bool { return o.Name == p.Name }) || slices.Contains(c.StepNames(), p.Name):
			s.source.fail(&p.Name, "%q already names a phase or a step of %s: rename one", p.Name, w.Name)
		default:
			s.checkName(&p.Name)
		}
		if !s.source.given(&p.For) && p.For == 0 {
			s.source.fail(p, "this phase has no length: add one like `for: 5s`")
		} else if p.For.D() < shortestPhase && !s.source.failedAt(&p.For) {
			s.source.fail(&p.For, "a phase must last at least %s", shortestPhase)
		}
		for _, name := range slices.Sorted(maps.Keys(p.Faults)) {
			s.checkFault(entry{&p.Faults, name}, name, p.Faults[name], c)
		}
		if node := s.source.nodes[&p.Faults]; node != nil && p.Faults != nil {
			for _, pair := range s.source.pairs(node) {
				if len(pair.value.Content) == 0 && (isNull(pair.value) || pair.value.Value == "") {
					s.source.failAt(pair.key, "this names no fault: write it like {errors: 50%%, delay: 2s}, or down")
				}
			}
		}
		own := Phase{Name: p.Name, For: p.For, Faults: maps.Clone(p.Faults)}
		maps.DeleteFunc(own.Faults, func(_ string, f Fault) bool { return f == Fault{} })
		phases = append(phases, own)
	}
	return phases
}

func (s *Study) checkFault(at entry, name string, f Fault, c *Cell) {
	d := find(s.Dependencies, name)
	switch {
	case d == nil && len(s.Dependencies) == 0:
		s.source.fail(at, "there is no dependency %q: add it under `dependencies`, and have the service use its address", name)
	case d == nil:
		s.source.fail(at, "there is no dependency %q: %s", name, Suggest(name, namesOf(s.Dependencies)))
	case !slices.Contains(c.Dependencies, name):
		s.source.fail(at, "%s is not started for %s: add it to the workload's `dependencies`", name, c.Name)
	case d.Builtin == BuiltinKafka:
		s.source.fail(at, "Kafka tells its clients its own address, so they would pass any fault by: remove this one")
	case f.Errors > 0 && d.Builtin != BuiltinEcho:
		s.source.fail(at, "only the built-in echo can respond with errors, and %s is reached over plain TCP: use delay, hang, reset or down", name)
	case f.Down && f != Fault{Down: true}:
		s.source.fail(at, "a dependency that is down takes no calls, so it can have no other fault: remove one")
	case f.Errors+f.Hang+f.Reset > 1+1e-9:
		s.source.fail(at, "errors, hangs and resets add up to more than 100%% of the calls: lower one")
	}
}

// fitPhases sets the duration, the deadline and the default connections of a cell that has phases.
func (s *Study) fitPhases(c *Cell, w *Workload) {
	if len(c.Phases) == 0 {
		return
	}
	if c.Rate == 0 && !s.source.failedAt(&w.Rate) {
		s.source.fail(&w.Phases, "phases need a fixed rate, since a closed loop eases off and hides a collapse: add `rate`, at about half of what the service can take")
	}
	if c.Duration, c.AnyDuration = lengthOf(c.Phases), false; c.Duration.D() > MaxDuration {
		s.source.fail(&w.Phases, "the phases last longer than %.0fh: shorten them", MaxDuration.Hours())
	}
	c.Deadline = cmp.Or(c.Deadline, c.Timeout)
	if _, inMatrix := c.Params.Get("connections"); w.Connections == 0 && !inMatrix {
		c.Connections, c.Spare = int(min(max(math.Ceil(c.Rate*c.Timeout.D().Seconds()), DefaultConnections), mostSpare)), true
	}
}

func lengthOf(phases []Phase) (length Duration) {
	for _, p := range phases {
		length += p.For
	}
	return length
}

// PhaseNames lists the cell's phases.
func (c *Cell) PhaseNames() (names []string) {
	for _, p := range c.Phases {
		names = append(names, p.Name)
	}
	return names
}

// Faulty names the dependencies that have a fault in some phase.
func (c *Cell) Faulty() (names []string) {
	for _, p := range c.Phases {
		names = lists.AppendNew(names, slices.Sorted(maps.Keys(p.Faults))...)
	}
	return names
}

// dropPhases takes away a cell's phases, with their thresholds and the duration and connections that they set.
func (c *Cell) dropPhases() {
	if len(c.Phases) == 0 {
		return
	}
	c.Thresholds = slices.DeleteFunc(slices.Clone(c.Thresholds), func(t Threshold) bool { return slices.Contains(c.PhaseNames(), t.Step) })
	if c.Spare {
		c.Connections = DefaultConnections
	}
	c.Phases, c.Duration, c.Spare = nil, 0, false
}
