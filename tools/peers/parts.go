//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"abreast/internal/number"
	"abreast/tools/internal/page"
)

// either gives the full size of something, or with -quick the small one.
func (b *bench) either(full, small int) int {
	if b.quick {
		return small
	}
	return full
}

func words(format string, args ...any) []string { return strings.Fields(fmt.Sprintf(format, args...)) }

// interleave runs every call once in each round, starting each round with the next call.
func (b *bench) interleave(ctx context.Context, rounds int, calls ...[]string) ([]runs, error) {
	all := make([]runs, len(calls))
	for round := range rounds {
		for turn := range calls {
			i := (round + turn) % len(calls)
			o, err := b.client(ctx, calls[i], nil)
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], o)
			if err := os.RemoveAll(b.dir + "/results"); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (b *bench) besideWrk(ctx context.Context) (string, error) {
	t := table("connections", "response", "pairs", "abreast", "wrk", "ratio (95% interval)")
	for _, c := range []struct {
		connections    int
		path, response string
		pairs          int
	}{{64, "/", "small", 40}, {1, "/", "small", 16}, {1024, "/", "small", 16}, {64, "/large", "64 KiB", 16}} {
		flags := fmt.Sprintf("-t1 -c%d -d1s --latency %s%s", c.connections, b.url, c.path)
		all, err := b.interleave(ctx, b.either(c.pairs, 2), words("abreast load %s", flags), words("wrk %s", flags))
		if err != nil {
			return "", err
		}
		t += pairedRow(all[0], all[1], number.Count(int64(c.connections)), c.response)
	}
	return t, nil
}

const k6Run = "k6 run --no-usage-report --quiet --address= --vus 64"

func (b *bench) besideAll(ctx context.Context) (string, error) {
	seconds := b.either(2, 1)
	calls := [][]string{
		words("abreast load -t1 -c64 -d%ds %s/", seconds, b.url),
		words("wrk -t1 -c64 -d%ds %s/", seconds, b.url),
		words("h2load --h1 -t1 -c64 -D%d %s/", seconds, b.url),
		words("hey -c 64 -z %ds %s/", seconds, b.url),
		words("vegeta attack -rate 0 -workers 64 -max-workers 64 -duration %ds -targets targets -output /dev/null", seconds),
		words(k6Run+" --duration %ds single.js", seconds),
	}
	all, err := b.interleave(ctx, b.either(4, 2), calls...)
	if err != nil {
		return "", err
	}
	t := table("tool", "rounds", "requests a second", "requests for each CPU-second", "against wrk (95% interval)")
	for i, call := range calls {
		against := "1"
		if call[0] != "wrk" {
			against = ratio(all[i], all[1])
		}
		t += page.Row(call[0], strconv.Itoa(len(all[i])), all[i].throughput(), all[i].efficiency(), against)
	}
	return t, nil
}

func (b *bench) flow(ctx context.Context) (string, error) {
	seconds := b.either(4, 1)
	all, err := b.interleave(ctx, b.either(5, 2),
		words("abreast run flow.yaml --rounds 1 --warmup 0s --schedule blocks --duration %ds --out results", seconds),
		words(k6Run+" --duration %ds flow.js", seconds))
	if err != nil {
		return "", err
	}
	return table("pairs", "abreast", "k6", "ratio (95% interval)") + pairedRow(all[0], all[1]), nil
}

func (b *bench) pacing(ctx context.Context) (string, error) {
	t := table("run", "planned", "counted by nginx", "p50 late", "p99 late", "p99.9 late", "latest")
	const rate = 10_000
	seconds := b.either(5, 1)
	for i := range b.either(3, 1) {
		o, err := b.client(ctx, words("abreast load --json -t1 -c64 -R%d -d%ds %s/", rate, seconds, b.url), nil)
		if err != nil {
			return "", err
		}
		var out struct {
			Rate struct {
				Late map[string]float64 `json:"lateness_ms"`
			}
		}
		if err := json.Unmarshal(o.stdout, &out); err != nil || len(out.Rate.Late) == 0 {
			return "", fmt.Errorf("there is no lateness in %s", o.stdout)
		}
		late := func(name string) string { return number.Format(out.Rate.Late[name], "ms") }
		t += page.Row(strconv.Itoa(i+1), number.Count(int64(rate*seconds)), number.Count(o.requests), late("p50"), late("p99"), late("p999"), late("max"))
	}
	return t, nil
}

func (b *bench) memory(ctx context.Context) (string, error) {
	t := table("connections", "requests", "peak resident memory")
	n := b.either(150_000, 10_000)
	for _, c := range []struct{ connections, requests int }{{64, n}, {64, 10 * n}, {10_000, 2 * n}} {
		row, err := b.peakOf(ctx, number.Count(int64(c.connections)), words("abreast load -t1 -c%d -n%d %s/", c.connections, c.requests, b.url))
		if t += row; err != nil {
			return "", err
		}
	}
	row, err := b.withProtocols(ctx, func(own *bench) (string, error) {
		return own.peakOf(ctx, "10,000 WebSockets, nearly idle", words("abreast load -t1 -c10000 -R100 -d%ds --body hi ws://%s/socket", b.either(5, 1), own.url))
	})
	return t + row, err
}

func (b *bench) peakOf(ctx context.Context, connections string, call []string) (row string, err error) {
	peak := make(chan int64, 1)
	o, err := b.client(ctx, call, func(pid int) { go func() { peak <- watchPeak(pid) }() })
	if err != nil {
		return "", err
	}
	return page.Row(connections, number.Count(o.requests), number.Format(float64(<-peak), "bytes")), nil
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// watchPeak follows a process's high-water mark, in bytes, until it ends. The one in rusage would
// include this program's own memory, which a child holds until its exec.
func watchPeak(pid int) int64 {
	var peak int64
	for ; ; time.Sleep(5 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // one that has ended has none
		m := highWater.FindSubmatch(status)
		if m == nil {
			return peak
		}
		kilobytes, _ := strconv.ParseInt(string(m[1]), 10, 64) // it matched as digits
		peak = max(peak, kilobytes<<10)
	}
}
