package process

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	tailBytes = 4 << 10
	// keptBytes holds a JVM's last error with its stack trace, and bounds a line that is searched.
	keptBytes = 64 << 10
	// floodBytes is the output for each second that the pipe must absorb while we sleep.
	floodBytes = 200 << 20
)

// Log passes a command's output on, and keeps its end.
type Log struct {
	done chan struct{}

	mu      sync.Mutex
	output  io.Writer
	kept    []byte
	pattern *regexp.Regexp
	matched chan struct{}
	line    []byte
}

func newLog(pipe *os.File, capacity int, output io.Writer) *Log {
	l := &Log{done: make(chan struct{}), output: output}
	go l.drain(pipe, capacity)
	return l
}

// drain sleeps between reads, so that a subject which logs each request wakes nobody by doing so.
func (l *Log) drain(pipe *os.File, capacity int) {
	defer close(l.done)
	defer pipe.Close()
	buffer := make([]byte, capacity)
	for {
		n, err := pipe.Read(buffer)
		if err != nil {
			return
		}
		if searching := l.take(buffer[:n]); !searching && n < capacity/2 {
			Nap(time.Duration(capacity) * time.Second / floodBytes)
		}
	}
}

func (l *Log) take(data []byte) (searching bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.output != nil {
		_, _ = l.output.Write(data) // a full disk must not block the subject
	}
	l.kept = appendLast(l.kept, data)
	for l.pattern != nil && len(data) > 0 {
		piece, rest, whole := bytes.Cut(data, []byte("\n"))
		l.line, data = appendLast(l.line, piece), rest
		if l.pattern.Match(bytes.TrimSuffix(l.line, []byte("\r"))) {
			l.pattern = nil
			close(l.matched)
		}
		if whole {
			l.line = l.line[:0]
		}
	}
	return l.pattern != nil
}

// appendLast appends, and keeps at least the last keptBytes and at most twice that.
func appendLast(kept, data []byte) []byte {
	data = data[max(0, len(data)-keptBytes):]
	if len(kept)+len(data) > 2*keptBytes {
		kept = kept[:copy(kept, kept[len(kept)-keptBytes:])]
	}
	return append(kept, data...)
}

// Await returns a channel that is closed once a line matches. Call it before the command starts.
func (l *Log) Await(pattern *regexp.Regexp) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pattern, l.matched = pattern, make(chan struct{})
	return l.matched
}

// Tail is the last few lines.
func (l *Log) Tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Tail(l.kept)
}

// Tail is the last few lines of an output, as valid text.
func Tail(output []byte) string {
	output = bytes.TrimRight(output, "\r\n")
	if len(output) > tailBytes {
		output = output[len(output)-tailBytes:]
		if _, rest, ok := bytes.Cut(output, []byte("\n")); ok {
			output = rest
		} else { // the end of a secret that was cut in two could not be recognised
			output = bytes.TrimLeftFunc(output, func(r rune) bool { return !unicode.IsSpace(r) && r != '"' })
		}
	}
	return strings.ToValidUTF8(string(output), "\uFFFD")
}

// Contains reports whether a text is in the end of the output that is kept.
func (l *Log) Contains(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bytes.Contains(l.kept, []byte(text))
}

// finish waits for the rest of the output, and then writes no more. A process outside the tree may
// have been handed the pipe, so it does not wait for long.
func (l *Log) finish() {
	select {
	case <-l.done:
	case <-time.After(2 * time.Second):
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.output = nil
}
