package study

import (
	"cmp"
	"slices"
	"time"

	"abreast/internal/result"
)

// The defaults of a study.
const (
	DefaultBudget      = Duration(5 * time.Minute)
	DefaultMargin      = Percent(0.03)
	DefaultConnections = 16
	DefaultDuration    = Duration(5 * time.Second)
	DefaultTimeout     = Duration(10 * time.Second)
	DefaultWarmupMax   = Duration(time.Minute)
	DefaultEchoDelay   = Duration(10 * time.Millisecond)
)

// checkSettings completes the keys that apply to the whole study.
func (s *Study) checkSettings() {
	s.Rounds = cmp.Or(s.Rounds, AutoRounds)
	if s.source.given(&s.Budget) && s.Budget == 0 && !s.source.failedAt(&s.Budget) {
		s.source.fail(&s.Budget, "the budget must be longer than 0")
	}
	s.Schedule = cmp.Or(s.Schedule, Auto)
	if !s.source.given(&s.Margin) {
		s.Margin = cmp.Or(s.Margin, DefaultMargin)
	}
	if s.Margin >= 1 {
		s.source.fail(&s.Margin, "the margin must be under 100%%")
	}
	if s.Slice != 0 && s.Slice.D() < 5*time.Millisecond {
		s.source.fail(&s.Slice, "a slice must be at least 5ms")
	}
	if len(s.Judge) == 0 {
		s.Judge = []string{"throughput", "latency_p95"}
	}
	for i := range s.Judge {
		s.Judge[i] = s.judgedMetric(&s.Judge[i], s.Judge[i])
	}
	gate := map[string]Percent{}
	for name, limit := range s.Gate {
		gate[s.judgedMetric(entry{&s.Gate, name}, name)] = limit
	}
	s.Gate = gate
	s.checkEnv(&s.Env)

	if len(s.Subjects) == 0 && !s.source.failedAt(&s.Subjects) {
		s.source.fail(s, "the study has no subjects: add `subjects:` with a name and its `run` or `url`")
	}
	if len(s.Subjects) > MaxSubjects {
		s.source.fail(&s.Subjects, "there are %d subjects, and the limit is %d: split the study", len(s.Subjects), MaxSubjects)
	}
	if len(s.Workloads) == 0 && !s.source.failedAt(&s.Workloads) {
		s.source.fail(s, "the study has no workloads: add `workloads:` with a name and its `request`")
	}
}

// judgedMetric gives the full name of a metric that can be better or worse.
func (s *Study) judgedMetric(at any, name string) string {
	if metric := MetricCalled(name); metric != nil && metric.Better != result.Neither {
		return metric.Name
	}
	var known []string
	for _, metric := range result.Metrics {
		if metric.Better != result.Neither {
			known = append(known, metric.Name)
		}
	}
	s.source.fail(at, "%q is not a metric that can be judged: %s", name, Suggest(name, known))
	return name
}

// inRange checks a number, unless it was left out.
func inRange[T int | int64 | float64](s *Study, value *T, key string, low, high T) {
	left := *value == 0 && !s.source.given(value)
	if !left && !s.source.failedAt(value) && (*value < low || *value > high) {
		s.source.fail(value, "%s is %v: it must be from %v to %.0f", key, *value, low, float64(high))
	}
}

func (s *Study) checkProfiles() {
	for _, p := range s.Profiles {
		for i := range p.Subjects {
			s.checkKnown(&p.Subjects[i], "subject", namesOf(s.Subjects))
		}
		for i := range p.Workloads {
			s.checkKnown(&p.Workloads[i], "workload", namesOf(s.Workloads))
		}
		axes := axisNames(s.Workloads)
		for name, values := range p.Set {
			if !slices.Contains(axes, name) {
				s.source.fail(entry{&p.Set, name}, "no matrix has %q: %s", name, Suggest(name, axes))
			}
			if len(values) == 0 {
				s.source.fail(entry{&p.Set, name}, "%s has no values: give it at least one", name)
			}
		}
	}
}
