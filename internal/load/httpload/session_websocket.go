package httpload

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"
	"unicode/utf8"

	"abreast/internal/load/httpload/http1"
	"abreast/internal/load/httpload/websocket"
	"abreast/internal/study"
)

// An inbox holds at most so many messages, and so many bytes.
const inboxMessages, inboxBytes = 64, 1 << 20

// socketStep is the WebSocket part of a step. The body of the step's request is the message.
type socketStep struct {
	// path is as the study has it. Steps that share one share the socket.
	path      string
	handshake *request
	// sends is false for a step that only waits for what the server pushes.
	sends bool
}

// compileSocket sets s.socket, and returns the step rewritten as a request whose body is its message.
func (p *plan) compileSocket(s *step, source study.Step) (_ study.Step, err error) {
	s.socket, p.hasWebSocket = &socketStep{path: source.WebSocket, sends: source.Body != ""}, true
	opening := study.Step{Request: "GET " + source.WebSocket, Headers: map[string]string{"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}}
	maps.Copy(opening.Headers, source.Headers)
	s.socket.handshake, err = p.compileRequest(&opening, nil)
	source.Request, source.Expect.Status = "SEND "+source.WebSocket, []study.Status{http.StatusSwitchingProtocols}
	return source, err
}

// webSocketSession gives each user a connection, which is a WebSocket for the steps that want one, and
// speaks HTTP/1.1 for any other, such as a login.
type webSocketSession struct {
	http1Session
	sockets []webSocket // by user
	masks   random
	out     []byte
}

type webSocket struct {
	// step is the step that opened the socket, and nil on a connection that speaks HTTP/1.1.
	step *socketStep
	// key is the Sec-WebSocket-Key, and is empty once the server has accepted the handshake.
	key       string
	handshake time.Duration
	parser    websocket.Parser
	// stale is true while the bytes being read came before the latest message was sent, and so hold no reply to it.
	stale bool
	// inbox has the messages that came between two steps of an iteration.
	inbox [][]byte
}

// messageHead stands for the headers that a message does not have.
var messageHead = []byte("\r\n")

func newWebSocketSession(l *loop) *webSocketSession {
	return &webSocketSession{http1Session: http1Session{l}, sockets: make([]webSocket, len(l.users)), masks: random(time.Now().UnixNano())}
}

func (w *webSocketSession) connected(c int, handshake time.Duration) {
	l, u := w.l, &w.l.users[c]
	s := u.step
	if s == nil { // it connects ahead of the load
		s = l.plan.steps[0]
		l.plan.drawLogin(&u.values)
	}
	if s.socket == nil {
		w.http1Session.connected(c, handshake)
		return
	}
	nonce := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, w.masks.next()), w.masks.next())
	w.sockets[c] = webSocket{step: s.socket, key: base64.StdEncoding.EncodeToString(nonce), handshake: handshake}
	values := u.values // the handshake must not use up the iteration's random values
	head, _ := s.socket.handshake.render(&l.scratch, &values, u.cookies)
	w.out = append(append(append(w.out[:0], head[:len(head)-2]...), "Sec-WebSocket-Key: "...), w.sockets[c].key...)
	u.parser.Begin(&l.buffers, true, 0)
	l.wire.send(c, append(w.out, headEnd...), false)
}

// readHandshake returns the bytes that follow the server's response, once it has accepted.
func (w *webSocketSession) readHandshake(u *user, data []byte) (rest []byte, open bool) {
	socket := &w.sockets[u.index]
	extra, err := u.parser.Feed(data)
	if err == nil && !u.parser.Done() {
		return nil, false
	}
	accept, _, _ := http1.Header(u.parser.Head, "sec-websocket-accept")
	switch {
	case err != nil:
	case u.parser.Status != http.StatusSwitchingProtocols:
		err = fmt.Errorf("the request to open a WebSocket at %s got status %d, expected 101", socket.step.path, u.parser.Status)
	case string(accept) != websocket.Accept(socket.key):
		err = errors.New("the server's Sec-WebSocket-Accept does not fit our key")
	}
	if u.parser.Begin(&w.l.buffers, false, 0); err != nil {
		w.l.refused(u, handshakeError{err})
		return nil, false
	}
	socket.key = ""
	w.http1Session.connected(u.index, socket.handshake)
	return data[len(data)-extra:], true
}

func (w *webSocketSession) send(u *user, out []byte, stable bool) {
	socket, wanted := &w.sockets[u.index], u.step.socket
	switch {
	case wanted == nil && socket.step == nil:
		w.http1Session.send(u, out, stable)
	case wanted == nil || socket.step == nil || socket.step.path != wanted.path:
		w.l.sendElsewhere(u)
	case wanted.sends:
		_, message, _ := bytes.Cut(out, headEnd)
		op := websocket.Text
		if !utf8.Valid(message) {
			op = websocket.Binary
		}
		socket.stale, socket.inbox = true, nil
		w.write(u.index, op, message)
	default:
		for socket.stale = false; len(socket.inbox) > 0 && u.state == awaiting; {
			message := socket.inbox[0]
			socket.inbox = socket.inbox[1:]
			w.deliver(u, message)
		}
	}
}

