// Package sizing says what a rate needs, from the capacity searches of a run. It assumes that copies of a
// subject add up, and so scales nothing whose limit was not its own CPU.
package sizing

import (
	"fmt"
	"math"
	"slices"

	"abreast/internal/analysis"
	"abreast/internal/number"
	"abreast/internal/result"
	"abreast/internal/schedule"
	"abreast/internal/stats"
)

const (
	// Headroom is the share of a capacity that is not planned for. The highest rate that held is on the edge,
	// where a queue builds up as soon as the machine runs a little slower.
	Headroom = 0.1
	// busyEnough is the share of its cores that a subject must use when it is left to set its own rate.
	busyEnough = 0.75
	gigabyte   = 1e9
)

// Request is what to size for. The prices are for a month, and both 0 where none was given.
type Request struct {
	// Rate is in requests a second.
	Rate          float64 `json:"rate"`
	CorePrice     float64 `json:"core_price,omitempty"`
	GigabytePrice float64 `json:"gigabyte_price,omitempty"`
}

// Result holds the sizes for a Request.
type Result struct {
	Request
	Sizes []Size `json:"sizes"`
	// Results is the folder of the run.
	Results string `json:"results"`
}

// Size is what one subject needs in one cell.
type Size struct {
	Subject  string        `json:"subject"`
	Workload string        `json:"workload"`
	Params   result.Params `json:"params"`
	// Cores is nil where Refused says why. Low and High bound its 95% interval, and are nil with one round.
	Cores *float64 `json:"cores"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
	// AtMost is true where the subject's own limit was not reached, so that it may need less.
	AtMost  bool   `json:"at_most,omitempty"`
	Refused string `json:"refused,omitempty"`
	// Instances counts copies of the measured size, and MemoryBytes is their memory together.
	Instances   int      `json:"instances,omitempty"`
	MemoryBytes *float64 `json:"memory_bytes"`
	MemoryLow   *float64 `json:"memory_low,omitempty"`
	MemoryHigh  *float64 `json:"memory_high,omitempty"`
	// RatePerCore is the rate to give one core.
	RatePerCore float64 `json:"rate_per_core,omitempty"`
	// DependencyCores is the CPU that its dependencies would use, with no headroom.
	DependencyCores *float64 `json:"dependency_cores,omitempty"`
	// MonthlyCost is that of the subject's cores and memory.
	MonthlyCost *float64 `json:"monthly_cost,omitempty"`
	Measured    Measured `json:"measured"`
}

// Measured is what a Size is scaled from.
type Measured struct {
	Cores       float64 `json:"cores"`
	Capacity    float64 `json:"capacity"`
	MemoryBytes float64 `json:"memory_bytes"`
	// Busy is the share of those cores that it used when it was left to set its own rate.
	Busy float64 `json:"busy"`
}

// Of sizes every subject in every capacity search of a run.
func Of(record *result.Record, summary *analysis.Summary, request Request) *Result {
	out := &Result{Request: request, Sizes: []Size{}}
	for _, w := range record.Run.Workloads {
		if w.Shape != result.ShapeCapacity {
			continue
		}
		for _, params := range w.Cells {
			for _, subject := range record.Run.Subjects {
				out.Sizes = append(out.Sizes, cell{record, summary, subject.Name, w.Name, params}.size(request))
			}
		}
	}
	return out
}

// cell is one subject's part of a cell.
type cell struct {
	record            *result.Record
	summary           *analysis.Summary
	subject, workload string
	params            result.Params
}

func (c cell) result(metric string) *analysis.Result {
	for i, r := range c.summary.Results {
		if r.Subject == c.subject && string(r.Workload) == c.workload && slices.Equal(r.Params, c.params) && r.Step == "" && r.Metric == metric {
			return &c.summary.Results[i]
		}
	}
	return nil
}

func (c cell) trials() []*result.Trial {
	return slices.DeleteFunc(c.record.ActiveTrials(), func(t *result.Trial) bool {
		return t.Subject != c.subject || t.Workload != c.workload || !slices.Equal(t.Params, c.params) || t.Capacity == nil || t.Usage == nil
	})
}

func (c cell) size(request Request) Size {
	s := Size{Subject: c.subject, Workload: c.workload, Params: c.params}
	capacity, memory, trials := c.result("capacity"), c.result("rss_peak"), c.trials()
	switch {
	case capacity == nil:
		s.Refused = "it could not be measured"
	case memory == nil || len(trials) == 0:
		s.Refused = "its cores are unknown, since abreast did not start its server"
	case slices.ContainsFunc(trials, func(t *result.Trial) bool { return t.Capacity.Requests == 0 }):
		s.Refused = "in some round it held the thresholds at no rate"
	default:
		s.Refused = c.invalidity(capacity)
	}
	if s.Refused != "" {
		return s
	}
	s.Measured = Measured{Cores: trials[0].Usage.Cores, Capacity: capacity.Value, MemoryBytes: memory.Value, Busy: busy(trials)}
	copies := func(capacity float64) float64 { return request.Rate / ((1 - Headroom) * capacity) }
	switch limit := otherLimit(capacity, s.Measured); {
	case limit != "" && copies(capacity.Value) > 1:
		s.Refused = limit
		return s
	case limit != "": // The measured size is enough, and how much less would do is unknown.
		s.Cores, s.AtMost = new(s.Measured.Cores), true
	default:
		s.Cores, s.AtMost = new(s.Measured.Cores*copies(capacity.Value)), capacity.Void
		if s.RatePerCore = request.Rate / *s.Cores; capacity.Low != nil {
			s.Low, s.High = new(s.Measured.Cores*copies(*capacity.High)), new(s.Measured.Cores*copies(*capacity.Low))
		}
	}
	s.Instances = int(math.Ceil(copies(capacity.Value)))
	if s.MemoryBytes = new(float64(s.Instances) * memory.Value); memory.Low != nil && capacity.Low != nil {
		s.MemoryLow, s.MemoryHigh = new(math.Ceil(copies(*capacity.High))**memory.Low), new(math.Ceil(copies(*capacity.Low))**memory.High)
	}
	if used := c.result("dependency_cpu_per_request"); used != nil {
		s.DependencyCores = new(request.Rate * used.Value / 1e6)
	}
	if request.CorePrice+request.GigabytePrice > 0 {
		s.MonthlyCost = new(*s.Cores*request.CorePrice + *s.MemoryBytes/gigabyte*request.GigabytePrice)
	}
	return s
}

// invalidity names a finding that leaves a capacity with no meaning, or makes it look better than it is.
func (c cell) invalidity(capacity *analysis.Result) string {
	for _, f := range c.summary.Findings {
		voids := slices.Contains(f.Voids, "capacity") && (f.Direction == nil || *f.Direction != analysis.Pessimistic)
		if capacity.Void && slices.Contains(capacity.Findings, f.Code) && (f.Severity == analysis.SeverityInvalid || voids) {
			return "its capacity is void: see the finding " + f.Code
		}
	}
	return ""
}

// busy is a subject's use of its cores at the end of its warm-ups, where nothing paced it, or under its highest rate.
func busy(trials []*result.Trial) float64 {
	var shares stats.Sample
	for _, t := range trials {
		share, _ := t.SubjectBusy()
		if end, known := schedule.EndOf(t.Warmup); known {
			share = max(share, end.CPU/end.Seconds/t.Usage.Cores*t.Load.Seconds/t.AvailableSeconds())
		}
		shares = append(shares, min(share, 1))
	}
	return shares.Median()
}

// otherLimit says what limited a subject, where that was not its CPU and more cores would not lift it.
func otherLimit(capacity *analysis.Result, m Measured) string {
	upTo := number.Format(m.Capacity, "req/s")
	switch {
	case slices.Contains(capacity.Findings, "dependency-bound"):
		return fmt.Sprintf("a dependency limits it to %s, which more cores would not lift", upTo)
	case m.Busy >= busyEnough:
		return ""
	case slices.Contains(capacity.Findings, "generator-bound"):
		return fmt.Sprintf("the load generator gave out at %s: give the subject fewer cores with `limits`, or use a larger machine", upTo)
	}
	return fmt.Sprintf("it stops at %s with only %s of its CPU in use, so a lock, a dependency or a single thread is its limit; if it waits for others, give it more `connections`",
		upTo, number.Percent(m.Busy))
}
