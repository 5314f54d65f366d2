package run_test

import (
	"math"
	"testing"
	"time"

	"abreast/internal/fake"
	"abreast/internal/result"
)

// recompiling is a server that is slow when connections first close, and recovers within three seconds of load.
func recompiling() fake.Server {
	left := 3 * time.Second
	return with(func(s *fake.Server) {
		s.Burst = func(_ time.Duration, o *fake.Outcome) {
			if o.Closed == 0 {
				left = 3 * time.Second
			} else if left > 0 {
				slower := 1 + left.Seconds()
				o.Requests, o.Mean, left = o.Requests/slower, time.Duration(float64(o.Mean)*slower), left-o.Length
			}
		}
	})
}

func TestTheEndOfAWarmupsConnectionsDoesNotSlowTheWindow(t *testing.T) {
	for _, load := range []string{
		"rate: 500, phases: [{name: healthy, for: 2s}]",
		"connections: 200, think: 100ms, duration: 2s",
		"stages: [{to: 100, over: 2s}]",
	} {
		simulate(t, plain, recompiling(), "schedule: blocks\nworkloads: {w: {request: GET /, "+load+"}}", func(s *simulation) {
			record, _ := s.run()
			if len(record.Trials) != 6 {
				t.Fatalf("%s: %d trials", load, len(record.Trials))
			}
			for _, trial := range record.Trials {
				if got, want := trial.Load.Series[0].Mean, record.Trials[0].Load.Series[0].Mean; got != want || trial.Warmup.Capped {
					t.Errorf("%s: %s began its window at %v ms, and its rival at %v", load, trial.Subject, got, want)
				}
				checkOneClock(t, trial.Warmup)
			}
		})
	}
}

func checkOneClock(t *testing.T, w *result.Warmup) {
	t.Helper()
	var end float64
	for _, p := range w.Series {
		if math.Abs(p.At-end) > 1e-6 {
			t.Fatalf("a point of the warm-up begins at %v s, and the one before ends at %v", p.At, end)
		}
		end += p.Seconds
	}
	if math.Abs(w.Seconds-end) > 1e-6 {
		t.Errorf("the warm-up took %v s, and its points %v", w.Seconds, end)
	}
	for i := 1; i < len(w.Usage); i++ {
		if before, now := w.Usage[i-1], w.Usage[i]; now.CPUSeconds < before.CPUSeconds {
			t.Fatalf("its CPU time falls from %+v to %+v", before, now)
		}
	}
}
