// Package model is a study as a run needs it: every default filled in, and none of the file's syntax
// left. A cell's protocol says what is sent, and its pacing says when.
package model

import (
	"slices"
	"time"

	"abreast/internal/result"
	"abreast/internal/study"
)

// Cell is a workload with one value for each variable of its matrix.
type Cell struct {
	Workload string
	Params   result.Params
	// After names the earlier workload whose running processes this cell reuses.
	After string

	Start    Start
	Protocol Protocol
	Pacing   Pacing
	Warmup   study.Warmup
	// Cold is true where the first request of a start is already measured.
	Cold bool

	// Requests are the load of an HTTP cell. The other protocols use only their Setup and Vars.
	Requests Requests
	// Script is the path of a K6 cell's script, and Topic is the topic that a Kafka cell fills.
	Script string
	Topic  study.Kafka

	Thresholds []result.Threshold
	// Ignore and Unordered hold the paths at which responses may differ.
	Ignore, Unordered []string
}

// String names the cell, as in "read size=7".
func (c *Cell) String() string {
	if len(c.Params) == 0 {
		return c.Workload
	}
	return c.Workload + " " + c.Params.String()
}

// WarmsUp reports whether any load comes before the measured one.
func (c *Cell) WarmsUp() bool {
	return !c.Warmup.Fixed || c.Warmup.Duration > 0 || c.Warmup.Iterations > 0
}

// SingleRequests reports whether each iteration of the load is one request.
func (c *Cell) SingleRequests() bool {
	return !slices.ContainsFunc(c.Requests.Flows, func(f study.Flow) bool { return len(f.Steps) > 1 })
}

// Start is what a cell needs of the subject's process.
type Start struct {
	// Key is equal for the cells of a workload that can share a start.
	Key          string
	Env          map[string]string
	Limits       study.Limits
	Dependencies []*study.Dependency
	// Faulty names the dependencies that get faults, in this cell or in a later one that reuses its processes.
	Faulty []string
}

// Protocol names the driver that makes a cell's load.
type Protocol string

// The protocols.
const (
	HTTP  Protocol = "http"
	K6    Protocol = "k6"
	Kafka Protocol = "kafka"
)

// Pacing says when a load's iterations start, and when the load ends.
type Pacing struct {
	Kind                 PacingKind
	Connections, Threads int
	// Streams is the number of users on each connection, and 0 for one.
	Streams int
	// The load ends at the first of Duration and Iterations that is not 0, or with its Stages.
	Duration   time.Duration
	Iterations int64
	Stages     []study.Stage
	// Phases fill the Duration.
	Phases []study.Phase
	// Spare is true where the Connections beyond the default number are opened only when all others are busy.
	Spare bool
	// AnyDuration is true where the study leaves the Duration to the run.
	AnyDuration bool
	// Rate is in iterations a second. It is 0 for a closed loop.
	Rate     float64
	Capacity study.Capacity
	// Think is the longest think time of any step.
	Think time.Duration
}

// PacingKind is one way to pace a load.
type PacingKind int

// The kinds of pacing.
const (
	Timed      PacingKind = iota // a closed loop or a fixed rate, for a duration
	Counted                      // the same, for a number of iterations
	Ramp                         // connections that rise and fall in stages
	Breakpoint                   // a ramp that ends at the first failure
	Capacity                     // a search for the highest rate that holds
	Phased                       // a fixed rate, through phases with faults
	SelfPaced                    // a script or a consumer sets its own pace
)

// Open reports whether requests arrive by the clock, so that they queue up before a subject that falls behind.
func (p Pacing) Open() bool { return p.Rate > 0 || p.Think > 0 }

// Length is the time that the duration or the stages take.
func (p Pacing) Length() time.Duration {
	length := p.Duration
	for _, stage := range p.Stages {
		length += stage.Over.D()
	}
	return length
}

// Requests are the steps that users send, and how they connect.
type Requests struct {
	// Setup is sent once for each start, and Login once for each connection.
	Setup, Login []study.Step
	// SetupNeedsLogin is true where the setup uses what the login captures.
	SetupNeedsLogin bool
	Flows           []study.Flow
	// Vars hold for the whole run: the matrix, the workload's own, and those from the environment.
	Vars map[string]string
	Data *study.Table
	// Constant is true where no request ever varies, and none can change another's response.
	Constant bool

	// Deadline is the latency past which a success is not goodput, or 0 for none.
	Timeout, Deadline         time.Duration
	Cookies, KeepAlive, HTTP2 bool
	TLS                       study.TLS
}

// Steps lists the steps of every flow, in order.
func (r *Requests) Steps() []study.Step {
	var steps []study.Step
	for _, flow := range r.Flows {
		steps = append(steps, flow.Steps...)
	}
	return steps
}
