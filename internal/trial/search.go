package trial

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"abreast/internal/load"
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
	found       result.Capacity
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

// searchCapacity tries rates, each in a window of its own, and keeps the figures of the highest that held.
// It may be told to stop after one try, and then goes on at its next call.
func (t *Trial) searchCapacity(ctx context.Context, oneTry bool) error {
	if t.search == nil {
		t.search = &search{Capacity: t.cell.Pacing.Capacity, guess: 200}
		if t.last.Seconds > 0 {
			t.search.guess = float64(t.last.Iterations) / t.last.Seconds
		}
	}
	s := t.search
	for rate, more := s.next(); more; {
		if err := t.try(ctx, rate); err != nil {
			return err
		}
		if rate, more = s.next(); more && oneTry {
			return nil
		}
	}
	if s.broke == 0 {
		s.found.Bound = result.BoundByStudy
	}
	t.Record.Capacity = &s.found
	return nil
}

func (t *Trial) try(ctx context.Context, rate float64) error {
	t.Doing(fmt.Sprintf("trying %.0f iterations a second on", rate))
	s, try := t.search, t.Record
	err := t.burst(ctx, load.Burst{Duration: t.cell.Pacing.Duration, Rate: rate}, false)
	if err == nil {
		err = t.endWindow(ctx, &try)
	}
	if err != nil {
		return err
	}
	broke := whatBroke(try.Load, t.cell.Thresholds)
	s.tell(rate, broke == "")
	s.found.Tries = append(s.found.Tries, result.Try{Rate: rate, Broke: broke})
	if broke == "" || s.held == 0 {
		t.Record = try
	}
	if broke == "" {
		s.found.Requests = float64(try.Load.OK) / try.Load.Seconds
	} else if s.found.Bound = ""; try.GeneratorSaturated() {
		s.found.Bound = result.BoundByGenerator
	}
	return nil
}

// whatBroke names the first threshold that a try broke. A queue that grows breaks every threshold
// in the end, so a rate that was not kept up has not held either.
func whatBroke(l *result.Load, thresholds []result.Threshold) string {
	for _, threshold := range thresholds {
		if value, ok := threshold.Measure(l); !ok || !threshold.Allows(value) {
			return threshold.Text
		}
	}
	if l.Pace != nil && !l.Pace.Kept() {
		return "the rate was not kept up"
	}
	return ""
}

// rampToFailure measures a ramp whose end, by a broken threshold or a death, is its result.
func (t *Trial) rampToFailure(ctx context.Context) error {
	burst := load.Whole(t.cell.Pacing)
	if burst.StopOn = t.cell.Thresholds; burst.StopOn == nil {
		burst.StopOn = []result.Threshold{{Text: "errors < 1%", Metric: "error_rate", Op: "<", Limit: 0.01}}
	}
	err := loadWhole(ctx, t, burst)
	t.Record.Breakpoint = &result.Breakpoint{Connections: t.last.Held, Broke: t.last.Broke}
	if failure := deathIn(err); failure != nil {
		t.Record.Breakpoint.Broke, err = failure.Message, nil
	}
	if t.Record.Breakpoint.Broke == "" {
		t.Record.Breakpoint.Connections = t.cell.Pacing.Connections
	}
	return err
}