func (w *webSocketSession) write(c int, op websocket.Opcode, payload []byte) {
	w.out = websocket.Append(w.out[:0], op, payload, uint32(w.masks.next()))
	w.l.wire.send(c, w.out, false)
}

func (w *webSocketSession) received(c int, data []byte, last bool) {
	u, socket := &w.l.users[c], &w.sockets[c]
	if socket.step == nil {
		w.http1Session.received(c, data, last)
		return
	}
	if socket.stale = false; socket.key != "" {
		var open bool
		if data, open = w.readHandshake(u, data); !open {
			return
		}
	}
	for socket.step != nil && socket.key == "" { // a step may hang up
		op, payload, rest, err := socket.parser.Next(data)
		switch data = rest; {
		case err != nil:
			w.l.malformed(u, err)
			return
		case op == websocket.None:
			return
		case op == websocket.Ping:
			w.write(c, websocket.Pong, payload)
		case op == websocket.Close:
			w.lost(c, closureOf(payload))
			return
		case op == websocket.Pong, u.state == awaiting && socket.stale:
		case u.state == awaiting:
			w.deliver(u, payload)
		case u.steps != nil || w.l.untimed != nil || w.l.plan.job.Connections == 0:
			socket.keep(payload)
		}
	}
}

func (s *webSocket) keep(message []byte) {
	size := len(message)
	for _, kept := range s.inbox {
		size += len(kept)
	}
	if len(s.inbox) < inboxMessages && size <= inboxBytes {
		s.inbox = append(s.inbox, bytes.Clone(message))
	}
}

// closure is the code with which a server has closed a WebSocket.
type closure uint16

const normalClosure closure = 1000

// closureOf takes a close frame with no code for a normal one.
func closureOf(payload []byte) closure {
	if len(payload) < 2 {
		return normalClosure
	}
	return closure(binary.BigEndian.Uint16(payload))
}

func (c closure) Error() string {
	return fmt.Sprintf("the server closed the WebSocket with the code %d", uint16(c))
}

// hold makes a message the user's response, and returns the size of all that its step has received.
func (w *webSocketSession) hold(u *user, message []byte) (size int64) {
	size = u.parser.Size + int64(len(message))
	u.parser.Begin(&w.l.buffers, false, w.l.bytesWanted(u))
	u.parser.Size = size
	u.parser.Whole(http.StatusSwitchingProtocols, messageHead, message)
	return size
}

// deliver checks a message. One that fails is passed over, and is only kept to show
// why the step failed, should no other match.
func (w *webSocketSession) deliver(u *user, message []byte) {
	l, s := w.l, u.step
	l.tick()
	size := w.hold(u, message)
	switch {
	case len(s.checks)+len(s.captures) > 0 && (l.inspect(u, s.needsBody) != nil || !s.passes(&l.inspection)):
		u.parser.Begin(&l.buffers, false, maxBodyBytes)
		u.parser.Start(http.StatusSwitchingProtocols, messageHead)
		u.parser.Add(message) // unlike Whole, it makes a copy that outlasts this read
		u.parser.Finish()
		u.parser.Size = size
	case s.streams && !u.reader.note():
		u.parser.Begin(&l.buffers, false, 0)
		u.parser.Size = size
	default:
		l.conclude(u, success, nil)
	}
}

func (w *webSocketSession) lost(c int, err error) {
	u := &w.l.users[c]
	switch socket := &w.sockets[c]; {
	case socket.step == nil:
		w.http1Session.lost(c, err)
	case socket.key != "":
		w.l.refused(u, handshakeError{errClosed})
	case u.state == awaiting && u.step.events == study.AllEvents && u.reader.count > 0 && errors.Is(err, normalClosure):
		w.l.tick()
		w.l.hangUp(u)
		w.hold(u, nil) // and not a message that was passed over, which depends on timing
		w.l.conclude(u, success, nil)
	default:
		w.l.closedByServer(u)
		w.l.dropped(u, err, w.l.wire.unread(c))
	}
}

// hangUp sends a close frame first, since many servers log a socket that just ends as an error.
func (w *webSocketSession) hangUp(u *user) {
	if socket := &w.sockets[u.index]; socket.step != nil && socket.key == "" {
		w.write(u.index, websocket.Close, binary.BigEndian.AppendUint16(nil, uint16(normalClosure)))
	}
	w.sockets[u.index] = webSocket{}
	w.http1Session.hangUp(u)
}
