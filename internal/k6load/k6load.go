// Package k6load runs a user's k6 script with the real k6, as a program, and turns what k6 reports
// into a load like any other.
package k6load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"abreast/internal/result"
)

// Job is one run of a script against one subject.
type Job struct {
	// Command makes the command that runs k6 with these arguments. This package ends it.
	Command func(ctx context.Context, args ...string) *exec.Cmd
	// Script is the script's path. k6 runs in its folder.
	Script string
	// BaseURL reaches the script as __ENV.BASE_URL, and Variables under their own names.
	BaseURL   string
	Variables map[string]string
	// Duration, unless 0, replaces the script's duration or iterations, or scales its stages.
	// A script with scenarios keeps them, and is stopped at that time if it has not ended.
	Duration time.Duration
	// Cores is how many k6 can use. Default: all.
	Cores int
	// Log, unless nil, gets k6's own log, with what the script prints.
	Log io.Writer
}

// ScriptError is a script that k6 could not run, which is no fault of a subject.
type ScriptError struct{ Script, Problem string }

func (e *ScriptError) Error() string { return "the k6 script " + e.Script + " " + e.Problem }

// The exit statuses with which k6 has still done its work.
const (
	exitThresholds  = 99
	exitInterrupted = 105
)

// grace is how long k6 has, once interrupted, to run its teardown and write its summary.
const grace = 10 * time.Second

// Run runs the script to its end. A crossed threshold is part of the result, not an error. If ctx
// is cancelled, it returns what was measured so far, if anything, with ctx's error.
func Run(ctx context.Context, job Job) (*result.Load, *result.Script, error) {
	opts, err := job.inspect(ctx)
	if err != nil {
		return nil, nil, err
	}
	scratch, err := os.MkdirTemp("", "abreast-k6-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(scratch)
	summary := filepath.Join(scratch, "summary.json")

	runCtx, stop := context.WithCancel(ctx)
	defer stop()
	samples, log := newTally(), job.newLog()
	if job.Duration > 0 && len(opts.Scenarios) > 0 {
		samples.limit, samples.stop = job.Duration, stop
	}
	cmd := job.command(runCtx, slices.Concat(
		[]string{"run", "--no-usage-report", "--quiet", "--address=", "--out", "json=-", "--summary-export", summary},
		opts.lasting(job.Duration))...)
	cmd.Stdout, cmd.Stderr = &lines{each: samples.read}, &lines{each: log.read}
	err = cmd.Run()
	if cmd.ProcessState == nil {
		return nil, nil, cmp.Or(ctx.Err(), fmt.Errorf("k6 could not be started: %w", err))
	}

	status := cmd.ProcessState.ExitCode()
	ended := status == 0 || status == exitThresholds || status == exitInterrupted && runCtx.Err() != nil
	switch {
	case ctx.Err() != nil && samples.load.Requests() == 0:
		return nil, nil, ctx.Err()
	case ctx.Err() == nil && !ended:
		return nil, nil, &ScriptError{job.Script, fmt.Sprintf("failed (%s): %s", cmd.ProcessState, log.problem())}
	case samples.load.Requests() == 0 && log.exceptions > 0:
		return nil, nil, &ScriptError{job.Script, "failed before its first request: " + log.problem()}
	case samples.load.Requests() == 0:
		return nil, nil, &ScriptError{job.Script, "made no HTTP request: have it ask for `${__ENV.BASE_URL}/path`"}
	}
	samples.addExceptions(log.exceptions, log.problem())
	load := samples.finish(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), cmp.Or(job.Cores, runtime.NumCPU()), opts.hasRate())
	script := samples.script()
	script.Thresholds, err = readThresholds(summary, len(opts.Thresholds) > 0)
	if err = cmp.Or(ctx.Err(), err); err != nil && ctx.Err() == nil {
		return nil, nil, err
	}
	return load, script, err
}

// Check has k6 load the script, which sends no request.
func Check(ctx context.Context, job Job) error {
	_, err := job.inspect(ctx)
	return err
}

// command gives the variables through the environment, where other users cannot read them.
func (job Job) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := job.Command(ctx, append(args, "--no-color", "--log-format=json", "--include-system-env-vars", "./"+filepath.Base(job.Script))...)
	cmd.Dir = filepath.Dir(job.Script)
	cmd.Env = cmd.Environ()
	for _, name := range slices.Sorted(maps.Keys(job.Variables)) {
		cmd.Env = append(cmd.Env, name+"="+job.Variables[name])
	}
	cmd.Env = append(cmd.Env, "BASE_URL="+job.BaseURL)
	if cmd.Cancel != nil {
		cmd.Cancel = func() error {
			if err := cmd.Process.Signal(os.Interrupt); err == nil || errors.Is(err, os.ErrProcessDone) {
				return err
			}
			return cmd.Process.Kill() // Windows has no interrupt
		}
	}
	cmd.WaitDelay = grace
	return cmd
}
