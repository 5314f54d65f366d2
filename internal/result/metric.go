package result

import (
	"slices"
	"strings"
	"time"
)

// Metric is one kind of figure. The table of them drives the analysis and every format.
type Metric struct {
	Name string
	// Title is its name for people.
	Title string
	// Unit is req/s, bytes/s, ms, s, µs, bytes, cores, connections, share (0 to 1) or empty.
	Unit string
	// Better says which way is good.
	Better Direction
	// Quantile is set for a latency percentile.
	Quantile float64

	// A metric has one of these sources. Each reports false for what was not measured.

	// OfFigures gives a metric of a whole load and of each of its steps.
	OfFigures func(f *Figures, seconds float64) (float64, bool)
	// OfTrial gives a metric of a cell.
	OfTrial func(t *Trial) (float64, bool)
	// OfStart gives a metric of the subject alone that each start measures.
	OfStart func(s *Start) (float64, bool)
	// OfSubject gives a metric of the subject alone that is measured once.
	OfSubject func(s *Subject) (float64, bool)

	// OfPhase gives a metric of a cell in one of its phases too.
	OfPhase func(t *Trial, phase int) (float64, bool)
}

// Direction says which way a metric is better.
type Direction int

// The directions.
const (
	Lower   Direction = -1
	Neither Direction = 0 // it describes, and gets no verdict
	Higher  Direction = 1
)

// Value is the metric in one trial, over all steps.
func (m *Metric) Value(t *Trial) (float64, bool) {
	switch {
	case m.OfFigures != nil && t.Load != nil:
		return m.OfFigures(&t.Load.Figures, t.Load.Seconds)
	case m.OfTrial != nil:
		return m.OfTrial(t)
	case m.OfStart != nil && t.Start != nil:
		return m.OfStart(t.Start)
	}
	return 0, false
}

// InPhase is the metric in one phase of a trial.
func (m *Metric) InPhase(t *Trial, phase int) (float64, bool) {
	switch {
	case t.Load == nil || phase >= len(t.Load.Phases):
	case m.OfFigures != nil:
		return m.OfFigures(&t.Load.Phases[phase].Figures, t.Load.Phases[phase].Seconds)
	case m.OfPhase != nil:
		return m.OfPhase(t, phase)
	}
	return 0, false
}

// TrendPrefix starts the name of the metric of a k6 script's custom trend.
const TrendPrefix = "trend_"

// MetricNamed finds a metric of the table, or that of a custom trend. It returns nil for any other name.
func MetricNamed(name string) *Metric {
	if i := slices.IndexFunc(Metrics, func(m *Metric) bool { return m.Name == name }); i >= 0 {
		return Metrics[i]
	}
	trend, ok := strings.CutPrefix(name, TrendPrefix)
	if !ok || trend == "" {
		return nil
	}
	return &Metric{Name: name, Title: trend, Better: Lower, OfTrial: func(t *Trial) (float64, bool) {
		if t.Script != nil {
			for _, found := range t.Script.Trends {
				if found.Name == trend {
					return found.Mean, true
				}
			}
		}
		return 0, false
	}}
}

