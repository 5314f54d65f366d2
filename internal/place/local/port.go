package local

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// loopbacks are the addresses at which a server on "localhost" may listen.
var loopbacks = []string{loopback, "::1"}

// port is a TCP port that no other start, of this process or another, will be given.
type port struct {
	number int
	// claim is a UDP socket on the next port up. The system frees it however this process ends, and
	// it is in the way of nothing that a subject does with its own port.
	claim io.Closer
}

func (p port) release() {
	if p.claim != nil {
		_ = p.claim.Close()
	}
}

// reservePort takes a fixed port, or a free one for 0.
func reservePort(fixed int) (port, error) {
	if fixed != 0 {
		if held(fixed) {
			return port{}, fmt.Errorf("port %d is held by another process, which was left alone: stop it, or let the service listen on $PORT", fixed)
		}
		return port{number: fixed}, nil
	}
	low, high := portRange(readText("/proc/sys/net/ipv4/ip_local_port_range"))
	var lastErr error
	for range 200 {
		number := (low + rand.IntN(high-low)) &^ 1
		claim, err := net.ListenPacket("udp4", net.JoinHostPort(loopback, strconv.Itoa(number+1)))
		if err != nil {
			lastErr = err
			continue
		}
		if !held(number) {
			return port{number: number, claim: claim}, nil
		}
		_ = claim.Close()
	}
	return port{}, errors.Join(fmt.Errorf("no free port was found between %d and %d", low, high), lastErr)
}

// portRange keeps clear of the ports that the system gives to outgoing connections, where it can.
func portRange(ephemeral string) (low, high int) {
	low, high = 20000, 30000
	if bounds := strings.Fields(ephemeral); len(bounds) == 2 {
		first, last := int(atoi(bounds[0])), int(atoi(bounds[1]))
		switch {
		case first >= high || last < low:
		case first >= 4000:
			low, high = first/2+2, first-2
		case last < 64000:
			low, high = last+2, 65534
		}
	}
	return low, high
}

func held(number int) bool {
	for _, host := range loopbacks {
		addr := net.JoinHostPort(host, strconv.Itoa(number))
		listener, err := net.Listen("tcp", addr)
		if errors.Is(err, syscall.EADDRINUSE) {
			return true
		}
		if err == nil {
			_ = listener.Close()
		}
		// macOS lets us listen beside a server on all addresses, and a low port may not be ours to try.
		if conn, err := net.DialTimeout("tcp", addr, time.Second); err == nil {
			_ = conn.Close()
			return true
		}
	}
	return false
}
