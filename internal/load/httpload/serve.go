package httpload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"abreast/internal/result"
	"abreast/internal/study"
)

// command is a line from a Child to Serve. Every command but a cancel gets one reply.
type command struct {
	Do         string       `json:"do"`
	Job        *Job         `json:"job,omitempty"`
	Data       *dataPart    `json:"data,omitempty"`
	Burst      *Burst       `json:"burst,omitempty"`
	Experiment *Experiment  `json:"experiment,omitempty"`
	Steps      []study.Step `json:"steps,omitempty"`
	// Bodies has the bodies that are not UTF-8, which a JSON string would spoil, by their place in steps.
	Bodies map[int][]byte `json:"bodies,omitempty"`
}

const (
	doData       = "data"
	doOpen       = "open"
	doRun        = "run"
	doExperiment = "experiment"
	doCancel     = "cancel"
	doTake       = "take"
	doSendOnce   = "send_once"
)

// steps lists every step that a command carries.
func (c *command) steps() (all []*study.Step) {
	if c.Job != nil {
		all = c.Job.steps()
	}
	return appendSteps(all, c.Steps)
}

func (c *command) packBodies() {
	c.Bodies = map[int][]byte{}
	for i, s := range c.steps() {
		if !utf8.ValidString(s.Body) {
			c.Bodies[i] = []byte(s.Body)
		}
	}
}

func (c *command) unpackBodies() {
	for i, s := range c.steps() {
		if body, ok := c.Bodies[i]; ok {
			s.Body = string(body)
		}
	}
}

// reply is a line from Serve to a Child.
type reply struct {
	Tick    Tick         `json:"tick,omitzero"`
	Outcome Outcome      `json:"outcome,omitzero"`
	Load    *result.Load `json:"load,omitempty"`
	Sampled []Response   `json:"sampled,omitempty"`
	Secrets []string     `json:"secrets,omitempty"`
	Sent    *Sent        `json:"sent,omitempty"`
	Mapped  bool         `json:"mapped,omitempty"`

	Error     string          `json:"error,omitempty"`
	Cancelled bool            `json:"cancelled,omitempty"`
	Failure   *result.Failure `json:"failure,omitempty"`
}

func (r *reply) setErr(err error) {
	if err != nil {
		r.Error, r.Cancelled = err.Error(), errors.Is(err, context.Canceled)
		r.Failure, _ = errors.AsType[*result.Failure](err)
	}
}

func (r *reply) err(ctx context.Context) error {
	switch {
	case r.Cancelled:
		return cmp.Or(ctx.Err(), context.Canceled)
	case r.Failure != nil:
		return r.Failure
	case r.Error != "":
		return errors.New(r.Error)
	}
	return nil
}

// Serve is the other end of a Child. It returns as soon as stdin closes, even in a burst.
//
// Cancelling ctx ends the work in hand and refuses more, but Serve goes on until stdin closes: a
// Ctrl-C reaches both processes, and the parent has yet to take what was measured.
func Serve(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	type task struct {
		command
		ctx context.Context
	}
	tasks := make(chan task)
	stopped := make(chan struct{})
	defer close(stopped)
	var readErr error
	go func() {
		defer close(tasks)
		cancel := func() {}
		defer func() { cancel() }()
		for decoder := json.NewDecoder(stdin); ; {
			var next task
			if readErr = decoder.Decode(&next.command); readErr != nil {
				return
			}
			if cancel(); next.Do == doCancel {
				continue
			}
			taskCtx, cancelTask := context.WithCancel(ctx)
			next.ctx, cancel = taskCtx, cancelTask
			select {
			case tasks <- next:
			case <-stopped:
				return
			}
		}
	}()

	s, out := server{}, json.NewEncoder(stdout)
	defer s.close()
	for next := range tasks {
		next.unpackBodies()
		r, err := s.obey(next.ctx, &next.command)
		r.setErr(err)
		if err := out.Encode(r); err != nil {
			return fmt.Errorf("cannot reply: %w", err)
		}
	}
	if errors.Is(readErr, io.EOF) {
		return nil
	}
	return fmt.Errorf("cannot read a command: %w", readErr)
}

type server struct {
	engine *Engine
	data   dataReceiver
}

func (s *server) close() {
	if s.engine != nil {
		s.engine.Close()
	}
}

func (s *server) obey(ctx context.Context, c *command) (r reply, err error) {
	switch {
	case c.Do == doData && c.Data != nil:
		r.Mapped, err = s.data.receive(c.Data)
	case c.Do == doOpen && c.Job != nil && s.engine == nil:
		c.Job.Data = s.data.table
		s.engine, err = Open(ctx, *c.Job)
	case s.engine == nil:
		err = errors.New("no job is open")
	case c.Do == doRun && c.Burst != nil:
		r.Tick, err = s.engine.Run(ctx, *c.Burst, nil)
	case c.Do == doExperiment && c.Experiment != nil:
		r.Outcome, err = s.engine.Experiment(ctx, *c.Experiment)
	case c.Do == doTake:
		r.Load, err = s.engine.Take()
		r.Sampled, r.Secrets = s.engine.Sampled(), s.engine.Secrets()
	case c.Do == doSendOnce:
		p := s.engine.plan
		job := p.job
		job.SeqStart, job.Data = p.nextSeq(), s.data.table
		if r.Sent, err = SendOnce(ctx, job, c.Steps); err == nil {
			p.seqs.Store((r.Sent.NextSeq - p.job.SeqStart) / p.job.SeqStride)
		}
	default:
		err = fmt.Errorf("the command %q is not known here: both ends must be of the same version", c.Do)
	}
	return r, err
}
