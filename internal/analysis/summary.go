// Package analysis turns the record of a run into estimates, comparisons, findings and verdicts.
// The unit of every estimate is the round.
package analysis

import (
	"encoding/json"
	"slices"

	"abreast/internal/result"
)

// Summary is all that reports say about a record. It marshals to summary.json. Its own lists are
// never nil, and no number in it is NaN or infinite.
type Summary struct {
	Format int    `json:"format"`
	Study  string `json:"study"`
	// Complete is false for a run that was interrupted, or whose record has lost trials.
	Complete bool `json:"complete"`
	// Trials counts those that the record holds, and PlannedTrials those that it should.
	Trials        int     `json:"trials"`
	PlannedTrials int     `json:"planned_trials"`
	Margin        float64 `json:"margin"`
	// Stopped is nil for a run that was interrupted, and for a diff.
	Stopped *Stopped `json:"stopped,omitempty"`
	// Verdicts has one for each subject that has a baseline, in the study's order.
	Verdicts []OverallVerdict `json:"verdicts"`
	// Ranking has one for each cell and judged metric, and Standings sums those up, the best first.
	Ranking   []Ranking  `json:"ranking"`
	Standings []Standing `json:"standings"`
	Tradeoffs []Tradeoff `json:"tradeoffs"`
	// beaten names the points that can drop out, and rankingOpen is true while more rounds could change the ranking.
	beaten      []string
	rankingOpen bool
	// Gate is nil where no metric is gated.
	Gate *Gate `json:"gate,omitempty"`
	// Results and Comparisons are ordered by workload, cell, step or phase (the whole load first), metric
	// and subject. The metrics of the subject alone come last.
	Results     []Result     `json:"results"`
	Comparisons []Comparison `json:"comparisons"`
	// Explanations are ordered by workload, cell, subject and kind, and then have the largest difference first.
	Explanations  []Explanation  `json:"explanations"`
	CPUBreakdowns []CPUBreakdown `json:"cpu_breakdowns"`
	CallTrees     []CallTree     `json:"-"`
	// Findings are ordered by severity, the most severe first.
	Findings   []Finding          `json:"findings"`
	Thresholds []ThresholdOutcome `json:"thresholds"`
	Failures   []Failure          `json:"failures"`
	Skipped    []result.Skipped   `json:"skipped"`
	Workloads  []Workload         `json:"workloads"`
}

// Stopped says why a run had no further round.
type Stopped struct {
	Reason result.StopReason `json:"reason"`
	Rounds int               `json:"rounds"`
}

// Name is a name that may be missing, and is then null in JSON.
type Name string

// MarshalJSON writes null for the empty name.
func (n Name) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(n))
}

// Measure says what a figure measures, and where.
type Measure struct {
	// Workload is empty for a metric of the subject alone, and Step for the whole flow.
	Workload Name          `json:"workload"`
	Params   result.Params `json:"params"`
	Step     Name          `json:"step"`
	// Phase is empty for the whole load.
	Phase Name `json:"phase,omitempty"`
	// Metric is known to result.MetricNamed.
	Metric string `json:"metric"`
}

// Is reports whether another measure is of the same metric in the same place.
func (m Measure) Is(other Measure) bool {
	return m.Workload == other.Workload && m.Step == other.Step && m.Phase == other.Phase && m.Metric == other.Metric && slices.Equal(m.Params, other.Params)
}

// RoundValue is what one round gave.
type RoundValue struct {
	Round int     `json:"round"`
	Value float64 `json:"value"`
}

// Result is the estimate of one metric of one subject.
type Result struct {
	Subject string `json:"subject"`
	Measure
	Unit string `json:"unit"`
	// Value is the geometric mean of the rounds, so that the ratio of two values is their
	// comparison's. It is the plain mean for a share, and where a round gave 0.
	Value float64 `json:"value"`
	// Low and High bound the 95% interval. Both are nil with one round, and for what is measured once.
	Low    *float64     `json:"low,omitempty"`
	High   *float64     `json:"high,omitempty"`
	Rounds int          `json:"rounds"`
	Values []RoundValue `json:"values"`
	// Findings holds the codes of the findings that affect this figure, and Void is true if one voids it.
	Findings []string `json:"findings"`
	Void     bool     `json:"void,omitempty"`
	// NotRecovered counts the rounds in which a recovery time is only the time that was watched.
	NotRecovered int `json:"not_recovered,omitempty"`
}

// Verdict is the outcome of a comparison.
type Verdict string

