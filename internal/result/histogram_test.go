package result

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// drawDurations spreads its values over every order of magnitude, and keeps their sum exact in a float64.
func drawDurations(t *rapid.T, label string) []time.Duration {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) time.Duration {
		return time.Duration(rapid.Int64Range(0, 1<<rapid.IntRange(1, 45).Draw(t, "bits")).Draw(t, "value"))
	}), 0, 100).Draw(t, label)
}

func histogramOfAll(values ...[]time.Duration) *Histogram {
	var h Histogram
	for _, value := range slices.Concat(values...) {
		h.Record(value)
	}
	return &h
}

func asJSONText(t rapid.TB, value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestHistogramQuantilesAreClose(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := append(drawDurations(t, "values"), time.Millisecond)
		h := histogramOfAll(values)
		slices.Sort(values)
		var sum time.Duration
		for i, want := range values {
			sum += want
			got := h.Quantile(float64(i+1) / float64(len(values)))
			if math.Abs(float64(got-want)) > 0.004*float64(want) || got < h.Min() || got > h.Max() {
				t.Fatalf("value %d of %d is %v, want %v", i+1, len(values), got, want)
			}
		}
		if h.Min() != values[0] || h.Max() != values[len(values)-1] || (h.Mean()-sum/time.Duration(len(values))).Abs() > 1 {
			t.Fatalf("min %v, max %v, mean %v", h.Min(), h.Max(), h.Mean())
		}
		var counted int64
		h.Each(func(_ time.Duration, n int64) { counted += n })
		if counted != int64(len(values)) || h.Count() != counted {
			t.Fatalf("the buckets hold %d of %d", counted, h.Count())
		}
	})
}

func TestHistogramMergesResetsAndTravelsExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := drawDurations(t, "a"), drawDurations(t, "b")
		merged := histogramOfAll(drawDurations(t, "forgotten"))
		merged.Reset()
		merged.Merge(histogramOfAll(a))
		var travelled Histogram
		if err := json.Unmarshal([]byte(asJSONText(t, histogramOfAll(b))), &travelled); err != nil {
			t.Fatal(err)
		}
		merged.Merge(&travelled)
		if got, want := asJSONText(t, merged), asJSONText(t, histogramOfAll(a, b)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestHistogramEdges(t *testing.T) {
	var h Histogram
	if h.Quantile(0.5) != 0 || h.Mean() != 0 || !h.IsZero() {
		t.Error("an empty histogram has values")
	}
	h.Reserve()
	if n := testing.AllocsPerRun(1, func() { h.Record(-1); h.Record(math.MaxInt64) }); n != 0 || h.Min() != 0 || h.Quantile(1) != math.MaxInt64 {
		t.Errorf("%v allocations, from %v to %v", n, h.Min(), h.Max())
	}
	for _, text := range []string{
		`{"min": 5, "max": 1, "counts": [1]}`, `{"min": 1, "max": 2, "counts": [1, 1, 1]}`, `{"min": 1, "max": 2, "counts": [-9223372036854775808, 1]}`,
	} {
		if json.Unmarshal([]byte(text), &h) == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
