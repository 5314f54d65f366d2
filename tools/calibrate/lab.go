package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"abreast/internal/analysis"
	"abreast/internal/testserver"
)

// lab holds the programs under test, and a folder for their studies and results.
type lab struct {
	options
	dir, program, server string
	// work is the number of hash rounds that take half a millisecond.
	work    int
	machine string
	folders int
}

func newLab(o options) (*lab, error) {
	dir, err := os.MkdirTemp("", "abreast-calibrate-")
	if err != nil {
		return nil, err
	}
	l := &lab{
		options: o, dir: dir, work: testserver.RoundsFor(500 * time.Microsecond),
		machine: fmt.Sprintf("%s/%s with %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU()),
	}
	if l.program, err = testserver.BuildAbreast(dir); err == nil {
		l.server, err = testserver.Build(dir)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *lab) close() {
	if l.keep {
		log.Print("the results are in ", l.dir)
	} else if err := os.RemoveAll(l.dir); err != nil {
		log.Print(err)
	}
}

// fresh is a path that nothing has yet.
func (l *lab) fresh(name string) string {
	l.folders++
	return filepath.Join(l.dir, strconv.Itoa(l.folders)+"-"+name)
}

// pair writes a study of the test server as subjects a and b, each on one core, with one workload.
// top holds further keys of the study, and load those of the workload.
func (l *lab) pair(flagsA, flagsB, top, load string) (string, error) {
	file := l.fresh("study.yaml")
	return file, os.WriteFile(file, fmt.Appendf(nil, `name: calibration
limits: {cpus: 1}
%s
subjects:
  a: {run: 'exec "%s" %s', ready: /health}
  b: {run: 'exec "%s" %s', ready: /health}
workloads:
  get: {request: GET /, %s}
`, top, l.server, flagsA, l.server, flagsB, load), 0o644)
}

// working is the flag for a server that does the usual work, times a factor.
func (l *lab) working(factor float64) string {
	return fmt.Sprintf("-work %.0f", float64(l.work)*factor)
}

func (l *lab) command(ctx context.Context, study, out string, flags ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.program, append([]string{"run", study, "--json", "--out", out}, flags...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// run runs a study into a fresh folder.
func (l *lab) run(ctx context.Context, study string, flags ...string) (*analysis.Summary, error) {
	return summaryOf(l.command(ctx, study, l.fresh("results"), flags...))
}

// summaryOf accepts exit status 1, since an invalid finding is an outcome to count.
func summaryOf(cmd *exec.Cmd) (*analysis.Summary, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	var s analysis.Summary
	if err := json.Unmarshal(stdout, &s); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	if len(s.Verdicts) != 1 {
		return nil, fmt.Errorf("%s compared no two subjects; is a toolchain missing?\n%s", cmd, &stderr)
	}
	return &s, nil
}

// ratioOf is the first comparison of a metric, which must have a ratio and an interval.
func ratioOf(s *analysis.Summary, metric string) (analysis.Comparison, error) {
	i := slices.IndexFunc(s.Comparisons, func(c analysis.Comparison) bool { return c.Metric == metric && c.Ratio != nil && c.Low != nil })
	if i < 0 {
		return analysis.Comparison{}, fmt.Errorf("%s has no interval: %s", metric, s.Verdicts[0].Sentence)
	}
	return s.Comparisons[i], nil
}
