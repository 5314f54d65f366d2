package stats

import "math"

// A group-sequential test looks at its sample again and again as that grows, and each look spends a
// part of Alpha. Since the parts add up to less than Alpha, the probability of any false positive stays
// under it, however the looks are correlated and however long the test goes on.
const (
	// interimShare of the unspent alpha goes to each look before the last, so only a clear result stops the test early.
	interimShare = 0.05
	// lastShare goes to the last look. The rest is held back, so that the test can be taken up again.
	lastShare = 0.85
	// FirstLook is the size of the sample at the first look.
	FirstLook = 4
)

// NextLook is the least size over n at which the sample is looked at: 4, 6, 9, 14, 21, 32 and so on.
func NextLook(n int) int {
	look := FirstLook
	for look <= n {
		look = int(math.Ceil(1.5 * float64(look)))
	}
	return look
}

// LookAlpha is the significance level of a look, after earlier ones have spent some of Alpha.
// Whether a look is the last must not depend on the sample's values.
func LookAlpha(spent float64, last bool) float64 {
	if last {
		return lastShare * (Alpha - spent)
	}
	return interimShare * (Alpha - spent)
}
