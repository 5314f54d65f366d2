// Package echo is the built-in downstream service: it answers /echo after a set delay and counts
// its calls.
package echo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	callPath = "/echo"
	// statsPath gives the Stats on GET and clears them on DELETE. It is neither delayed nor counted.
	statsPath = "/_abreast/stats"

	// stopGrace bounds the wait for connections that are in the middle of a request.
	stopGrace = time.Second
)

// Serve answers on the listener until ctx ends, and then closes it and returns nil.
func Serve(ctx context.Context, listener net.Listener, delay time.Duration) error {
	queue, err := newDelayQueue(delay)
	if err != nil {
		_ = listener.Close()
		return fmt.Errorf("echo: %w", err)
	}
	defer queue.close()

	h := &handler{queue: queue}
	server := &fasthttp.Server{
		Handler:               h.handle,
		NoDefaultServerHeader: true,
		// Room for the tracing and authorisation headers that a subject may pass on.
		ReadBufferSize: 16 << 10,
		// A subject that is stopped in the middle of a call is no news.
		Logger: log.New(io.Discard, "", 0),
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()

	select {
	case err := <-served:
		return fmt.Errorf("echo: stopped listening on %s: %w", listener.Addr(), orClosed(err))
	case <-ctx.Done():
	}
	_ = listener.Close() // Shutdown knows of the listener only once Serve has begun.
	<-served
	queue.close()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	_ = server.ShutdownWithContext(grace) // It can only say that a client was slow to leave.
	return nil
}

// orClosed names the one cause that fasthttp reports as nil.
func orClosed(err error) error {
	if err == nil {
		return net.ErrClosed
	}
	return err
}

type handler struct {
	queue   *delayQueue
	counter counter
}

func (h *handler) handle(c *fasthttp.RequestCtx) {
	switch string(c.Path()) {
	case callPath:
		h.answerCall(c)
	case statsPath:
		h.answerStats(c)
	default:
		c.Error("the echo answers only "+callPath, fasthttp.StatusNotFound)
	}
}

func (h *handler) answerCall(c *fasthttp.RequestCtx) {
	arrived := time.Now()
	epoch := h.counter.arrive(arrived, c.ConnRequestNum() == 1)
	if !h.queue.wait() {
		c.Error("the echo is stopping", fasthttp.StatusServiceUnavailable)
		return
	}
	now := time.Now()
	h.counter.answer(epoch, now, now.Sub(arrived)-h.queue.delay)

	var room [64]byte
	body := append(room[:0], `{"status":"ok","timestamp_ms":`...)
	body = append(strconv.AppendInt(body, now.UnixMilli(), 10), '}')
	c.SetContentType("application/json")
	c.SetBody(body)
}

func (h *handler) answerStats(c *fasthttp.RequestCtx) {
	if c.IsDelete() {
		h.counter.reset()
	}
	c.SetContentType("application/json")
	if err := json.NewEncoder(c).Encode(h.counter.read()); err != nil {
		c.Error(err.Error(), fasthttp.StatusInternalServerError)
	}
}
