package agent

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/hashicorp/yamux"
)

// A tunnel is many streams over one pair of pipes. Each begins with a line that holds the address
// to connect to. The response is an empty line, or the error.

type pipes struct {
	io.Reader
	io.WriteCloser
}

func tunnelConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.ConnectionWriteTimeout = time.Minute // a generator under full load shares the gateway's cores
	config.MaxStreamWindowSize = 4 << 20
	return config
}

// Serve is the tunnel's end in the cluster. It opens no port, and ends with its input.
func Serve(in io.Reader, out io.WriteCloser) error {
	session, err := yamux.Server(pipes{in, out}, tunnelConfig())
	if err != nil {
		return err
	}
	for {
		stream, err := session.Accept()
		if errors.Is(err, io.EOF) || errors.Is(err, yamux.ErrSessionShutdown) {
			return nil
		}
		if err != nil {
			return err
		}
		go carry(stream)
	}
}

func carry(stream net.Conn) {
	defer stream.Close()
	from := bufio.NewReader(stream)
	addr, err := from.ReadString('\n')
	if err != nil {
		return
	}
	conn, err := net.DialTimeout("tcp", strings.TrimSpace(addr), 5*time.Second)
	if err != nil {
		fmt.Fprintln(stream, err)
		return
	}
	defer conn.Close()
	fmt.Fprintln(stream)
	go func() {
		_, _ = io.Copy(conn, from)
		_ = conn.Close()
	}()
	_, _ = io.Copy(stream, conn)
}

// Tunnel is the end on this machine.
type Tunnel struct{ session *yamux.Session }

// NewTunnel talks to a Serve through its output and its input.
func NewTunnel(from io.Reader, to io.WriteCloser) (*Tunnel, error) {
	session, err := yamux.Client(pipes{from, to}, tunnelConfig())
	return &Tunnel{session}, err
}

// Dial connects to an address as a pod would.
func (t *Tunnel) Dial(ctx context.Context, _, addr string) (net.Conn, error) {
	stream, err := t.session.Open()
	if err != nil {
		return nil, fmt.Errorf("the connection into the cluster is lost: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })
	_, err = fmt.Fprintln(stream, addr)
	var reply []byte
	for one := make([]byte, 1); err == nil; reply = append(reply, one[0]) {
		if _, err = io.ReadFull(stream, one); one[0] == '\n' {
			break
		}
	}
	switch {
	case !stop():
		err = ctx.Err()
	case err == nil && len(reply) > 0:
		err = errors.New(string(reply))
	case err == nil:
		return &tunnelled{Conn: stream}, nil
	}
	_ = stream.Close()
	return nil, err
}

// tunnelled makes Close end a waiting Read, as it does on a socket: a stream only closes its own half.
type tunnelled struct{ net.Conn }

func (c *tunnelled) Close() error {
	err := c.Conn.Close()
	_ = c.SetDeadline(time.Now())
	return err
}
