// Package bisect finds the commit that made a service worse. It starts nothing and reads no clock: a
// Lab measures for it. Commits are numbered from 0, the good end of the history.
//
// A loss is positive where a commit is worse. The search for the suspect is quick and may err. Only the
// confirmation names a commit, and that is a test of its own on fresh rounds.
package bisect

import (
	"errors"
	"maps"
	"math"
	"slices"

	"abreast/internal/stats"
)

// Lab measures commits.
type Lab interface {
	// Measure returns a commit's loss against commit 0 in each of some paired rounds, or an Untestable.
	Measure(commit, rounds int) (stats.Sample, error)
	// Confirm tests whether a commit's loss against an earlier one is significant, and past a limit.
	Confirm(earlier, commit int, limit float64) (Confirmation, error)
}

// Untestable is the error of a commit that cannot be measured, and says why.
type Untestable string

func (u Untestable) Error() string { return string(u) }

// Confirmation is the test of a suspect. It is neither Confirmed nor Cleared where it ran out of time.
type Confirmation struct {
	Confirmed, Cleared bool
	// Loss has a value for each round.
	Loss stats.Sample
}

// Outcome is what a bisection came to.
type Outcome string

// The outcomes. Only Found names a commit.
const (
	Found      Outcome = "found"
	None       Outcome = "none"       // the bad end passes the gate
	Spread     Outcome = "spread"     // the loss builds up, and the commit at which it passes the limit adds little
	Ambiguous  Outcome = "ambiguous"  // the loss comes with one of several commits, which cannot be measured apart
	Unclear    Outcome = "unclear"    // the rounds that there was time for settled nothing
	Unfinished Outcome = "unfinished" // an error or an interruption ended the search
)

const (
	// lineShare of the whole loss divides good commits from bad ones. It is under a half, so that the
	// first of two equal losses is found.
	lineShare = 0.4
	// stepAlpha is the two-sided level at which a commit's side of that line is taken as known. It can be
	// lax, since a wrong turn fails the confirmation and is then corrected.
	stepAlpha = 0.2
	// stepRounds is the most that a commit gets before its mean alone decides.
	stepRounds = 5
	// recheckRounds are added on each side of a suspect that was not confirmed.
	recheckRounds = 4
	// mostSuspects bounds the confirmations, and with them the chance of naming a commit wrongly.
	mostSuspects = 3
	// partAlpha is the level at which a loss counts as only a part of the whole.
	partAlpha = 0.01
)

// Search is the state of a bisection.
type Search struct {
	// Losses holds the rounds of each measured commit against commit 0, and Skipped why others have none.
	Losses  map[int]stats.Sample
	Skipped map[int]string
	// Good and Bad are the closest commits known on either side of the loss.
	Good, Bad int
	// Confirmation is the latest test of Bad against Good. It is nil if either has moved since.
	Confirmation *Confirmation

	lab  Lab
	last int
	// line divides good commits from bad ones, and limit is the loss against its parent that a culprit must pass.
	line, limit float64
	// rounds counts the rounds that were asked for each commit. An exact metric gives one value for any number.
	rounds map[int]int
}

// New starts a search from whole, the last commit's loss in each round of the gate that it failed. With
// first, it looks for the first commit past the gate's limit, and otherwise for one that has much of the loss.
func New(lab Lab, last int, whole stats.Sample, limit float64, first bool) *Search {
	s := &Search{
		Losses: map[int]stats.Sample{last: whole}, Skipped: map[int]string{}, Bad: last,
		lab: lab, last: last, rounds: map[int]int{}, line: lineShare * whole.Mean(),
		limit: min(limit, whole.Mean()/2), // a commit that has most of the loss is the culprit, whatever the limit
	}
	if first && limit > 0 {
		s.line = min(s.line, limit)
	}
	return s
}

// Run searches until a suspect is confirmed, or none can be.
func (s *Search) Run() (Outcome, error) {
	for range mostSuspects {
		if err := s.narrow(); err != nil {
			return Unfinished, err
		}
		if s.Confirmation != nil { // more rounds pointed to the same suspect
			break
		}
		c, err := s.lab.Confirm(s.Good, s.Bad, s.limit)
		if err != nil {
			return Unfinished, err
		}
		switch s.Confirmation = &c; {
		case c.Confirmed && s.Bad == s.Good+1:
			return Found, nil
		case c.Confirmed:
			return Ambiguous, nil
		}
		for _, commit := range []int{s.Bad, s.Good} {
			if commit != 0 && commit != s.last && !s.buildsUp() {
				if err := s.measure(commit, recheckRounds); err != nil {
					return Unfinished, err
				}
			}
		}
		if s.buildsUp() {
			return Spread, nil
		}
	}
	return Unclear, nil
}

