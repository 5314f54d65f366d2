package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
)

// sharedPostgres runs one PostgreSQL for all subjects, which the built-in one never is.
//
//go:embed postgres.sh
var sharedPostgres []byte

// services sets the default schedule against blocks, in the same time, on loads that real services have.
// The second subject does a fifth more of all that the first does for a request, but for its HTTP.
func (l *lab) services(ctx context.Context) (*table, error) {
	script := l.fresh("postgres.sh")
	if err := os.WriteFile(script, sharedPostgres, 0o600); err != nil {
		return nil, err
	}
	database := fmt.Sprintf("env: {DB_URL: 'postgres://app@${PG_ADDR}/postgres'}\ndependencies: {pg: {run: 'sh \"%s\"', ready: {log: ready to accept}}}", script)
	t := newTable("load", "auto chose", "CPU per request, by auto", "by blocks", "auto's interval ÷ that of blocks")
	defer startHog(ctx)()
	for _, c := range []struct{ title, flags, top, load string }{
		{"a shared PostgreSQL", " -queries 1", database, "connections: 4"},
		{"a fixed rate", "", "", "rate: 100"},
	} {
		study, err := l.pair(l.working(4)+c.flags, l.working(4*1.21)+c.flags, "margin: 1%\n"+c.top, c.load)
		if err != nil {
			return nil, err
		}
		row := []string{c.title, ""}
		var widths []float64
		for _, schedule := range []string{"blocks", "auto"} {
			s, err := l.run(ctx, study, "--schedule", schedule, "--rounds", fmt.Sprint(l.scheduleRounds), "--duration", "2s", "--warmup", "1s")
			if err != nil {
				return nil, err
			}
			cpu, err := ratioOf(s, "cpu_per_request")
			if err != nil {
				return nil, err
			}
			row, widths = append([]string{c.title, chosen(s), interval(cpu)}, row[2:]...), append(widths, halfWidth(cpu))
		}
		t.add(append(row, fmt.Sprintf("%.2f", widths[1]/widths[0]))...)
	}
	return t, nil
}

// clock compares the default schedule with blocks for subjects that run on timers: limiters, caches and jobs.
func (l *lab) clock(ctx context.Context) (*table, error) {
	job := func(every string, millis int) string {
		return fmt.Sprintf("-job-every %s -job-work %d", every, 2*millis*l.work)
	}
	t := newTable("subject", "auto chose", "throughput against a plain one", "by blocks", "off by")
	for _, c := range [][2]string{
		{"a limiter at 25% of its capacity", "-limit-rate 500"},
		{"a limiter at 75%", "-limit-rate 1500"},
		{"a limiter at 90%", "-limit-rate 1800"},
		{"a cache of 100 ms, refreshed in 10", "-expire-every 100ms -refresh 10ms"},
		{"a cache of 500 ms, refreshed in 25", "-expire-every 500ms -refresh 25ms"},
		{"a cache of 500 ms, refreshed in 120", "-expire-every 500ms -refresh 120ms"},
		{"a cache of 2 s, refreshed in 150", "-expire-every 2s -refresh 150ms"},
		{"a job of 10 ms every 100 ms", job("100ms", 10)},
		{"a job of 30 ms every second", job("1s", 30)},
		{"a job of 300 ms every 3 s", job("3s", 300)},
	} {
		study, err := l.pair(l.working(1), l.working(1)+" "+c[1], "rounds: 2", "connections: 4, duration: 3s")
		if err != nil {
			return nil, err
		}
		row, err := l.againstBlocks(ctx, "throughput", study)
		if err != nil {
			return nil, err
		}
		t.add(append([]string{c[0]}, row...)...)
	}
	return t, nil
}
