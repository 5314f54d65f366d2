// Package httpload is the load engine: it sends a workload's requests, checks every response, and
// counts and times them. See docs/engine.md.
package httpload

import (
	"time"

	"abreast/internal/load"
	"abreast/internal/study"
)

// Job says what to send, where, and on how many connections.
type Job struct {
	// URL is the base of every request: scheme, host, port, and perhaps a path prefix and a query.
	// A step's request may instead hold a full URL of the same server, whose path is sent as typed.
	URL string `json:"url"`
	// Via is a host:port, or unix:PATH, to connect to instead of the URL's, which is still the Host that is sent.
	Via string `json:"via,omitempty"`
	// Login runs once for each connection, untimed.
	Login []study.Step `json:"login,omitempty"`
	// Flows are the mix; only their Weight and Steps count. Steps of one name share figures.
	Flows []study.Flow `json:"flows,omitempty"`
	// Vars are constants.
	Vars map[string]string `json:"vars,omitempty"`
	// Data gives each iteration its next row, wrapping round.
	Data *study.Table `json:"data,omitempty"`
	// Cookies makes each user keep the cookies that it is sent.
	Cookies bool `json:"cookies,omitempty"`
	// Connections is the number of users, unless they share them as Streams. With none, the job can only be sent once.
	Connections int `json:"connections"`
	// Streams is the number of users on each HTTP/2 connection. Default: 1.
	Streams int `json:"streams,omitempty"`
	// Spare is how many Connections are opened only when all others are busy. They share the logins of the others.
	Spare int `json:"spare,omitempty"`
	// Threads is the number of loops: by default one for each core, and at most one for each connection.
	Threads int `json:"threads,omitempty"`
	// Deadline is the latency past which a success counts as late. With 0, none does.
	Deadline time.Duration `json:"deadline,omitempty"`
	// Timeout bounds the wait for a connection, and for a response. Default: DefaultTimeout.
	Timeout     time.Duration `json:"timeout,omitempty"`
	NoKeepAlive bool          `json:"no_keepalive,omitempty"`
	HTTP2       bool          `json:"http2,omitempty"`
	TLS         study.TLS     `json:"tls,omitzero"`
	// ${seq} is SeqStart + k*SeqStride, with a k of its own for each iteration. A stride of 0 is 1.
	SeqStart  int64 `json:"seq_start,omitempty"`
	SeqStride int64 `json:"seq_stride,omitempty"`
	// Seed fixes the random values.
	Seed uint64 `json:"seed,omitempty"`
	// Portable forces the wire (net.Conn in place of epoll) that runs on every system.
	Portable bool `json:"portable,omitempty"`
}

// steps points at the login's steps, and then at those of all flows.
func (job *Job) steps() []*study.Step {
	steps := appendSteps(nil, job.Login)
	for _, f := range job.Flows {
		steps = appendSteps(steps, f.Steps)
	}
	return steps
}

func appendSteps(to []*study.Step, steps []study.Step) []*study.Step {
	for i := range steps {
		to = append(to, &steps[i])
	}
	return to
}

// DefaultTimeout is for a job that gives none.
const DefaultTimeout = 10 * time.Second

// Burst is one unbroken stretch of load.
type Burst = load.Burst

// Tick is the totals of one burst, so far or in the end.
type Tick struct {
	load.Tick
	// NextSeq is above every ${seq} used so far.
	NextSeq int64 `json:"next_seq"`
}

// Response is one whole response to a step.
type Response struct {
	load.Response
	// Iteration is set for a response that was sampled under load. ByClass says that it was chosen for
	// its length or its beginning, and so tells nothing of how common such responses are.
	Iteration Iteration `json:"iteration,omitzero"`
	ByClass   bool      `json:"by_class,omitempty"`
}

// Sent holds the responses to SendOnce, and the values that were captured from them.
type Sent struct {
	load.Sent
	// Cookies holds the value of each cookie that a response set. They are secrets.
	Cookies []string `json:"cookies,omitempty"`
	// NextSeq is above every ${seq} used.
	NextSeq int64 `json:"next_seq"`
}
