package httpload

import "time"

// A loop's requests pass through a session, which speaks their protocol, and then through a wire, which
// carries bytes. Both call back on the loop's own goroutine.

// wire carries the bytes of some connections, which it knows by number. It tells a receiver what happens,
// and says nothing more of a connection after hangUp.
type wire interface {
	// dial connects to one of the target's addresses.
	dial(c, address int)
	// send writes after all that was sent before. Unless out is stable, it lasts only for the call.
	send(c int, out []byte, stable bool)
	// sending reports whether something is still unwritten, and unread whether all of the last send is.
	sending(c int) bool
	unread(c int) bool
	hangUp(c int)
	// control calls f with the socket of an open connection.
	control(c int, f func(fd uintptr))
	// wait delivers what happens next, or ticks the loop's clock once the time has come.
	wait(until time.Duration)
	// work calls run, after delivering what has happened since the last time. It returns how long
	// the loop was not asleep.
	work(run func()) (awake time.Duration)
	close()
}

// receiver is told what happens on a wire.
type receiver interface {
	// connected says that a connection is ready, after a TLS handshake of the given length.
	connected(c int, handshake time.Duration)
	// refused says that there will be no connection to this address.
	refused(c int, err error)
	// received gives bytes that it may alter, and that last only for the call. If they are known to
	// be the last, the connection is not used again.
	received(c int, data []byte, last bool)
	// lost says that the connection has ended: in good order if err is nil.
	lost(c int, err error)
}

// handshakeError is a failure after the server had accepted the connection, so that there is no
// use in trying its other addresses.
type handshakeError struct{ error }

// session speaks one protocol for a loop's users, on at most as many connections.
type session interface {
	receiver
	// dial gets a user a connection, and ends in the loop's connected or refused.
	dial(u *user, address int)
	// send takes a request as the step renders it, and ends in the loop's responded, dropped, malformed or conclude.
	send(u *user, out []byte, stable bool)
	// hangUp parts a user from its connection.
	hangUp(u *user)
	// cancel gives up the rest of a response, and reports whether the user keeps its connection.
	cancel(u *user) (kept bool)
	// connection gives the wire's number for a user's connection, which must be open.
	connection(u *user) int
	// flush writes what was held back in order to be written together.
	flush()
}

// connect gives a loop its session and its wire: epoll if native is true, and else the portable one.
func (l *loop) connect(native bool) (err error) {
	switch p := l.plan; {
	case p.target.http2:
		l.session = newHTTP2Session(l)
	case p.hasWebSocket:
		l.session = newWebSocketSession(l)
	default:
		l.session = http1Session{l}
	}
	to := receiver(l.session)
	var secure *tlsWire
	if l.plan.target.tls != nil {
		secure = newTLSWire(l, to)
		to = secure
	}
	if native {
		l.wire, err = newEpollWire(l, to)
	} else {
		l.wire = newPortableWire(l, to)
	}
	if secure != nil {
		secure.wire, l.wire = l.wire, secure
	}
	return err
}

// disconnect closes all of a loop's connections.
func (l *loop) disconnect() {
	for i := range l.users {
		l.hangUp(&l.users[i])
	}
	l.wire.close()
}
