// Command logging serves the logging study with Go kit.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	server := &http.Server{
		Addr:              net.JoinHostPort(cmp.Or(os.Getenv("HOST"), "127.0.0.1"), cmp.Or(os.Getenv("PORT"), "8080")),
		Handler:           newHandler(os.Stdout, os.Getenv("LOG_REQUESTS") == "true"),
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       5 * time.Minute,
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
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	return server.Shutdown(ctx)
}

func newHandler(logs io.Writer, logRequests bool) http.Handler {
	// The default registry would add the runtime's metrics, which the other subjects do not keep.
	registry := prometheus.NewRegistry()
	var logger log.Logger
	if logRequests {
		logger = log.With(log.NewLogfmtLogger(log.NewSyncWriter(logs)), "ts", log.DefaultTimestampUTC)
	}
	return routes(observe(stringService{}, registry, logger), registry)
}
