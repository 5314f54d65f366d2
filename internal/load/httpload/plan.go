package httpload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"abreast/internal/study"
)

// plan is a job, compiled. All loops share it.
type plan struct {
	scope
	job     Job
	target  *target
	timeout time.Duration
	login   []*step
	flows   []flow
	// steps are those of all flows, in order, and names the distinct names among them.
	steps []*step
	names []string
	// secrets are constants that no reported failure may show.
	secrets []string
	// followsLinks is set if a request's path starts with a captured value.
	followsLinks bool
	hasWebSocket bool

	seqs, rows atomic.Int64 // how many have been handed out
}

// flow is chosen by a draw below upTo and not below that of the flow before.
type flow struct {
	upTo  int64
	steps []*step
}

// step is a request, its checks, and where it is counted.
type step struct {
	*request
	*expectation
	name, line string
	think      study.Wait
	// index is the step's index in plan.steps, and figures is its name's index in plan.names.
	index, figures int
	// translation is the step's index in loop.translations, which has the login's steps too.
	translation int
	// call is set for a gRPC call, and socket for a step on a WebSocket.
	call   *call
	socket *socketStep
	// streams is true where the response is a stream of events, of which it reads some or all.
	streams        bool
	events         study.Events
	login          bool
	canRenderAgain bool
	// redirects is nil unless the step follows them, and redirected is true for the steps in it.
	redirects  *redirects
	redirected bool
}

// Validate reports what is wrong with a job, without using the network.
func Validate(job Job) error {
	_, err := newPlan(job)
	return err
}

// resolvedPlan is newPlan, after fetching by reflection the descriptors that the job's gRPC calls lack.
func resolvedPlan(ctx context.Context, job Job) (*plan, error) {
	job, err := withDescriptors(ctx, job)
	if err != nil {
		return nil, err
	}
	return newPlan(job)
}

// settleProtocol has a job speak HTTP/2 if it makes a gRPC call, and HTTP/1.1 if it opens a WebSocket.
func settleProtocol(job *Job) error {
	steps := job.steps()
	calls := slices.ContainsFunc(steps, func(s *study.Step) bool { return s.GRPC != "" })
	sockets := slices.ContainsFunc(steps, func(s *study.Step) bool { return s.WebSocket != "" })
	if calls && sockets {
		return errors.New("gRPC calls and WebSockets cannot share a connection: keep them in separate workloads")
	}
	if job.HTTP2 = (job.HTTP2 || calls || job.Streams > 1) && !sockets; job.Streams == 0 || !job.HTTP2 {
		job.Streams = 1
	}
	return nil
}

func newPlan(job Job) (*plan, error) {
	if err := cmp.Or(checkNumbers(&job), settleProtocol(&job)); err != nil {
		return nil, err
	}
	target, err := newTarget(&job)
	if err != nil {
		return nil, err
	}
	job.SeqStride = max(job.SeqStride, 1)
	p := &plan{scope: newScope(&job), job: job, target: target, timeout: cmp.Or(job.Timeout, DefaultTimeout)}
	if p.login, err = p.compileSteps(job.Login); err != nil {
		return nil, fmt.Errorf("login %w", err)
	}
	for _, s := range p.login {
		s.login = true
	}
	var weights int64
	for _, source := range job.Flows {
		steps, err := p.compileSteps(source.Steps)
		if err != nil {
			return nil, err
		}
		weights += int64(max(source.Weight, 1))
		p.flows, p.steps = append(p.flows, flow{weights, steps}), append(p.steps, steps...)
	}
	for i, s := range p.steps {
		if s.index, s.figures = i, slices.Index(p.names, s.name); s.figures < 0 {
			s.figures, p.names = len(p.names), append(p.names, s.name)
		}
	}
	sources := job.steps()
	for i, s := range slices.Concat(p.login, p.steps) {
		if s.translation = i; !sources[i].Follows() || s.call != nil || s.socket != nil {
			continue
		}
		if err := p.compileRedirects(s, *sources[i]); err != nil {
			return nil, fmt.Errorf("step %q: %w", s.name, err)
		}
	}
	return p, nil
}

