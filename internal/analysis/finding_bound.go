package analysis

import (
	"fmt"
	"maps"
	"slices"

	"abreast/internal/number"
	"abreast/internal/result"
)

// subjectClause says how busy the subject was, where that is known.
func subjectClause(t *result.Trial) string {
	if busy, known := t.SubjectBusy(); known {
		return fmt.Sprintf(", while %s used %s of its CPU", t.Subject, number.Percent(busy))
	}
	return " during the load on " + t.Subject
}

func generatorBound(s *trialSet) *detection {
	det := &detection{
		severity: SeverityWarning, voids: s.speed(), direction: Pessimistic, ceiling: true,
		advice: "Give the generator more cores or the subjects fewer (limits.cpus), or use a heavier request. CPU per request can still be compared.",
	}
	if t := s.usually(func(t *result.Trial) bool { return t.Capacity != nil && t.Capacity.Bound == result.BoundByGenerator }); t != nil {
		det.message = fmt.Sprintf("The generator was saturated at %s req/s, before %s was, so the capacity is at least that.", number.Short(t.Capacity.Requests), t.Subject)
		return det
	}
	t := s.usually((*result.Trial).GeneratorSaturated)
	if t == nil || t.Capacity != nil {
		return nil
	}
	if _, known := t.SubjectBusy(); !known {
		det.advice = "Give the generator more cores, or use a heavier request."
	}
	if t.Load.Pace != nil { // Latency suffers only if the generator sends late, which rate-missed reports.
		det.voids = det.voids[:1]
	}
	shared, _ := t.SharedBusy()
	det.weight = max(t.Load.GeneratorBusy(), shared)
	det.message = fmt.Sprintf("The generator was busy %s of the time%s, so the figures show the generator's limit.", number.Percent(det.weight), subjectClause(t))
	return det
}

func generatorLimit(s *trialSet) *detection {
	loads := s.loads()
	i := slices.IndexFunc(loads, func(l *result.Load) bool { return l.Generator.Limit != "" })
	if i < 0 {
		return nil
	}
	return &detection{
		severity: SeverityInvalid,
		message:  fmt.Sprintf("The generator ran out of %s during the load on %s, which is no failure of the subject.", loads[i].Generator.Limit, s.subject.Name),
		advice:   "Keep connections alive, use fewer, or raise the limit: ulimit -n for descriptors, net.ipv4.ip_local_port_range for ports.",
	}
}

// dependencySaturation describes the sign that a dependency was saturated. It is empty if none was.
func dependencySaturation(t *result.Trial) string {
	for _, d := range t.Dependencies {
		if work, _ := workOf(t); d.Dropped >= max(10, work/100) {
			return fmt.Sprintf("%s dropped %s attempts to connect, as its accept queue was full", d.Name, number.Count(d.Dropped))
		}
	}
	if t.SubjectSaturated() {
		return ""
	}
	for _, d := range t.Dependencies {
		if sign := saturationSign(t, d); sign != "" {
			return d.Name + " " + sign
		}
	}
	if t.Loaded() {
		if busy, heaviest := t.SharedBusy(); heaviest != "" && busy >= result.SaturatedGenerator {
			return fmt.Sprintf("%s and the generator used %s of the cores that they share", heaviest, number.Percent(busy))
		}
	}
	return ""
}

func saturationSign(t *result.Trial, d result.DependencyUse) string {
	// A wait counts only if it is a large part of the subject's latency, and is longer than the scheduling
	// delays of a busy machine.
	least := 4.0
	if t.Loaded() {
		least = max(least, result.Millis(t.Load.Latency.Mean())/4)
	}
	if d.LateMillis >= max(least, d.DelayMillis/2) {
		return fmt.Sprintf("responded %s ms later than its set delay of %s ms", number.Short(d.LateMillis), number.Short(d.DelayMillis))
	}
	// One request may wait for it many times, so a long queue counts even as a small part of the latency.
	queued := d.LoadedMillis - d.IdleMillis
	if d.IdleMillis > 0 && (queued >= max(d.IdleMillis, least) || queued >= max(3*d.IdleMillis, 15, least/8)) {
		return fmt.Sprintf("took %s ms to respond under load, against %s ms at rest", number.Short(d.LoadedMillis), number.Short(d.IdleMillis))
	}
	if !t.Loaded() || d.Cores <= 0 {
		return ""
	}
	// A mock with one thread is saturated at one core, however many it may use.
	used := d.CPUSeconds / t.Load.Seconds
	if used >= result.SaturatedSubject*d.Cores || d.Calls == nil && used >= 0.93 && used <= 1.05 {
		return "kept " + number.Short(used) + " cores busy"
	}
	return ""
}

// saturatedDependency returns a trial in which a dependency limited the subject, and the sign of that.
// Probes are few, so failed probes are counted over all rounds.
func (s *trialSet) saturatedDependency() (*result.Trial, string) {
	if t := s.usually(func(t *result.Trial) bool { return dependencySaturation(t) != "" }); t != nil {
		return t, dependencySaturation(t)
	}
	probes, failed := map[string]int{}, map[string]int{}
	for _, t := range s.trials {
		for _, d := range t.Dependencies {
			probes[d.Name], failed[d.Name] = probes[d.Name]+d.Probes, failed[d.Name]+d.FailedProbes
		}
	}
	for _, name := range slices.Sorted(maps.Keys(failed)) {
		if failed[name] >= 2 && 100*failed[name] >= probes[name] {
			return s.trials[0], fmt.Sprintf("%s dropped or failed %d of our %d probes", name, failed[name], probes[name])
		}
	}
	return nil, ""
}

func dependencyBound(s *trialSet) *detection {
	t, sign := s.saturatedDependency()
	if t == nil {
		return nil
	}
	return &detection{
		severity: SeverityWarning, voids: s.speed(), direction: Pessimistic, ceiling: true,
		message: fmt.Sprintf("The dependency %s%s, so the figures show the dependency's limit.", sign, subjectClause(t)),
		advice:  "Use a faster dependency or give it more cores, or lower the load until it keeps up. The built-in echo is a fast mock.",
	}
}
