package main

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"abreast/studies/strings/go/service"
)

func TestRoutes(t *testing.T) {
	handler := routes(service.New(service.Settings{WorkFactor: 10}, "test"))
	for _, tc := range []struct {
		path   string
		status int
		holds  string
	}{
		{"/ready", 200, `"status":"READY"`},
		{"/health", 200, `"language":"go"`},
		{"/api/generated/7", 200, `"reversed":"nodileH"`},
		{"/api/generated/8192", 200, `"workScore":2490813333`},
		{"/api/generated/0", 400, `"error"`},
		{"/api/strings/stra%C3%9Fe", 200, `"uppercase":"STRAßE"`},
		{"/api/strings/a+b%2Fc%2525", 200, `"input":"a+b/c%25"`},
		{"/api/strings/%FF", 400, `"error"`},
		{"/api/strings/", 404, `"error"`},
		{"/api/strings/a/b", 404, `"error"`},
	} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, tc.path, nil))
		if w.Code != tc.status || !strings.Contains(w.Body.String(), tc.holds) {
			t.Errorf("%s: got %d %.200s, want %d with %s", tc.path, w.Code, w.Body, tc.status, tc.holds)
		}
		if got := w.Header().Get("Content-Length"); got != strconv.Itoa(w.Body.Len()) {
			t.Errorf("%s: got Content-Length %q for %d bytes", tc.path, got, w.Body.Len())
		}
	}
}
