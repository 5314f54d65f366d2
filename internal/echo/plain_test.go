package echo

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
)

const getEcho = "GET /echo HTTP/1.1\r\nHost: a\r\n"

var plainCalls = map[string]bool{
	getEcho + "\r\n": true,
	"GET /echo?a=1 HTTP/1.1\r\nHost: a\r\n\r\n":                                  true,
	getEcho + "Connection: keep-alive\r\n\r\n":                                   true,
	getEcho + "Connection: Upgrade, HTTP2-Settings\r\nContent-Length: 0\r\n\r\n": true,

	"":                                             false,
	getEcho:                                        false,
	getEcho + "\r\n" + getEcho + "\r\n":            false,
	"GET /echoes HTTP/1.1\r\n\r\n":                 false,
	"GET /echo HTTP/1.0\r\n\r\n":                   false,
	"HEAD /echo HTTP/1.1\r\n\r\n":                  false,
	getEcho + "content-length: 2\r\n\r\n":          false,
	getEcho + "Connection: TE, Close\r\n\r\n":      false,
	getEcho + "A: b\nConnection: close\r\n\r\n":    false,
	getEcho + "Transfer-Encoding: chunked\r\n\r\n": false,
}

func TestPlainCalls(t *testing.T) {
	for request, want := range plainCalls {
		if got := isPlainCall([]byte(request)); got != want {
			t.Errorf("%q: got %v", request, got)
		}
	}
}

// A plain call that net/http can read at all must mean the same there.
func FuzzPlainCall(f *testing.F) {
	for request := range plainCalls {
		f.Add(request)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !isPlainCall([]byte(text)) {
			return
		}
		reader := bufio.NewReaderSize(strings.NewReader(text), len(text))
		r, err := http.ReadRequest(reader)
		if err == nil && (r.Method != http.MethodGet || r.URL.Path != callPath || r.Close || r.ContentLength != 0 || reader.Buffered() > 0) {
			t.Errorf("%q is %+v", text, r)
		}
	})
}
