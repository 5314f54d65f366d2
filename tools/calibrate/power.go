package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"abreast/internal/analysis"
)

// dearer is the work of the costlier subject. HTTP costs both the same, so it takes a little over 2% more
// work to cost 2% more CPU. The table shows what came of it.
const dearer = 1.022

// plan is one row of the table: how its comparisons are made, and their results so far.
type plan struct {
	name string
	runs int
	// factor multiplies the work of the second subject.
	factor float64
	flags  []string

	worse                            int
	ratios, widths, rounds, duration []float64
}

// power counts how often a costlier subject is called worse, beside the hog.
func (l *lab) power(ctx context.Context) (*table, error) {
	plans := []*plan{
		{name: "2% more", runs: l.powerRuns, factor: dearer},
		{name: "2% more, in blocks", runs: l.otherRuns, factor: dearer, flags: []string{"--schedule", "blocks"}},
		{name: "twice as much", runs: l.otherRuns, factor: 2.1},
	}
	defer startHog(ctx)()
	// The plans take turns, so that a change in the machine meets them all.
	for i := range max(l.powerRuns, l.otherRuns) {
		for _, p := range plans {
			if i >= p.runs {
				continue
			}
			start := time.Now()
			if err := l.compare(ctx, p); err != nil {
				return nil, err
			}
			p.duration = append(p.duration, time.Since(start).Seconds())
			log.Printf("%s, %d of %d: ratio %.3f %s in %.0f rounds, worse in %d so far", p.name, i+1, p.runs, p.ratios[i], plusMinus(p.widths[i:]), p.rounds[i], p.worse)
		}
	}
	t := newTable("CPU for each request", "called worse", "ratios", "interval, median", "rounds", "time for one, median")
	for _, p := range slices.DeleteFunc(plans, func(p *plan) bool { return p.runs <= 0 }) {
		t.add(p.name, outOf(p.worse, p.runs), span("%.3f", p.ratios), plusMinus(p.widths), span("%.0f", p.rounds), fmt.Sprintf("%.0f s", median(p.duration)))
	}
	return t, nil
}

func (l *lab) compare(ctx context.Context, p *plan) error {
	study, err := l.pair(l.working(1), l.working(p.factor), "margin: 1%\njudge: [cpu_per_request]\nbudget: "+l.powerTime.String(), "connections: 4")
	if err != nil {
		return err
	}
	s, err := l.run(ctx, study, p.flags...)
	if err != nil {
		return err
	}
	cpu, err := ratioOf(s, "cpu_per_request")
	if err != nil {
		return err
	}
	if s.Verdicts[0].Verdict == analysis.Worse {
		p.worse++
	}
	p.ratios, p.widths, p.rounds = append(p.ratios, *cpu.Ratio), append(p.widths, halfWidth(cpu)), append(p.rounds, float64(s.Stopped.Rounds))
	return nil
}
