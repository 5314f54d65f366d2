package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func startEcho(t *testing.T, handle http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func expect(t *testing.T, echo *echoClient, method, path string, code int, body string) {
	t.Helper()
	answer := httptest.NewRecorder()
	newHandler(echo).ServeHTTP(answer, httptest.NewRequest(method, path, nil))
	if answer.Code != code || !regexp.MustCompile("^"+body+"\n$").Match(answer.Body.Bytes()) {
		t.Errorf("%s %s: got %d %s", method, path, answer.Code, answer.Body)
	}
}

const (
	processedBody = `{"status":"ok","elapsed_ms":\d+}`
	errorBody     = `{"status":"error"}`
)

func TestOnlyProcessCallsTheEcho(t *testing.T) {
	var calls atomic.Int64
	echo := newEchoClient(startEcho(t, func(http.ResponseWriter, *http.Request) { calls.Add(1) }), time.Minute)
	expect(t, echo, "GET", "/api/process", 200, processedBody)
	expect(t, echo, "GET", "/ready", 200, `{"status":"ok"}`)
	expect(t, echo, "POST", "/api/process", 405, errorBody)
	expect(t, echo, "GET", "/api/other", 404, errorBody)
	if calls.Load() != 1 {
		t.Errorf("%d calls, want 1", calls.Load())
	}
}

func TestCallOutlivesItsClient(t *testing.T) {
	echo := newEchoClient(startEcho(t, func(http.ResponseWriter, *http.Request) {}), time.Minute)
	gone, leave := context.WithCancel(t.Context())
	leave()
	answer := httptest.NewRecorder()
	newHandler(echo).ServeHTTP(answer, httptest.NewRequestWithContext(gone, "GET", "/api/process", nil))
	if answer.Code != http.StatusOK {
		t.Errorf("got %d", answer.Code)
	}
}

func TestDownstreamFailureGives503(t *testing.T) {
	for name, handle := range map[string]http.HandlerFunc{
		"error status": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/echo" {
				http.Redirect(w, r, "/elsewhere", http.StatusFound)
			}
		},
		"hang-up":    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"short body": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "10") },
		"silence":    func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, newEchoClient(startEcho(t, handle), 500*time.Millisecond), "GET", "/api/process", 503, errorBody)
		})
	}
}

func TestConnectionsAreKept(t *testing.T) {
	const inFlight = 200
	var clients sync.Map
	var arrived sync.WaitGroup
	echo := newEchoClient(startEcho(t, func(w http.ResponseWriter, r *http.Request) {
		clients.Store(r.RemoteAddr, true)
		arrived.Done()
		arrived.Wait()
		_, _ = io.WriteString(w, "{}")
	}), time.Minute)

	for range 2 {
		arrived.Add(inFlight)
		var requests sync.WaitGroup
		for range inFlight {
			requests.Go(func() { expect(t, echo, "GET", "/api/process", 200, processedBody) })
		}
		requests.Wait()
	}
	connections := 0
	for range clients.Range {
		connections++
	}
	if connections != inFlight {
		t.Errorf("%d connections, want %d", connections, inFlight)
	}
}
