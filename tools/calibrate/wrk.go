package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

var wrkRate = regexp.MustCompile(`Requests/sec:\s+([\d.]+)`)

// compareByWrk does what people do without abreast: one run each. Having no interval, it calls the
// second subject worse whenever that comes out slower by more than abreast's margin.
func (l *lab) compareByWrk(ctx context.Context, t *tally) error {
	a, err := l.wrk(ctx, l.working(1))
	if err != nil {
		return err
	}
	b, err := l.wrk(ctx, l.working(dearer))
	if err != nil {
		return err
	}
	if t.ratios = append(t.ratios, b/a); b/a < 0.97 {
		t.worse++
	}
	return nil
}

// wrk returns the requests a second of a fresh server, with each of the two on a core of its own.
func (l *lab) wrk(ctx context.Context, flags string) (float64, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := pinned(ctx, runtime.NumCPU()-1, append([]string{l.server}, strings.Fields(flags)...)...)
	server.Env = append(os.Environ(), "HOST=127.0.0.1", "PORT="+strconv.Itoa(address.Port))
	output, err := server.StdoutPipe()
	if err != nil {
		return 0, err
	}
	if err := server.Start(); err != nil {
		return 0, err
	}
	defer func() { stop(); _ = server.Wait() }() // it reports that it was killed
	if _, err := output.Read(make([]byte, 1)); err != nil {
		return 0, fmt.Errorf("the server did not say that it listens: %w", err)
	}

	seconds := max(int(l.powerTime/2/time.Second), 1)
	out, err := pinned(ctx, 0, "wrk", "-t1", fmt.Sprintf("-c%d", powerConnections), fmt.Sprintf("-d%ds", seconds), "http://"+address.String()).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("wrk: %w\n%s", err, out)
	}
	rate := wrkRate.FindSubmatch(out)
	if rate == nil {
		return 0, fmt.Errorf("wrk printed no rate:\n%s", out)
	}
	return strconv.ParseFloat(string(rate[1]), 64)
}

func pinned(ctx context.Context, core int, words ...string) *exec.Cmd {
	if _, err := exec.LookPath("taskset"); err == nil {
		words = append([]string{"taskset", "-c", strconv.Itoa(core)}, words...)
	}
	return exec.CommandContext(ctx, words[0], words[1:]...)
}
