package httpload

import (
	"fmt"
	"sync"
	"time"

	"abreast/internal/load"
	"abreast/internal/number"
	"abreast/internal/result"
)

// firstPoint is the width of the points of a series until it is full.
const firstPoint = 100 * time.Millisecond

// tally gathers the loops' batches, about ten times a second each.
type tally struct {
	names []string
	// elapsed is the time under load before this burst.
	elapsed time.Duration

	mu     sync.Mutex
	load   result.Load // since the last Take; its Steps are by name, and its Figures are still empty
	pace   result.Pace
	series load.Series
	burst  Tick
	// The burst's latencies, for their mean.
	timed   int64
	latency float64
	// recent is, while thresholds are evaluated, the load since the last time, with Seconds summed over the loops.
	recent *result.Load
}

func newTally(p *plan) *tally {
	t := &tally{names: p.names, load: *loadOf(p.names), series: load.Series{Width: firstPoint}}
	t.load.DeadlineMillis = result.Millis(p.job.Deadline)
	return t
}

func loadOf(names []string) *result.Load {
	load := &result.Load{Steps: make([]result.StepFigures, len(names))}
	for i, name := range names {
		load.Steps[i].Name = name
	}
	return load
}

func (t *tally) beginBurst(evaluated bool) {
	t.burst, t.timed, t.latency, t.recent = Tick{}, 0, 0, nil
	if evaluated {
		t.recent = loadOf(t.names)
	}
}

// nextPoint is the first time in this burst after now at which a point of the series may start.
func (t *tally) nextPoint(now time.Duration) time.Duration {
	return now + firstPoint - (t.elapsed+now)%firstPoint
}

// add takes in a batch that ends now, and puts it in the series at a time of this burst.
func (t *tally) add(b *batch, now, at time.Duration, level int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	point := t.series.At(t.elapsed + at)
	point.Connections = max(point.Connections, level)
	for i := range b.steps {
		figures := b.steps[i].addTo(&t.load.Steps[i].Figures, t.load.DeadlineMillis > 0)
		point.Add(&load.Bucket{OK: figures.OK, Failed: figures.Failed.Total(), Latency: figures.Latency})
		if t.recent != nil {
			t.recent.Steps[i].Add(&figures)
		}
		t.burst.OK += figures.OK
		t.burst.Failed += figures.Failed.Total()
		t.burst.Wrong += figures.Failed.Status + figures.Failed.Check
		t.burst.Max = max(t.burst.Max, figures.Latency.Max())
		t.timed += figures.Latency.Count()
		t.latency += float64(figures.Latency.Mean()) * float64(figures.Latency.Count())
	}
	if t.recent != nil {
		t.recent.Seconds += (now - b.from).Seconds()
	}
	t.burst.Iterations += b.iterations
	t.load.Merge(&result.Load{
		Iterations: b.iterations, Connect: b.connect, TLS: b.handshake, Samples: b.samples, ThinkSeconds: b.think.Seconds(), Relogins: b.relogins,
		Connections: result.Connections{Opened: b.connect.Count(), Closed: b.closed},
		Generator:   result.Generator{Limit: b.limit},
	})
	t.pace.Started += b.started
	t.pace.Waited += b.waited
	t.pace.Lateness.Merge(&b.lateness)
}

func (t *tally) tick() Tick {
	t.mu.Lock()
	defer t.mu.Unlock()
	tick := t.burst
	if t.timed > 0 {
		tick.Mean = time.Duration(t.latency / float64(t.timed))
	}
	return tick
}

// evaluate holds the recent requests against thresholds. It reports whether there were any, and the
// first threshold that they broke.
func (t *tally) evaluate(thresholds []result.Threshold, loops int) (measured bool, broke string) {
	t.mu.Lock()
	recent := t.recent
	t.recent = loadOf(t.names)
	t.mu.Unlock()
	recent.Seconds /= float64(loops)
	sumSteps(recent)
	for _, threshold := range thresholds {
		if value, ok := threshold.Measure(recent); ok && !threshold.Allows(value) {
			return true, fmt.Sprintf("%s (was %s)", threshold.Text, number.InUnit(value, result.MetricNamed(threshold.Metric).Unit))
		}
	}
	return recent.Requests() > 0, ""
}

func sumSteps(load *result.Load) {
	for i := range load.Steps {
		load.Add(&load.Steps[i].Figures)
	}
}

// total finishes the load. The tally is of no use afterwards.
func (t *tally) total() *result.Load {
	load := &t.load
	sumSteps(load)
	if len(load.Steps) < 2 {
		load.Steps = nil
	}
	load.Seconds, load.Series = t.elapsed.Seconds(), t.series.Points(t.elapsed)
	if t.pace.Rate > 0 {
		load.Pace = &t.pace
	}
	return load
}
