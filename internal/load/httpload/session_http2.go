package httpload

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"abreast/internal/load/httpload/http2"
)

// http2Session has each group of job.Streams users share a connection. A connection that the server is closing
// is kept until its streams have ended, while the next requests go to a new one.
type http2Session struct {
	l *loop
	// current has, by group of users, the connection that takes new streams, or nil.
	current []*http2Conn
	// conns is indexed by the wire's connection number, and unused lists the numbers that are free.
	conns  []*http2Conn
	unused []int
	// members is by user.
	members []http2Member
	// unflushed has the connections with bytes to write.
	unflushed []*http2Conn
}

type http2Member struct {
	// conn is nil unless the user has a connection, or waits for one.
	conn   *http2Conn
	stream http2.Stream
}

type http2Conn struct {
	*http2.Conn
	session *http2Session
	// number is its index in conns, group its index in current, and users counts its members.
	number, group, users int
	handshake            time.Duration
	// retired is true once it takes no new stream, and counted once the server's close of it has been counted.
	ready, retired, closed, counted, unflushed bool
	// queued has the users for whose streams the server has no room yet.
	queued []*user
}

func newHTTP2Session(l *loop) *http2Session {
	n := len(l.users)
	h := &http2Session{l: l, current: make([]*http2Conn, n/l.plan.job.Streams), conns: make([]*http2Conn, n), members: make([]http2Member, n)}
	for i := range n {
		h.members[i].stream.Owner, h.unused = i, append(h.unused, n-1-i)
	}
	return h
}

func (h *http2Session) dial(u *user, address int) {
	group := u.index / h.l.plan.job.Streams
	c := h.current[group]
	isNew := c == nil
	if isNew {
		last := len(h.unused) - 1
		c = &http2Conn{session: h, number: h.unused[last], group: group}
		c.Conn = http2.NewConn(c, h.l.plan.target.scheme)
		h.conns[c.number], h.current[group], h.unused = c, c, h.unused[:last]
	}
	h.members[u.index].conn = c
	if c.users++; isNew {
		h.l.wire.dial(c.number, address)
	} else if c.ready {
		h.l.connected(u)
	}
}

// members yields the connection's users. One that leaves meanwhile is passed over.
func (c *http2Conn) members(yield func(*user) bool) {
	h, streams := c.session, c.session.l.plan.job.Streams
	for i := c.group * streams; i < (c.group+1)*streams; i++ {
		if h.members[i].conn == c && !yield(&h.l.users[i]) {
			return
		}
	}
}

func (h *http2Session) send(u *user, out []byte, stable bool) {
	m := &h.members[u.index]
	c := m.conn
	switch {
	case c.retired || c.Spent():
		c.retire()
		h.l.sendElsewhere(u)
		return
	case !c.HasRoom():
		c.queued = append(c.queued, u)
		return
	}
	r := http2.Request{Stable: stable}
	r.Head, r.Body, _ = bytes.Cut(out, headEnd)
	if call := u.step.call; call != nil {
		var err error
		if r.Body, r.Stable, err = call.message(r.Body, &h.l.scratch[1]); err != nil {
			h.l.unsendable(u, err)
			return
		}
		r.NoLength = true
	}
	c.Open(&m.stream, r)
	c.toFlush()
}

var headEnd = []byte("\r\n\r\n")

// admit sends the queued requests for which there is now room, or that must go elsewhere.
func (c *http2Conn) admit() {
	for len(c.queued) > 0 && !c.closed && (c.HasRoom() || c.retired) {
		u := c.queued[0]
		c.queued = slices.Delete(c.queued, 0, 1)
		c.session.l.sendAgain(u)
	}
}

func (c *http2Conn) toFlush() {
	if !c.unflushed {
		c.unflushed, c.session.unflushed = true, append(c.session.unflushed, c)
	}
}

func (c *http2Conn) write() {
	const mostKept = 256 << 10
	if len(c.Out) > 0 && !c.closed {
		c.session.l.wire.send(c.number, c.Out, false)
	}
	if c.Out = c.Out[:0]; cap(c.Out) > mostKept {
		c.Out = nil
	}
}

func (h *http2Session) flush() {
	for i := 0; i < len(h.unflushed); i++ {
		c := h.unflushed[i]
		c.admit()
		c.unflushed = false
		c.write()
	}
	h.unflushed = h.unflushed[:0]
}

