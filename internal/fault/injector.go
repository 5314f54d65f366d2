// Package fault makes a dependency slow or fail on purpose. It acts only on the connections that its
// own listener has accepted: those of the built-in echo, or of a proxy in front of any other dependency.
package fault

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"abreast/internal/study"
)

// Injector is a listener that holds the fault in force, and draws what it does to each call.
type Injector struct {
	addr     net.Addr
	incoming chan net.Conn
	// open ends when the injector is closed.
	open  context.Context
	close context.CancelFunc

	mu sync.Mutex
	// listener is nil while the dependency is down.
	listener net.Listener
	conns    map[*Conn]bool
	accepted int64
	fault    study.Fault
	random   *rand.Rand
	// phase ends when the fault is replaced.
	phase    context.Context
	endPhase context.CancelFunc
}

// NewInjector takes over a TCP listener. It begins with no fault.
func NewInjector(listener net.Listener) *Injector {
	in := &Injector{addr: listener.Addr(), incoming: make(chan net.Conn), listener: listener, conns: map[*Conn]bool{}}
	in.open, in.close = context.WithCancel(context.Background())
	in.phase, in.endPhase = context.WithCancel(in.open)
	go in.feed(listener)
	return in
}

// Set replaces the fault. The draws that follow depend on the seed alone.
func (in *Injector) Set(f study.Fault, seed uint64) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.open.Err() != nil {
		return net.ErrClosed
	}
	in.endPhase()
	in.phase, in.endPhase = context.WithCancel(in.open)
	in.fault, in.random = f, rand.New(rand.NewPCG(seed, 0))
	switch {
	case f.Down:
		in.goDown()
	case in.listener == nil:
		listener, err := net.Listen("tcp", in.addr.String())
		if err != nil {
			return fmt.Errorf("cannot listen again after being down: %w", err)
		}
		in.listener = listener
		go in.feed(listener)
	}
	return nil
}

func (in *Injector) goDown() {
	if in.listener != nil {
		_ = in.listener.Close() // it is given up either way
		in.listener = nil
	}
	for c := range in.conns {
		c.abort()
	}
	clear(in.conns)
}

// feed passes a listener's connections on to Accept, until that listener is closed.
func (in *Injector) feed(listener net.Listener) {
	for {
		accepted, err := listener.Accept()
		in.mu.Lock()
		current := in.listener == listener
		var c *Conn
		if err == nil {
			c = &Conn{TCPConn: accepted.(*net.TCPConn), injector: in}
			in.conns[c], in.accepted = true, in.accepted+1
		}
		in.mu.Unlock()
		switch {
		case !current && c != nil:
			c.Reset()
		case !current:
			return
		case c == nil: // descriptors have run out, and some may soon be free
			time.Sleep(5 * time.Millisecond)
		default:
			select {
			case in.incoming <- c:
			case <-in.open.Done():
			}
		}
	}
}

// Accept returns the next connection, which is a *Conn. While the dependency is down, it waits.
func (in *Injector) Accept() (net.Conn, error) {
	select {
	case c := <-in.incoming:
		return c, nil
	case <-in.open.Done():
		return nil, net.ErrClosed
	}
}

// Addr is the address on which the injector listens, even while the dependency is down.
func (in *Injector) Addr() net.Addr { return in.addr }

// Close stops listening, and resets every connection.
func (in *Injector) Close() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.close()
	in.goDown()
	return nil
}

// Fate is what happens to a call once its delay is over.
type Fate int

// The fates.
const (
	Served Fate = iota
	Failed
	Hung
	Reset
)

// Outcome is the draw for one call.
type Outcome struct {
	Delay time.Duration
	Fate  Fate
	// Phase ends when the fault does.
	Phase context.Context
}

// Draw gives the outcome of the next call. The nth call after Set always gets the same outcome.
func (in *Injector) Draw() Outcome {
	in.mu.Lock()
	defer in.mu.Unlock()
	f, out := in.fault, Outcome{Phase: in.phase}
	if f == (study.Fault{}) {
		return out
	}
	out.Delay = f.Delay.Draw(in.random)
	switch draw := study.Share(in.random.Float64()); {
	case f.Down, draw < f.Reset:
		out.Fate = Reset
	case draw < f.Reset+f.Hang:
		out.Fate = Hung
	case draw < f.Reset+f.Hang+f.Errors:
		out.Fate = Failed
	}
	return out
}

// Conn is a connection that an Injector has accepted.
type Conn struct {
	*net.TCPConn
	injector *Injector
}

// Close closes the connection in good order.
func (c *Conn) Close() error {
	c.injector.mu.Lock()
	delete(c.injector.conns, c)
	c.injector.mu.Unlock()
	return c.TCPConn.Close()
}

// Reset closes the connection so that its peer gets an error.
func (c *Conn) Reset() {
	c.abort()
	_ = c.Close() // it is closed already, and is only forgotten here
}

// abort fails only for a connection that is gone.
func (c *Conn) abort() {
	_ = c.SetLinger(0)
	_ = c.TCPConn.Close()
}
