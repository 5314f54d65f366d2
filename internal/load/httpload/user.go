package httpload

import (
	"errors"
	"time"

	"abreast/internal/load/httpload/http1"
)

// user has one request in flight at a time, and a place in a flow. It has a connection to itself, or with HTTP/2
// perhaps one of its streams.
type user struct {
	state state
	// open says that the connection is ready, and fresh that it was opened for this very request.
	open, fresh bool
	// unsent says that the request could not be made of its values.
	unsent   bool
	loggedIn bool
	// grpc says that the HTTP/2 response in flight has the content type of gRPC.
	grpc bool
	// sampling says that the response is to be kept, and halvings is the sampler's count of them when it was chosen.
	sampling bool
	halvings int
	// index is its place in its loop, and seat the number of its connection in the job, from 1.
	index, seat int
	// refusals counts how often the server has refused the request's stream.
	refusals int

	steps []*step // nil between iterations
	at    int
	step  *step // the one in flight

	origin   time.Duration // of the latency
	deadline time.Duration
	// due is when its iteration was to start, in a burst with phases. onTime is true until a request of that
	// iteration fails or is late, and disturbed once faults have begun. repeated is true for a request that
	// was sent again after a 401.
	due                         time.Duration
	onTime, disturbed, repeated bool
	// firstPiece is when a response that comes in several pieces began.
	firstPiece time.Duration
	wake       time.Duration
	thought    time.Duration // how much of its sleep is think time
	backoff    time.Duration
	// idleSince is when its last request ended, measured in the loop's age, which runs on between bursts.
	idleSince time.Duration
	// freeSince is when it would have been free at a fixed rate, had it not been started late.
	freeSince, late time.Duration
	responses       int64

	parser http1.Parser
	// reader is nil until it has had a step with events, or a gRPC call.
	reader *eventReader
	// callFailure is set if the response ends a gRPC call that has failed.
	callFailure error
	// target is the path and query of the request, if cookies or links need it.
	target []byte
	// sent is the start of the request, if that is untimed.
	sent []byte
	values
	replay  random // as it was before the request was made
	cookies jar
	dialing dialing
	renewal renewal
}

type state uint8

const (
	parked state = iota
	sleeping
	connecting
	awaiting
)

// dialing is an attempt to connect, which goes through the server's addresses.
type dialing struct {
	since          time.Duration
	address, tried int
}

// kind is how a request ended.
type kind uint8

const (
	success kind = iota
	badStatus
	badCheck
	badProtocol
	badIO
	timedOut
	notConnected
	// ranOut is the generator's own lack of ports or descriptors, which is not counted.
	ranOut
)

var kindNames = [...]string{"", "status", "check", "protocol", "io", "timeout", "connect", "connect"}

func (k kind) String() string { return kindNames[k] }

var (
	errClosed         = errors.New("the server closed the connection without a response")
	errCut            = errors.New("the server closed the connection before the end of its response")
	errConnectTimeout = errors.New("no connection within the timeout")
)

// staleAfter is the shortest keep-alive timeout that servers have. One that is woken from a pause
// may close a connection that has been idle for so long just as a request is on its way.
const staleAfter = time.Second

// issue starts a step's request. It ends in conclude.
func (l *loop) issue(u *user, s *step) {
	u.step, u.replay, u.fresh, u.unsent, u.refusals = s, u.random, false, false, 0
	if u.sampling = l.untimed == nil && !s.login && l.samplers[s.index].due(); u.sampling {
		u.halvings = l.samplers[s.index].halvings
	}
	l.busy++
	if u.open {
		l.send(u)
	} else {
		l.dial(u)
	}
}

// bytesWanted is how much of the body of a user's response is to be read into memory.
func (l *loop) bytesWanted(u *user) int {
	switch s := u.step; {
	case s.needsBody || l.untimed != nil:
		return maxBodyBytes
	case s.login:
		return shortBody
	}
	return l.bytesToKeep(u)
}

