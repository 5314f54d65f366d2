package echo

import (
	"bytes"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// wakeGap is the alarm's shortest time. Under load each wake-up then serves several calls, for
	// half of this in mean lateness.
	wakeGap = 100 * time.Microsecond
	// turnSize is the number of calls served before others get the core. Without turns, an echo
	// and a client that share a core fall into a convoy, in which every call waits for all the
	// others to be served and sent again.
	turnSize = 8
	// maxLate is the lateness at which the loop stops giving way, since a neighbour that never
	// sleeps would starve it.
	maxLate = 10 * time.Millisecond
)

// loop serves plain calls with one read and one write each.
type loop struct {
	*service
	poller *poller
	// hand passes on a connection that sent something else. It does not block.
	hand func(net.Conn)

	mu sync.Mutex
	// sockets is nil once the loop is closed.
	sockets map[int]*socket
	// waiting is in the order of due time.
	waiting []*socket
	// alarmAt is when the poller's alarm goes off.
	alarmAt time.Time
	buffer  [16 << 10]byte
}

// socket is a connection that the loop owns. It has at most one call in flight.
type socket struct {
	fd     int
	called bool
	// due is when the call is to be served, and zero if there is none.
	due   time.Time
	epoch int
	// readable tells that more came while the call was in flight: another request, or the end.
	readable bool
}

func newLoop(s *service, hand func(net.Conn)) (*loop, error) {
	p, err := newPoller()
	if err != nil {
		return nil, err
	}
	return &loop{service: s, poller: p, hand: hand, sockets: map[int]*socket{}}, nil
}

func (l *loop) run() error { return l.poller.run(l.step) }

// adopt takes over the connection, or leaves it as it is and returns false.
func (l *loop) adopt(conn net.Conn) bool {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return false
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return false
	}
	fd := -1
	if raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) }) != nil || err != nil {
		return false
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sockets == nil || l.poller.add(fd) != nil {
		_ = unix.Close(fd)
		return false
	}
	l.sockets[fd] = &socket{fd: fd}
	_ = conn.Close()
	return true
}

// step reads the calls that have come, and serves one turn of those that are due.
func (l *loop) step() (idle bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sockets == nil {
		return true
	}
	events := l.poller.ready()
	for _, event := range events {
		if s := l.sockets[int(event.Fd)]; s != nil {
			l.read(s)
		}
	}
	for served := 0; len(l.waiting) > 0; served++ {
		next, now := l.waiting[0], time.Now()
		left := next.due.Sub(now)
		if left > 0 {
			if !l.alarmAt.After(now) || l.alarmAt.Sub(next.due) > wakeGap {
				left = max(left, wakeGap)
				l.alarmAt = now.Add(left)
				l.poller.wakeIn(left)
			}
			break
		}
		if served >= turnSize && left > -maxLate {
			yieldCore()
			return false
		}
		l.waiting = l.waiting[1:]
		l.respond(next, now)
	}
	return len(events) < len(l.poller.events)
}

func (l *loop) read(s *socket) {
	if !s.due.IsZero() {
		s.readable = true
		l.poller.remove(s.fd)
		return
	}
	n, errno := transfer(unix.SYS_READ, s.fd, l.buffer[:])
	switch {
	case errno == unix.EAGAIN:
	case errno != 0, n == 0:
		l.drop(s)
	case isPlainCall(l.buffer[:n]):
		now := time.Now()
		s.epoch = l.counter.arrive(now, !s.called)
		s.due, s.called = now.Add(l.nextDelay()), true
		at := len(l.waiting)
		for at > 0 && l.waiting[at-1].due.After(s.due) {
			at--
		}
		l.waiting = slices.Insert(l.waiting, at, s)
	default:
		l.handOver(s, l.buffer[:n])
	}
}

func (l *loop) respond(s *socket, now time.Time) {
	l.counter.respond(s.epoch, now, now.Sub(s.due))
	s.due = time.Time{}
	response := appendResponse(l.buffer[:0], now)
	// A write falls short only if the client has left, or goes on asking without reading.
	if n, _ := transfer(unix.SYS_WRITE, s.fd, response); n != len(response) {
		l.drop(s)
	} else if s.readable {
		l.handOver(s, nil)
	}
}

func (l *loop) handOver(s *socket, unread []byte) {
	l.forget(s)
	file := os.NewFile(uintptr(s.fd), "socket")
	defer file.Close()
	if conn, err := net.FileConn(file); err == nil {
		l.hand(&handedConn{Conn: conn, unread: bytes.Clone(unread), called: s.called})
	}
}

func (l *loop) drop(s *socket) {
	l.forget(s)
	_ = unix.Close(s.fd)
}

func (l *loop) forget(s *socket) {
	l.poller.remove(s.fd)
	delete(l.sockets, s.fd)
}

func (l *loop) close() {
	l.mu.Lock()
	for _, s := range l.sockets {
		l.drop(s)
	}
	l.sockets, l.waiting = nil, nil
	l.mu.Unlock()
	l.poller.close()
}
