package dependency

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"

	"abreast/internal/dial"
)

func isLoopback(addr string) bool {
	parsed, err := netip.ParseAddrPort(addr)
	return err == nil && parsed.Addr().IsLoopback()
}

// tunnel listens on a port of loopback, or on a free one for 0, and passes its connections on to an
// address of the place, so that a program of this machine can reach a pod.
func tunnel(ctx context.Context, port int, to string) (addr string, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return "", nil, fmt.Errorf("its port is not free (%w): stop what listens there, or remove `port`", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(ctx, near, to)
		}
	}()
	return listener.Addr().String(), func() { cancel(); _ = listener.Close() }, nil
}

func forward(ctx context.Context, near net.Conn, to string) {
	defer near.Close()
	far, err := dial.Context(ctx, "tcp", to)
	if err != nil {
		return // the program sees its connection closed
	}
	defer far.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, ends := range [][2]net.Conn{{near, far}, {far, near}} {
		go func() {
			_, _ = io.Copy(ends[0], ends[1])
			cancel()
		}()
	}
	<-ctx.Done()
}