func (l *loop) send(u *user) {
	u.deadline = l.now + l.plan.timeout
	l.transmit(u)
}

// sendAgain repeats a request that the server has not acted on, within the same timeout.
func (l *loop) sendAgain(u *user) {
	u.random = u.replay
	l.transmit(u)
}

// sendElsewhere repeats, on another connection, a request that the server has not acted on.
func (l *loop) sendElsewhere(u *user) {
	l.hangUp(u)
	u.random = u.replay
	l.dial(u)
}

// unsendable ends a request that could not be made of its values.
func (l *loop) unsendable(u *user, err error) {
	u.unsent = true
	l.tick()
	l.conclude(u, badCheck, err)
}

func (l *loop) transmit(u *user) {
	s := u.step
	u.parser.Begin(&l.buffers, s.bodiless, l.bytesWanted(u))
	u.state, u.firstPiece, u.callFailure = awaiting, never, nil
	if s.streams || s.call != nil {
		l.readEvents(u)
	}
	if len(u.cookies) > 0 {
		u.cookies.expire(l.wallClock())
	}
	out, stable := s.render(&l.scratch, &u.values, u.cookies)
	if l.plan.job.Cookies || l.plan.followsLinks {
		u.target = append(u.target[:0], targetOf(out)...)
	}
	if l.untimed != nil {
		u.sent = append(u.sent[:0], out[:min(len(out), keptRequest)]...)
	}
	l.session.send(u, out, stable)
}

func (l *loop) dial(u *user) {
	u.parser.Begin(&l.buffers, false, 0)
	u.state, u.deadline = connecting, l.now+l.plan.timeout
	u.dialing = dialing{since: l.now, address: l.address}
	l.session.dial(u, u.dialing.address)
}

// opened counts the connection that a user has waited for, whose TLS handshake had the given length.
func (l *loop) opened(u *user, handshake time.Duration) {
	l.address = u.dialing.address
	l.batch.opened(l.tick()-u.dialing.since-handshake, handshake)
}

// connected is the session's word that a user's connection is ready.
func (l *loop) connected(u *user) {
	took := l.tick() - u.dialing.since
	u.open, u.fresh = true, true
	if u.step == nil {
		u.state, u.idleSince = parked, l.age+l.now
		l.busy--
		return
	}
	if !l.paced {
		u.origin += took
	}
	l.send(u)
}

// refused is the session's word that there will be no connection to this address.
func (l *loop) refused(u *user, err error) {
	l.tick()
	l.hangUp(u)
	if limit := limitOf(err); limit != "" {
		l.batch.limit = limit
		l.conclude(u, ranOut, err)
		return
	}
	addresses := len(l.plan.target.addresses)
	_, accepted := errors.AsType[handshakeError](err)
	if u.dialing.tried++; u.dialing.tried < addresses && !accepted {
		u.dialing.address = (u.dialing.address + 1) % addresses
		l.session.dial(u, u.dialing.address)
		return
	}
	l.conclude(u, notConnected, err)
}

// closedByServer counts the close of a user's connection, unless a pause between bursts had left it idle.
func (l *loop) closedByServer(u *user) {
	if u.fresh && u.state == awaiting || !l.isStale(u) || u.thought > 0 {
		l.batch.closed++
	}
}

// dropped is the session's word that a user's connection has ended: in good order if err is nil. With unread,
// its request cannot have reached the server.
func (l *loop) dropped(u *user, err error, unread bool) {
	l.hangUp(u)
	if u.state != awaiting {
		return
	}
	l.tick()
	switch {
	case u.parser.Size == 0 && l.maySendAgain(u, unread):
		l.sendElsewhere(u)
		return
	case err != nil:
	case u.parser.Size == 0:
		err = errClosed
	default:
		err = errCut
	}
	l.conclude(u, badIO, err)
}

