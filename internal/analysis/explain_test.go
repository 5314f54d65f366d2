package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"abreast/internal/result"
)

// program gives the µs for each request under each stack, which is written from the outermost caller, between spaces.
type program map[string]float64

// shop costs 100 µs a request, in some large functions and many small ones.
func shop() program {
	const handler = "net/http.(*conn).serve main.handle "
	p := program{
		"net/http.(*conn).serve syscall.write [kernel]": 30, "net/http.(*conn).serve syscall.read [kernel]": 10,
		"runtime.gcBgMarkWorker runtime.scanobject": 5, handler + "main.price": 10, handler + "main.render encoding/json.Marshal": 15,
	}
	for i := range 60 {
		p[fmt.Sprint("net/http.(*conn).serve net/http.helper", i)] = 30 / 4.68 / float64(i+1)
	}
	return p
}

func (p program) with(stack string, micros float64) program {
	p["net/http.(*conn).serve main.handle "+stack] += micros
	return p
}

// frameNamed reads NAME or NAME@FILE:LINE.
func frameNamed(text string) *result.Frame {
	name, place, placed := strings.Cut(text, "@")
	if !placed {
		return &result.Frame{Function: name, File: "shop.go", Line: len(name)}
	}
	file, number, _ := strings.Cut(place, ":")
	line, _ := strconv.Atoi(number)
	return &result.Frame{Function: name, File: file, Line: line}
}

// profiled simulates a run in which each subject's profile has about 1,000 samples. The machine's speed
// differs by 15% between rounds, and each stack's cost by up to 15% between starts.
func profiled(random *rand.Rand, rounds int, old, changed program) *result.Record {
	record := study(rounds, "old", "new")
	record.Run.Revisions = true
	var levels []float64
	for range rounds {
		levels = append(levels, math.Exp(0.15*random.NormFloat64()))
	}
	frames := map[string]*result.Frame{}
	return edit(record, "", func(t *result.Trial) {
		p, cpu := map[string]program{"old": old, "new": changed}[t.Subject], 0.0
		t.Profile = &result.Profile{}
		for i, text := range largestFirst(p) {
			micros := p[text] * math.Exp(0.05*float64(i%4)*random.NormFloat64())
			cpu += micros
			stack := result.Stack{Seconds: distuv.Poisson{Lambda: 10 * micros, Src: random}.Rand() / 1000}
			for name := range strings.FieldsSeq(text) {
				if frames[name] == nil {
					frames[name] = frameNamed(name)
				}
				stack.Frames = append(stack.Frames, frames[name])
			}
			if stack.Seconds > 0 {
				t.Profile.Stacks = append(t.Profile.Stacks, stack)
			}
		}
		speedUp(t, 98/(cpu*levels[t.Round-1]))
	})
}

func moved(s *Summary, kind ExplanationKind) []Explanation {
	return slices.DeleteFunc(slices.Clone(s.Explanations), func(e Explanation) bool { return e.Kind != kind || !e.Moved() })
}

func TestIdenticalProgramsRarelyAccuseAFunction(t *testing.T) {
	const runs = 300
	for _, rounds := range []int{4, 9} {
		random, accusing := rand.New(rand.NewPCG(1, uint64(rounds))), 0
		for range runs {
			accusing += min(len(moved(Analyse(profiled(random, rounds, shop(), shop())), KindFunction)), 1)
		}
		t.Logf("%d rounds: %d of %d runs accused a function", rounds, accusing, runs)
		if accusing > runs*8/100 {
			t.Errorf("with %d rounds, %d of %d runs accused a function", rounds, accusing, runs)
		}
	}
}

func TestAPlantedCostIsNamedFirst(t *testing.T) {
	const runs = 150
	for _, c := range []struct {
		stack, name string
		rounds      int
	}{{"main.audit crypto/sha256.Sum256 crypto/sha256.block", "main.audit", 4}, {"main.price", "main.price", 6}} {
		random, named, covered := rand.New(rand.NewPCG(2, 2)), 0, 0
		for range runs {
			functions := moved(Analyse(profiled(random, c.rounds, shop(), shop().with(c.stack, 10))), KindFunction)
			if len(functions) == 0 || functions[0].Name != c.name || functions[0].Verdict != Worse {
				continue
			}
			// The machine's mean speed in this run scales the cost.
			if named++; *functions[0].Low < 12 && *functions[0].High > 8.5 {
				covered++
			}
		}
		t.Logf("%s: named in %d of %d runs, with the size in its interval in %d", c.name, named, runs, covered)
		if covered < runs*9/10 {
			t.Errorf("%s was named in %d of %d runs, with the size in its interval in %d", c.name, named, runs, covered)
		}
	}
}