// Millis is a duration in milliseconds.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Metrics is the table, in the order of reports.
var Metrics = []*Metric{
	{Name: "throughput", Title: "throughput", Unit: "req/s", Better: Higher, OfFigures: func(f *Figures, s float64) (float64, bool) { return quotient(float64(f.OK), s) }},
	{Name: "goodput", Title: "goodput", Unit: "req/s", Better: Higher, OfFigures: goodput},
	{Name: "recovery_time", Title: "recovery time", Unit: "s", Better: Lower, OfTrial: part(loadOf, recoveryTime), OfPhase: recoveryTimeIn},
	{Name: "capacity", Title: "capacity", Unit: "req/s", Better: Higher, OfTrial: part(capacityOf, func(c *Capacity) (float64, bool) { return c.Requests, true })},
	{Name: "breakpoint", Title: "breakpoint", Unit: "connections", Better: Higher, OfTrial: part(breakpointOf, func(b *Breakpoint) (float64, bool) { return float64(b.Connections), true })},
	{Name: "drain_time", Title: "drain time", Unit: "s", Better: Lower, OfTrial: part(drainOf, func(d *Drain) (float64, bool) { return positive(d.Seconds) })},
	{Name: "join_time", Title: "time to first message", Unit: "s", Better: Lower, OfTrial: part(drainOf, func(d *Drain) (float64, bool) { return positive(d.JoinSeconds) })},
	{Name: "transfer", Title: "transfer", Unit: "bytes/s", Better: Neither, OfFigures: func(f *Figures, s float64) (float64, bool) { return positive(float64(f.Bytes) / max(s, 1e-9)) }},
	{Name: "latency_mean", Title: "mean latency", Unit: "ms", Better: Lower, OfFigures: func(f *Figures, _ float64) (float64, bool) { return meanMillis(&f.Latency) }},
	percentile("latency_p50", "p50 latency", 0.5),
	percentile("latency_p90", "p90 latency", 0.9),
	percentile("latency_p95", "p95 latency", 0.95),
	percentile("latency_p99", "p99 latency", 0.99),
	percentile("latency_p999", "p99.9 latency", 0.999),
	percentile("latency_max", "max latency", 1),
	{Name: "first_event", Title: "first event", Unit: "ms", Better: Lower, OfFigures: func(f *Figures, _ float64) (float64, bool) { return quantileMillis(&f.FirstEvent, 0.5) }},
	{Name: "event_gap_p99", Title: "p99 event gap", Unit: "ms", Better: Lower, OfFigures: func(f *Figures, _ float64) (float64, bool) { return quantileMillis(&f.EventGap, 0.99) }},
	{Name: "connect_time", Title: "connect time", Unit: "ms", Better: Neither, OfTrial: part(loadOf, func(l *Load) (float64, bool) { return meanMillis(&l.Connect) })},
	{Name: "tls_time", Title: "TLS handshake", Unit: "ms", Better: Neither, OfTrial: part(loadOf, func(l *Load) (float64, bool) { return meanMillis(&l.TLS) })},
	{Name: "error_rate", Title: "errors", Unit: "share", Better: Lower, OfFigures: func(f *Figures, _ float64) (float64, bool) {
		return quotient(float64(f.Failed.Total()), float64(f.Requests()))
	}},
	{Name: "cpu_per_request", Title: "CPU per request", Unit: "µs", Better: Lower, OfTrial: cpuPerRequest},
	{Name: "calls_per_request", Title: "calls per request", Better: Lower, OfTrial: callsPerRequest, OfPhase: callsPerRequestIn},
	{Name: "dependency_cpu_per_request", Title: "dependency CPU per request", Unit: "µs", Better: Lower, OfTrial: dependencyCPUPerRequest},
	{Name: "cpu_used", Title: "CPU used", Unit: "cores", Better: Neither, OfTrial: cpuUsed},
	{Name: "throttled", Title: "throttled", Unit: "share", Better: Neither, OfTrial: part(usageOf, func(u *Usage) (float64, bool) { return quotient(float64(u.Throttled), float64(u.Periods)) })},
	{Name: "rss_peak", Title: "peak memory", Unit: "bytes", Better: Lower, OfTrial: part(usageOf, func(u *Usage) (float64, bool) { return positive(float64(u.PeakBytes)) }), OfPhase: peakMemoryIn},
	{Name: "rss_end", Title: "memory at end", Unit: "bytes", Better: Lower, OfTrial: part(usageOf, func(u *Usage) (float64, bool) { return positive(float64(u.EndBytes)) })},
	{Name: "warmup_time", Title: "warm-up", Unit: "s", Better: Neither, OfTrial: part(warmupOf, func(w *Warmup) (float64, bool) { return w.Seconds, w.Auto && w.First })},
	{Name: "scale_time", Title: "time to scale out", Unit: "s", Better: Lower, OfTrial: part(replicasOf, func(r *Replicas) (float64, bool) { return positive(r.ScaleSeconds) })},
	{Name: "evenness", Title: "evenness", Unit: "share", Better: Neither, OfTrial: part(replicasOf, (*Replicas).Evenness)},
	{Name: "startup", Title: "start-up", Unit: "ms", Better: Lower, OfStart: func(s *Start) (float64, bool) { return positive(s.StartupMillis) }},
	{Name: "rss_idle", Title: "idle memory", Unit: "bytes", Better: Lower, OfStart: func(s *Start) (float64, bool) { return positive(float64(s.IdleBytes)) }},
	{Name: "build_time", Title: "build time", Unit: "s", Better: Lower, OfSubject: func(s *Subject) (float64, bool) { return positive(s.BuildSeconds) }},
	{Name: "artifact_size", Title: "artifact size", Unit: "bytes", Better: Lower, OfSubject: func(s *Subject) (float64, bool) { return positive(float64(s.ArtifactBytes)) }},
	{Name: "image_size", Title: "image size", Unit: "bytes", Better: Lower, OfSubject: func(s *Subject) (float64, bool) { return positive(float64(s.ImageBytes)) }},
}

