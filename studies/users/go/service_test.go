package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

type service struct {
	*store
	handler http.Handler
	t       *testing.T
	file    string
}

func start(t *testing.T) service {
	t.Helper()
	file := filepath.Join(t.TempDir(), "100% of #users.db")
	users, err := openStore(t.Context(), file)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := users.close(); err != nil {
			t.Error(err)
		}
	})
	return service{store: users, handler: routes(users), t: t, file: file}
}

// get returns the answer's status and body.
func (s service) get(target string) string {
	answer := httptest.NewRecorder()
	s.handler.ServeHTTP(answer, httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, target, nil))
	return fmt.Sprint(answer.Code, " ", answer.Body)
}

// value runs a query on a connection of its own, which sees only what was committed to the file.
func (s service) value(query string) (value string) {
	s.t.Helper()
	pool, err := openPool(s.t.Context(), s.file, 1)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = pool.Close() }()
	if err := pool.QueryRowContext(s.t.Context(), query).Scan(&value); err != nil {
		s.t.Fatal(err)
	}
	return value
}

func TestContract(t *testing.T) {
	s := start(t)
	for _, c := range []struct{ target, want string }{
		{"/ping", "200 pong"},
		{"/?name=ada", "404 unknown ada"},
		{"/add?name=+ada%09", "200 added ada"},
		{"/add?name=ada", "500 duplicate ada"},
		{"/?name=ada", "200 found ada"},
		{"/add?name=Zo%C3%AB%F0%9F%98%80", "200 added Zoë😀"},
		{"/?name=Zo%C3%AB%F0%9F%98%80", "200 found Zoë😀"},
		{"/add", "400 name is required"},
		{"/?name=+", "400 name is required"},
	} {
		if got := s.get(c.target); got != c.want {
			t.Errorf("GET %s = %q, want %q", c.target, got, c.want)
		}
	}
	if _, err := os.Stat(s.file); err != nil {
		t.Errorf("the database is not where it was asked for: %v", err)
	}
}

func TestOneRowForEachConfirmedAdd(t *testing.T) {
	const names = 200
	s := start(t)
	var added, duplicates atomic.Int64
	var clients sync.WaitGroup
	for i := range 2 * names {
		clients.Go(func() {
			switch answer := s.get(fmt.Sprint("/add?name=user-", i/2)); {
			case strings.HasPrefix(answer, "200 added"):
				added.Add(1)
			case strings.HasPrefix(answer, "500 duplicate"):
				duplicates.Add(1)
			}
		})
	}
	clients.Wait()

	rows := s.value("SELECT count(*) FROM users")
	if added.Load() != names || duplicates.Load() != names || rows != fmt.Sprint(names) {
		t.Errorf("%d added, %d duplicates and %s rows, want %d of each", added.Load(), duplicates.Load(), rows, names)
	}
}

func TestNoDescriptorLeaks(t *testing.T) {
	s := start(t)
	openAfter := func(times int) int {
		for range times {
			s.get("/add?name=ada")
			s.get("/?name=ada")
			s.get("/?name=bob")
		}
		open, err := os.ReadDir("/dev/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(open)
	}
	if before, after := openAfter(1), openAfter(200); after > before {
		t.Errorf("descriptors grew from %d to %d", before, after)
	}
}

func TestPragmas(t *testing.T) {
	s := start(t)
	for pragma, want := range map[string]string{
		"journal_mode": "wal", "synchronous": "1", "busy_timeout": "5000", "cache_size": "-2000", "wal_autocheckpoint": "1000",
	} {
		if got := s.value("PRAGMA " + pragma); got != want {
			t.Errorf("%s = %s, want %s", pragma, got, want)
		}
	}
}

func TestFailedDatabaseIsNoDuplicate(t *testing.T) {
	s := start(t)
	if err := s.close(); err != nil {
		t.Fatal(err)
	}
	for _, target := range []string{"/add?name=ada", "/?name=ada"} {
		if got, want := s.get(target), "500 database failed"; got != want {
			t.Errorf("GET %s = %q, want %q", target, got, want)
		}
	}
}
