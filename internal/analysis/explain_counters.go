package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"abreast/internal/lists"
	"abreast/internal/result"
)

// cpuCounter is a part of a subject's CPU that is known without a profile.
type cpuCounter struct {
	counter Counter
	name    string
	// share is its part of the whole, in a trial that has counters.
	share func(*result.Trial) float64
}

// CollectorName is the name of CounterCollector, and of its part of a CPUBreakdown.
const CollectorName = "collector"

// cpuCounters add up to the whole.
var cpuCounters = []cpuCounter{
	{CounterUser, "user code", func(t *result.Trial) float64 { return 1 - collectorShare(t) - compilerShare(t) - kernelShare(t) }},
	{CounterCollector, CollectorName, collectorShare},
	{CounterCompiler, "compiler", compilerShare},
	{CounterKernel, "kernel", kernelShare},
}

func collectorShare(t *result.Trial) float64 {
	if t.Counters.Collector == nil {
		return 0
	}
	return min(t.Counters.Collector.CPUSeconds/t.Counters.CPUSeconds, 1)
}

func compilerShare(t *result.Trial) float64 {
	return min(t.Usage.CompilerSeconds/t.Usage.CPUSeconds, 1-collectorShare(t))
}

// kernelShare is capped at what the collector and the compiler leave, since their shares include kernel time.
func kernelShare(t *result.Trial) float64 {
	return min(t.Counters.KernelSeconds/t.Counters.CPUSeconds, 1-collectorShare(t)-compilerShare(t))
}

func hasCounters(t *result.Trial) bool { return t.Counters != nil && t.Counters.CPUSeconds > 0 }
func hasLoad(t *result.Trial) bool     { return t.Load != nil }
func anyTrial(*result.Trial) bool      { return true }

// unweighted gives all rounds the same weight. It suits counts, which a slow machine does not change.
func unweighted(*result.Trial) float64 { return 1 }

func counter(id Counter, name, unit string) Explanation {
	return Explanation{Kind: KindCounter, Counter: id, Name: name, Unit: unit}
}

// counters compares all that was counted for a pair. It leaves out what neither subject has any of.
func (p pair) counters() []*cost {
	costs := slices.Concat(p.cpuCosts(), voidIf(p.cpu, p.systemCosts()), voidIf(p.latency, p.latencyCosts()), p.dependencyCosts())
	return slices.DeleteFunc(costs, func(c *cost) bool { return c.Value == 0 && c.BaselineValue == 0 })
}

// voidIf makes costs invalid where the comparison that they explain is. The costs of dependencies
// never are, since a dependency may be why the comparison is invalid.
func voidIf(verdict Verdict, costs []*cost) []*cost {
	for _, c := range costs {
		if verdict == Invalid {
			c.Verdict = Invalid
		}
	}
	return costs
}

// names lists, once each, the names that the trials of both subjects give.
func (r *rounds) names(of func(*result.Trial) []string) (names []string) {
	for _, t := range slices.Concat(r.trials[1], r.trials[0]) {
		names = lists.AppendNew(names, of(t)...)
	}
	return names
}

func (p pair) cpuCosts() (costs []*cost) {
	if r := p.rounds(anyTrial, cpuOf); r != nil {
		whole := r.compareCPU(counter(CounterCPU, "CPU", "µs"), cpuOf)
		whole.margin = p.ours.run.Margin * whole.BaselineValue
		costs = append(costs, whole)
	}
	r := p.rounds(hasCounters, cpuOf)
	if r == nil {
		return costs
	}
	for _, part := range cpuCounters {
		costs = append(costs, r.compareCPU(counter(part.counter, part.name, "µs"), func(t *result.Trial) float64 { return max(part.share(t), 0) * cpuOf(t) }))
	}
	return append(costs, r.processCosts()...)
}