// part measures one optional part of a trial.
func part[T any](of func(*Trial) *T, value func(*T) (float64, bool)) func(*Trial) (float64, bool) {
	return func(t *Trial) (float64, bool) {
		if p := of(t); p != nil {
			return value(p)
		}
		return 0, false
	}
}

func capacityOf(t *Trial) *Capacity     { return t.Capacity }
func breakpointOf(t *Trial) *Breakpoint { return t.Breakpoint }
func drainOf(t *Trial) *Drain           { return t.Drain }
func loadOf(t *Trial) *Load             { return t.Load }
func usageOf(t *Trial) *Usage           { return t.Usage }
func warmupOf(t *Trial) *Warmup         { return t.Warmup }
func replicasOf(t *Trial) *Replicas     { return t.Replicas }

func percentile(name, title string, q float64) *Metric {
	return &Metric{Name: name, Title: title, Unit: "ms", Better: Lower, Quantile: q, OfFigures: func(f *Figures, _ float64) (float64, bool) {
		return quantileMillis(&f.Latency, q)
	}}
}

func goodput(f *Figures, seconds float64) (float64, bool) {
	if f.Late == nil {
		return 0, false
	}
	return quotient(float64(f.OK-*f.Late), seconds)
}

func quantileMillis(h *Histogram, q float64) (float64, bool) {
	return Millis(h.Quantile(q)), h.Count() > 0
}

func meanMillis(h *Histogram) (float64, bool) { return Millis(h.Mean()), h.Count() > 0 }

func positive(v float64) (float64, bool) { return v, v > 0 }

func quotient(a, b float64) (float64, bool) {
	if b <= 0 {
		return 0, false
	}
	return a / b, true
}

// cpuPerRequest is for each successful request, or for each message of a drain.
func cpuPerRequest(t *Trial) (float64, bool) {
	if t.Usage == nil || t.Usage.CPUSeconds <= 0 {
		return 0, false
	}
	return quotient(t.Usage.CPUSeconds*1e6, t.Successes())
}

func cpuUsed(t *Trial) (float64, bool) {
	if t.Usage == nil || t.Load == nil {
		return 0, false
	}
	return quotient(t.Usage.CPUSeconds, t.Load.Seconds)
}

// Evenness is the least busy replica's CPU over the busiest one's.
func (r *Replicas) Evenness() (float64, bool) {
	if len(r.CPUSeconds) < 2 {
		return 0, false
	}
	return quotient(slices.Min(r.CPUSeconds), slices.Max(r.CPUSeconds))
}
