// Package echo is the built-in downstream service: it serves /echo after a set delay and counts
// its calls.
//
// It shares its cores with the load generator, so on Linux a lean loop serves the plain calls.
// A connection that sends anything else is handed to net/http, which serves them all on other
// systems, and where faults are to be injected.
package echo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"abreast/internal/fault"
	"abreast/internal/study"
	"abreast/internal/wait"
)

const (
	callPath = "/echo"
	// statsPath gives the Stats on GET and clears them on DELETE. It is neither delayed nor counted.
	statsPath = "/_abreast/stats"
)

// Serve accepts calls on the listener until ctx ends. It then closes the listener and every connection,
// and returns nil. With the path of a control socket, it takes orders for faults there.
func Serve(ctx context.Context, listener net.Listener, delay study.Wait, control string) (err error) {
	defer listener.Close()
	s := &service{delay: delay, random: rand.New(rand.NewPCG(0, 0))}
	var toHTTP net.Listener
	if control == "" {
		toHTTP, err = takePlainCalls(listener, s)
	} else {
		s.faults = fault.NewInjector(listener)
		defer s.faults.Close()
		toHTTP, err = s.faults, fault.ListenForOrders(s.faults, control, http.HandlerFunc(s.serveStats))
	}
	if err != nil {
		return fmt.Errorf("echo: %w", err)
	}
	server := &http.Server{
		Handler: s,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			handed, ok := conn.(*handedConn)
			return context.WithValue(ctx, callerKey{}, &caller{conn, ok && handed.called})
		},
		// A subject that is stopped in the middle of a call is no news.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(toHTTP); ctx.Err() == nil {
		return fmt.Errorf("echo: stopped listening on %s: %w", listener.Addr(), err)
	}
	return nil
}

type service struct {
	delay   study.Wait
	counter counter
	// faults is nil without a control socket.
	faults *fault.Injector

	mu     sync.Mutex
	random *rand.Rand
}

// nextDelay gives every echo's nth call the same delay.
func (s *service) nextDelay() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.delay.Draw(s.random)
}

// caller is a connection, which a request's context has under callerKey.
type caller struct {
	conn net.Conn
	// called is true once it has made a call.
	called bool
}

type callerKey struct{}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case callPath:
		s.serveCall(w, r)
	case statsPath:
		s.serveStats(w, r)
	default:
		http.Error(w, "the echo serves only "+callPath, http.StatusNotFound)
	}
}

func (s *service) serveStats(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodDelete {
		s.counter.reset()
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s.counter.read())
}

func (s *service) serveCall(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	from, arrived := r.Context().Value(callerKey{}).(*caller), time.Now()
	epoch := s.counter.arrive(arrived, !from.called)
	from.called = true
	var outcome fault.Outcome
	if s.faults != nil {
		outcome = s.faults.Draw()
	}
	delay := s.nextDelay() + outcome.Delay
	switch {
	case outcome.Fate == fault.Hung:
		select {
		case <-outcome.Phase.Done():
		case <-r.Context().Done():
		}
	case outcome.Delay == 0:
		time.Sleep(delay)
	case wait.Sleep(r.Context(), delay) != nil: // the caller has given up
		return
	}
	if outcome.Fate == fault.Hung || outcome.Fate == fault.Reset {
		from.conn.(*fault.Conn).Reset()
		return
	}
	now := time.Now()
	s.counter.respond(epoch, now, now.Sub(arrived)-delay)
	w.Header().Set("Content-Type", "application/json")
	if outcome.Fate == fault.Failed {
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, `{"status":"error"}`)
		return
	}
	_, _ = w.Write(appendBody(nil, now))
}

func appendBody(to []byte, now time.Time) []byte {
	to = append(to, `{"status":"ok","timestamp_ms":`...)
	return append(strconv.AppendInt(to, now.UnixMilli(), 10), '}')
}

// handedConn is a connection that the loop has passed on, with the bytes that it had read.
type handedConn struct {
	net.Conn
	unread []byte
	called bool
}

func (c *handedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
