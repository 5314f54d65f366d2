// Package routetest tests the routes of either Go service.
package routetest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// Life takes two expenses from creation to removal, on a handler whose ledger is empty.
func Life(t *testing.T, handler http.Handler) {
	const (
		tea  = `"description":"thé 🍵","amount":0.10,"category":"food","date":"2026-01-31"}`
		bus  = `"description":"bus","amount":0.20,"category":"travel","date":"2026-02-01"}`
		bad  = `400 {"error":"invalid expense"}`
		gone = `404 {"error":"expense not found"}`
	)
	for _, step := range []struct{ method, path, body, want string }{
		{"GET", "", "", `200 []`},
		{"POST", "", "{" + tea, `201 {"id":1,` + tea},
		{"POST", "", "{" + tea, `201 {"id":2,` + tea},
		{"PUT", "/2", "{" + bus, `200 {"id":2,` + bus},
		{"GET", "/2", "", `200 {"id":2,` + bus},
		{"GET", "", "", `200 [{"id":1,` + tea + `,{"id":2,` + bus + `]`},
		{"GET", "?category=travel", "", `200 [{"id":2,` + bus + `]`},
		{"GET", "/summary", "", `200 {"count":2,"total":0.30,"by_category":{"food":0.10,"travel":0.20}}`},
		{"DELETE", "/1", "", `204`},
		{"DELETE", "/1", "", gone},
		{"GET", "/1", "", gone},
		{"PUT", "/1", "{" + bus, gone},
		{"GET", "/one", "", `400 {"error":"invalid id"}`},
		{"POST", "", "{", bad},
		{"PUT", "/2", "{}", bad},
		{"POST", "", "{" + strings.Repeat(" ", 100_000) + tea, bad},
	} {
		answer := httptest.NewRecorder()
		body := strings.NewReader(step.body)
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), step.method, "/api/expenses"+step.path, body))
		if got := strings.TrimSpace(fmt.Sprint(answer.Code, " ", answer.Body)); got != step.want {
			t.Errorf("%s %q = %s, want %s", step.method, step.path, got, step.want)
		}
	}
}
