package analysis

import (
	"math"
	"slices"

	"abreast/internal/result"
)

// Tradeoff sets the leading metric of one cell against peak memory.
type Tradeoff struct {
	Workload Name            `json:"workload"`
	Params   result.Params   `json:"params"`
	Metric   string          `json:"metric"`
	Points   []TradeoffPoint `json:"points"`
}

// TradeoffPoint is one subject of a Tradeoff.
type TradeoffPoint struct {
	Subject     string  `json:"subject"`
	Value       float64 `json:"value"`
	MemoryBytes float64 `json:"memory_bytes"`
	// Void is true where a finding leaves either figure only a bound. Such a point is on no front, and beats none.
	Void bool `json:"void,omitempty"`
	// Front is true for a point of the Pareto front: by the estimates, no other point beats it by more than
	// the margin in one figure while matching it, to within the margin, in the other.
	Front bool `json:"front"`
}

// tradeoffs has one for each cell in which two or more subjects have both figures.
func (a *analysis) tradeoffs(leagues []*league) []Tradeoff {
	out := []Tradeoff{}
	for _, l := range leagues {
		memory := a.rows[rowKey{l.cell, "", "rss_peak"}]
		if !l.leads || memory == nil || l.metric.Unit == "bytes" {
			continue
		}
		t := Tradeoff{Workload: l.Workload, Params: l.Params, Metric: l.Metric}
		values, bytes := l.levels(), memory.levels()
		for _, s := range l.subjects {
			if bytes[s] > 0 {
				void := a.byScope.on(l.row, s).biased() || a.byScope.on(memory, s).biased()
				t.Points = append(t.Points, TradeoffPoint{Subject: s, Value: values[s], MemoryBytes: bytes[s], Void: void})
			}
		}
		for i, p := range t.Points {
			t.Points[i].Front = !p.Void && !slices.ContainsFunc(t.Points, func(o TradeoffPoint) bool {
				faster, smaller := float64(l.metric.Better)*math.Log(o.Value/p.Value), math.Log(p.MemoryBytes/o.MemoryBytes)
				return !o.Void && min(faster, smaller) >= -a.run.Margin && max(faster, smaller) > a.run.Margin
			})
		}
		if len(t.Points) > 1 {
			out = append(out, t)
		}
	}
	return out
}
