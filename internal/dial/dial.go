// Package dial lets a context say how connections are made, so that the code which talks to a
// dependency need not know that it is inside a cluster.
package dial

import (
	"context"
	"net"
	"strings"
	"time"
)

// Func connects to an address.
type Func func(ctx context.Context, network, addr string) (net.Conn, error)

type key struct{}

// With returns a context in which connections are made by f.
func With(ctx context.Context, f Func) context.Context { return context.WithValue(ctx, key{}, f) }

// Of is the way in which a context makes connections: directly, unless With has set another.
func Of(ctx context.Context) Func {
	if f, ok := ctx.Value(key{}).(Func); ok {
		return f
	}
	return Direct
}

// Direct connects from this machine.
var Direct Func = (&net.Dialer{Timeout: 10 * time.Second}).DialContext

// Context connects in the context's way. It suits an http.Transport.
func Context(ctx context.Context, network, addr string) (net.Conn, error) {
	return Of(ctx)(ctx, network, addr)
}

// Socket writes a Unix socket's path as an address.
func Socket(path string) string { return "unix:" + path }

// Split turns a host:port, or an address that Socket wrote, into the arguments of a Func.
func Split(addr string) (network, within string) {
	if path, ok := strings.CutPrefix(addr, "unix:/"); ok {
		return "unix", "/" + path
	}
	return "tcp", addr
}
