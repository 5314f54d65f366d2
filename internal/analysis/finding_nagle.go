package analysis

import (
	"fmt"
	"time"

	"abreast/internal/result"
)

// Linux delays an acknowledgement by 40 ms, which its timer's ticks stretch by up to 8.
const nagleFrom, nagleTo = 39.0, 49.0

// atFloor is the share of answers that took about 40 ms more than offset, if they make up most of
// the waiting and stand out from the quicker ones. It is 0 otherwise.
func atFloor(latency *result.Histogram, offset float64) float64 {
	var in, below, inMillis, allMillis float64
	latency.Each(func(value time.Duration, n int64) {
		ms, weight := result.Millis(value), float64(n)
		allMillis += ms * weight
		switch over := ms - offset; {
		case over >= nagleFrom && over <= nagleTo:
			in, inMillis = in+weight, inMillis+ms*weight
		case over >= nagleFrom/2 && over < nagleFrom:
			below += weight
		}
	})
	if in < 10 || inMillis < 0.6*allMillis || below > in/5 {
		return 0
	}
	return in / float64(latency.Count())
}

// floorShare looks for the floor in the whole load and in each step, allowing for the echo's delay.
func floorShare(t *result.Trial) (share float64, step string) {
	if busy, _ := subjectBusy(t); !loaded(t) || t.Load.Requests() == 0 || busy > 0.7 || strain(t) != "" || generatorSaturated(t) {
		return 0, ""
	}
	var offset float64
	for _, d := range t.Dependencies {
		if d.Calls != nil {
			offset += d.DelayMillis * float64(*d.Calls) / float64(t.Load.Requests())
		}
	}
	if share = atFloor(&t.Load.Latency, offset); share > 0 || offset > 0 {
		return share, ""
	}
	for i := range t.Load.Steps {
		if share = atFloor(&t.Load.Steps[i].Latency, 0); share >= 0.5 {
			return share, t.Load.Steps[i].Name
		}
	}
	return 0, ""
}

func nagleFloor(s *sample) *hit {
	t := s.usually(func(t *result.Trial) bool { share, _ := floorShare(t); return share > 0 })
	if t == nil {
		return nil
	}
	share, step := floorShare(t)
	if step != "" {
		step = " to " + step
	}
	return &hit{
		severity: SeverityWarning, voids: s.speed(), weight: share,
		message: fmt.Sprintf("%s of the answers of %s%s waited about 40 ms. That is the mark of Nagle's algorithm meeting delayed acknowledgements, though a real wait of 40 ms looks the same.", percent(share), t.Subject, step),
		advice:  "Set TCP_NODELAY on the server's sockets, or write each answer at once. If the wait is meant, make it shorter than 35 ms or longer than 50 ms.",
	}
}
