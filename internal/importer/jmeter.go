package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"abreast/internal/lists"
	"abreast/internal/study"
)

// fallbackOrigin is for a plan that names no server.
const fallbackOrigin = "http://localhost:8080"

// plan is a JMeter plan on its way to a draft.
type plan struct {
	*draft
	// constants are the user defined variables, which are written out wherever they are used.
	constants map[string]string
	// known holds the variables that the workload at hand has by now, each with its name in the study.
	known map[string]string
	// unset gives the variable of the environment that stands for one of the plan's.
	unset map[string]string
	group *group
	// lost names what requests to other servers captured.
	lost []string
	// setup is what the setUp thread groups send.
	setup []*step
	// visits counts the parts gone through, with loops written out.
	visits int
	// version is that of the JMeter that saved the plan.
	version string
	// byDefault has the origin of each request that goes to the host of its request defaults.
	byDefault []string
	// proxied is the first request that goes through a proxy.
	proxied *element
	// dropped says why requests were left out.
	dropped []string
}

// group is the thread group at hand.
type group struct {
	*workload
	threads int
	sources []source
	// before is the wait before the first step, which thus follows the last.
	before wait
	once   bool
	// newUsers says that each iteration is meant as another user's.
	newUsers bool
	pacers   map[*element]*pacer
}

func (d *draft) readPlan(text string) error {
	d.source = "a JMeter plan"
	root, version, err := parsePlan(text)
	if err != nil {
		return err
	}
	p := &plan{draft: d, version: version, constants: map[string]string{}, unset: map[string]string{}}
	p.define(root.property("TestPlan.user_defined_variables"))
	var others []string
	hasHTTP := false
	root.walk(func(e *element) {
		switch {
		case e.tag == "Arguments":
			p.define(e)
		case e.isHTTP():
			hasHTTP = true
		case e.isSampler():
			others = append(others, e.String())
		}
	})
	if !hasHTTP {
		return errors.New(lists.Join(": it has only ", "the plan has no enabled HTTP request, and a study can send nothing else", some(others, ", ")))
	}
	if err := p.readGroups(root); err != nil {
		return err
	}
	if p.proxied != nil {
		return fmt.Errorf("%s goes through a proxy, which a study cannot, and without it may reach another server: remove the proxy from the plan", p.proxied)
	}
	return p.keepOneServer()
}

func (p *plan) readGroups(root *element) error {
	var groups []*group
	for _, e := range root.children {
		switch {
		case !e.enabled():
			p.noteDisabled(e)
		case e.tag == "PostThreadGroup":
			p.leaveOut(e, "clean up in an after_stop hook")
		case e.isGroup():
			if err := p.readGroup(e, scopeOf(root)); err != nil {
				return fmt.Errorf("%s: %w", e, err)
			}
			if e.tag != "SetupThreadGroup" {
				groups = append(groups, p.group)
			}
		case e.isSampler() || e.isController():
			p.leaveOut(e, "it is in no thread group")
		}
	}
	for _, g := range groups {
		if g.setup = p.setup; root.is("TestPlan.serialize_threadgroups") {
			g.pace([]*group{g})
		} else {
			g.pace(groups)
		}
	}
	if len(p.workloads) > 1 && !root.is("TestPlan.serialize_threadgroups") {
		p.note("The thread groups run side by side in JMeter; here each is a workload, measured alone. Use `mix` to blend them.")
	}
	return nil
}

func (p *plan) readGroup(e *element, scope []*element) error {
	g := &group{workload: &workload{name: p.workloadName(e.title()), noWarmup: true, cookies: new(false)}, pacers: map[*element]*pacer{}}
	p.group, p.known = g, map[string]string{}
	if err := p.readThreads(e); err != nil || g.threads == 0 {
		return err
	}
	for _, part := range scope {
		p.readSource(part)
	}
	e.walk(p.readSource)
	if err := p.readChildren(e, scope); err != nil {
		return err
	}
	if e.tag == "SetupThreadGroup" {
		p.note("%s is sent once, as `setup`, whatever its threads and loops.", e)
		p.setup = append(p.setup, g.all()...)
		for _, s := range g.all() {
			s.think = wait{}
		}
		if len(g.usedSources()) > 0 {
			return errors.New("its requests use a counter or a CSV file, which `setup` cannot: disable it, and write it as `setup` with `repeat` and ${i}")
		}
		return nil
	}
	if len(g.steps) == 0 {
		p.leaveOut(e, "it repeats no request that can be converted")
		return nil
	}
	last := g.steps[len(g.steps)-1]
	last.think = last.think.plus(g.before)
	p.workloads = append(p.workloads, g.workload)
	return p.writeData()
}

