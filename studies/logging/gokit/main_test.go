package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func send(t *testing.T, handler http.Handler, method, path, body string) (int, string) {
	t.Helper()
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body)))
	return w.Code, strings.TrimSpace(w.Body.String())
}

func TestAnswers(t *testing.T) {
	const empty, malformed = `{"error":"empty string"}`, `{"error":"malformed request"}`
	handler := newHandler(io.Discard, false)
	for _, tc := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"/uppercase", `{"s": "hello"}`, 200, `{"v":"HELLO"}`},
		{"/uppercase", `{"s": "straße", "t": 1}`, 200, `{"v":"STRAßE"}`},
		{"/count", `{"s": "a😀b"}`, 200, `{"v":3}`},
		{"/uppercase", `{"s": ""}`, 400, empty},
		{"/count", `{}`, 400, empty},
		{"/count", `{"s": 5}`, 400, malformed},
		{"/count", `{"s": "a"} x`, 400, malformed},
		{"/uppercase", `{"s":`, 400, malformed},
		{"/uppercase", `null`, 400, malformed},
		{"/uppercase", ``, 400, malformed},
		{"/count", `{"s": "` + strings.Repeat("x", maxBodyBytes) + `"}`, 400, malformed},
	} {
		if status, got := send(t, handler, http.MethodPost, tc.path, tc.body); status != tc.status || got != tc.want {
			t.Errorf("%s %.40s: got %d %s, want %d %s", tc.path, tc.body, status, got, tc.status, tc.want)
		}
	}
}

func TestLogsOneLineForEachRequest(t *testing.T) {
	var logs strings.Builder
	handler := newHandler(&logs, true)
	send(t, handler, http.MethodPost, "/uppercase", `{"s": "straße"}`)
	send(t, handler, http.MethodPost, "/count", `{"s": "a \"b\"\n"}`)
	send(t, handler, http.MethodPost, "/count", `{"s": ""}`)

	want := regexp.MustCompile(`^ts=\S+Z method=uppercase input=straße output=STRAßE error= took_ns=\d+
ts=\S+Z method=count input=\Q"a \"b\"\n"\E output=6 error= took_ns=\d+
ts=\S+Z method=count input= output= error="empty string" took_ns=\d+
$`)
	if !want.MatchString(logs.String()) {
		t.Errorf("got\n%swant\n%s", &logs, want)
	}
}

func TestLogsNothingUnlessAsked(t *testing.T) {
	var logs strings.Builder
	send(t, newHandler(&logs, false), http.MethodPost, "/uppercase", `{"s": "hello"}`)
	if logs.Len() > 0 {
		t.Errorf("logged %q", &logs)
	}
}

func TestCountsByMethodAndError(t *testing.T) {
	handler := newHandler(io.Discard, false)
	send(t, handler, http.MethodPost, "/uppercase", `{"s": "a"}`)
	send(t, handler, http.MethodPost, "/uppercase", `{"s": "b"}`)
	send(t, handler, http.MethodPost, "/count", `{"s": ""}`)

	_, text := send(t, handler, http.MethodGet, "/metrics", "")
	for _, want := range []string{
		`string_service_requests_total{error="false",method="uppercase"} 2`,
		`string_service_requests_total{error="true",method="count"} 1`,
		`string_service_latency_seconds_count{error="false",method="uppercase"} 2`,
	} {
		if !strings.Contains(text+"\n", want+"\n") {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}
