// Relay calls a downstream service once for each HTTP request and for each Kafka message.
package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	echoTimeout = 5 * time.Second
	// The server's timeouts are those of Spring Boot's Tomcat.
	clientTimeout = time.Minute
	stopTimeout   = 30 * time.Second
)

func main() {
	if err := run(); err != nil {
		slog.Error("relay failed", "error", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	echoURL := os.Getenv("ECHO_URL")
	if echoURL == "" {
		return errors.New("ECHO_URL is not set")
	}
	echo := newEchoClient(echoURL, echoTimeout)

	if topic := os.Getenv("KAFKA_TOPIC"); topic != "" {
		consumer, err := startConsumer(env("KAFKA_ADDR", "127.0.0.1:9092"), topic, env("KAFKA_GROUP", "relay"), echo)
		if err != nil {
			return err
		}
		defer consumer.close()
	}

	server := &http.Server{
		Addr:              net.JoinHostPort(env("HOST", "127.0.0.1"), env("PORT", "8080")),
		Handler:           newHandler(echo),
		ReadHeaderTimeout: clientTimeout,
		IdleTimeout:       clientTimeout,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	stopping, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	return server.Shutdown(stopping)
}

func env(name, fallback string) string { return cmp.Or(os.Getenv(name), fallback) }
