package chart

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestScaleHoldsItsValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var e extent
		for _, exponent := range rapid.SliceOfN(rapid.Float64Range(-5, 12), 1, 3).Draw(t, "exponents") {
			e.add(math.Pow(10, exponent))
		}
		s := Axis{Unit: "ms", Log: rapid.Bool().Draw(t, "log")}.fit(e, 5)
		if s.low > e.low*1.000001 || s.high < e.high*0.999999 || !s.log && s.low != 0 {
			t.Fatalf("%+v does not hold %+v, or is linear and leaves out zero", s, e)
		}
		if len(s.ticks) < 2 || len(s.ticks) > 9 {
			t.Fatalf("%+v has %d ticks", s, len(s.ticks))
		}
	})
}

func TestOddValuesAreDrawnWithinTheFrame(t *testing.T) {
	for _, v := range []float64{0, -1, 1e-300, 1e300, math.Inf(1), math.NaN()} {
		for _, c := range []Chart{
			Lines{Y: Axis{Log: true}, Series: []Series{{Points: []Point{{X: v, Y: v}, {X: 1, Y: 1, Low: 0, High: v}}}}},
			Bars{Bars: []Bar{{Value: v}, {Value: 1, High: v}}},
			Ratios{Rows: []Ratio{{Value: v}, {Value: 1, High: v, Rounds: []float64{v}}}},
		} {
			if svg := Inline(c); strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") || len(svg) > 5000 {
				t.Errorf("%T with %v: %s", c, v, svg)
			}
		}
	}
}

func TestBarsAreInProportion(t *testing.T) {
	svg := Inline(Bars{Bars: []Bar{{Value: 4}, {Value: 1}}})
	if !strings.Contains(svg, `width="344"`) || !strings.Contains(svg, `width="86"`) {
		t.Errorf("want bars of 344 and 86 units: %s", svg)
	}
}

func TestTheBandIsTheMarginOfTheVerdicts(t *testing.T) {
	svg := Inline(Ratios{Margin: 0.2, Rows: []Ratio{{Value: 0.8}}})
	band := regexp.MustCompile(`class="band" x="([\d.]+)"`).FindStringSubmatch(svg)
	if band == nil || !strings.Contains(svg, `class="mark s0" d="M`+band[1]+" ") {
		t.Errorf("a ratio of 0.8 is not at the edge of a margin of 20%%: %s", svg)
	}
}
