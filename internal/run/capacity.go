package run

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"abreast/internal/httpload"
	"abreast/internal/result"
	"abreast/internal/study"
)

// search finds the highest rate that holds. It has no clock inside: it is told how each rate did.
type search struct {
	study.Capacity
	// guess is the rate that the subject reached when left to set its own.
	guess float64
	// held and broke are the closest rates known on either side, and 0 where there is none.
	held, broke float64
	tries       int
}

const mostTries = 16

// next gives the rate to try, or false when the search is over.
func (s *search) next() (float64, bool) {
	precision := cmp.Or(float64(s.Precision), 0.05)
	var rate float64
	switch {
	case s.tries == mostTries, s.To > 0 && s.held >= s.To, s.held > 0 && s.broke > 0 && s.broke <= s.held*(1+precision):
		return 0, false
	case s.tries == 0:
		rate = cmp.Or(s.From, max(s.guess/2, 1))
	case s.broke == 0:
		rate = 2 * s.held
	case s.held == 0:
		if rate = s.broke / 4; rate < 1 {
			return 0, false
		}
	default:
		rate = math.Sqrt(s.held * s.broke)
	}
	return min(rate, cmp.Or(s.To, study.MaxRate)), true
}

func (s *search) tell(rate float64, held bool) {
	s.tries++
	if held {
		s.held = rate
	} else {
		s.broke = rate
	}
}

// searchCapacity tries rates, and keeps the figures of the highest that held.
func (t *trial) searchCapacity(ctx context.Context) error {
	s := search{Capacity: *t.cell.Capacity, guess: 200}
	if t.last.Seconds > 0 {
		s.guess = float64(t.last.Iterations) / t.last.Seconds
	}
	capacity := &result.Capacity{}
	var best result.Trial
	for rate, more := s.next(); more; rate, more = s.next() {
		t.doing(fmt.Sprintf("trying %.0f iterations a second on", rate))
		if err := t.window(ctx, httpload.Burst{Duration: t.cell.Duration.D(), Rate: rate}); err != nil {
			return err
		}
		broke := whatBroke(t.Load, t.cell.Bounds())
		s.tell(rate, broke == "")
		capacity.Tries = append(capacity.Tries, result.Try{Rate: rate, Broke: broke})
		if broke == "" || s.held == 0 {
			best = t.Trial
		}
		if broke == "" {
			capacity.Requests = float64(t.Load.OK) / t.Load.Seconds
		} else {
			capacity.Bound = map[bool]string{true: "generator"}[isGeneratorBound(&t.Trial)]
		}
	}
	if s.broke == 0 {
		capacity.Bound = "to"
	}
	t.Load, t.Usage, t.Replicas, t.Dependencies, t.Capacity = best.Load, best.Usage, best.Replicas, best.Dependencies, capacity
	return nil
}

// whatBroke names the first threshold that a try broke. A queue that grows breaks every threshold
// in the end, so a rate that was not kept up has not held either.
func whatBroke(load *result.Load, thresholds []result.Threshold) string {
	for _, threshold := range thresholds {
		if value, ok := threshold.Measure(load); !ok || !threshold.Allows(value) {
			return threshold.Text
		}
	}
	if pace := load.Pace; pace != nil && float64(pace.Started) < 0.97*float64(pace.Planned) {
		return "the rate was not kept up"
	}
	return ""
}

func isGeneratorBound(t *result.Trial) bool {
	g := t.Load.Generator
	saturated := g.IdleSeconds < 0.05*t.Load.Seconds*float64(g.Loops)
	return saturated && (t.Usage == nil || t.Usage.CPUSeconds < 0.85*t.Load.Seconds*t.Usage.Cores)
}
