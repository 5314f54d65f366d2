package testserver

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// mostLeaked bounds -leak-bytes, so that a test cannot exhaust the machine.
const mostLeaked = 1e9

type server struct {
	Options
	padding, logLine string
	echo             *echoClient
	databases        databases

	requests, inFlight atomic.Int64
	// turn is held by a request under -serial, and stalled by a stall.
	turn    sync.Mutex
	stalled sync.RWMutex
	clocked clocked

	keptLock sync.Mutex
	kept     []any
}

// Run serves on $SOCKET or else $PORT, on loopback unless $HOST says otherwise, until the context ends.
// GET /health has no fault but that of waiting its turn, and is not counted.
func Run(ctx context.Context, o Options) error {
	s := newServer(o)
	time.Sleep(o.StartDelay)
	network, addr := "tcp", net.JoinHostPort(cmp.Or(os.Getenv("HOST"), "127.0.0.1"), os.Getenv("PORT"))
	if socket := os.Getenv("SOCKET"); socket != "" {
		network, addr = "unix", socket
	}
	listener, err := net.Listen(network, addr)
	if err != nil {
		return err
	}
	if s.databases, err = openDatabases(ctx, &o); err != nil {
		return err
	}
	fmt.Println("listening on", listener.Addr())
	return s.serve(ctx, listener)
}

func newServer(o Options) *server {
	s := &server{
		Options: o,
		logLine: strings.Repeat("x", o.LogBytes) + "\n",
		echo:    newEchoClient(&o),
	}
	if o.BodyBytes > 0 {
		s.padding = `"padding":[` + strings.Repeat("0,", o.BodyBytes/2) + `0],`
	}
	s.keep(touched(o.HoldMB * 1e6))
	return s
}

