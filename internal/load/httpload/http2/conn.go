// Package http2 is the client's side of an HTTP/2 connection (RFC 9113), as a state machine that knows no
// sockets. It allocates nothing for a request whose headers, and whose response's, it has seen before.
package http2

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// These are the sizes that we allow a server.
const (
	// MaxFrameBytes is the protocol's default, which we do not raise.
	MaxFrameBytes = 16 << 10
	// MaxHeaderBytes bounds a header block, both as sent and decoded.
	MaxHeaderBytes = 256 << 10
	// StreamWindow and connectionWindow are renewed when half has been used.
	StreamWindow, connectionWindow = 4 << 20, 1 << 30
)

const (
	preface       = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	defaultWindow = 65535
	// largest is the greatest window, and the greatest identifier of a stream.
	largest = 1<<31 - 1
)

// Handler is told what a connection receives. It may open and cancel streams, and close the connection.
type Handler interface {
	// Ready is called when the server's first settings have come.
	Ready()
	// Head gives a response's headers, and Data each piece of its body. Data lasts only for the call.
	Head(s *Stream, head *Head)
	Data(s *Stream, data []byte)
	// End tells of a whole response, whose trailers may be nil. The stream can be used again.
	End(s *Stream, trailers *Head)
	// Fail tells of a stream that ended without a whole response. The stream can be used again.
	Fail(s *Stream, err error)
	// GoingAway is called once, when the server will take no further stream.
	GoingAway()
}

// Stream is one request and its response.
type Stream struct {
	// Owner is for the caller's own use.
	Owner int
	// Size counts the bytes of the frames that have come for it.
	Size int64

	// id is 0 unless it is open.
	id uint32
	// window is what it may still send, and unsent the rest of its body.
	window int64
	unsent []byte
	// used counts the bytes received since its window was renewed.
	used int
	// begun is true once the headers have come, and left is then what they say remains, or negative.
	begun, bodiless bool
	left            int64
	// heard is the connection's count of frames when the stream was opened.
	heard int64
}

// IsOpen reports whether its response has yet to end.
func (s *Stream) IsOpen() bool { return s.id != 0 }

// Conn is one connection.
type Conn struct {
	// Out holds the bytes that are to be written. The caller empties it.
	Out []byte

	handler                  Handler
	ready, goingAway, closed bool
	nextID                   uint32
	streams                  map[uint32]*Stream
	// blocked has the streams that wait for a window, in order.
	blocked []*Stream
	// These are the server's settings.
	mostStreams, frameBytes int
	firstWindow             int64
	// window is what may still be sent, and used counts the bytes received since ours was renewed.
	window int64
	used   int
	// heard counts the frames received.
	heard int64

	// partial is the start of a frame, and block that of a header block, which belongs to the frame blockOf.
	partial, block []byte
	blockOf        frame
	blockFrames    int
	encoder        encoder
	decoder        decoder
}

// NewConn begins a connection, for the scheme http or https.
func NewConn(handler Handler, scheme string) *Conn {
	c := &Conn{
		handler: handler, nextID: 1, streams: map[uint32]*Stream{}, Out: []byte(preface),
		mostStreams: largest, frameBytes: MaxFrameBytes, firstWindow: defaultWindow, window: defaultWindow,
	}
	c.encoder.init(scheme)
	c.decoder.init()
	var settings []byte
	for _, s := range [][2]uint32{{settingEnablePush, 0}, {settingInitialWindow, StreamWindow}, {settingMaxHeaderList, MaxHeaderBytes}} {
		settings = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(settings, uint16(s[0])), s[1])
	}
	c.write(frameSettings, 0, 0, settings)
	c.writeNumber(frameWindowUpdate, 0, connectionWindow-defaultWindow)
	return c
}

// Close makes the connection ignore the rest of what it is being fed.
func (c *Conn) Close() { c.closed = true }

// Spent reports whether no further stream can ever be opened.
func (c *Conn) Spent() bool { return c.goingAway || c.nextID > largest }

// HasRoom reports whether the server allows another stream now.
func (c *Conn) HasRoom() bool { return len(c.streams) < c.mostStreams }

// SilentSince reports whether nothing at all has come since a stream was opened.
func (c *Conn) SilentSince(s *Stream) bool { return c.heard == s.heard }

// Request is what a stream sends.
type Request struct {
	// Head is a request line and header lines as HTTP/1.1 has them, without the blank line.
	Head, Body []byte
	// Stable is true if the Body outlasts the call, and NoLength leaves out the header Content-Length.
	Stable, NoLength bool
}

// Open sends a request. The connection must have room, and not be spent.
func (c *Conn) Open(s *Stream, r Request) {
	*s = Stream{Owner: s.Owner, id: c.nextID, window: c.firstWindow, unsent: r.Body, heard: c.heard, bodiless: bytes.HasPrefix(r.Head, []byte("HEAD "))}
	c.streams[s.id], c.nextID = s, c.nextID+2
	block, kind, flags := c.encoder.encode(r.Head, r.NoLength), frameHeaders, byte(0)
	if len(r.Body) == 0 {
		flags = flagEndStream
	}
	for ; len(block) > c.frameBytes; block, kind, flags = block[c.frameBytes:], frameContinuation, 0 {
		c.write(kind, flags, s.id, block[:c.frameBytes])
	}
	c.write(kind, flags|flagEndHeaders, s.id, block)
	if !c.sendBody(s) {
		if c.blocked = append(c.blocked, s); !r.Stable {
			s.unsent = bytes.Clone(s.unsent)
		}
	}
}

// sendBody sends as much as the windows allow, and reports whether that was all.
func (c *Conn) sendBody(s *Stream) bool {
	for len(s.unsent) > 0 {
		n := min(int64(len(s.unsent)), int64(c.frameBytes), s.window, c.window)
		if n <= 0 {
			return false
		}
		flags := byte(0)
		if n == int64(len(s.unsent)) {
			flags = flagEndStream
		}
		c.write(frameData, flags, s.id, s.unsent[:n])
		s.unsent, s.window, c.window = s.unsent[n:], s.window-n, c.window-n
	}
	return true
}

func (c *Conn) unblock() { c.blocked = slices.DeleteFunc(c.blocked, c.sendBody) }

// Cancel ends a stream, if it is open. The handler hears no more of it.
func (c *Conn) Cancel(s *Stream) {
	if s.IsOpen() {
		c.reset(s, codeCancel)
	}
}

func (c *Conn) reset(s *Stream, code ErrorCode) {
	c.writeNumber(frameReset, s.id, uint32(code))
	c.forget(s)
}

func (c *Conn) forget(s *Stream) {
	if len(s.unsent) > 0 {
		c.blocked = slices.DeleteFunc(c.blocked, func(other *Stream) bool { return other == s })
	}
	delete(c.streams, s.id)
	s.id, s.unsent = 0, nil
}