// The verdicts. Only an overall verdict can be Mixed.
const (
	Better  Verdict = "better"
	Worse   Verdict = "worse"
	Same    Verdict = "same" // The whole interval is within the margin.
	Unclear Verdict = "unclear"
	Invalid Verdict = "invalid"
	Mixed   Verdict = "mixed"
)

// Comparison compares one metric of a subject with its baseline's. A metric that only describes,
// such as cpu_used, has none.
type Comparison struct {
	Subject  string `json:"subject"`
	Baseline string `json:"baseline"`
	Measure
	// Ratio is subject over baseline. Where there is none (error rates, and figures that reach 0)
	// it is nil, and Difference is subject minus baseline, in the metric's unit. Exactly one is set.
	Ratio      *float64 `json:"ratio,omitempty"`
	Difference *float64 `json:"difference,omitempty"`
	// Low and High bound the 95% interval of whichever is set. Both are nil with one round.
	Low     *float64 `json:"low,omitempty"`
	High    *float64 `json:"high,omitempty"`
	Verdict Verdict  `json:"verdict"`
	// Rounds counts those that both have, and Values holds each one's ratio or difference.
	// Values is empty in a diff, whose rounds are not paired.
	Rounds int          `json:"rounds"`
	Values []RoundValue `json:"values"`
	// RoundsNeeded is about how many rounds in all would settle an unclear verdict in four runs of five. It is 0 where that is
	// unknown, or is over MostRounds.
	RoundsNeeded int `json:"rounds_needed,omitempty"`
	// open is true where the estimate lies beyond what findings can account for, but not significantly.
	open bool
	// AtLeast is true for a winner across a bound: the true difference may be larger than the estimate.
	AtLeast bool `json:"at_least,omitempty"`
	// Findings holds the codes of the findings that affect the subject's or the baseline's figure.
	Findings []string `json:"findings"`
}

// MostRounds is the most rounds that are ever advised.
const MostRounds = 200

// Severity says how serious a finding is.
type Severity string

// The severities. Only SeverityInvalid changes the exit status.
const (
	SeverityInvalid Severity = "invalid"
	SeverityWarning Severity = "warning"
	SeverityNote    Severity = "note"
)

// Direction says which way a finding biases the figures that it voids.
type Direction int

// The directions. A pessimistic or an optimistic figure is a bound, across which a difference can still be significant.
const (
	Meaningless Direction = iota // nothing follows from the figure
	Pessimistic                  // the subject is at least as good as it looks
	Optimistic                   // the subject is at best as good as it looks
)

var directionNames = []string{"meaningless", "pessimistic", "optimistic"}

// MarshalText writes the direction's name.
func (d Direction) MarshalText() ([]byte, error) { return []byte(directionNames[d]), nil }

// UnmarshalText reads what MarshalText wrote.
func (d *Direction) UnmarshalText(text []byte) error {
	*d = Direction(max(slices.Index(directionNames, string(text)), 0))
	return nil
}

// Side says who causes a finding.
type Side string

// The sides.
const (
	SideSubject    Side = "subject"
	SideDependency Side = "dependency"
	SideGenerator  Side = "generator"
	SideStudy      Side = "study"
	SideMachine    Side = "machine"
)

// Finding is a reason to doubt a number.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	// Subject is empty where the finding holds for several subjects, which Subjects then lists, or for all.
	// Workload is empty where it holds for all workloads.
	Subject  Name     `json:"subject"`
	Subjects []string `json:"subjects,omitempty"`
	Workload Name     `json:"workload"`
	// Cells is empty where the finding holds for all of the workload's cells.
	Cells []result.Params `json:"cells,omitempty"`
	// Message says what was seen, with its figures, and Advice what to do. Both are whole
	// sentences. Message names the subject and the cell, but not the workload.
	Message string `json:"message"`
	Advice  string `json:"advice"`
	// Evidence holds what is best shown as it is: failed responses, differences, a log's end.
	// An entry may have several lines, and is the subject's text, not ours.
	Evidence []string `json:"evidence,omitempty"`
	// Voids names the metrics that it biases. It is ["all"] for severity invalid.
	Voids []string `json:"voids"`
	// Direction is nil where it voids nothing.
	Direction *Direction `json:"direction,omitempty"`
	Side      Side       `json:"side"`
}

