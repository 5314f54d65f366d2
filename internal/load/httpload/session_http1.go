package httpload

import (
	"errors"
	"time"
)

var errExtra = errors.New("more bytes came after the end of the response: its length is wrong")

// http1Session gives each user a connection of its own, which has the user's index as its number.
type http1Session struct{ l *loop }

func (h http1Session) dial(u *user, address int)             { h.l.wire.dial(u.index, address) }
func (h http1Session) send(u *user, out []byte, stable bool) { h.l.wire.send(u.index, out, stable) }
func (h http1Session) hangUp(u *user)                        { h.l.wire.hangUp(u.index) }
func (h http1Session) cancel(*user) bool                     { return false }
func (h http1Session) connection(u *user) int                { return u.index }
func (h http1Session) flush()                                {}
func (h http1Session) refused(c int, err error)              { h.l.refused(&h.l.users[c], err) }

func (h http1Session) connected(c int, handshake time.Duration) {
	h.l.opened(&h.l.users[c], handshake)
	h.l.connected(&h.l.users[c])
}

func (h http1Session) received(c int, data []byte, last bool) {
	l, u := h.l, &h.l.users[c]
	if u.state != awaiting { // such as a 408 before the server closes an idle connection
		h.lost(c, nil)
		return
	}
	extra, err := u.parser.Feed(data)
	if err == nil && extra > 0 {
		err = errExtra
	}
	switch {
	case err != nil:
		l.malformed(u, err)
	case u.parser.Done():
		l.responded(u, last || u.parser.Close || l.wire.sending(c))
	case u.step.streams:
		l.streamed(u)
	case u.firstPiece == never:
		u.firstPiece = l.tick()
	}
}

func (h http1Session) lost(c int, err error) {
	l, u := h.l, &h.l.users[c]
	if u.state == awaiting && err == nil && u.parser.End() {
		l.responded(u, true)
		return
	}
	l.closedByServer(u)
	l.dropped(u, err, l.wire.unread(c))
}