func (s *server) serve(ctx context.Context, listener net.Listener) error {
	go every(ctx, s.JobEvery, func() { work(s.JobWork) })
	go every(ctx, s.StallEvery, func() {
		s.stalled.Lock()
		defer s.stalled.Unlock()
		time.Sleep(s.Stall)
	})
	web := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute, ConnState: func(conn net.Conn, state http.ConnState) {
		if tcp, ok := conn.(*net.TCPConn); ok && s.Nagle && state == http.StateNew {
			_ = tcp.SetNoDelay(false) // fails only for a connection that is already gone
		}
	}}
	defer context.AfterFunc(ctx, func() { web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	work(s.DeferredWork * int(s.requests.Load()))
	return s.writeCount()
}

func every(ctx context.Context, period time.Duration, do func()) {
	ticks := time.Tick(period) // nil, and so silent, for a period of 0
	for {
		select {
		case <-ticks:
			do()
		case <-ctx.Done():
			return
		}
	}
}

func (s *server) writeCount() error {
	if s.CountFile == "" {
		return nil
	}
	file, err := os.OpenFile(s.CountFile, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, s.requests.Load())
	return errors.Join(err, file.Close())
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.Serial {
		s.turn.Lock()
		defer s.turn.Unlock()
	}
	switch {
	case r.URL.Path == "/health":
		s.write(w, http.StatusOK, `{"status":"up"}`)
	case r.URL.Path == "/login" && s.Token != "":
		s.write(w, http.StatusOK, fmt.Sprintf(`{"access_token":%q}`, s.Token))
	case s.Token != "" && r.Header.Get("Authorization") != "Bearer "+s.Token:
		s.write(w, http.StatusUnauthorized, `{"error":"log in first"}`)
	default:
		s.respond(w, r, s.requests.Add(1))
	}
}

// respond serves the nth request.
func (s *server) respond(w http.ResponseWriter, r *http.Request, n int64) {
	s.inFlight.Add(1)
	if s.DieAfter > 0 && n > s.DieAfter {
		fmt.Fprintln(os.Stderr, "dying on purpose after", s.DieAfter, "requests")
		os.Exit(7)
	}
	if s.HangAfter > 0 && n > s.HangAfter {
		<-r.Context().Done()
		return
	}
	status, body := http.StatusInternalServerError, `{"error":"failed on purpose"}`
	if s.ShedEvery > 0 && n%s.ShedEvery == 0 && s.inFlight.Load() > 1 {
		status, body = http.StatusOK, `{"error":"busy"}`
	} else if int64(float64(n)*s.ErrorShare) == int64(float64(n-1)*s.ErrorShare) {
		value, err := s.databases.ask(&s.Options)
		switch err = errors.Join(err, s.spend(n)); {
		case err != nil && s.DieOnError:
			fmt.Fprintln(os.Stderr, "dying on purpose:", err)
			os.Exit(7)
		case err != nil && s.Fallback:
			status, body = http.StatusOK, `{"error":"busy"}`
		case err != nil:
			status, body = http.StatusServiceUnavailable, fmt.Sprintf(`{"error":%q}`, err)
		case s.CallValue:
			status, body = http.StatusOK, fmt.Sprintf(`{"value":%d}`, value)
		default:
			status, body = http.StatusOK, s.body(r.URL.Path)
		}
	}
	// Before the response goes out, or a client's next request could overlap this one.
	s.inFlight.Add(-1)
	if s.CloseEvery > 0 && n%int64(s.CloseEvery) == 0 {
		w.Header().Set("Connection", "close")
	}
	s.write(w, status, body)
}

// spend does the work, the waiting and the leaking of the nth request.
func (s *server) spend(n int64) error {
	s.stalled.RLock()
	s.stalled.RUnlock() //nolint:staticcheck,gocritic // it only waits for a stall to end
	s.clocked.admit(&s.Options)
	work(s.Work)
	planted(s.PlantedWork)
	sleep := s.Sleep
	if n < s.WarmupRequests {
		sleep += s.WarmupSleep * time.Duration(s.WarmupRequests-n) / time.Duration(s.WarmupRequests)
	}
	time.Sleep(sleep)
	if s.LogBytes > 0 {
		fmt.Print(s.logLine)
	}
	if s.LeakBytes > 0 && n*int64(s.LeakBytes) < mostLeaked {
		s.keep(touched(s.LeakBytes))
	}
	if s.LeakDescriptors > 0 && n%int64(s.LeakDescriptors) == 0 {
		file, err := os.Open(os.DevNull)
		if err != nil {
			return err
		}
		s.keep(file)
	}
	for range s.Calls {
		if err := s.echo.call(); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) body(target string) string {
	value := "5"
	switch {
	case s.WrongUnderLoad && s.inFlight.Load() > 1:
		value = "6"
	case s.TextValue:
		value = `"5"`
	}
	if s.ExtraField {
		value += `,"extra":true`
	}
	if item, err := strconv.Atoi(path.Base(target)); err == nil && s.Varied {
		if item%7 == 6 {
			return `{"error":"not found"}`
		}
		value += []string{`,"tags":["a"],"note":"n"`, `,"tags":[],"note":null`, fmt.Sprintf(`,"stock":{"%d":1}`, item)}[item%3]
	}
	return `{` + s.padding + `"value":` + value + `}`
}

func (s *server) write(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	if s.Gzip {
		var packed strings.Builder
		packer := gzip.NewWriter(&packed)
		_, _ = io.WriteString(packer, body) // a Builder takes everything
		packer.Close()
		body = packed.String()
		w.Header().Set("Content-Encoding", "gzip")
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	// An error here means that the client has gone, which is its own affair.
	if s.Nagle {
		_ = http.NewResponseController(w).Flush()
	}
	_, _ = io.WriteString(w, body)
}

// keep holds a value out of the collector's reach.
func (s *server) keep(value any) {
	s.keptLock.Lock()
	defer s.keptLock.Unlock()
	s.kept = append(s.kept, value)
}

// touched returns memory that is resident, which untouched pages are not.
func touched(size int) []byte {
	memory := make([]byte, size)
	for i := 0; i < size; i += 1024 {
		memory[i] = 1
	}
	return memory
}