func TestAFunctionComesWithItsPlaceAndItsPath(t *testing.T) {
	s := analyse(t, profiled(rand.New(rand.NewPCG(3, 3)), 6, shop(), shop().with("main.render runtime.makeslice runtime.mallocgc", 40)))
	f := moved(s, KindFunction)[0]
	got := fmt.Sprint(f.Name, " ", f.File, ":", f.Line, " ", f.Path, " ", f.Callee, ", ", f.Group)
	if want := "main.render shop.go:11 [net/http.(*conn).serve main.handle main.render] runtime.makeslice, collector and allocator"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if groups := moved(s, KindGroup); len(groups) != 1 || groups[0].Name != "collector and allocator" {
		t.Errorf("these groups moved: %+v", groups)
	}
}

func TestTheLineThatGrewIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		old, changed program
		want         string
	}{
		"a new loop above a hotter one": {program{"main.f@a.go:10": 50}, program{"main.f@a.go:10": 25, "main.f@a.go:14": 50}, "main.f a.go:10"},
		"a new loop under a hotter one": {program{"main.f@a.go:10": 50}, program{"main.f@a.go:12": 50, "main.f@a.go:16": 25}, "main.f a.go:16"},
		"a new loop that is the hotter": {program{"main.f@a.go:10": 20}, program{"main.f@a.go:10": 20, "main.f@a.go:16": 30}, "main.f a.go:16"},
		"a loop that grew":              {program{"main.f@a.go:10": 60, "main.f@a.go:20": 10}, program{"main.f@a.go:13": 60, "main.f@a.go:23": 40}, "main.f a.go:23"},
		"a loop that is gone":           {program{"main.f@a.go:10": 50, "main.f@a.go:20": 25}, program{"main.f@a.go:10": 50}, "main.f a.go:20"},
		"namesakes in two scripts": {
			program{"get@cart/index.js:3": 60, "get@user/index.js:3": 10}, program{"get@cart/index.js:3": 40, "get@user/index.js:3": 40}, "get user/index.js:3",
		},
		"scripts in each revision's own copy": {
			program{"get@/old/cart.js:3": 60, "get@/old/user.js:3": 10}, program{"get@/new/cart.js:3": 60, "get@/new/user.js:3": 40}, "get /new/user.js:3",
		},
	} {
		functions := moved(analyse(t, profiled(rand.New(rand.NewPCG(6, 6)), 8, c.old, c.changed)), KindFunction)
		if len(functions) == 0 || fmt.Sprint(functions[0].Name, " ", functions[0].File, ":", functions[0].Line) != c.want {
			t.Errorf("%s: %+v, want %s first", name, functions, c.want)
		}
	}
}

func TestThePartsAddUpToCPUPerRequest(t *testing.T) {
	s := analyse(t, profiled(rand.New(rand.NewPCG(4, 4)), 6, shop(), shop().with("main.price", 50)))
	var groups, parts float64
	for _, e := range s.Explanations {
		if e.Kind == KindGroup {
			groups += e.Value
		}
	}
	for _, part := range s.CPUBreakdowns[1].Parts {
		parts += part.Value
	}
	whole := resultOf(t, s, "new", "cpu_per_request").Value
	for name, sum := range map[string]float64{"the groups": groups, "the breakdown": parts, "the call tree": s.CallTrees[0].Root.Value} {
		if math.Abs(sum/whole-1) > 0.01 {
			t.Errorf("%s: %g µs of %g", name, sum, whole)
		}
	}
}

