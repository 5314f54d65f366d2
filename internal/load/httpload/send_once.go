package httpload

import (
	"cmp"
	"context"
	"strings"

	"abreast/internal/load"
	"abreast/internal/study"
)

// SendOnce sends a job's login and then the steps, once and in order, as one user, untimed. It goes on
// after a step that fails, but a failed login is a *result.Failure. The job's flows play no part.
//
// The steps are one iteration, except that each repetition of a step starts another. The values
// that they get follow from the job's Seed and SeqStart alone.
func SendOnce(ctx context.Context, job Job, steps []study.Step) (*Sent, error) {
	job.Flows, job.Connections, job.Streams = nil, 0, 0
	job.Seed = ^job.Seed // so that no ${uuid} comes again under load
	if len(steps) > 0 {
		job.Flows = []study.Flow{{Steps: steps}}
	}
	p, err := resolvedPlan(ctx, job)
	if err != nil {
		return nil, err
	}
	if err := p.target.resolve(ctx); err != nil {
		return nil, err
	}
	p.followsLinks = true // a later job may follow what this one captures
	l := newLoop(p, 0, 1, 1)
	if err := l.connect(false); err != nil {
		return nil, err
	}
	defer l.disconnect()
	o := &onceSender{loop: l, sent: &Sent{Sent: load.Sent{Captured: map[string]string{}}}}
	u := &l.users[0]
	if len(p.login) > 0 {
		p.drawLogin(&u.values)
	}
	for _, s := range p.login {
		if _, err := o.exchange(ctx, s, func(k kind, cause error) error {
			if k == success {
				return nil
			}
			return l.loginFailure(u, k, cause)
		}); err != nil {
			return nil, err
		}
	}
	p.draw(&u.values)
	for i, s := range p.steps {
		if err := o.repeat(ctx, s, max(steps[i].Repeat, 1)); err != nil {
			return nil, err
		}
	}
	for name, slot := range p.slots {
		if value := u.captured[slot]; value != nil {
			o.sent.Captured[name] = string(value)
		}
	}
	for _, s := range steps {
		for name, capture := range s.Capture {
			// A relative Location means nothing apart from its request, which a later job does not know.
			value, found := o.sent.Captured[name]
			if found && strings.EqualFold(capture.Header, "location") && capture.Regex == "" && !isURL(value) {
				o.sent.Captured[name] = string(resolveLink(nil, view(u.bases[p.slots[name]]), value))
			}
		}
	}
	o.sent.NextSeq = p.nextSeq()
	return o.sent, nil
}

// onceSender is the loop of SendOnce, and what it has gathered.
type onceSender struct {
	*loop
	sent *Sent
}

// exchange sends one request, and calls ended while its response can still be read.
func (o *onceSender) exchange(ctx context.Context, s *step, ended func(kind, error) error) (outcome kind, err error) {
	o.wire.work(func() {
		outcome = o.once(ctx, &o.users[0], s, nil, func(k kind, cause error) {
			o.sent.Cookies = append(o.sent.Cookies, freshCookies(&o.users[0])...)
			err = ended(k, cause)
		})
	})
	return outcome, cmp.Or(ctx.Err(), err)
}

// repeat gives up on a step that gets no response at all, as each further try might take a whole timeout.
func (o *onceSender) repeat(ctx context.Context, s *step, times int) error {
	u, failed := &o.users[0], false
	for u.repeat = 1; u.repeat <= times; u.repeat++ {
		if u.repeat > 1 {
			o.plan.draw(&u.values)
		}
		outcome, err := o.exchange(ctx, s, func(k kind, cause error) error {
			if u.repeat == 1 || k != success && !failed {
				o.sent.Responses = append(o.sent.Responses, o.responseOf(u, k, cause).Response)
			}
			failed = failed || k != success
			return nil
		})
		if err != nil || outcome >= timedOut {
			return err
		}
	}
	return nil
}

func (l *loop) responseOf(u *user, k kind, cause error) Response {
	response := u.step.response(0, nil, nil)
	if u.parser.Done() {
		err := l.inspect(u, true)
		response = u.step.response(u.parser.Status, u.parser.Head, l.inspection.body)
		if k == success && err != nil && !u.parser.Overflow {
			k, cause = badCheck, err
		}
	}
	if k != success {
		response.Failure = l.describe(u, k, cause)
		response.Problem, response.Kind = response.Failure.Problem, k.String()
	}
	return response
}
