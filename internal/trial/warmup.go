package trial

import (
	"cmp"
	"context"
	"slices"
	"time"

	"abreast/internal/load"
	"abreast/internal/model"
	"abreast/internal/result"
	"abreast/internal/study"
)

// An automatic warm-up looks at the subject's speed in steps of this length.
const (
	warmupStep = 250 * time.Millisecond
	// leastFirstSteps is for a fresh process, and leastSteps for its later cells.
	leastFirstSteps = 6
	leastSteps      = 2
	// rising is the gain from one stretch of steps to the next above which a subject is not yet warm.
	rising = 1.03
	// compiling is the share of a core above which a JIT compiler is still at work. On one core its
	// work holds throughput flat for seconds, which would pass for warm.
	compiling = 0.05
	// filling is the growth, in bytes a second, above which a JVM is still touching its heap for the
	// first time. The page faults hold throughput flat too, at as little as a third of its level.
	filling = 30e6
)

// look is what one step of a warm-up showed.
type look struct {
	// speed is higher as the subject gets faster.
	speed float64
	// compiler is the JIT's share of a core, and growth is in bytes a second. Both are 0 but for a JVM.
	compiler, growth float64
}

// isWarm reports whether a subject has stopped getting faster. The stretches that it compares grow
// with the warm-up, so that a slow rise is seen as well as a steep one.
func isWarm(looks []look, least int) bool {
	n := len(looks)
	if n < least {
		return false
	}
	mean := func(some []look) (sum look) {
		for _, l := range some {
			share := 1 / float64(len(some))
			sum = look{sum.speed + share*l.speed, sum.compiler + share*l.compiler, sum.growth + share*l.growth}
		}
		return sum
	}
	k := max(least/2, n/4)
	latest := mean(looks[max(n-leastFirstSteps/2, n-k):])
	return mean(looks[n-k:]).speed <= rising*mean(looks[n-2*k:n-k]).speed && latest.compiler < compiling && latest.growth < filling
}

// WarmUp loads the subject untimed, unless that has been done, and opens the generator in its own lane of ${seq}.
func (t *Trial) WarmUp(ctx context.Context, lane, lanes int) error {
	if t.cell.WarmsUp() && t.Record.Warmup == nil {
		t.Doing("warming up")
		for _, cell := range warmupPasses(t.cell, t.Service.instance.Traits().External) {
			err := t.open(ctx, cell, lane, lanes)
			if err == nil {
				err = t.warm(ctx)
			}
			if err == nil && cell != t.cell {
				err = t.Close(ctx)
			}
			if err != nil {
				return err
			}
			if t.Record.Warmup.Capped {
				break
			}
		}
	}
	return t.open(ctx, t.cell, lane, lanes)
}

// warmupPasses gives the loads of a warm-up, in order. A stand-in's connections are closed after it, and the
// first time that connections close, a JIT compiler discards the code that it made in the belief that none does.
// So a second pass follows, with the measured load itself where that does not ramp or think.
func warmupPasses(measured *model.Cell, external bool) []*model.Cell {
	standIn := warmupCell(measured, external)
	switch {
	case standIn == measured || measured.Warmup.Fixed:
		return []*model.Cell{standIn}
	case measured.Pacing.Spare:
		return []*model.Cell{standIn, measured}
	}
	return []*model.Cell{standIn, standIn}
}

// warmupCell gives the load to warm up with. Users who ramp or think would take minutes to warm a JVM,
// so a few who do neither stand in for them, unless the subject is not ours or the study gives the warm-up itself.
// Spare connections are left out, since a cold subject would be sent all of them.
func warmupCell(measured *model.Cell, external bool) *model.Cell {
	pacing := measured.Pacing
	hurries := pacing.Think > 0 && pacing.Rate == 0 && !measured.Warmup.Fixed && !external
	if !hurries && len(pacing.Stages) == 0 && !pacing.Spare {
		return measured
	}
	cell := *measured
	cell.Pacing.Connections = min(pacing.Connections, study.DefaultConnections)
	if hurries {
		cell.Requests.Flows = slices.Clone(cell.Requests.Flows)
		for i := range cell.Requests.Flows {
			flow := &cell.Requests.Flows[i]
			flow.Steps = slices.Clone(flow.Steps)
			for j := range flow.Steps {
				flow.Steps[j].Think = study.Wait{}
			}
		}
	}
	return &cell
}

// warm makes one pass of the warm-up, with the generator that is open.
func (t *Trial) warm(ctx context.Context) (err error) {
	plan := t.cell.Warmup
	t.Record.Warmup = cmp.Or(t.Record.Warmup, &result.Warmup{Auto: !plan.Fixed, First: !t.Service.warm})
	if plan.Fixed {
		err = t.burst(ctx, load.Burst{Duration: plan.Duration.D(), Iterations: plan.Iterations, Rate: t.cell.Pacing.Rate}, false)
	} else {
		err = t.untilWarm(ctx)
	}
	var seen result.Trial
	if err == nil {
		err = t.endWindow(ctx, &seen)
	}
	if err != nil {
		return err
	}
	t.Service.warm = true
	t.Record.Warmup.Extend(seen.Load, seen.Usage)
	return nil
}

// untilWarm loads the subject step by step until it is warm, or the cap is reached.
func (t *Trial) untilWarm(ctx context.Context) error {
	pacing := t.cell.Pacing
	step := max(warmupStep, t.Service.env.Drivers[t.cell.Protocol].Traits().ShortestBurst)
	least := leastSteps
	if t.Record.Warmup.First {
		least = max(leastSteps, int(leastFirstSteps*warmupStep/step))
	}
	if pacing.Rate > 0 {
		step = max(step, time.Duration(float64(time.Second)/pacing.Rate))
	}
	var looks []look
	for spent := time.Duration(0); !isWarm(looks, least); {
		if t.Record.Warmup.Capped = spent >= t.cell.Warmup.Max.D(); t.Record.Warmup.Capped {
			return nil
		}
		length := max(step, 5*t.last.Mean) // several responses on each connection
		settled := len(looks) >= leastSteps && looks[len(looks)-1].compiler < compiling
		compiledBefore, heldBefore := t.Service.jvmProgress()
		if err := t.burst(ctx, load.Burst{Duration: length, Rate: pacing.Rate}, settled); err != nil {
			return err
		}
		compiled, held := t.Service.jvmProgress()
		speed := float64(t.last.OK) / cmp.Or(t.last.Seconds, 1)
		if pacing.Rate > 0 || pacing.Think > 0 || pacing.Kind == model.SelfPaced { // the load sets the throughput
			speed = 1 / max(t.last.Mean.Seconds(), 1e-9)
		}
		spent += length
		looks = append(looks, look{speed, max(compiled-compiledBefore, 0).Seconds() / length.Seconds(), float64(held-heldBefore) / length.Seconds()})
	}
	return nil
}

// jvmProgress gives a JVM's time spent compiling and its resident bytes, and zeros for any other subject.
func (s *Service) jvmProgress() (compiled time.Duration, held int64) {
	if compiled = s.instance.Compiling(); compiled > 0 {
		usage, _ := s.Usage()
		held = usage.Bytes
	}
	return compiled, held
}
