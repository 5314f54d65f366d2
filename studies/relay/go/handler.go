package main

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"time"
)

type status struct {
	Status string `json:"status"`
}

type processed struct {
	Status    string `json:"status"`
	ElapsedMS int64  `json:"elapsed_ms"`
}

func newHandler(echo *echoClient) http.Handler {
	mux := http.NewServeMux()
	get := func(path string, handle http.HandlerFunc) {
		mux.Handle("GET "+path, handle)
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", http.MethodGet)
			writeJSON(w, http.StatusMethodNotAllowed, status{"error"})
		})
	}
	get("/ready", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, status{"ok"})
	})
	get("/api/process", func(w http.ResponseWriter, _ *http.Request) {
		start := time.Now()
		if err := echo.call(); err != nil {
			slog.Warn("echo failed", "error", err)
			writeJSON(w, http.StatusServiceUnavailable, status{"error"})
			return
		}
		writeJSON(w, http.StatusOK, processed{"ok", time.Since(start).Milliseconds()})
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusNotFound, status{"error"})
	})
	return mux
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has left.
}
