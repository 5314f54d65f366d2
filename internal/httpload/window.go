package httpload

import (
	"fmt"
	"slices"
	"time"

	"abreast/internal/result"
)

// window is what one loop has measured since it last flushed. No lock guards it.
type window struct {
	from                        time.Duration
	steps                       []counter // by name
	connect, handshake          result.Histogram
	lateness                    result.Histogram
	iterations, started, waited int64
	closed                      int64
	think                       time.Duration
	limit                       string
	samples                     []result.Sample
}

// counter is result.Figures in a form that is quick to add to.
type counter struct {
	kinds    [ranOut]int64
	statuses []statusCount
	bytes    int64
	latency  result.Histogram
}

type statusCount struct {
	status int
	count  int64
}

func newWindow(names int) window {
	w := window{steps: make([]counter, names)}
	for i := range w.steps {
		w.steps[i].latency.Reserve()
	}
	w.connect.Reserve()
	w.lateness.Reserve()
	return w
}

func (w *window) opened(connect, handshake time.Duration) {
	w.connect.Record(connect)
	if handshake > 0 {
		w.handshake.Record(handshake)
	}
}

func (w *window) reset(at time.Duration) {
	for i := range w.steps {
		c := &w.steps[i]
		c.latency.Reset()
		*c = counter{statuses: c.statuses[:0], latency: c.latency}
	}
	w.connect.Reset()
	w.handshake.Reset()
	w.lateness.Reset()
	*w = window{from: at, steps: w.steps, connect: w.connect, handshake: w.handshake, lateness: w.lateness}
}

func (c *counter) addStatus(status int) {
	for i := range c.statuses {
		if c.statuses[i].status == status {
			c.statuses[i].count++
			return
		}
	}
	c.statuses = append(c.statuses, statusCount{status, 1})
}

// figures shares the counter's histogram, and leaves out the statuses.
func (c *counter) figures() result.Figures {
	k := &c.kinds
	return result.Figures{OK: k[right], Bytes: c.bytes, Latency: c.latency, Failed: result.Failed{
		Status: k[badStatus], Check: k[badCheck], Protocol: k[badProtocol],
		IO: k[badIO], Timeout: k[timedOut], Connect: k[notConnected],
	}}
}

// count records a request's end. Of a login that had to wait for a burst only a failure counts,
// and as one of the first step.
func (l *loop) count(u *user, k kind, cause error) {
	s := u.step
	if k == ranOut || s.login && k == right {
		return
	}
	c := &l.window.steps[s.figures]
	c.kinds[k]++
	c.bytes += u.parser.Size
	if k != notConnected {
		c.latency.Record(l.now - u.origin)
	}
	if k <= badCheck {
		c.addStatus(u.parser.Status)
		u.answers++
	}
	if k < timedOut {
		l.noteAnswer()
	}
	if k != right {
		l.sample(u, k, cause)
	} else if u.witness {
		l.witnesses[s.index].keep(&u.parser, u.halvings)
	}
}

func (l *loop) flush() {
	l.tally.add(&l.window, l.now, min(l.window.from, max(l.closeAt-1, l.lastAnswer)), l.level)
	l.window.reset(l.now)
	l.flushAt = l.tally.nextPoint(l.now)
}

const (
	// sampleSource is the longest body that is kept in case its answer is the first wrong one.
	sampleSource = 8 << 10
	// sampleBody is how much of it a sample shows.
	sampleBody = 300
)

type sampleKey struct {
	step string
	kind kind
}

func (l *loop) sample(u *user, k kind, cause error) {
	key := sampleKey{u.step.name, k}
	if len(l.sampled) >= result.MaxSamples || l.sampled[key] {
		return
	}
	l.sampled[key] = true
	problem, body := l.explain(u, k, cause)
	l.window.samples = append(l.window.samples, result.Sample{Kind: k.String(), Step: key.step, Request: u.step.line, Problem: problem, Body: body})
}

// explain says what was wrong with a request, and gives the start of the body, both without secrets.
func (l *loop) explain(u *user, k kind, cause error) (problem, body string) {
	// What this answer would have given is secret too, but the user must not keep it.
	probe := *u
	probe.captured = make([][]byte, len(u.captured))
	in := &l.inspection
	if u.parser.Done() {
		if l.inspect(&probe, true) != nil {
			in.body = nil
		}
		for _, capture := range u.step.captures {
			capture(in)
		}
	} else {
		in.body = nil
	}
	probe.captured = append(slices.Clone(u.captured), probe.captured...)
	hide := l.plan.hider(&probe)
	body = clip(hide(string(in.body)), sampleBody)
	switch {
	case cause != nil && k >= notConnected:
		return fmt.Sprintf("cannot connect to %s: %v", l.plan.target.host, rootOf(cause)), body
	case cause != nil:
		return rootOf(cause).Error(), body
	case k == timedOut:
		return fmt.Sprintf("no answer within %s", l.plan.timeout), body
	case k == badStatus:
		return u.step.statusProblem(u.parser.Status), body
	}
	in.values, in.hide, in.problem = &u.values, hide, "a check failed"
	u.step.passes(in)
	in.hide = nil
	return in.problem, body
}