// endless is how long a workload lasts for a group that loops until it is stopped.
const endless = 30 * time.Second

func (p *plan) readThreads(e *element) error {
	g, loop := p.group, e.property("ThreadGroup.main_controller")
	g.newUsers = strings.TrimSpace(e.get("ThreadGroup.same_user_on_next_iteration")) == "false"
	if e.tag != "ThreadGroup" && e.tag != "SetupThreadGroup" {
		p.note("The load shape of %s is left out: set `connections` and `duration`, or `stages`.", e)
		g.threads, g.connections = 1, 1
		return nil
	}
	threads := p.number(e, "ThreadGroup.num_threads", 1)
	if threads > study.MaxConnections {
		return fmt.Errorf("it has %.0f threads, and the limit is %d", threads, study.MaxConnections)
	}
	if g.threads = max(int(threads), 0); g.threads == 0 {
		p.leaveOut(e, "it has no threads")
		return nil
	}
	ramp := p.span(e, "ThreadGroup.ramp_time", time.Second)
	if g.threads == 1 {
		ramp = 0 // the first thread starts at once
	}
	if e.is("ThreadGroup.scheduler") {
		g.duration = p.span(e, "ThreadGroup.duration", time.Second)
		if p.span(e, "ThreadGroup.delay", time.Second) > 0 {
			p.note("The start-up delay of %s is left out.", e)
		}
	}
	switch loops := p.number(loop, "LoopController.loops", 1); {
	case loops == 0:
		g.threads = 0
		p.leaveOut(e, "its loop count is 0")
		return nil
	case loops >= 1 && g.duration > 0:
		p.note("%s ends at its loop count or its duration, whichever comes first; here it runs for its duration.", e)
	case loops >= 1:
		g.iterations = int64(min(loops, 1e9)) * int64(g.threads)
	case g.duration == 0 && e.tag == "ThreadGroup":
		g.duration = ramp + endless
		p.note("%s loops until it is stopped; here it runs for %s.", e, g.duration)
	}
	if action := e.get("ThreadGroup.on_sample_error"); strings.HasPrefix(action, "stop") {
		p.note("%s stops on an error (%s); here errors are counted.", e, action)
	}
	if g.ramp(ramp); ramp > 0 && g.iterations > 0 {
		p.note("The threads of %s share their loops here, so those that start first do more of them.", e)
	}
	return nil
}

func (g *group) ramp(over time.Duration) {
	switch {
	case over == 0:
		g.connections = g.threads
	case g.duration > over:
		g.stages = []study.Stage{{To: g.threads, Over: study.Duration(over)}, {To: g.threads, Over: study.Duration(g.duration - over)}}
		g.duration = 0
	case g.duration > 0:
		reached := math.Ceil(float64(g.threads) * float64(g.duration) / float64(over))
		g.stages, g.duration = []study.Stage{{To: int(reached), Over: study.Duration(g.duration)}}, 0
	default:
		g.stages = []study.Stage{{To: g.threads, Over: study.Duration(over)}}
	}
}

// scopeOf lists the parts right below an element that apply to every sampler below it.
func scopeOf(e *element) []*element {
	return slices.DeleteFunc(slices.Clone(e.children), func(part *element) bool {
		return !part.enabled() || part.isSampler() || part.isController() || part.isGroup()
	})
}

func (p *plan) readChildren(parent *element, outer []*element) error {
	if p.visits += 1 + len(parent.children); p.visits > 100*maxSteps {
		return errTooLong
	}
	scope := slices.Concat(outer, scopeOf(parent))
	for _, e := range parent.children {
		if len(p.group.steps)+len(p.group.login) > maxSteps {
			return errTooLong
		}
		if e.enabled() && e.isSampler() {
			p.countSampler(slices.Concat(scope, scopeOf(e)))
		}
		switch {
		case !e.enabled():
			p.noteDisabled(e)
		case e.isHTTP():
			p.readSampler(e, slices.Concat(scope, scopeOf(e)))
		case e.tag == "TestAction" && strings.TrimSpace(e.get("ActionProcessor.action")) == "1":
			pause := p.span(e, "ActionProcessor.duration", time.Millisecond)
			p.group.pause(p.timers(slices.Concat(scope, scopeOf(e))).plus(wait{pause, pause}))
			for _, part := range scopeOf(e) {
				if strings.HasSuffix(part.kind(), "Timer") {
					p.applyPart(nil, part) // it names a timer that a study lacks
				}
			}
		case e.isSampler():
			p.leaveOut(e, "only HTTP requests and pauses are converted")
		case e.isController():
			if err := p.readController(e, scope); err != nil {
				return err
			}
		}
	}
	return nil
}