// narrow halves the range until no commit that can be measured is left inside it.
func (s *Search) narrow() error {
	for {
		good, bad := s.bounds()
		if good != s.Good || bad != s.Bad {
			s.Good, s.Bad, s.Confirmation = good, bad, nil
		}
		commit, ok := s.middle()
		if !ok {
			return nil
		}
		for rounds := s.roundsFor(commit); rounds > 0; rounds = s.roundsFor(commit) {
			if err := s.measure(commit, rounds); err != nil {
				return err
			}
		}
	}
}

// bounds gives the first commit that was measured as bad, and the last before it that was measured.
func (s *Search) bounds() (good, bad int) {
	for _, commit := range slices.Sorted(maps.Keys(s.Losses)) {
		if bad = commit; s.Losses[commit].Mean() > s.line {
			break
		}
		if commit != s.last {
			good = commit
		}
	}
	return good, bad
}

// middle is the commit in the middle of those between the bounds that were not skipped.
func (s *Search) middle() (commit int, ok bool) {
	var open []int
	for commit := s.Good + 1; commit < s.Bad; commit++ {
		if _, skipped := s.Skipped[commit]; !skipped {
			open = append(open, commit)
		}
	}
	if open == nil {
		return 0, false
	}
	return open[len(open)/2], true
}

// roundsFor is how many rounds a commit should get next, and 0 once its side of the line is known.
func (s *Search) roundsFor(commit int) int {
	if _, skipped := s.Skipped[commit]; skipped {
		return 0
	}
	noise, had := s.noise(), s.rounds[commit]
	if !noise.HasInterval() || noise.StdErr == 0 {
		return max(1-had, 0)
	}
	distance := s.line // until it is measured, a commit is taken to have no loss
	if had > 0 {
		distance = math.Abs(s.Losses[commit].Mean() - s.line)
	}
	needed := math.Ceil(math.Pow(noise.HalfWidth(stepAlpha)/distance, 2))
	return max(int(min(needed, stepRounds, float64(2*had+2)))-had, 0)
}

func (s *Search) measure(commit, rounds int) error {
	loss, err := s.lab.Measure(commit, rounds)
	if why := Untestable(""); errors.As(err, &why) {
		s.Skipped[commit] = string(why)
		delete(s.Losses, commit)
		return nil
	}
	if err == nil {
		s.Losses[commit], s.rounds[commit] = append(s.Losses[commit], loss...), s.rounds[commit]+rounds
	}
	return err
}

// noise is the standard error of a single round, pooled over all commits.
func (s *Search) noise() stats.Estimate {
	var squares, degrees float64
	for _, commit := range slices.Sorted(maps.Keys(s.Losses)) { // a fixed order rounds alike in a resumed search
		e, n := s.Losses[commit].Estimate(0), float64(len(s.Losses[commit]))
		squares, degrees = squares+e.StdErr*e.StdErr*n*e.DegreesOfFreedom, degrees+e.DegreesOfFreedom
	}
	return stats.Estimate{StdErr: math.Sqrt(squares / max(degrees, 1)), DegreesOfFreedom: degrees}
}

// Estimate is the mean of some rounds, with the noise of all commits, so that one round has an interval too.
func (s *Search) Estimate(loss stats.Sample) stats.Estimate {
	e := s.noise()
	e.Mean, e.StdErr = loss.Mean(), e.StdErr/math.Sqrt(float64(len(loss)))
	return e
}

// IsPart reports whether a loss is significantly less than the whole, and by a fifth of that or more.
func (s *Search) IsPart(loss stats.Sample) bool {
	whole, part := s.Estimate(s.Losses[s.last]), s.Estimate(loss)
	remainder := stats.Estimate{Mean: whole.Mean - part.Mean, StdErr: math.Hypot(whole.StdErr, part.StdErr), DegreesOfFreedom: whole.DegreesOfFreedom}
	return remainder.Mean >= whole.Mean/5 && isPositive(remainder)
}

// buildsUp reports whether the suspect was cleared, and some commit has a part of the loss but not all of it.
// One culprit would leave every commit with all or nothing.
func (s *Search) buildsUp() bool {
	return s.Confirmation.Cleared && slices.ContainsFunc(slices.Collect(maps.Values(s.Losses)), func(loss stats.Sample) bool {
		return isPositive(s.Estimate(loss)) && s.IsPart(loss)
	})
}

// isPositive takes an estimate with no interval as exact, since only an exact metric fails a gate without one.
func isPositive(e stats.Estimate) bool {
	return e.Mean > 0 && (!e.HasInterval() || e.P() <= partAlpha)
}
