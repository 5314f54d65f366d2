package fake

//revive:disable:exported The seams document their methods.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"abreast/internal/load"
	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/wait"
)

// Outcome is what one burst does.
type Outcome struct {
	Length time.Duration
	// Requests succeed, and TimedOut do not.
	Requests, TimedOut float64
	// CPU is the subject's, and DependencyCPU that of each dependency.
	CPU, DependencyCPU time.Duration
	// Crowded is true while another subject is up. Changing it has no effect.
	Crowded bool
	// Closed counts the generators that have closed their connections to the subject. Changing it has no effect.
	Closed int
	// Mean and Max are latencies.
	Mean, Max time.Duration
}

// Driver loads the instances of a Place, whatever the protocol.
type Driver struct {
	Place    *Place
	Declared load.Traits
}

func (d Driver) Traits() load.Traits                   { return d.Declared }
func (d Driver) Check(context.Context, load.Job) error { return nil }

func (d Driver) Send(_ context.Context, job load.Job, steps []study.Step) (*load.Sent, error) {
	sent := &load.Sent{}
	for i, step := range steps {
		status, body := 200, "{}"
		if respond := d.Place.running[job.URL].Respond; respond != nil {
			status, body = respond(step.Request)
		}
		response := load.Response{Index: i, Step: step.Name, Request: step.Request, Status: status, Body: []byte(body)}
		if status >= 300 {
			response.Kind, response.Problem = "status", fmt.Sprint("status ", status)
		}
		sent.Responses = append(sent.Responses, response)
	}
	return sent, nil
}

func (d Driver) Open(_ context.Context, job load.Job) (load.Generator, error) {
	return &generator{place: d.Place, job: job, load: &result.Load{}}, nil
}

type generator struct {
	place *Place
	job   load.Job
	load  *result.Load
}

func (g *generator) Vars() map[string]string { return nil }
func (g *generator) Begin(context.Context)   {}

func (g *generator) Close(context.Context) error {
	if in := g.place.running[g.job.URL]; in != nil {
		in.closed++
	}
	return nil
}

func (g *generator) Take(into *result.Trial) error {
	if into.Load, g.load = g.load, new(result.Load); g.job.URL == "" { // it was opened before the start
		into.Load, into.Drain = nil, &result.Drain{Messages: into.Load.OK, Handled: into.Load.OK, Seconds: into.Load.Seconds}
	}
	return nil
}

// subject finds the instance under load, and counts the rivals that are awake beside it.
func (g *generator) subject() (found *Instance) {
	for addr, in := range g.place.running {
		if addr == g.job.URL || g.job.URL == "" && !in.spec.Dependency {
			found = in
		} else if !in.paused && !in.spec.Dependency && in.Traits().CanPause {
			g.place.Overlaps++
		}
	}
	return found
}

// Run serves as many requests as the subject's core, the connections and the rate allow.
func (g *generator) Run(ctx context.Context, burst load.Burst) (load.Tick, error) {
	in, connections := g.subject(), g.job.Cell.Pacing.Connections
	if in.paused {
		return load.Tick{}, errors.New("a paused subject was loaded")
	}
	most := min(1/in.Work.Seconds(), float64(connections)/(in.Work+in.Wait).Seconds())
	rate, mean := most, time.Duration(float64(connections)/most*float64(time.Second))
	offered := burst.Rate
	if flows := g.job.Cell.Requests.Flows; offered == 0 && len(flows) > 0 && flows[0].Steps[0].Think != (study.Wait{}) {
		offered = float64(connections) / (g.job.Cell.Pacing.Think + in.Work + in.Wait).Seconds()
	}
	if offered > 0 && offered < most {
		rate, mean = offered, in.Work+in.Wait
	}
	length := cmp.Or(burst.Duration, time.Duration(float64(burst.Iterations)/rate*float64(time.Second)), g.job.Cell.Pacing.Length(), time.Second)
	o := Outcome{Length: length, Requests: rate * length.Seconds(), Mean: mean, Max: mean, Closed: in.closed}
	o.DependencyCPU = time.Duration(o.Requests * float64(in.DependencyWork))
	for _, other := range g.place.running {
		o.Crowded = o.Crowded || other != in && !other.spec.Dependency
	}
	if o.CPU = time.Duration(o.Requests * float64(in.Work)); in.Burst != nil {
		in.Burst(time.Since(in.started), &o)
	}
	if err := wait.Sleep(ctx, o.Length); err != nil {
		return load.Tick{}, err
	}
	in.use(o.CPU)
	for _, d := range g.place.running {
		if d.spec.Dependency && !d.paused {
			d.use(o.DependencyCPU)
		}
	}
	tick := load.Tick{Seconds: o.Length.Seconds(), OK: int64(o.Requests + 0.5), Failed: int64(o.TimedOut), Mean: o.Mean, Max: o.Max, Connections: connections}
	tick.Iterations = tick.OK
	if in.served += tick.OK; in.DiesAfter > 0 && in.served >= in.DiesAfter || in.DiesOfAPause && in.pauses > 0 {
		in.failure = in.spec.Failure(result.FailedDied, "ended with exit status 7.")
		close(in.done)
	}
	g.count(burst, tick)
	return tick, nil
}

func (g *generator) count(burst load.Burst, tick load.Tick) {
	l := g.load
	l.Series = append(l.Series, result.Point{At: l.Seconds, Seconds: tick.Seconds, OK: tick.OK, Mean: result.Millis(tick.Mean), P99: result.Millis(tick.Mean), Connections: tick.Connections})
	l.Seconds, l.OK, l.Iterations, l.Failed.Timeout = l.Seconds+tick.Seconds, l.OK+tick.OK, l.Iterations+tick.OK, l.Failed.Timeout+tick.Failed
	l.Connections.Planned, l.Generator = tick.Connections, result.Generator{Loops: 1, Cores: 1, IdleSeconds: l.Seconds}
	for range min(tick.OK, 1000) {
		l.Latency.Record(tick.Mean)
	}
	if burst.Rate > 0 {
		l.Pace = cmp.Or(l.Pace, &result.Pace{})
		l.Pace.Rate, l.Pace.Planned, l.Pace.Started = burst.Rate, l.Pace.Planned+int64(burst.Rate*tick.Seconds), l.OK
	}
}
