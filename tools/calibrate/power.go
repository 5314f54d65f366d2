package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strconv"
	"strings"
	"time"

	"abreast/internal/analysis"
)

const (
	// dearer is the work of the costlier subject. HTTP costs both the same, so it takes a little
	// over 5% more work to cost 5% more CPU. The table shows what came of it.
	dearer           = 1.053
	powerConnections = 4
)

// tally is what the comparisons of one plan came to.
type tally struct {
	worse                         int
	ratios, widths, cpu, duration []float64
}

// plan is one way to spend a comparison's time.
type plan struct {
	name    string
	runs    int
	compare func(context.Context, *tally) error
	tally
}

// power counts how often a subject that costs 5% more CPU is called worse, beside the hog.
func (l *lab) power(ctx context.Context) (*table, error) {
	var plans []*plan
	for i, text := range strings.Split(l.plans, ",") {
		p, err := l.parsePlan(text)
		if err != nil {
			return nil, err
		}
		if p.runs = l.otherRuns; i == 0 {
			p.runs = l.powerRuns
		}
		plans = append(plans, p)
	}
	defer startHog(ctx)()
	// The plans take turns, so that a change in the machine meets them all.
	for i := range max(l.powerRuns, l.otherRuns) {
		for _, p := range plans {
			if i >= p.runs {
				continue
			}
			start := time.Now()
			if err := p.compare(ctx, &p.tally); err != nil {
				return nil, err
			}
			p.duration = append(p.duration, time.Since(start).Seconds())
			log.Printf("%s, %d of %d: ratio %.3f, interval %s, worse in %d so far", p.name, i+1, p.runs, p.ratios[i], plusMinus(p.widths), p.worse)
		}
	}
	t := newTable("plan", "called worse", "throughput ratios", "interval, median", "CPU per request, median", "time for one")
	for _, p := range slices.DeleteFunc(plans, func(p *plan) bool { return p.runs <= 0 }) {
		cpu := "not measured"
		if len(p.cpu) > 0 {
			cpu = fmt.Sprintf("%+.1f%%", 100*(median(p.cpu)-1))
		}
		t.add(p.name, outOf(p.worse, p.runs), fmt.Sprintf("%.3f to %.3f", slices.Min(p.ratios), slices.Max(p.ratios)), plusMinus(p.widths), cpu, fmt.Sprintf("%.0f s", median(p.duration)))
	}
	return t, nil
}

func (l *lab) parsePlan(text string) (*plan, error) {
	if text == "wrk" {
		return &plan{name: "one wrk run each", compare: l.compareByWrk}, nil
	}
	count, slice, found := strings.Cut(text, "x")
	rounds, err := strconv.Atoi(count)
	if err != nil || !found || rounds < 2 {
		return nil, fmt.Errorf("the plan %q should be like 10x50ms, 10xblocks or wrk", text)
	}
	name, schedule := fmt.Sprintf("%d rounds, %s slices", rounds, slice), "schedule: slices\nslice: "+slice
	if slice == "blocks" {
		name, schedule = fmt.Sprintf("%d rounds, blocks", rounds), "schedule: blocks"
	}
	// A trial's share of the time also pays for its start, its checks and its warm-up.
	const warmup, upkeep = 50 * time.Millisecond, 100 * time.Millisecond
	duration := max(l.powerTime/time.Duration(2*rounds)-warmup-upkeep, 100*time.Millisecond).Round(10 * time.Millisecond)
	study, err := l.pair(l.working(1), l.working(dearer), fmt.Sprintf("rounds: %d\n%s", rounds, schedule),
		fmt.Sprintf("connections: %d, warmup: %s, duration: %s", powerConnections, warmup, duration))
	return &plan{name: name, compare: func(ctx context.Context, t *tally) error { return l.compareByStudy(ctx, study, t) }}, err
}

func (l *lab) compareByStudy(ctx context.Context, study string, t *tally) error {
	s, err := l.run(ctx, study)
	if err != nil {
		return err
	}
	throughput, err := ratioOf(s, "throughput")
	if err != nil {
		return err
	}
	cpu, err := ratioOf(s, "cpu_per_request")
	if err != nil {
		return err
	}
	if s.Verdicts[0].Verdict == analysis.Worse {
		t.worse++
	}
	t.ratios, t.widths, t.cpu = append(t.ratios, *throughput.Ratio), append(t.widths, halfWidth(throughput)), append(t.cpu, *cpu.Ratio)
	return nil
}
