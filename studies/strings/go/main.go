// Command strings serves the strings study with net/http.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"abreast/studies/strings/go/service"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	settings, err := service.ReadSettings(os.Getenv)
	if err != nil {
		return err
	}
	server := &http.Server{
		Addr:              settings.Addr,
		Handler:           routes(service.New(settings, "net/http, a goroutine for each connection")),
		ReadHeaderTimeout: service.ReadTimeout,
		IdleTimeout:       service.IdleTimeout,
	}

	stopped, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-stopped.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), service.ShutdownTimeout)
	defer cancel()
	return server.Shutdown(ctx)
}

func routes(s *service.Service) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/generated/{size}", func(w http.ResponseWriter, r *http.Request) {
		send(w, s.Generated(r.PathValue("size")))
	})
	mux.HandleFunc("GET /api/strings/{value}", func(w http.ResponseWriter, r *http.Request) {
		send(w, s.Strings(r.PathValue("value")))
	})
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) { send(w, service.Ready) })
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { send(w, s.Health()) })
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { send(w, service.NotFound) })
	return mux
}

func send(w http.ResponseWriter, answer service.Answer) {
	body, err := json.Marshal(answer.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	// Without a length, net/http alone would send the larger answers in chunks.
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(answer.Status)
	_, _ = w.Write(body) // an error means that the client has gone
}
