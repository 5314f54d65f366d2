// Command strings serves the strings study with fasthttp.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/valyala/fasthttp"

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
	server := &fasthttp.Server{
		Handler:               handler(service.New(settings, "fasthttp, a pool of goroutines")),
		ReadTimeout:           service.ReadTimeout,
		IdleTimeout:           service.IdleTimeout,
		NoDefaultServerHeader: true, // the other subjects send none
	}

	stopped, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe(settings.Addr) }()
	select {
	case err := <-failed:
		return err
	case <-stopped.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), service.ShutdownTimeout)
	defer cancel()
	return server.ShutdownWithContext(ctx)
}

func handler(s *service.Service) fasthttp.RequestHandler {
	return func(ctx *fasthttp.RequestCtx) {
		answer := service.NotFound
		if ctx.IsGet() {
			// The original path still tells an encoded slash from a separator.
			answer = route(s, string(ctx.URI().PathOriginal()))
		}
		body, err := json.Marshal(answer.Body)
		if err != nil {
			ctx.Error(err.Error(), fasthttp.StatusInternalServerError)
			return
		}
		ctx.SetContentType("application/json")
		ctx.SetStatusCode(answer.Status)
		ctx.Response.SetBodyRaw(body)
	}
}

func route(s *service.Service, path string) service.Answer {
	cut := strings.LastIndexByte(path, '/') + 1
	folder, last := path[:cut], path[cut:]
	switch {
	case folder == "/api/generated/" && last != "":
		return s.Generated(last)
	case folder == "/api/strings/" && last != "":
		value, err := url.PathUnescape(last)
		if err != nil {
			return service.BadValue
		}
		return s.Strings(value)
	case path == "/ready":
		return service.Ready
	case path == "/health":
		return s.Health()
	default:
		return service.NotFound
	}
}