func (h *http2Session) cancel(u *user) bool {
	m := &h.members[u.index]
	m.conn.Cancel(&m.stream)
	m.conn.toFlush()
	return true
}

// hangUp closes a connection with its last user. A connection on which nothing came while a request waited
// is retired, since it may be dead.
func (h *http2Session) hangUp(u *user) {
	m := &h.members[u.index]
	c := m.conn
	if c == nil {
		return
	}
	if m.stream.IsOpen() && c.SilentSince(&m.stream) {
		c.retire()
	}
	h.cancel(u)
	m.conn, c.queued = nil, slices.DeleteFunc(c.queued, func(other *user) bool { return other == u })
	if c.users--; c.users == 0 {
		c.close()
	}
}

func (c *http2Conn) retire() {
	if c.retired = true; c.session.current[c.group] == c {
		c.session.current[c.group] = nil
	}
}

func (c *http2Conn) close() {
	if h := c.session; !c.closed {
		c.retire()
		c.Close()
		h.l.wire.hangUp(c.number)
		c.closed, h.conns[c.number], h.unused = true, nil, append(h.unused, c.number)
	}
}

func (h *http2Session) connection(u *user) int { return h.members[u.index].conn.number }

func (h *http2Session) connected(number int, handshake time.Duration) {
	h.conns[number].handshake = handshake
	h.conns[number].write()
}

func (h *http2Session) refused(number int, err error) {
	c := h.conns[number]
	c.close()
	for u := range c.members {
		h.l.refused(u, err)
	}
}

func (h *http2Session) received(number int, data []byte, _ bool) {
	c := h.conns[number]
	err := c.Feed(data)
	switch {
	case c.closed:
	case err == nil:
		c.admit()
		c.write()
	case !c.ready:
		h.refused(number, handshakeError{err})
	default:
		c.close()
		for u := range c.members {
			h.l.malformed(u, err)
		}
	}
}

func (h *http2Session) lost(number int, err error) {
	c := h.conns[number]
	if !c.ready {
		h.refused(number, handshakeError{cmp.Or(err, http2.ErrNotHTTP2)})
		return
	}
	c.GoingAway()
	c.close()
	for u := range c.members {
		h.l.dropped(u, err, !h.members[u.index].stream.IsOpen())
	}
}

// Ready lets the users who waited for the connection go on.
func (c *http2Conn) Ready() {
	l, waiting := c.session.l, slices.Collect(c.members)
	c.ready = true
	l.opened(waiting[0], c.handshake)
	for _, u := range waiting {
		l.connected(u)
	}
}

// GoingAway counts the server's close, once.
func (c *http2Conn) GoingAway() {
	for u := range c.members {
		if !c.counted {
			c.counted = true
			c.session.l.closedByServer(u)
		}
	}
	c.retire()
}

func (c *http2Conn) userOf(s *http2.Stream) *user {
	u := &c.session.l.users[s.Owner]
	u.parser.Size = s.Size
	return u
}

// Head begins a user's response.
func (c *http2Conn) Head(s *http2.Stream, head *http2.Head) {
	u := c.userOf(s)
	u.parser.Start(head.Status, head.Text)
	u.grpc = head.GRPC
}

// Data adds to the body of a user's response.
func (c *http2Conn) Data(s *http2.Stream, data []byte) {
	u := c.userOf(s)
	if u.parser.Add(data); u.step.streams || u.step.call != nil {
		c.session.l.streamed(u)
	}
}

// End completes a user's response. A queued request gets the free stream before that user's next one does.
func (c *http2Conn) End(s *http2.Stream, trailers *http2.Head) {
	u := c.userOf(s)
	if trailers != nil {
		u.parser.AddTrailers(trailers.Text)
	}
	if u.parser.Finish(); u.grpc || u.step.call != nil {
		readCallStatus(u)
	}
	c.admit()
	c.session.l.responded(u, false)
}

// Fail sends a request again if the server has not acted on it. The retries are bounded, as a server may refuse every stream.
func (c *http2Conn) Fail(s *http2.Stream, err error) {
	l, u := c.session.l, c.userOf(s)
	l.tick()
	if u.refusals++; errors.Is(err, http2.ErrUnprocessed) && u.refusals <= l.plan.job.Streams+1 {
		l.sendAgain(u)
	} else if errors.Is(err, http2.ErrMalformed) || errors.Is(err, http2.ErrLength) {
		l.conclude(u, badProtocol, err)
	} else {
		l.conclude(u, badIO, err)
	}
}