// malformed is the session's word that the server has broken the protocol on a user's connection.
func (l *loop) malformed(u *user, err error) {
	l.tick()
	if l.hangUp(u); u.state == awaiting {
		l.conclude(u, badProtocol, err)
	}
}

// maySendAgain follows RFC 9112, section 9.3.1, for a request that crossed the close of an idle connection.
func (l *loop) maySendAgain(u *user, unread bool) bool {
	return !u.fresh && (u.step.idempotent || unread || l.isStale(u))
}

// isStale reports whether a connection has been idle since an earlier burst, for longer than some servers allow.
func (l *loop) isStale(u *user) bool {
	return u.idleSince <= l.age && l.age+l.now-u.idleSince >= staleAfter
}

func (l *loop) hangUp(u *user) {
	l.session.hangUp(u)
	u.open = false
}

// responded is the session's word that a response is whole, and perhaps the last on its connection.
func (l *loop) responded(u *user, last bool) {
	l.tick()
	s := u.step
	if s.closes || last {
		l.hangUp(u)
		if !s.closes {
			l.batch.closed++
		}
	}
	if l.plan.job.Cookies {
		u.cookies.receive(u.parser.Head, &s.site, u.target, l.wallClock())
	}
	switch {
	case s.redirects != nil && l.redirect(u): // first, so that renew sees only the last response of a chain
	case len(l.plan.login) > 0 && l.renew(u):
	default:
		k, cause := l.checkResponse(u)
		l.conclude(u, k, cause)
	}
}

// checkResponse checks a whole response against its step's expectations.
func (l *loop) checkResponse(u *user) (kind, error) {
	s := u.step
	switch {
	case u.callFailure != nil && s.call != nil:
		return badProtocol, u.callFailure
	case !s.allows(u.parser.Status):
		return badStatus, nil
	case u.callFailure != nil && !s.checksCall:
		return badStatus, u.callFailure
	case s.streams || s.call != nil:
		if k, cause := u.reader.check(); k != success {
			return k, cause
		}
	}
	if len(s.checks)+len(s.captures) == 0 {
		return success, nil
	}
	if l.plan.followsLinks {
		for _, slot := range s.slots {
			u.bases[slot] = append(u.bases[slot][:0], u.target...)
		}
	}
	if err := l.inspect(u, s.needsBody); err != nil || !s.passes(&l.inspection) {
		return badCheck, err
	}
	return success, nil
}

// inspect sets the loop's inspection to a user's response.
func (l *loop) inspect(u *user, withBody bool) (err error) {
	in := &l.inspection
	in.head, in.body, in.values = u.parser.Head, nil, &u.values
	if !withBody {
		return nil
	}
	if u.parser.Overflow {
		return errBodySize
	}
	if in.body, err = l.decoder.decode(in.head, u.parser.Body, maxBodyBytes); err == nil {
		in.body, err = u.step.readable(u.parser.Status, in.body, &l.translations[u.step.translation])
	}
	return err
}

// conclude ends a request, well or not.
func (l *loop) conclude(u *user, k kind, cause error) {
	l.busy--
	u.state, u.idleSince = parked, l.age+l.now
	if l.untimed != nil {
		l.untimed(u, k, cause)
		return
	}
	l.count(u, k, cause)
	u.parser.Release()
	l.proceed(u, k)
}

// sweep ends the requests that are overdue, and plans the next sweep.
func (l *loop) sweep() {
	next := l.now + l.plan.timeout
	for i := range l.users {
		switch u := &l.users[i]; {
		case u.state != awaiting && u.state != connecting:
		case u.deadline > l.now:
			next = min(next, u.deadline)
		case u.state == connecting:
			u.deadline = l.now + l.plan.timeout // for the next address
			l.refused(u, errConnectTimeout)
		default:
			l.tick()
			k, cause := l.overdue(u)
			l.hangUp(u)
			l.conclude(u, k, cause)
		}
	}
	l.sweepAt = max(next, l.now+min(max(l.plan.timeout/100, time.Millisecond), 20*time.Millisecond))
}
