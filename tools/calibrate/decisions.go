package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"abreast/internal/analysis"
	"abreast/internal/sizing"
)

// runJSON runs abreast in a folder, and reads its JSON.
func (l *lab) runJSON(ctx context.Context, dir string, into any, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, l.program, append(args, "--json", "--out", l.fresh("results"))...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, _ := cmd.Output() // a failure leaves no JSON
	if err := json.Unmarshal(stdout, into); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return nil
}

// size compares the cores that `abreast size` gives for a rate with that rate's CPU time, and then loads
// one core at the rate that it was said to hold.
func (l *lab) size(ctx context.Context) (*table, error) {
	const rate, bound = 10_000, "p99 < 100ms"
	study, err := l.pair(l.working(2), l.working(4), "", "thresholds: ['"+bound+"']")
	if err != nil {
		return nil, err
	}
	var found sizing.Result
	if err := l.runJSON(ctx, l.dir, &found, "size", study, "--rate", fmt.Sprint(rate), "--rounds", "3", "--duration", "1s"); err != nil {
		return nil, err
	}
	t := newTable("CPU per request", "cores that 10,000 a second fill", "cores by `size`", "its rate for one core", "`"+bound+"` at that rate")
	for i, s := range found.Sizes {
		if s.Low == nil {
			return nil, fmt.Errorf("%s got no size: %s", s.Subject, s.Refused)
		}
		work := l.working(float64(2 + 2*i))
		if study, err = l.pair(work, work, "rounds: 1\nschedule: blocks", fmt.Sprintf("rate: %.0f, thresholds: ['%s']", s.RatePerCore, bound)); err != nil {
			return nil, err
		}
		tried, err := l.run(ctx, study)
		if err != nil {
			return nil, err
		}
		cpu := tried.Results[slices.IndexFunc(tried.Results, func(r analysis.Result) bool { return r.Metric == "cpu_per_request" })].Value
		held := slices.DeleteFunc(tried.Thresholds, func(o analysis.ThresholdOutcome) bool { return !o.Held })
		t.add(fmt.Sprintf("%.0f µs", cpu), fmt.Sprintf("%.1f", rate*cpu/1e6), fmt.Sprintf("%.1f (%.1f to %.1f)", *s.Cores, *s.Low, *s.High), fmt.Sprintf("%.0f", s.RatePerCore), "held in "+outOf(len(held), 2))
	}
	return t, nil
}

// commits makes a repository of 32 commits after the tag "good". From the one numbered $1 on, the subject does the work $3 for $2.
const commits = `
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.com
git init -q .
printf 'subjects: {api: {run: sh start.sh}}\nworkloads: {get: {request: GET /, connections: 4}}\n' >study.yaml
for n in $(seq 0 32); do
	if [ "$n" -lt "$1" ]; then work=$2; else work=$3; fi
	printf '# %s\nexec "%s" %s\n' "$n" "$0" "$work" >start.sh
	git add . && git commit -qm "Change $n"
done
git tag good HEAD~32
git rev-parse --verify --quiet "HEAD~$((32 - $1))" || true`

// bisect looks for a commit that costs a tenth more among 32, and once among 32 of which none does.
func (l *lab) bisect(ctx context.Context) (*table, error) {
	t := newTable("among 32 commits", "named rightly", "named wrongly", "time for one")
	for _, c := range []struct {
		title string
		runs  int
		place func() int
	}{{"one costs 10% more", l.bisectRuns, func() int { return 1 + rand.IntN(32) }}, {"none does", (l.bisectRuns + 3) / 4, func() int { return 33 }}} {
		var right, wrong int
		var seconds []float64
		for range c.runs {
			dir := l.fresh("repository")
			if err := os.Mkdir(dir, 0o755); err != nil {
				return nil, err
			}
			history := exec.CommandContext(ctx, "sh", "-ec", commits, l.server, fmt.Sprint(c.place()), l.working(1), l.working(1.105))
			history.Dir, history.Stderr = dir, os.Stderr
			culprit, err := history.Output()
			if err != nil {
				return nil, err
			}
			var found struct{ Commit, Outcome string }
			began := time.Now()
			if err := l.runJSON(ctx, dir, &found, "bisect", "good..HEAD"); err != nil {
				return nil, err
			}
			if found.Commit != "" && found.Commit == strings.TrimSpace(string(culprit)) {
				right++
			} else if found.Commit != "" {
				wrong++
			}
			seconds = append(seconds, time.Since(began).Seconds())
			log.Printf("%s: %s after %.0f s", c.title, found.Outcome, time.Since(began).Seconds())
		}
		t.add(c.title, outOf(right, c.runs), outOf(wrong, c.runs), span("%.0f", seconds)+" s")
	}
	return t, nil
}
