//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/dependency"
	"abreast/internal/fault"
	"abreast/internal/number"
	"abreast/internal/stats"
	"abreast/internal/testserver"
	"abreast/internal/testserver/protocols"
	"abreast/tools/internal/page"
)

func (b *bench) overTLS(ctx context.Context) (string, error) {
	all, err := b.interleave(ctx, b.either(8, 2), words("abreast load -k -t1 -c64 -d2s %s/", b.secure), words("wrk -t1 -c64 -d2s %s/", b.secure))
	if err != nil {
		return "", err
	}
	return table("pairs", "abreast", "wrk", "ratio (95% interval)") + pairedRow(all[0], all[1]), nil
}

func (b *bench) besideH2load(ctx context.Context) (string, error) {
	t := table("transport", "streams", "pairs", "abreast", "h2load", "ratio (95% interval)")
	for _, url := range []string{b.http2, b.secure} {
		for _, streams := range []int{1, 8} {
			all, err := b.interleave(ctx, b.either(8, 2),
				words("abreast load -k -t1 -c64 --streams %d -d2s %s/", streams, url), words("h2load -t1 -c64 -m%d -D2 %s/", streams, url))
			if err != nil {
				return "", err
			}
			transport := map[bool]string{false: "clear", true: "TLS"}[url == b.secure]
			t += pairedRow(all[0], all[1], transport, strconv.Itoa(streams))
		}
	}
	return t, nil
}

// serving runs a server on some core and a free port while it measures. Its bench's url is that host:port.
func (b *bench) serving(ctx context.Context, core int, call, env []string, count func(addr string) (int64, error), measure func(*bench) (string, error)) (string, error) {
	port, err := freePort()
	if err != nil {
		return "", err
	}
	own := *b
	own.url, own.served = "127.0.0.1:"+port, func() (int64, error) { return count(own.url) }
	server := b.pinned(ctx, core, call)
	server.Env = slices.Concat(server.Env, env, []string{"HOST=127.0.0.1", "PORT=" + port})
	if err := server.Start(); err != nil {
		return "", err
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	if err := own.awaitServer(ctx); err != nil {
		return "", err
	}
	return measure(&own)
}

var bareCount = regexp.MustCompile(`^(\d+)$`)

// withProtocols measures against the server of gRPC and WebSocket.
func (b *bench) withProtocols(ctx context.Context, measure func(*bench) (string, error)) (_ string, err error) {
	if b.programs["protocols"], err = testserver.BuildProtocols(b.dir); err != nil {
		return "", err
	}
	count := func(addr string) (int64, error) { return countAt("http://"+addr+"/count", bareCount) }
	return b.serving(ctx, b.serverCore, []string{"protocols"}, nil, count, func(own *bench) (string, error) {
		own.selfCounting = 0
		return measure(own)
	})
}

func (b *bench) grpc(ctx context.Context) (string, error) {
	if err := os.WriteFile(filepath.Join(b.dir, "shop.proto"), []byte(protocols.Proto), 0o644); err != nil {
		return "", err
	}
	seconds := b.either(3, 1)
	return b.withProtocols(ctx, func(own *bench) (string, error) {
		return own.besideEach(ctx,
			words(`abreast load -t1 -c64 -d%ds --proto shop.proto --body {"id":7} grpc://%s/shop.Prices/Get`, seconds, own.url),
			words(`ghz --insecure --connections 64 -c 64 -z %ds --duration-stop wait --proto shop.proto --call shop.Prices/Get -d {"id":7} %s`, seconds, own.url),
			words(k6Run+" --duration %ds grpc.js", seconds))
	})
}

func (b *bench) webSocket(ctx context.Context) (string, error) {
	seconds := b.either(3, 1)
	return b.withProtocols(ctx, func(own *bench) (string, error) {
		return own.besideEach(ctx,
			words("abreast load -t1 -c64 -d%ds --body hello --expect-body hello ws://%s/socket", seconds, own.url),
			words(k6Run+" --iterations 64 -e SECONDS=%d socket.js", seconds))
	})
}

// besideEach sets the first call, which is abreast's, against each other one.
func (b *bench) besideEach(ctx context.Context, calls ...[]string) (string, error) {
	all, err := b.interleave(ctx, b.either(5, 2), calls...)
	if err != nil {
		return "", err
	}
	t := table("peer", "pairs", "abreast", "the peer", "ratio (95% interval)")
	for i := 1; i < len(calls); i++ {
		t += pairedRow(all[0], all[i], calls[i][0])
	}
	return t, nil
}

// proxy times requests to nginx through the proxy that injects faults, which shares the client's core as in a run.
func (b *bench) proxy(ctx context.Context) (string, error) {
	env := []string{dependency.ProxyTarget + "=" + strings.TrimPrefix(b.url, "http://"), fault.ControlVariable + "=proxy.sock"}
	count := func(addr string) (int64, error) { return countAt("http://"+addr+"/status", stubStatus) }
	return b.serving(ctx, b.clientCore, []string{"abreast", dependency.ProxyCommand}, env, count, func(own *bench) (string, error) {
		all, err := b.interleave(ctx, b.either(6, 2), words("abreast load --json -t1 -c4 -R1000 -d1s %s/", b.url), words("abreast load --json -t1 -c4 -R1000 -d1s %s/", own.url))
		if err != nil {
			return "", err
		}
		var direct, through, added stats.Sample
		for round := range all[0] {
			var medians [2]struct {
				Latency struct{ P50 float64 } `json:"latency_ms"`
			}
			if err := cmp.Or(json.Unmarshal(all[0][round].stdout, &medians[0]), json.Unmarshal(all[1][round].stdout, &medians[1])); err != nil {
				return "", err
			}
			a, p := 1000*medians[0].Latency.P50, 1000*medians[1].Latency.P50
			direct, through, added = append(direct, a), append(through, p), append(added, p-a)
		}
		e := added.Estimate(0)
		return table("pairs", "direct", "through the proxy", "added (95% interval)") + page.Row(strconv.Itoa(len(added)),
			number.Format(direct.Mean(), "µs"), number.Format(through.Mean(), "µs"), fmt.Sprintf("**%.0f µs** (±%.0f)", e.Mean, e.HalfWidth(stats.Alpha))), nil
	})
}
