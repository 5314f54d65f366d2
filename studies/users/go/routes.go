package main

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
)

// routes is the service's HTTP interface to the store.
func routes(users *store) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ping", func(w http.ResponseWriter, _ *http.Request) {
		text(w, http.StatusOK, "pong")
	})
	mux.Handle("GET /add", withName(func(ctx context.Context, name string) (int, string, error) {
		if added, err := users.add(ctx, name); !added {
			return http.StatusInternalServerError, "duplicate " + name, err
		}
		return http.StatusOK, "added " + name, nil
	}))
	mux.Handle("GET /{$}", withName(func(ctx context.Context, name string) (int, string, error) {
		if found, err := users.has(ctx, name); !found {
			return http.StatusNotFound, "unknown " + name, err
		}
		return http.StatusOK, "found " + name, nil
	}))
	return mux
}

func withName(answer func(ctx context.Context, name string) (status int, body string, err error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimSpace(r.URL.Query().Get("name"))
		if name == "" {
			text(w, http.StatusBadRequest, "name is required")
			return
		}
		// A statement runs to its end, as it does over JDBC. One that can be cancelled
		// costs a goroutine to watch it.
		status, body, err := answer(context.WithoutCancel(r.Context()), name)
		if err != nil {
			slog.Error("database failed", "error", err)
			status, body = http.StatusInternalServerError, "database failed"
		}
		text(w, status, body)
	}
}

func text(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // It fails only when the client has gone.
}