// processCosts compares the processes of subjects that have several, by name.
func (r *rounds) processCosts() (costs []*cost) {
	const mostProcesses = 8
	trials := slices.Concat(r.trials[0], r.trials[1])
	if !slices.ContainsFunc(trials, func(t *result.Trial) bool { return len(t.Counters.Processes) > 1 }) {
		return nil
	}
	total := map[string]float64{}
	for _, t := range trials {
		for name, seconds := range t.Counters.Processes {
			total[name] += seconds
		}
	}
	names := largestFirst(total)
	for _, name := range names[:min(len(names), mostProcesses)] {
		e := counter(CounterProcess, "process "+name, "µs")
		e.Of = name
		costs = append(costs, r.compareCPU(e, func(t *result.Trial) float64 { return t.Counters.Processes[name] / t.Counters.CPUSeconds * cpuOf(t) }))
	}
	return costs
}

// largestFirst sorts the keys of a map by their values, and equal ones by name.
func largestFirst(values map[string]float64) []string {
	names := slices.Sorted(maps.Keys(values))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(values[b], values[a]) })
	return names
}

func (p pair) systemCosts() (costs []*cost) {
	r := p.rounds(hasCounters, unweighted)
	if r == nil {
		return nil
	}
	faults := r.compare(counter(CounterPageFaults, "page faults", "faults"), func(t *result.Trial) float64 { return float64(t.Counters.PageFaults) / t.Successes() })
	// A page fault takes about a microsecond, so a margin in µs of CPU serves as one in page faults.
	faults.margin = max(faults.margin, leastPart*r.least(cpuOf))
	queue := r.compare(counter(CounterRunQueue, "waiting for a core", "µs"), func(t *result.Trial) float64 { return t.Counters.RunQueueSeconds * 1e6 / t.Successes() })
	queue.margin = max(queue.margin, p.ours.run.Margin*r.least(cpuOf))
	costs = append(costs, faults, queue)
	if r := p.rounds(func(t *result.Trial) bool { return hasCounters(t) && t.Counters.Collector != nil }, unweighted); r != nil {
		costs = append(costs, r.compare(counter(CounterCollections, "collections", "collections"), func(t *result.Trial) float64 {
			return float64(t.Counters.Collector.Collections) / t.Successes()
		}))
	}
	return costs
}

// latencyOfTrial is the mean latency in µs.
func latencyOfTrial(t *result.Trial) float64 { return result.Millis(t.Load.Latency.Mean()) * 1e3 }

func (p pair) latencyCosts() (costs []*cost) {
	if r := p.rounds(hasLoad, unweighted); r != nil {
		costs = append(costs, r.compare(counter(CounterResponseBytes, "response size", "bytes"), func(t *result.Trial) float64 {
			return float64(t.Load.Bytes) / float64(t.Load.Requests())
		}))
	}
	r := p.rounds(hasLoad, latencyOfTrial)
	if r == nil || searches(p.ours.cell.workload) { // A search leaves each subject at a different load.
		return costs
	}
	latency := r.compare(counter(CounterLatency, "latency", "µs"), latencyOfTrial)
	costs = append(append(costs, latency), r.stepCosts(latency)...)
	if r := p.rounds(func(t *result.Trial) bool { return hasLoad(t) && cpuOf(t) > 0 && t.Load.Seconds > 0 }, latencyOfTrial); r != nil {
		c := r.compare(counter(CounterWaiting, "waiting", "µs"), waitingOf)
		c.margin = p.ours.run.Margin * r.least(latencyOfTrial)
		costs = append(costs, c)
	}
	return costs
}

// waitingOf is the part of the mean latency, in µs, that is neither a request's own CPU time nor its
// turn in the queue for the CPU. By the arrival theorem, a request queues for the share of its latency
// in which the subject is busy, less the part of that which its own connection causes.
func waitingOf(t *result.Trial) float64 {
	// One thread may be saturated while other cores are idle. Where no thread is known, one is assumed.
	busy := t.Usage.CPUSeconds
	if t.Counters != nil && t.Counters.BusiestSeconds > 0 && t.Usage.Cores > 0 {
		busy = max(busy/t.Usage.Cores, t.Counters.BusiestSeconds)
	}
	queueing := busy / t.Load.Seconds
	// The requests of a saturated subject also queue while other programs have its core.
	if share := busy / t.AvailableSeconds(); share >= result.SaturatedSubject {
		queueing = min(share, 1)
	}
	if connections := float64(t.Load.Connections.Planned); t.Load.Pace == nil && connections > 0 {
		queueing *= (connections - 1) / connections
	}
	return max(latencyOfTrial(t)*(1-queueing)-cpuOf(t), 0)
}

