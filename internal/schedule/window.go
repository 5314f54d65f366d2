package schedule

import "time"

// These bound a window whose length the study leaves open.
const (
	shortestWindow, usualWindow, longestWindow = 2 * time.Second, 5 * time.Second, 15 * time.Second
	// wantedRounds is how many a budget should hold, since an interval narrows fastest over the first few.
	wantedRounds = 8
)

// Window gives the length of the windows that a study leaves open. windows is their number in a round,
// upkeep the time for the start and warm-up that come with each, and rest the time for the rest of the round.
//
// Where a start is costly, a longer window is nearly free. Where the budget is small, more rounds tell more.
func Window(budget time.Duration, windows int, upkeep, rest time.Duration) time.Duration {
	affordable := (budget/wantedRounds-rest)/time.Duration(windows) - upkeep
	window := max(min(max(upkeep, usualWindow), affordable), upkeep/2, shortestWindow)
	return min(window, longestWindow).Round(time.Second / 2)
}
