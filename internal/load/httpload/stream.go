package httpload

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"time"

	"abreast/internal/load/httpload/events"
	"abreast/internal/load/httpload/http1"
	"abreast/internal/study"
)

// eventReader divides a user's response into events, and times them.
type eventReader struct {
	loop     *loop
	user     *user
	splitter events.Splitter
	// chosen is true once the headers have told the format. A plain response, such as an error page, has no events.
	chosen, plain bool
	count         int64
	latest        time.Duration
	// full is true once the step has all the events that it reads.
	full bool
	err  error
}

var (
	errCompressed = errors.New("the stream is compressed, so its events cannot be timed: remove the header Accept-Encoding")
	errCutMessage = errors.New("the response ends within a gRPC message")
)

// readEvents readies a user for the events of its step's response.
func (l *loop) readEvents(u *user) {
	if u.reader == nil {
		u.reader = new(eventReader)
	}
	*u.reader = eventReader{loop: l, user: u}
	u.parser.Sink = u.reader
}

func hasType(head []byte, media string) bool {
	value, _, _ := http1.Header(head, "content-type")
	return len(value) >= len(media) && http1.Is(value[:len(media)], media)
}

// Take is given each piece of the body.
func (r *eventReader) Take(piece []byte) {
	u := r.user
	if !r.chosen {
		switch r.chosen, r.plain = true, u.parser.Status >= http.StatusMultipleChoices; {
		case r.plain:
		case u.step.call != nil:
			r.splitter.Format, r.plain = events.GRPC, !u.grpc
		case !isIdentity(codingsOf(u.parser.Head)):
			r.err = errCompressed
		case hasType(u.parser.Head, "text/event-stream"):
			r.splitter.Format = events.ServerSent
		}
	}
	if r.plain {
		u.parser.Keep(piece)
		return
	}
	if u.step.streams {
		r.loop.tick()
	}
	for ended := false; len(piece) > 0 && !r.full && r.err == nil; {
		if piece, ended, r.err = r.splitter.Next(piece, &u.parser); ended {
			r.note()
		}
	}
}

// note counts an event that has just ended, and reports whether the step has all that it reads.
func (r *eventReader) note() bool {
	l, u := r.loop, r.user
	s := u.step
	if r.count++; !s.streams {
		return false
	}
	if l.untimed == nil && !s.login {
		if c := &l.batch.steps[s.figures]; r.count == 1 {
			c.firstEvent.Record(l.now - u.origin)
		} else {
			c.eventGap.Record(l.now - r.latest)
		}
	}
	if r.latest = l.now; s.events > 0 { // a stream that is read to its end has one timeout for all of it
		u.deadline = l.now + l.plan.timeout
	}
	r.full = r.count == int64(s.events)
	return r.full
}

// streamed looks at a response that has not ended, and ends it if the step has had enough.
func (l *loop) streamed(u *user) {
	r := u.reader
	if !r.full && r.err == nil {
		return
	}
	if !l.session.cancel(u) {
		l.hangUp(u)
	}
	if u.parser.Finish(); u.step.call != nil {
		u.parser.Status = int(study.GRPCStatus(0))
	}
	l.responded(u, false)
}

// check says what is wrong with the events of a response that has ended with a status that its step allows.
func (r *eventReader) check() (kind, error) {
	u := r.user
	ended, cut := r.splitter.End()
	if ended && !r.full {
		r.note()
	}
	switch s := u.step; {
	case r.err != nil:
		return badProtocol, r.err
	case r.full, s.call == nil && u.parser.Status >= http.StatusMultipleChoices, s.call != nil && u.parser.Status != int(study.GRPCStatus(0)):
	case cut:
		return badProtocol, errCutMessage
	case !s.streams && r.count != 1:
		return badProtocol, fmt.Errorf("the response to a unary call has %d messages", r.count)
	case r.count < int64(s.events):
		return badCheck, fmt.Errorf("the stream ended after %d of %d events", r.count, s.events)
	}
	return success, nil
}

// overdue says how a request ends whose time is up. A server that kept sending has not hung.
func (l *loop) overdue(u *user) (kind, error) {
	s := u.step
	switch {
	case s.socket != nil && u.parser.Done(): // it holds the last message that did not match
		return badCheck, nil
	case s.events == study.AllEvents && u.reader.count > 0 && l.now-u.reader.latest < l.plan.timeout/2:
		return badCheck, fmt.Errorf("the stream had not ended after %s: read a count of events in place of all, or raise the timeout", l.plan.timeout)
	case !s.streams && (hasType(u.parser.Head, "text/event-stream") || hasType(u.parser.Head, "application/x-ndjson")):
		return badCheck, fmt.Errorf("the response is a stream of events that had not ended after %s: say how many to read, as in `events: 50` or --events 50", l.plan.timeout)
	}
	return timedOut, nil
}

// inEachEvent holds every event that is JSON to a check, or with some, stops at the first that meets it.
func inEachEvent(c check, some bool) check {
	return func(in *inspection) (passed bool) {
		whole, seen := in.body, false
		defer func() { in.body = whole }()
		for line := range bytes.Lines(whole) {
			if in.body = line; isJSONText(line) {
				if passed, seen = c(in), true; passed == some {
					break
				}
			}
		}
		return passed || !seen && in.fail("no event is JSON")
	}
}