func checkNumbers(job *Job) error {
	switch {
	case job.Connections < 0 || job.Connections > study.MaxConnections:
		return fmt.Errorf("%d connections are out of range: use 1 to %d", job.Connections, study.MaxConnections)
	case job.Streams < 0 || job.Streams > study.MaxStreams:
		return fmt.Errorf("%d streams are out of range: use 1 to %d", job.Streams, study.MaxStreams)
	case job.Threads < 0 || job.Threads > study.MaxThreads:
		return fmt.Errorf("%d threads are out of range: use 1 to %d", job.Threads, study.MaxThreads)
	case job.Timeout < 0 || job.Timeout > study.MaxDuration:
		return fmt.Errorf("the timeout %s is out of range: use up to %s", job.Timeout, study.MaxDuration)
	case job.SeqStride < 0:
		return errors.New("the stride of ${seq} cannot be negative")
	case job.Connections > 0 && len(job.Flows) == 0, slices.ContainsFunc(job.Flows, func(f study.Flow) bool { return len(f.Steps) == 0 }):
		return errors.New("there is no request to send")
	case job.Data != nil && job.Data.Len() == 0:
		return errors.New("the data has no rows")
	}
	return nil
}

func newScope(job *Job) scope {
	s := scope{constants: job.Vars, columns: map[string]int{}, slots: map[string]int{}}
	if job.Data != nil {
		for i, name := range job.Data.Columns {
			s.columns[name] = i
		}
	}
	for _, source := range job.steps() {
		for name := range source.Capture {
			if _, known := s.slots[name]; !known {
				s.slots[name] = len(s.slots)
			}
		}
	}
	return s
}

func (p *plan) compileSteps(sources []study.Step) (steps []*step, err error) {
	for _, source := range sources {
		line := withoutUser(source.Request)
		s := &step{name: cmp.Or(withoutUser(source.Name), line), line: line, think: source.Think, canRenderAgain: canRenderAgain(&source)}
		if err := p.compileStep(s, source); err != nil {
			return nil, fmt.Errorf("step %q: %w", s.name, err)
		}
		steps = append(steps, s)
	}
	return steps, nil
}

func (p *plan) compileStep(s *step, source study.Step) (err error) {
	switch s.streams, s.events = source.Events != 0, source.Events; {
	case source.GRPC != "":
		source, err = p.compileCall(s, source)
	case source.WebSocket != "":
		source, err = p.compileSocket(s, source)
	}
	if err == nil {
		s.request, err = p.compileRequest(&source, nil)
	}
	if err == nil && s.call != nil {
		err = s.call.encodeOnce(s.body)
	}
	if err == nil {
		s.expectation, err = p.compileExpectation(&source, s.streams && s.socket == nil)
	}
	return err
}

// draw gives an iteration its number, its random values and the next row.
func (p *plan) draw(v *values) {
	if p.varies {
		p.drawSeq(v)
	}
	if p.job.Data != nil {
		p.setRow(v, p.rows.Add(1)-1)
	}
}

func (p *plan) drawSeq(v *values) {
	v.begin(p.job.Seed, p.job.SeqStart+(p.seqs.Add(1)-1)*p.job.SeqStride)
}

// drawLogin gives each user the row of its own number.
func (p *plan) drawLogin(v *values) {
	p.drawSeq(v)
	if p.job.Data != nil {
		p.setRow(v, int64(v.user-1))
	}
}

// redraw gives a user the values that an iteration began with.
func (p *plan) redraw(v *values, it Iteration) {
	if v.begin(p.job.Seed, it.Seq); p.job.Data != nil {
		p.setRow(v, it.Row)
	}
}

func (p *plan) setRow(v *values, n int64) {
	v.rowNumber = n
	v.row = p.job.Data.Row(int(n%int64(p.job.Data.Len())), v.row[:0])
}

func (p *plan) nextSeq() int64 { return p.job.SeqStart + p.seqs.Load()*p.job.SeqStride }

// pick chooses a flow by weight.
func (p *plan) pick(r *random) []*step {
	at := 0
	if len(p.flows) > 1 {
		for draw := r.below(p.flows[len(p.flows)-1].upTo); draw >= p.flows[at].upTo; {
			at++
		}
	}
	return p.flows[at].steps
}