func dependencyNames(t *result.Trial) (names []string) {
	for _, d := range t.Dependencies {
		names = append(names, d.Name)
	}
	return names
}

// useOf returns the first dependency that has one of the names, or the zero value.
func useOf(dependencies []result.DependencyUse, names []string) result.DependencyUse {
	for _, d := range dependencies {
		if slices.Contains(names, d.Name) {
			return d
		}
	}
	return result.DependencyUse{}
}

// counterparts lists the dependencies of a pair. Where each subject has one built-in dependency of a kind,
// the two are listed together, whatever their names.
func (r *rounds) counterparts() (all [][]string) {
	ofKind := func(side int, builtin string) (names []string) {
		for _, d := range r.trials[side][0].Dependencies {
			if d.Builtin == builtin && builtin != "" {
				names = append(names, d.Name)
			}
		}
		return names
	}
	for _, name := range r.names(dependencyNames) {
		if slices.Contains(slices.Concat(all...), name) {
			continue
		}
		builtin, names := useOf(r.dependencies(), []string{name}).Builtin, []string{name}
		if ours, theirs := ofKind(0, builtin), ofKind(1, builtin); len(ours) == 1 && len(theirs) == 1 {
			names = lists.AppendNew(names, ours[0], theirs[0])
		}
		all = append(all, names)
	}
	return all
}

func (r *rounds) dependencies() (all []result.DependencyUse) {
	for _, t := range slices.Concat(r.trials[0], r.trials[1]) {
		all = append(all, t.Dependencies...)
	}
	return all
}

// titleOf returns a dependency's title, or its name where the title would be ambiguous.
func (r *rounds) titleOf(names []string) string {
	use := useOf(r.dependencies(), names)
	if slices.ContainsFunc(r.dependencies(), func(d result.DependencyUse) bool { return slices.Contains(names, d.Name) != (d.Title() == use.Title()) }) {
		return names[0]
	}
	return use.Title()
}

func (p pair) dependencyCosts() (costs []*cost) {
	r := p.rounds(anyTrial, unweighted)
	if r == nil {
		return nil
	}
	for _, names := range r.counterparts() {
		use, title, name := useOf(r.dependencies(), names), r.titleOf(names), strings.Join(names, " and ")
		calls := counter(CounterCalls, "calls to "+name, use.CallNoun()+"s")
		used := counter(CounterDependencyCPU, "CPU of "+name, "µs")
		calls.Of, calls.Title, used.Of, used.Title = name, title, name, title
		cpu := func(t *result.Trial) float64 { return useOf(t.Dependencies, names).CPUSeconds * 1e6 / t.Successes() }
		// The subject's own CPU keeps the whole above 0 for a subject that leaves the dependency idle.
		if weighted := p.rounds(anyTrial, func(t *result.Trial) float64 { return cpu(t) + cpuOf(t) }); weighted != nil {
			c := weighted.compare(used, cpu)
			c.margin = max(c.margin, p.ours.run.Margin*weighted.least(cpuOf))
			costs = append(costs, c)
		}
		// A subject without the dependency makes no calls to it. Calls that were not counted are unknown.
		if known := p.rounds(func(t *result.Trial) bool { d := useOf(t.Dependencies, names); return d.Name == "" || d.Calls != nil }, unweighted); known != nil {
			costs = append(costs, known.compare(calls, func(t *result.Trial) float64 {
				return float64(*cmp.Or(useOf(t.Dependencies, names).Calls, new(int64))) / t.Successes()
			}))
		}
	}
	return costs
}
