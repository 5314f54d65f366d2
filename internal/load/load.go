// Package load is the seam between a trial and whatever loads its subject. A Driver speaks one
// protocol, and opens a Generator for each trial. The drivers are in the folders below.
package load

import (
	"context"
	"io"
	"time"

	"abreast/internal/model"
	"abreast/internal/redact"
	"abreast/internal/result"
	"abreast/internal/study"
)

// Driver makes the load of one protocol.
type Driver interface {
	Traits() Traits
	// Check refuses a cell that this machine cannot load. The job has no subject yet.
	Check(ctx context.Context, job Job) error
	// Open gets ready to load: it connects and logs in, or fills a topic. The caller closes the
	// Generator, whose processes may last as long as ctx does.
	Open(ctx context.Context, job Job) (Generator, error)
	Sender
}

// Sender sends steps outside any load.
type Sender interface {
	// Send sends the job's login and then the steps, once and in order, from where the load comes from.
	Send(ctx context.Context, job Job, steps []study.Step) (*Sent, error)
}

// Traits are what a driver declares about itself.
type Traits struct {
	// Needs lists the toolchains that it takes.
	Needs []study.Need
	// Preloads is true where the load must be there before the subject starts. Open then returns a Preloaded.
	Preloads bool
	// ShortestBurst is the least length that is worth a burst's own cost.
	ShortestBurst time.Duration
}

// Job is one cell's load on one start of a subject.
type Job struct {
	Cell *model.Cell
	// URL is the subject's. Via, unless empty, is a host:port, or unix:PATH, to connect to instead.
	URL, Via string
	// Vars are the cell's, and those that its setup captured.
	Vars map[string]string
	// Dependencies gives each dependency's host:port, by name.
	Dependencies map[string]string
	// Patience is how long the subject may take to get ready.
	Patience time.Duration
	// Rehearsal is true where the subject is only checked, so that the least preload will do.
	Rehearsal bool
	// The job takes every Lanes-th ${seq} from Seq, so that the jobs of all lanes can run in turns.
	Seq         *Sequence
	Lane, Lanes int64
	Seed        uint64
	// Secrets is told of what logins and steps capture.
	Secrets *redact.Set
	// Log returns the writer of the log that has this name.
	Log func(name string) io.Writer
}

// Generator makes one trial's load. Its methods are for one goroutine at a time.
type Generator interface {
	// Run loads for one burst, and lets the requests in flight end. If ctx is cancelled it soon
	// returns the totals so far with ctx's error, and what was measured can still be taken.
	Run(ctx context.Context, burst Burst) (Tick, error)
	// Take puts all that was measured since the last Take into a trial.
	Take(into *result.Trial) error
	// Close cleans up, even if ctx has been cancelled.
	Close(ctx context.Context) error
}

// Preloaded is a Generator whose load waits for the subject. It is closed after the subject has stopped.
type Preloaded interface {
	Generator
	// Vars are the variables by which the subject finds its load.
	Vars() map[string]string
	// Begin is called as the last thing before the subject starts.
	Begin(ctx context.Context)
}

// Examiner is a Generator that can look into its load afterwards, with requests that count in no figure.
type Examiner interface {
	// Examine adds to a load what only an experiment can tell, and returns some of its successes.
	Examine(ctx context.Context, load *result.Load) ([]Sample, error)
}

// Burst is one unbroken stretch of load. It ends at the first of its Duration and its Iterations.
// Users go on where the last burst left them, except that with Iterations they all start afresh.
type Burst struct {
	Duration   time.Duration `json:"duration,omitempty"`
	Iterations int64         `json:"iterations,omitempty"`
	// Rate is iterations a second in all. Without it, each starts when the last has ended.
	Rate float64 `json:"rate,omitempty"`
	// Stages ramp from 0 up to at most the job's connections, and replace Duration. With Iterations,
	// the load goes on at the last level until that many have been done in all.
	Stages []study.Stage `json:"stages,omitempty"`
	// Phases fill the Duration of a fixed rate, and are each counted apart.
	Phases []study.Phase `json:"phases,omitempty"`
	// Slice is true for one of many short bursts that stand for an unbroken one. The generator then leaves
	// out of its figures, as far as it can, that the burst begins and ends with no request in flight.
	Slice bool `json:"slice,omitempty"`
	// StopOn is evaluated about each second on that second's requests. The first threshold to break ends the burst.
	StopOn []result.Threshold `json:"stop_on,omitempty"`
}

