package http2

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const frameHeaderBytes = 9

// The kinds of frame.
const (
	frameData byte = iota
	frameHeaders
	framePriority
	frameReset
	frameSettings
	framePushPromise
	framePing
	frameGoAway
	frameWindowUpdate
	frameContinuation
)

const (
	flagEndStream  = 0x1
	flagAck        = 0x1
	flagEndHeaders = 0x4
	flagPadded     = 0x8
	flagPriority   = 0x20
)

const (
	settingHeaderTableSize = iota + 1
	settingEnablePush
	settingMaxStreams
	settingInitialWindow
	settingMaxFrameSize
	settingMaxHeaderList
)

// frame is a frame's header.
type frame struct {
	length      int
	kind, flags byte
	stream      uint32
}

func frameAt(data []byte) frame {
	return frame{int(data[0])<<16 | int(data[1])<<8 | int(data[2]), data[3], data[4], binary.BigEndian.Uint32(data[5:]) & largest}
}

func (c *Conn) write(kind, flags byte, stream uint32, payload []byte) {
	n := len(payload)
	c.Out = append(binary.BigEndian.AppendUint32(append(c.Out, byte(n>>16), byte(n>>8), byte(n), kind, flags), stream), payload...)
}

// writeNumber writes a frame that holds one number.
func (c *Conn) writeNumber(kind byte, stream, number uint32) {
	var payload [4]byte
	binary.BigEndian.PutUint32(payload[:], number)
	c.write(kind, 0, stream, payload[:])
}

// ErrorCode says why a stream or a connection was ended. As an error, it means that the server reset a stream.
type ErrorCode uint32

const (
	codeProtocol ErrorCode = 1
	codeRefused  ErrorCode = 7
	codeCancel   ErrorCode = 8
)

var codeNames = [...]string{
	"NO_ERROR", "PROTOCOL_ERROR", "INTERNAL_ERROR", "FLOW_CONTROL_ERROR", "SETTINGS_TIMEOUT", "STREAM_CLOSED", "FRAME_SIZE_ERROR",
	"REFUSED_STREAM", "CANCEL", "COMPRESSION_ERROR", "CONNECT_ERROR", "ENHANCE_YOUR_CALM", "INADEQUATE_SECURITY", "HTTP_1_1_REQUIRED",
}

func (code ErrorCode) Error() string {
	if int64(code) < int64(len(codeNames)) {
		return "the server reset the stream with " + codeNames[code]
	}
	return fmt.Sprintf("the server reset the stream with the code %d", uint32(code))
}

// ErrUnprocessed is the error of a stream that the server is known not to have acted on, so that it can be sent again.
var ErrUnprocessed = errors.New("the server refused the stream")

// These end a stream.
var (
	ErrMalformed = errors.New("the response has malformed headers, or a body before them")
	ErrLength    = errors.New("the response's body is not as long as its Content-Length")
)

// These end a connection.
var (
	ErrNotHTTP2   = errors.New("the server does not speak HTTP/2")
	ErrFrame      = errors.New("the server sent an HTTP/2 frame that is malformed or out of place")
	ErrFrameSize  = errors.New("the server sent an HTTP/2 frame longer than the 16 KiB that it was allowed")
	ErrHeaderSize = errors.New("the response's headers are longer than 256 KiB")
	ErrHPACK      = errors.New("the response's headers cannot be decompressed")
	ErrWindow     = errors.New("the server raised a flow-control window past its limit")
)
