package schedule

import (
	"fmt"
	"math"
	"time"

	"abreast/internal/model"
	"abreast/internal/number"
	"abreast/internal/result"
	"abreast/internal/stats"
)

const (
	// UsualSlice suits any subject whose responses are quick.
	UsualSlice = 50 * time.Millisecond
	// FineSlice is for subjects that passed a FineTest.
	FineSlice = 10 * time.Millisecond
	// A window should hold usualTurns, and interleaves nothing with under fewestTurns.
	usualTurns, fewestTurns = 4, 2
)

// Bound is the least length of a slice, with the reason for it as a clause. The zero Bound allows any length.
type Bound struct {
	Length time.Duration
	Why    string
}

func (b *Bound) raise(length time.Duration, why string, args ...any) {
	if length > b.Length {
		*b = Bound{length, fmt.Sprintf(why, args...)}
	}
}

// Latency is how long a subject's responses have taken.
type Latency struct {
	Subject    string
	Mean, Tail time.Duration
}

// Shortest gives the shortest slice that suits a cell's load, the subjects' latencies and some further bounds.
func (s Setting) Shortest(cell *model.Cell, latencies []Latency, bounds ...Bound) Bound {
	var b Bound
	// The connections fill at a slice's start and run dry at its end, and that must be a small part of it.
	// Single requests need fewer responses, since the generator does not time their first wave.
	least, wanted := time.Duration(10), time.Duration(20)
	if cell.SingleRequests() {
		least = 5
	}
	if rate := cell.Pacing.Rate; rate > 0 {
		b.raise(time.Duration(float64(least*time.Second)/rate), "the rate is low")
	}
	if s.Slice > 0 {
		b.raise(s.Slice, "that was asked for")
		return b
	}
	// A dependency may still be at work after a response, and probing one takes longer than a fine slice.
	if !cell.SingleRequests() || cell.Pacing.Open() || len(cell.Start.Dependencies) > 0 {
		b.raise(UsualSlice, "")
	}
	for _, bound := range bounds {
		b.raise(bound.Length, "%s", bound.Why)
	}
	for _, l := range latencies {
		if cell.Pacing.Open() { // nothing arrives while the last responses of a slice are awaited
			b.raise(tailsPerSlice*l.Tail, "the slowest responses of %s take %s", l.Subject, brief(l.Tail))
		} else {
			b.raise(max(least*l.Mean, min(wanted*l.Mean, UsualSlice)), "the responses of %s take %s%s", l.Subject, brief(l.Mean), fewerConnections(cell))
		}
	}
	return b
}

func fewerConnections(cell *model.Cell) string {
	if cell.Pacing.Connections == 1 {
		return ""
	}
	return " (if they queue, fewer connections would allow finer slices)"
}

func brief(d time.Duration) string {
	if d >= time.Second {
		return number.InUnit(d.Seconds(), "s")
	}
	return number.InUnit(result.Millis(d), "ms")
}

// Turns divides a window into equal slices of at least some length. At a fixed rate each holds a whole
// number of iterations. A window whose length was left open grows to hold two.
func Turns(p model.Pacing, window, least time.Duration) (count int, length time.Duration) {
	if p.AnyDuration {
		window = max(window, min(fewestTurns*least, Longest(p)))
	}
	count = max(int(window/least), 1)
	length = max(window/time.Duration(count), least)
	if p.Rate > 0 {
		length = time.Duration(math.Ceil(p.Rate*length.Seconds()*(1-1e-9)) / p.Rate * float64(time.Second))
		count = max(int(window.Round(length)/length), 1)
	}
	return count, length
}

// Longest is the most that a window may last.
func Longest(p model.Pacing) time.Duration {
	if p.AnyDuration {
		return longestWindow
	}
	return p.Duration
}

// TooLong is nil unless a cell's window cannot hold several slices of some length.
func TooLong(cell *model.Cell, b Bound) error {
	if count, _ := Turns(cell.Pacing, cell.Pacing.Duration, b.Length); count >= fewestTurns || b.Length <= UsualSlice {
		return nil
	}
	return NeedsBlocks{Why: fmt.Sprintf("a slice would last %s, since %s; a duration of %.0f s would allow slices",
		brief(b.Length), b.Why, math.Ceil(usualTurns*b.Length.Seconds()))}
}

// explain gives the reason for slices that the run has chosen, as a clause.
func explain(b Bound) string {
	why := fmt.Sprintf("turns of up to %s agree with unbroken time", brief(b.Length))
	if b.Why == "" {
		return why
	}
	return why + ", and are no finer since " + b.Why
}

// FineTest pairs a subject's readings: each of Fine sums a few fine slices, and each of Usual is the usual
// slice next to those.
type FineTest struct {
	Subject     string
	Fine, Usual []Reading
	// Switches holds the seconds that each fine slice took beyond its load.
	Switches stats.Sample
}

// Finest gives the finest slice that all subjects tolerate. A switch leaves a subject's caches cold,
// which must not cost it much. It also lets the subject run unloaded, which must be a small part of a slice.
func Finest(tests []FineTest) Bound {
	const tolerable, switchesPerSlice = 0.02, 10
	b := Bound{Length: FineSlice}
	for _, t := range tests {
		var losses stats.Sample
		for i := range t.Fine {
			losses = append(losses, math.Log(t.Fine[i].cost()/t.Usual[i].cost()))
		}
		if loss := losses.Estimate(0); loss.Mean-loss.StdErr > tolerable {
			b.raise(UsualSlice, "finer ones cost %s %s more for each request", t.Subject, number.Percent(math.Expm1(loss.Mean)))
		}
		took := time.Duration(t.Switches.Median() * float64(time.Second))
		b.raise(min(switchesPerSlice*took, UsualSlice).Round(time.Millisecond), "a switch to %s takes %s", t.Subject, brief(took))
	}
	return b
}
