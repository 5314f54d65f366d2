package httpload

import (
	"time"

	"abreast/internal/result"
)

// batch is what one loop has measured since it last flushed. No lock guards it.
type batch struct {
	from                        time.Duration
	steps                       []counter // by name
	connect, handshake          result.Histogram
	lateness                    result.Histogram
	iterations, started, waited int64
	closed, relogins            int64
	think                       time.Duration
	limit                       string
	samples                     []result.Sample
}

// counter is result.Figures in a form that is quick to add to.
type counter struct {
	kinds    [ranOut]int64
	statuses []statusCount
	bytes    int64
	// These are the times to a stream's first event, and between its events.
	firstEvent, eventGap result.Histogram
	// late counts the successes that came after the deadline.
	late    int64
	latency result.Histogram
}

type statusCount struct {
	status int
	count  int64
}

func newBatch(names int) batch {
	b := batch{steps: make([]counter, names)}
	for i := range b.steps {
		b.steps[i].latency.Reserve()
	}
	b.connect.Reserve()
	b.lateness.Reserve()
	return b
}

func (b *batch) opened(connect, handshake time.Duration) {
	b.connect.Record(connect)
	if handshake > 0 {
		b.handshake.Record(handshake)
	}
}

func (b *batch) reset(at time.Duration) {
	for i := range b.steps {
		c := &b.steps[i]
		c.latency.Reset()
		c.firstEvent.Reset()
		c.eventGap.Reset()
		*c = counter{statuses: c.statuses[:0], latency: c.latency, firstEvent: c.firstEvent, eventGap: c.eventGap}
	}
	b.connect.Reset()
	b.handshake.Reset()
	b.lateness.Reset()
	*b = batch{from: at, steps: b.steps, connect: b.connect, handshake: b.handshake, lateness: b.lateness}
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

// addTo adds the counter to a total. It returns what it added, without the statuses, and sharing the counter's histograms.
func (c *counter) addTo(total *result.Figures, hasDeadline bool) result.Figures {
	k := &c.kinds
	f := result.Figures{OK: k[success], Bytes: c.bytes, Latency: c.latency, FirstEvent: c.firstEvent, EventGap: c.eventGap, Failed: result.Failed{
		Status: k[badStatus], Check: k[badCheck], Protocol: k[badProtocol],
		IO: k[badIO], Timeout: k[timedOut], Connect: k[notConnected],
	}}
	if hasDeadline {
		f.Late = &c.late
	}
	total.Add(&f)
	for _, seen := range c.statuses {
		if total.Statuses == nil {
			total.Statuses = map[int]int64{}
		}
		total.Statuses[seen.status] += seen.count
	}
	return f
}

// count records a request's end. A login during a burst counts only if it fails, and then as a
// failure of the first step.
func (l *loop) count(u *user, k kind, cause error) {
	s := u.step
	if k == ranOut || s.login && k == success {
		return
	}
	c := &l.batch.steps[s.figures]
	c.kinds[k]++
	c.bytes += u.parser.Size
	if deadline := l.plan.job.Deadline; deadline > 0 {
		if k == success && l.now-u.origin > deadline {
			c.late++
		}
		if l.phases != nil {
			l.phases.count(u, k, l.now, deadline)
		}
	}
	// The first wave of a slice meets no queue, and cold caches. Only a failure or a stall in it is the subject's own.
	if latency := l.now - u.origin; k != notConnected && (u.origin > l.firstWave || k != success || latency > l.burst.end/2) {
		c.latency.Record(latency)
	}
	if k <= badCheck {
		c.addStatus(u.parser.Status)
		u.responses++
	}
	if k < timedOut {
		l.noteResponse()
	}
	if k != success {
		l.reportFailure(u, k, cause)
		return
	}
	if l.now-u.firstPiece >= ackDelay/4 {
		l.halted[s.index]++
	}
	sampler := &l.samplers[s.index]
	if sampler.classify(u); u.sampling {
		sampler.keep(u)
		l.noteEncodings(u.parser.Head)
	}
}

func (l *loop) flush() {
	l.tally.add(&l.batch, l.now, min(l.batch.from, max(l.closeAt-1, l.lastResponse)), l.level)
	l.batch.reset(l.now)
	l.flushAt = l.tally.nextPoint(l.now)
}