// Whole is the burst that holds all of a pacing's load.
func Whole(p model.Pacing) Burst {
	return Burst{Duration: p.Duration, Iterations: p.Iterations, Rate: p.Rate, Stages: p.Stages, Phases: p.Phases}
}

// Tick is the totals of one burst, so far or in the end.
type Tick struct {
	Seconds    float64 `json:"seconds"`
	OK         int64   `json:"ok"`
	Failed     int64   `json:"failed"`
	Iterations int64   `json:"iterations"`
	// Wrong counts those of the failures that are known to have got a response.
	Wrong int64 `json:"wrong,omitempty"`
	// Mean and Max are latencies.
	Mean time.Duration `json:"mean"`
	Max  time.Duration `json:"max"`
	// Connections is the current level.
	Connections int `json:"connections"`
	// Broke is the threshold of StopOn that broke, with its value, and Held the last level at which all held.
	Broke string `json:"broke,omitempty"`
	Held  int    `json:"held,omitempty"`
	// Lead is the seconds that passed before the subject had any work. What it did until then is no cost of the load.
	Lead float64 `json:"-"`
}

// Response is one whole response to a step.
type Response struct {
	Step string `json:"step"`
	// Index is the step's place among those that were sent, or in the flattened flows.
	Index int `json:"index"`
	// Request is as the study has it, without values filled in.
	Request     string `json:"request"`
	Status      int    `json:"status"`
	ContentType string `json:"content_type,omitempty"`
	// Body is decoded.
	Body []byte `json:"body,omitempty"`
	// Problem is empty for a success. Kind is then empty too, and else a JSON name of result.Failed's fields.
	Problem string `json:"problem,omitempty"`
	Kind    string `json:"kind,omitempty"`
	// Disturbed is true for a response under load that came once planned faults had begun.
	Disturbed bool `json:"disturbed,omitempty"`
	// Failure describes a request that failed, without the secrets that the driver knows.
	Failure *result.Sample `json:"failure,omitempty"`
}

// Sent is the outcome of sending steps once.
type Sent struct {
	// Responses has, for a repeated step, only the first and any first failure.
	Responses []Response
	Captured  map[string]string
}

// Sample is a success that came under load.
type Sample struct {
	Response
	// Even is true if it was chosen without regard to what it holds.
	Even bool
	// Ask repeats its iteration without load, or if fresh is true, runs a new one of the same flow.
	// It returns nil if the request failed.
	Ask func(fresh bool) (*Response, error)
}

// Refusal is the error for a call or a study that cannot be carried out, whatever the subjects do.
type Refusal struct{ Err error }

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// DependencyError is a failure of a dependency that a driver uses, such as a broker.
type DependencyError struct {
	Name string
	Err  error
}

func (e *DependencyError) Error() string { return e.Name + ": " + e.Err.Error() }
func (e *DependencyError) Unwrap() error { return e.Err }

// Sequence hands out ${seq}, of which no value comes twice in a run.
type Sequence struct {
	// Next is above every value that has been used.
	Next int64
}

// First is the least unused value of a lane.
func (s *Sequence) First(lane, lanes int64) int64 {
	lanes = max(lanes, 1)
	return s.Next + (lane-s.Next%lanes+lanes)%lanes
}

// Raise notes that the values under next may have been used.
func (s *Sequence) Raise(next int64) { s.Next = max(s.Next, next) }
