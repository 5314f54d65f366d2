package run

import (
	"context"
	"os/exec"
	"time"

	"abreast/internal/k6load"
	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

var k6Need = study.Need{Name: "k6"}

// scriptWindow is the length of a window of a k6 script's warm-up, for each of which k6 starts anew.
const scriptWindow = time.Second

func (r *Runner) scriptJob(ctx context.Context, cell *study.Cell, url string) (k6load.Job, error) {
	tools, err := toolchain.Find(ctx, []study.Need{k6Need})
	return k6load.Job{
		Command: func(ctx context.Context, args ...string) *exec.Cmd {
			return r.Place.GeneratorProgram(ctx, tools.Programs[k6Need.Name], args...)
		},
		Script: cell.K6, BaseURL: url, Variables: r.constants(cell), Duration: cell.Duration.D(),
		Cores: len(r.record.Environment.GeneratorCores), Log: r.log(cell.Name + ".k6"),
	}, err
}

// script has k6 make a trial's load.
func (t *trial) script(ctx context.Context) error {
	v := t.service
	if err := v.seed(ctx, t.cell, v.job(t.cell)); err != nil {
		return err
	}
	job, err := v.runner.scriptJob(ctx, t.cell, v.url)
	if err != nil {
		return err
	}
	job.Variables = study.Merged(job.Variables, v.seeded[t.cell.Name])
	if err := t.warmUpWithScript(ctx, job); err != nil {
		return err
	}
	t.doing("measuring")
	if err := t.meter.begin(ctx, v); err != nil {
		return err
	}
	if t.Load, t.Script, err = t.runScript(ctx, job); err != nil {
		return err
	}
	t.Usage = t.meter.usage()
	if t.Dependencies, err = t.meter.dependencies(ctx); err != nil {
		return err
	}
	return t.finish(ctx)
}

func (t *trial) runScript(ctx context.Context, job k6load.Job) (load *result.Load, script *result.Script, err error) {
	err = t.service.guard(ctx, func(ctx context.Context) error {
		defer t.meter.probe(ctx)()
		defer t.meter.sampleEvery(window)()
		load, script, err = k6load.Run(ctx, job)
		return err
	})
	return load, script, err
}

func (t *trial) warmUpWithScript(ctx context.Context, job k6load.Job) error {
	if !hasWarmup(t.cell) {
		return nil
	}
	t.doing("warming up")
	if err := t.meter.begin(ctx, t.service); err != nil {
		return err
	}
	t.Warmup = &result.Warmup{Auto: !t.cell.Warmup.Fixed, First: !t.service.warm}
	t.service.warm = true
	once := func(length time.Duration) (speed, seconds float64, err error) {
		job.Duration = length
		load, _, err := t.runScript(ctx, job)
		if err != nil {
			return 0, 0, err
		}
		for _, point := range load.Series {
			point.At += t.Warmup.Seconds
			t.Warmup.Series = append(t.Warmup.Series, point)
		}
		t.Warmup.Seconds, t.Warmup.Usage = t.Warmup.Seconds+load.Seconds, t.meter.series
		// A script may think, so its throughput says less than its latency.
		return 1 / max(load.Latency.Mean().Seconds(), 1e-9), length.Seconds(), nil
	}
	if t.Warmup.Auto {
		return t.untilWarm(scriptWindow, once)
	}
	_, _, err := once(t.cell.Warmup.Duration.D())
	return err
}
