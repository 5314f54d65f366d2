package trial

import (
	"context"
	"slices"
	"time"

	"abreast/internal/load"
	"abreast/internal/place"
	"abreast/internal/result"
	"abreast/internal/schedule"
	"abreast/internal/wait"
)

// Signs is the evidence so far on whether slices would bias a started subject. The first call makes
// the trial watch for stalls from then on.
func (t *Trial) Signs() schedule.Signs {
	t.stalls.watching = true
	instance := t.Service.instance
	usage, _ := t.Service.Usage()
	traits := instance.Traits()
	return schedule.Signs{
		Subject: t.Record.Subject, Unpausable: !traits.CanPause && !traits.External, Foreign: traits.Foreign,
		Bytes: usage.Bytes, Writes: instance.Writes(), Stall: t.stalls.longest,
	}
}

// Latency is the latest burst's. After a warm-up the tail comes from its last second, so that no single stall decides it.
func (t *Trial) Latency() schedule.Latency {
	latency := schedule.Latency{Subject: t.Record.Subject, Mean: t.last.Mean, Tail: t.last.Max}
	var tails []float64
	if w := t.Record.Warmup; w != nil {
		for _, p := range w.Series {
			if p.At >= w.Seconds-1 && p.OK > 0 {
				tails = append(tails, p.P99)
			}
		}
	}
	if slices.Sort(tails); tails != nil {
		latency.Tail = time.Duration(tails[3*len(tails)/4] * float64(time.Millisecond))
	}
	return latency
}

// HadFailures reports whether a request failed in the latest burst.
func (t *Trial) HadFailures() bool { return t.last.Failed > 0 }

// Turns gives what the subject did in each slice of its window.
func (t *Trial) Turns() []schedule.Reading { return t.turns }

// Gauge loads the subject outside its window, for an unmeasured lead and then for length, which it measures.
// With no lead, the load is a slice. Where the window is yet to come, Discard must follow.
func (t *Trial) Gauge(ctx context.Context, lead, length time.Duration) (reading schedule.Reading, err error) {
	err = t.Service.guard(ctx, func(ctx context.Context) (err error) {
		for _, d := range []time.Duration{lead, length} {
			if d > 0 && err == nil {
				reading, err = t.Service.read(func() (load.Tick, error) {
					return t.generator.Run(ctx, load.Burst{Duration: d, Rate: t.cell.Pacing.Rate, Slice: lead == 0})
				})
			}
		}
		return err
	})
	return reading, err
}

// Discard has the generator forget the load so far.
func (t *Trial) Discard(context.Context) error { return t.generator.Take(&result.Trial{}) }

// read takes a reading over one burst.
func (s *Service) read(burst func() (load.Tick, error)) (schedule.Reading, error) {
	cpu := func() (own, shared time.Duration) {
		for _, d := range s.dependencies {
			if d.Shared() {
				usage, _ := place.UsageOf(d.Instance)
				shared += usage.CPU
			}
		}
		usage, _ := s.Usage()
		return usage.CPU, shared
	}
	ownBefore, sharedBefore := cpu()
	tick, err := burst()
	own, shared := cpu()
	return schedule.Reading{
		Successes: float64(tick.OK), Seconds: tick.Seconds, Waited: tick.Mean.Seconds() * float64(tick.OK),
		CPU: (own - ownBefore).Seconds(), DependencyCPU: (shared - sharedBefore).Seconds(),
	}, err
}

// IdleUse wakes some subjects together for a while, with no load, and gives the share of a core that
// each used. A JIT compiler's work is left out.
func IdleUse(ctx context.Context, trials []*Trial, length time.Duration) ([]float64, error) {
	shares := make([]float64, len(trials))
	cpu := func(s *Service) float64 {
		usage, _ := s.Usage()
		return (usage.CPU - s.instance.Compiling()).Seconds()
	}
	for i, t := range trials {
		shares[i] = cpu(t.Service)
		_ = t.Service.resume() // one that has died fails in its next step
	}
	err := wait.Sleep(ctx, length)
	for i, t := range trials {
		_ = t.Service.pause()
		shares[i] = (cpu(t.Service) - shares[i]) / length.Seconds()
	}
	return shares, err
}

// stalls notes waits for a response that are far longer than the subject's usual ones.
type stalls struct {
	watching bool
	// usual is the lowest mean latency of a burst, and longest the longest wait that stood out from it.
	usual, longest time.Duration
}

const (
	// shortestStall is longer than a collector's usual pause.
	shortestStall = 200 * time.Millisecond
	heartbeat     = 25 * time.Millisecond
)

// watch looks for a stall during one burst. It subtracts time that the whole machine lost, which shows
// as steal time or as this process oversleeping.
func (s *stalls) watch(ctx context.Context, where place.Place) (stop func(*load.Tick)) {
	var overslept time.Duration
	before, _ := where.Machine()
	stopBeating := beside(ctx, func(ctx context.Context) {
		for alive := true; alive; {
			asleep := time.Now()
			if alive = wait.Sleep(ctx, heartbeat) == nil; time.Since(asleep) > 2*heartbeat {
				overslept += time.Since(asleep) - heartbeat
			}
		}
	})
	return func(tick *load.Tick) {
		stopBeating()
		now, _ := where.Machine()
		if s.usual == 0 || tick.Mean < s.usual {
			s.usual = tick.Mean
		}
		if own := tick.Max - max(overslept, now.Stolen-before.Stolen); own > max(shortestStall, 20*s.usual) {
			s.longest = max(s.longest, own)
		}
	}
}
