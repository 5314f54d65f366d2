package result

import (
	"encoding/json"
	"errors"
	"math"
	"math/bits"
	"time"
)

// A histogram has 2^subBits buckets for each doubling, so a value is known to within 0.4%.
const (
	subBits = 7
	// Buckets is how many it takes to hold any duration up to about 39 hours.
	Buckets = (47 - subBits + 1) << subBits
)

// Histogram counts durations in log-linear buckets. Histograms merge exactly, and the mean and
// the extremes are exact. The zero value is empty.
type Histogram struct {
	counts   []int64 // from bucket `first` on
	first    int
	count    int64
	sum      float64 // nanoseconds
	min, max time.Duration
}

func bucketOf(d time.Duration) int {
	shift := max(bits.Len64(uint64(d))-subBits-1, 0)
	return min(shift<<subBits+int(d>>shift), Buckets-1)
}

// middleOf is the value that stands for a bucket.
func middleOf(bucket int) time.Duration {
	shift := max(bucket>>subBits-1, 0)
	return time.Duration(bucket-shift<<subBits)<<shift + time.Duration(1)<<shift>>1
}

// Reserve makes room for every value, so that Record never allocates.
func (h *Histogram) Reserve() { h.cover(0, Buckets-1) }

func (h *Histogram) cover(low, high int) {
	if len(h.counts) > 0 {
		if low >= h.first && high < h.first+len(h.counts) {
			return
		}
		low, high = min(low, h.first), max(high, h.first+len(h.counts)-1)
	}
	counts := make([]int64, high-low+1)
	if len(h.counts) > 0 {
		copy(counts[h.first-low:], h.counts)
	}
	h.counts, h.first = counts, low
}

// Record counts one duration.
func (h *Histogram) Record(d time.Duration) {
	d = max(d, 0)
	bucket := bucketOf(d)
	if uint(bucket-h.first) >= uint(len(h.counts)) {
		h.cover(bucket&^(1<<subBits-1), bucket|(1<<subBits-1))
	}
	h.counts[bucket-h.first]++
	if h.count == 0 || d < h.min {
		h.min = d
	}
	h.max = max(h.max, d)
	h.count++
	h.sum += float64(d)
}

// used returns the buckets from the least value to the greatest, and the number of the first.
func (h *Histogram) used() (first int, counts []int64) {
	if h.count == 0 {
		return 0, nil
	}
	first = bucketOf(h.min)
	return first, h.counts[first-h.first : bucketOf(h.max)-h.first+1]
}

// Reset empties the histogram and keeps its room.
func (h *Histogram) Reset() {
	_, counts := h.used()
	clear(counts)
	*h = Histogram{counts: h.counts, first: h.first}
}

// Merge adds another histogram's values.
func (h *Histogram) Merge(other *Histogram) {
	first, counts := other.used()
	if counts == nil {
		return
	}
	h.cover(first, first+len(counts)-1)
	for i, n := range counts {
		h.counts[first-h.first+i] += n
	}
	if h.count == 0 || other.min < h.min {
		h.min = other.min
	}
	h.max = max(h.max, other.max)
	h.count += other.count
	h.sum += other.sum
}

// Count is the number of values.
func (h *Histogram) Count() int64 { return h.count }

// IsZero reports whether the histogram is empty.
func (h Histogram) IsZero() bool { return h.count == 0 }

// Min is the least value, or 0 for none.
func (h *Histogram) Min() time.Duration { return h.min }

// Max is the greatest value, or 0 for none.
func (h *Histogram) Max() time.Duration { return h.max }

// Mean is the mean value, or 0 for none.
func (h *Histogram) Mean() time.Duration {
	if h.count == 0 {
		return 0
	}
	return time.Duration(h.sum / float64(h.count))
}

// Quantile is the value that a share q (0 to 1) of the values do not exceed, or 0 for none.
func (h *Histogram) Quantile(q float64) time.Duration {
	rank := max(int64(math.Ceil(q*float64(h.count)-1e-9)), 1)
	if rank >= h.count {
		return h.max
	}
	first, counts := h.used()
	for i, n := range counts {
		if rank -= n; rank <= 0 {
			return min(max(middleOf(first+i), h.min), h.max)
		}
	}
	return h.max
}

// Each calls visit with the value and the count of every bucket that is not empty, in order.
func (h *Histogram) Each(visit func(value time.Duration, count int64)) {
	first, counts := h.used()
	for i, n := range counts {
		if n > 0 {
			visit(min(max(middleOf(first+i), h.min), h.max), n)
		}
	}
}

// histogramJSON is in nanoseconds. Counts starts at Min's bucket; -n stands for n empty buckets.
type histogramJSON struct {
	Min    time.Duration `json:"min"`
	Max    time.Duration `json:"max"`
	Sum    float64       `json:"sum"`
	Counts []int64       `json:"counts"`
}

// MarshalJSON writes the buckets in use only.
func (h Histogram) MarshalJSON() ([]byte, error) {
	out := histogramJSON{Min: h.min, Max: h.max, Sum: h.sum, Counts: []int64{}}
	_, counts := h.used()
	for _, n := range counts {
		switch last := len(out.Counts) - 1; {
		case n > 0:
			out.Counts = append(out.Counts, n)
		case last >= 0 && out.Counts[last] < 0:
			out.Counts[last]--
		default:
			out.Counts = append(out.Counts, -1)
		}
	}
	return json.Marshal(out)
}

var errHistogram = errors.New("a histogram's counts do not fit its range")

// UnmarshalJSON reads what MarshalJSON wrote.
func (h *Histogram) UnmarshalJSON(data []byte) error {
	var in histogramJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	*h = Histogram{}
	if len(in.Counts) == 0 {
		return nil
	}
	if in.Min < 0 || in.Max < in.Min {
		return errHistogram
	}
	h.min, h.max, h.sum = in.Min, in.Max, in.Sum
	h.cover(bucketOf(in.Min), bucketOf(in.Max))
	at := 0
	for _, n := range in.Counts {
		if n < -Buckets || at >= len(h.counts) {
			return errHistogram
		}
		if n < 0 {
			at -= int(n)
			continue
		}
		h.counts[at] = n
		h.count += n
		at++
	}
	return nil
}