var errTooLong = fmt.Errorf("with its loops written out it has over %d requests: lower the count of an inner loop", maxSteps)

func (p *plan) readController(e *element, scope []*element) error {
	switch e.tag {
	case "GenericController", "RecordingController":
	case "TransactionController":
		p.note("%s has no time of its own: each of its requests is timed.", e)
	case "OnceOnlyController":
		defer func(once bool) { p.group.once = once }(p.group.once)
		p.group.once = true
	case "LoopController":
		loops := p.number(e, "LoopController.loops", 1)
		if loops < 0 {
			p.note("%s loops for ever; here its requests are sent once in each iteration.", e)
			break
		}
		if loops > maxSteps {
			return errTooLong
		}
		for range int(loops) {
			if err := p.readChildren(e, scope); err != nil {
				return err
			}
		}
		return nil
	default:
		p.leaveOut(e, "a flow has no branches; `mix` picks among flows by weight")
		return nil
	}
	return p.readChildren(e, scope)
}

// pause adds a wait before the next step. A study waits after a step, so it goes to the one before.
func (g *group) pause(w wait) {
	switch {
	case g.once:
	case len(g.steps) == 0:
		g.before = g.before.plus(w)
	default:
		last := g.steps[len(g.steps)-1]
		last.think = last.think.plus(w)
	}
}

func (p *plan) noteDisabled(e *element) {
	if e.tag != "ResultCollector" {
		p.note("%s is disabled, and so left out.", e)
	}
}

// leaveOut names a part, and all that goes with it.
func (p *plan) leaveOut(e *element, why string) {
	var inside []string
	e.walk(func(part *element) {
		if !e.isSampler() || !part.isPacer() { // that timer still paces the group
			inside = append(inside, part.String())
		}
	})
	if e.isSampler() || e.isController() || e.isGroup() {
		p.dropped = lists.AppendNew(p.dropped, sentence("%s is left out: %s.", e, why))
	}
	if len(inside) > 0 {
		why += ". So are its parts: " + some(inside, ", ")
	}
	p.note("%s is left out: %s.", e, why)
}

// keepOneServer leaves out the requests to any server but the plan's own: that of its request
// defaults, else that of the page that a browser recorded, else the busiest.
func (p *plan) keepOneServer() error {
	var steps []*step
	var origins []string
	for _, w := range p.workloads {
		for _, s := range w.steps {
			steps, origins = append(steps, s), append(origins, s.origin)
		}
	}
	if len(steps) == 0 {
		return fmt.Errorf("none of its requests can be converted:\n  %s", some(p.dropped, "\n  "))
	}
	recorded, _ := ownOrigin(steps)
	byDefault := slices.DeleteFunc(p.byDefault, func(origin string) bool { return !slices.Contains(origins, origin) })
	p.origin = cmp.Or(busiest(byDefault), recorded, busiest(origins))
	for _, w := range p.workloads {
		w.setup, w.login, w.steps = p.onServer(w.setup), p.onServer(w.login), p.onServer(w.steps)
		p.replaceLostCaptures(w)
	}
	if strings.HasPrefix(p.origin, "https:") {
		p.note("JMeter accepts any certificate, and a study does not: add `ca` or `insecure: true` for a private one.")
	}
	p.workloads = slices.DeleteFunc(p.workloads, func(w *workload) bool { return len(w.steps) == 0 })
	return nil
}

func (p *plan) onServer(steps []*step) []*step {
	return slices.DeleteFunc(slices.Clone(steps), func(s *step) bool {
		if s.origin != p.origin {
			p.note("%s is left out, with its checks and its wait: it goes to %s, and a study loads one server.", s.label(), s.origin)
			for _, c := range s.captures {
				p.lost = append(p.lost, c.name)
			}
		}
		return s.origin != p.origin
	})
}

// replaceLostCaptures takes from the environment what only a request to another server captured.
func (p *plan) replaceLostCaptures(w *workload) {
	for _, name := range p.lost {
		if !slices.ContainsFunc(w.all(), func(s *step) bool { return s.captured(name) }) {
			p.environment(name, "what a request to another server captured")
		}
	}
}

// number reads a property that may hold variables.
func (p *plan) number(e *element, name string, fallback float64) float64 {
	text := strings.TrimSpace(p.expand(e.get(name)))
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		p.note("In %s, %s is %s, which is no fixed number: %v is used.", e, name, e.get(name), fallback)
		return fallback
	}
	return n
}

func (p *plan) span(e *element, name string, unit time.Duration) time.Duration {
	return time.Duration(min(max(p.number(e, name, 0)*float64(unit), 0), float64(study.MaxDuration)))
}