// ThresholdOutcome is one threshold for one subject and cell.
type ThresholdOutcome struct {
	Subject  string        `json:"subject"`
	Workload string        `json:"workload"`
	Params   result.Params `json:"params"`
	// Text is as the study or the k6 script has it.
	Text string `json:"text"`
	// Value is over the requests of all rounds, in Unit. It is nil for a k6 script's threshold,
	// and where nothing was measured.
	Value *float64 `json:"value,omitempty"`
	Unit  string   `json:"unit,omitempty"`
	// Held is decided by Value. A k6 script's threshold has to hold in every round.
	Held bool `json:"held"`
	// Broken counts the rounds, of Rounds, in which it did not hold.
	Broken int `json:"broken"`
	Rounds int `json:"rounds"`
}

// Failure is a subject's failure of one kind in one workload, as it first happened.
type Failure struct {
	Subject string `json:"subject"`
	// Workload is empty for a failure to build, or to start for the checks.
	Workload Name `json:"workload"`
	result.Failure
	// Rounds lists those in which it happened.
	Rounds []int `json:"rounds,omitempty"`
}

// Workload says how a workload was measured and judged.
type Workload struct {
	Name  string       `json:"name"`
	Shape result.Shape `json:"shape"`
	// Schedule is "slices" or "blocks", and Why the reason, as a clause.
	Schedule string `json:"schedule,omitempty"`
	Why      string `json:"why,omitempty"`
	// Headline is throughput, or the metric that stands in its place for this shape.
	Headline string `json:"headline"`
	// Judged names the metrics on which the overall verdict rests.
	Judged []string `json:"judged"`
}

// OverallVerdict sums up the judged comparisons of one subject with its baseline.
type OverallVerdict struct {
	Subject  string  `json:"subject"`
	Baseline string  `json:"baseline"`
	Verdict  Verdict `json:"verdict"`
	// Sentence says it in plain words: at what, and by how much.
	Sentence string `json:"sentence"`
	// Judged holds the comparisons on which it rests, as Summary.Comparisons has them.
	Judged []Comparison `json:"judged"`
}

// GateOutcome is what a gate, or one of its checks, came to.
type GateOutcome string

// The outcomes of a gate.
const (
	GatePassed  GateOutcome = "passed"  // a regression past the limit is ruled out
	GateUnclear GateOutcome = "unclear" // a regression is neither significant nor ruled out
	GateFailed  GateOutcome = "failed"  // significantly worse and estimated past the limit, or faulty where the baseline is not
)

// Gate says whether any subject is worse than its baseline by more than is allowed.
type Gate struct {
	Outcome GateOutcome `json:"outcome"`
	// Sentence says so in plain words.
	Sentence string `json:"sentence"`
	// Judged is false where some subject has no gated comparison that could be held to its limit.
	Judged bool `json:"judged"`
	// Causes holds the codes of the findings that may explain a failure, the likeliest first.
	Causes        []string    `json:"causes,omitempty"`
	FailIfUnclear bool        `json:"fail_if_unclear"`
	Checks        []GateCheck `json:"checks"`
}

// FailsAsUnclear is true where the gate neither passed nor failed, and that must not count as a pass.
func (g *Gate) FailsAsUnclear() bool {
	return g.Outcome == GateUnclear && (g.FailIfUnclear || !g.Judged)
}

// GateCheck is one gated comparison.
type GateCheck struct {
	Comparison
	// Limit is the share by which the subject may be worse, such as 0.05.
	Limit   float64     `json:"limit"`
	Outcome GateOutcome `json:"outcome"`
	// StandIn is true where the metric was not gated, but takes the place of a speed that was capped.
	StandIn bool `json:"stand_in,omitempty"`
	// Detectable is the smallest regression, as a share, that four runs in five would find. It is nil where
	// that is unknown.
	Detectable *float64 `json:"detectable,omitempty"`
}

// ExitStatus is 3 where a build, a subject or a dependency failed; else 1 for a broken threshold,
// a failed gate or an invalid finding; else 4 for a gate that could check nothing, or that is
// unclear and was asked to fail; else 0.
func (s *Summary) ExitStatus() int {
	switch {
	case len(s.Failures) > 0:
		return result.ExitFailed
	case slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Severity == SeverityInvalid }),
		slices.ContainsFunc(s.Thresholds, func(t ThresholdOutcome) bool { return !t.Held }),
		s.Gate != nil && s.Gate.Outcome == GateFailed:
		return result.ExitInvalid
	case s.Gate != nil && s.Gate.FailsAsUnclear():
		return result.ExitUnclear
	}
	return result.ExitOK
}
