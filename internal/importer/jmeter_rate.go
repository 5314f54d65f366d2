package importer

import (
	"maps"
	"math"
	"slices"
	"strings"

	"abreast/internal/study"
)

// pacer is a throughput timer of a thread group. It paces the samplers in its scope, and no others.
type pacer struct {
	perSecond float64
	// samplers counts the samplers of one iteration that are in the timer's scope, converted or not.
	samplers int
	mode     pacerMode
}

// pacerMode says whose throughput a timer's number is.
type pacerMode int

const (
	ofEachThread pacerMode = iota
	ofGroup
	ofAllThreads
	// ofSharingGroups is of all groups that have a timer of this mode.
	ofSharingGroups
)

// pacerModes has the names under which versions of JMeter save the modes other than ofEachThread.
var pacerModes = map[string]pacerMode{
	"1": ofAllThreads, "calcMode.2": ofAllThreads, "all active threads": ofAllThreads,
	"2": ofGroup, "calcMode.3": ofGroup, "all active threads in current thread group": ofGroup,
	"3": ofSharingGroups, "calcMode.4": ofSharingGroups, "all active threads (shared)": ofSharingGroups,
	"4": ofGroup, "calcMode.5": ofGroup, "all active threads in current thread group (shared)": ofGroup,
}

func (e *element) isPacer() bool {
	return e.tag == "ConstantThroughputTimer" || e.tag == "PreciseThroughputTimer"
}

// countSampler notes a sampler of any kind for the throughput timers in its scope.
func (p *plan) countSampler(scope []*element) {
	g := p.group
	for _, e := range scope {
		if !e.isPacer() || g.once {
			continue
		}
		if g.pacers[e] == nil {
			period, mode := 60.0, pacerModes[strings.TrimSpace(e.get("calcMode"))]
			if e.tag == "PreciseThroughputTimer" {
				period, mode = max(p.number(e, "throughputPeriod", 3600), 1), ofGroup
			}
			g.pacers[e] = &pacer{perSecond: p.number(e, "throughput", 0) / period, mode: mode}
			p.note("%s becomes a fixed `rate` of iterations for its whole group, with no ramp.", e)
		}
		g.pacers[e].samplers++
	}
}

// pace gives a group the rate of its slowest throughput timer, in place of any ramp. beside holds the
// groups that run at the same time, this one included.
func (g *group) pace(beside []*group) {
	rate := math.Inf(1)
	for _, timer := range g.pacers {
		sharing := 0 // the threads that share the timer's number
		for _, other := range beside {
			if other == g || timer.mode == ofAllThreads || timer.mode == ofSharingGroups && other.sharesPace() {
				sharing += other.threads
			}
		}
		if timer.mode == ofEachThread {
			sharing = 1
		}
		if timer.perSecond > 0 {
			rate = min(rate, timer.perSecond*float64(g.threads)/float64(sharing)/float64(timer.samplers), study.MaxRate)
		}
	}
	if math.IsInf(rate, 1) {
		return
	}
	g.rate = max(math.Round(rate*1e4)/1e4, 1e-4)
	for _, stage := range g.stages {
		if g.iterations == 0 {
			g.duration += stage.Over.D()
		}
	}
	g.stages, g.connections = nil, g.threads
}

func (g *group) sharesPace() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(g.pacers)), func(timer *pacer) bool { return timer.mode == ofSharingGroups })
}
