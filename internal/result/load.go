package result

import "slices"

// Load is what the generator saw.
type Load struct {
	// Seconds is the time under load, pauses left out.
	Seconds float64 `json:"seconds"`
	// Iterations counts those that reached their last step.
	Iterations int64 `json:"iterations"`
	// Figures are over all steps.
	Figures
	// Steps is empty for a flow of one step.
	Steps []StepFigures `json:"steps,omitempty"`
	// Phases are in order. DeadlineMillis is the latency past which a success is late, or 0.
	Phases         []Phase `json:"phases,omitempty"`
	DeadlineMillis float64 `json:"deadline_ms,omitempty"`
	// Connect and TLS are the times to open a connection, which latency leaves out.
	Connect Histogram `json:"connect,omitzero"`
	TLS     Histogram `json:"tls,omitzero"`
	// Series has at most a few hundred points, which grow longer as the load does.
	Series []Point `json:"series,omitempty"`
	// Samples holds the first failure of each kind and step, up to a few.
	Samples     []Sample    `json:"samples,omitempty"`
	Connections Connections `json:"connections"`
	Generator   Generator   `json:"generator"`
	// ThinkSeconds is the time that users spent thinking, summed over them.
	ThinkSeconds float64 `json:"think_seconds,omitempty"`
	// Relogins counts the logins of users whose token had expired.
	Relogins int64 `json:"relogins,omitempty"`
	// Pace is set for a fixed rate.
	Pace *Pace `json:"pace,omitempty"`
	// Encodings lists the content codings of the responses, such as "gzip". It is empty if none was compressed.
	Encodings []string `json:"encodings,omitempty"`
	// Address is the one that got the load, and OtherAddresses are the rest. Both are empty unless
	// the server's name has several that accept connections.
	Address        string   `json:"address,omitempty"`
	OtherAddresses []string `json:"other_addresses,omitempty"`
	// QuickAck is set where responses seemed to wait for a delayed acknowledgement, and that was tested.
	QuickAck *QuickAck `json:"quick_ack,omitempty"`
}

// QuickAck is an experiment after the load: the same requests, sent once with the usual delayed
// acknowledgements and once with immediate ones. Only a stall of Nagle's algorithm goes away.
type QuickAck struct {
	// DelayedMillis and ImmediateMillis are the mean latencies of its two halves.
	DelayedMillis   float64 `json:"delayed_ms"`
	ImmediateMillis float64 `json:"immediate_ms"`
}

// Figures count and time requests.
type Figures struct {
	// OK counts successful requests.
	OK       int64         `json:"ok"`
	Failed   Failed        `json:"failed"`
	Statuses map[int]int64 `json:"statuses,omitempty"`
	// Late counts the successes that came after the deadline. It is nil where there is none.
	Late *int64 `json:"late,omitempty"`
	// Bytes were received, headers included.
	Bytes int64 `json:"bytes"`
	// Latency includes failed responses and timeouts. At a fixed rate it runs from the planned start.
	Latency Histogram `json:"latency"`
	// FirstEvent has the time to the first event of each stream, and EventGap the times between its events.
	FirstEvent Histogram `json:"first_event,omitzero"`
	EventGap   Histogram `json:"event_gap,omitzero"`
}

// Requests counts all requests that ended, whether they succeeded or failed.
func (f *Figures) Requests() int64 { return f.OK + f.Failed.Total() }

// StepFigures are the figures of one step.
type StepFigures struct {
	Name string `json:"name"`
	Figures
}

// Failed counts failed requests by kind.
type Failed struct {
	Status   int64 `json:"status"`
	Check    int64 `json:"check"`
	Timeout  int64 `json:"timeout"`
	Connect  int64 `json:"connect"`
	IO       int64 `json:"io"`
	Protocol int64 `json:"protocol"`
}

// Total is over all kinds.
func (f Failed) Total() int64 {
	return f.Status + f.Check + f.Timeout + f.Connect + f.IO + f.Protocol
}

// FailedKind counts the requests that failed in one way.
type FailedKind struct {
	// Name is the kind's name in JSON, and Meaning completes a sentence about the requests.
	Name, Meaning string
	Count         int64
}

// ByKind lists the kinds of failure that occurred.
func (f Failed) ByKind() []FailedKind {
	return slices.DeleteFunc([]FailedKind{
		{"status", "got a wrong status", f.Status},
		{"check", "failed a check", f.Check},
		{"timeout", "timed out", f.Timeout},
		{"connect", "could not connect", f.Connect},
		{"io", "lost the connection", f.IO},
		{"protocol", "got an invalid response", f.Protocol},
	}, func(kind FailedKind) bool { return kind.Count == 0 })
}

// Point is one interval of a load's time series.
type Point struct {
	// At is its start, and Seconds its length, in seconds of load.
	At      float64 `json:"at"`
	Seconds float64 `json:"seconds"`
	OK      int64   `json:"ok"`
	Failed  int64   `json:"failed,omitempty"`
	// Mean, P99 and Max are latencies in milliseconds.
	Mean float64 `json:"mean"`
	P99  float64 `json:"p99"`
	Max  float64 `json:"max"`
	// Connections is how many were meant to be active.
	Connections int `json:"connections"`
}

// Connections says how the subject treated them.
type Connections struct {
	// Planned is the most that were meant to be active at once.
	Planned int `json:"planned"`
	// Streams is the number of users on each, where that is more than one.
	Streams int   `json:"streams,omitempty"`
	Opened  int64 `json:"opened"`
	// Closed counts those that the server closed while we meant to keep them.
	Closed int64 `json:"closed"`
	// Starved counts those that got under a tenth of their fair share of responses.
	Starved int `json:"starved"`
}

// Generator is what the generator measured of itself.
type Generator struct {
	CPUSeconds float64 `json:"cpu_seconds"`
	// Loops is how many ran side by side, and Cores how many cores they could use.
	Loops int `json:"loops"`
	Cores int `json:"cores"`
	// IdleSeconds is the time that the loops slept with nothing to do, summed over them.
	IdleSeconds float64 `json:"idle_seconds"`
	// Limit says what ran out, ports or descriptors. Such attempts are not the subject's failures.
	Limit string `json:"limit,omitempty"`
}

// Pace says how well a fixed rate was kept.
type Pace struct {
	// Rate is the planned iterations a second.
	Rate float64 `json:"rate"`
	// Planned and Started count iterations.
	Planned int64 `json:"planned"`
	Started int64 `json:"started"`
	// Waited counts those that were due while every connection was still busy.
	Waited int64 `json:"waited"`
	// Lateness is the generator's own: how late it sent when a connection was free.
	Lateness Histogram `json:"lateness"`
}