func TestProgramsThatShareNoFunctionAreComparedByGroup(t *testing.T) {
	java := program{"io.netty.Loop.run shop.Api.get com.fasterxml.jackson.Writer.write": 60, "io.netty.Loop.run [kernel]": 40, "[collector]": 20}
	record := profiled(rand.New(rand.NewPCG(5, 5)), 6, shop(), java)
	record.Run.Revisions = false
	s := analyse(t, record)
	if groups := moved(s, KindGroup); groups[0].Name != "JSON" || groups[0].Verdict != Worse {
		t.Errorf("these groups moved: %+v", groups)
	}
	if slices.ContainsFunc(s.Explanations, func(e Explanation) bool { return e.Kind == KindFunction }) || len(s.CallTrees) != 2 || s.CallTrees[1].Baseline != "" {
		t.Errorf("functions were compared, in %d trees", len(s.CallTrees))
	}
	record = profiled(rand.New(rand.NewPCG(5, 5)), 6, shop(), shop().with("main.audit", 300))
	record.Run.Revisions = false
	if functions := moved(analyse(t, record), KindFunction); len(functions) == 0 || functions[0].Name != "main.audit" {
		t.Errorf("between two builds of one program, these moved: %+v", functions)
	}
}

func TestAProgramWithoutSymbolsSavesNothingInAnyGroup(t *testing.T) {
	record := profiled(rand.New(rand.NewPCG(5, 5)), 6, shop(), program{"[unknown]": 150, "[unknown] [kernel]": 40})
	record.Run.Revisions = false
	if groups := moved(analyse(t, record), KindGroup); len(groups) > 0 {
		t.Errorf("these groups moved: %+v", groups)
	}
}

func TestCountersNameWhatMoved(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*result.Trial)
		want   string
	}{
		"nothing":                            {func(*result.Trial) {}, ""},
		"more CPU, and so a longer queue":    {func(t *result.Trial) { speedUp(t, 0.5) }, "collector, CPU, CPU of db, kernel, latency, user code"},
		"one saturated thread on four cores": {func(t *result.Trial) { speedUp(t, 0.5); t.Usage.Cores = 4 }, "collector, CPU, CPU of db, kernel, latency, user code"},
		"a wait": {func(t *result.Trial) {
			speedUp(t, 0.5)
			t.Usage.CPUSeconds, t.Counters.BusiestSeconds, t.Dependencies[0].CPUSeconds = 2.45, 2.45, 0.5
		}, "latency, waiting"},
		"the collector": {func(t *result.Trial) { t.Counters.Collector.CPUSeconds = 2 }, "collector"},
		"page faults":   {func(t *result.Trial) { t.Counters.PageFaults = 10 * t.Load.OK }, "page faults"},
		"a few faults":  {func(t *result.Trial) { t.Counters.PageFaults = 100 }, ""},
	} {
		record := edit(study(4, "old", "new"), "", func(t *result.Trial) {
			t.Counters = &result.Counters{CPUSeconds: 4.9, KernelSeconds: 2, BusiestSeconds: 4.9, Collector: &result.Collector{CPUSeconds: 0.2}}
			t.Dependencies = []result.DependencyUse{{Name: "db", CPUSeconds: 1, Cores: 4}}
		})
		var worse []string
		for _, e := range moved(analyse(t, edit(record, "new", c.change)), KindCounter) {
			if e.Verdict == Worse {
				worse = append(worse, e.Name)
			}
		}
		slices.SortFunc(worse, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
		if got := strings.Join(worse, ", "); got != c.want {
			t.Errorf("%s: %q is worse, want %q", name, got, c.want)
		}
	}
}

func TestASaturatedSubjectOnABusyMachineWaitsForNothingElse(t *testing.T) {
	trial := &study(1, "a").Trials[0]
	trial.Usage.CPUSeconds, trial.Usage.Cores = 0.4*trial.Load.Seconds, 1
	if share := waitingOf(trial) / latencyOfTrial(trial); share < 0.5 {
		t.Errorf("on a quiet machine, where it is mostly idle, it waits for %.2f of its latency", share)
	}
	trial.Machine = &result.Machine{Other: 0.6}
	if share := waitingOf(trial) / latencyOfTrial(trial); share > 0.1 {
		t.Errorf("it waits for %.2f of its latency", share)
	}
}
