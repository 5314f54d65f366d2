package bisect

import (
	"maps"
	"slices"

	"abreast/internal/analysis"
	"abreast/internal/result"
)

// Result is all that is reported of a bisection. It marshals to bisect.json.
type Result struct {
	// Commit is the full hash of the culprit. It is null unless the outcome is Found.
	Commit  analysis.Name `json:"commit"`
	Outcome Outcome       `json:"outcome"`
	// Spread is true where other commits have a part of the loss, also beside a culprit.
	Spread bool `json:"spread"`
	// Good and Bad are the ends of the history, and Count is the number of commits after Good.
	Good  Commit `json:"good"`
	Bad   Commit `json:"bad"`
	Count int    `json:"count"`
	// Gate is the outcome of comparing Bad with Good.
	Gate *analysis.Gate `json:"gate"`

	// Workload, Params and Metric say what the search followed, unless that was a Fault.
	Workload analysis.Name     `json:"workload"`
	Params   result.Params     `json:"params"`
	Metric   analysis.Name     `json:"metric"`
	Fault    *analysis.Finding `json:"fault,omitempty"`
	// Steps lists the commits that were tried, oldest first, each against Good. The last is Bad.
	Steps []Step `json:"steps"`
	// Before is the last commit that looked good, and Suspects lists those after it, up to the first that looked bad.
	Before   *Commit  `json:"before,omitempty"`
	Suspects []Commit `json:"suspects,omitempty"`
	// Change compares the last suspect with Before, and comes from the confirmation.
	Change *Change `json:"change,omitempty"`
	// Next is the range that holds the most of a spread loss that is not accounted for, if any is worth a search.
	Next string `json:"next,omitempty"`
	// Results is the results folder of the last run that tested a suspect, or else of the two ends.
	Results string `json:"results"`
}

// Commit is one commit of the history.
type Commit struct {
	Hash   string `json:"commit"`
	Short  string `json:"short"`
	Title  string `json:"title"`
	Author string `json:"author"`
	Merge  bool   `json:"merge,omitempty"`
}

// Step is a commit that was tried.
type Step struct {
	Commit
	// Number counts the commits from the good end.
	Number int `json:"number"`
	// Change is nil for a fault, and for a commit that was skipped.
	Change *Change `json:"change,omitempty"`
	// Bad is true where it has enough of the loss to count as bad.
	Bad bool `json:"bad"`
	// Skipped says why it could not be measured.
	Skipped string `json:"skipped,omitempty"`
}

// Change is a newer commit's figure against an older one's, as a ratio or else a difference, with its 95% interval.
type Change struct {
	Ratio      *float64 `json:"ratio,omitempty"`
	Difference *float64 `json:"difference,omitempty"`
	Low        *float64 `json:"low,omitempty"`
	High       *float64 `json:"high,omitempty"`
	Rounds     int      `json:"rounds"`
}

// NewResult is the result of a history whose ends have been compared, before any search.
func NewResult(history []Commit, gate *analysis.Gate) *Result {
	r := &Result{Outcome: Unclear, Good: history[0], Bad: history[len(history)-1], Count: len(history) - 1, Gate: gate, Params: result.Params{}, Steps: []Step{}}
	if gate.Outcome == analysis.GatePassed {
		r.Outcome = None
	}
	return r
}

// Conclude adds what a search for a symptom came to.
func (r *Result) Conclude(history []Commit, symptom *Symptom, s *Search, outcome Outcome) {
	r.Outcome, r.Spread, r.Fault = outcome, outcome == Spread, symptom.Fault
	r.Workload, r.Metric, r.Params = symptom.Workload, analysis.Name(symptom.Metric), append(r.Params, symptom.Params...)
	r.Before, r.Suspects = &history[s.Good], history[s.Good+1:s.Bad+1]
	for i, commit := range history {
		if loss, measured := s.Losses[i]; measured {
			r.Steps = append(r.Steps, Step{Commit: commit, Number: i, Change: symptom.change(s.Estimate(loss), len(loss)), Bad: loss.Mean() > s.line})
		} else if why, skipped := s.Skipped[i]; skipped {
			r.Steps = append(r.Steps, Step{Commit: commit, Number: i, Skipped: why})
		}
	}
	if c := s.Confirmation; c != nil {
		r.Change = symptom.change(c.Loss.Estimate(0), len(c.Loss))
		r.Spread = r.Spread || c.Confirmed && s.IsPart(c.Loss)
	}
	if outcome == Found {
		r.Commit = analysis.Name(history[s.Bad].Hash)
	}
	if from, to := s.steepest(); r.Spread && to > 0 {
		r.Next = history[from].Short + ".." + history[to].Short
	}
}

// steepest is the range between two measured commits, other than the suspect's, over which the loss grows
// the most. Both ends are 0 if no range gains more than the limit.
func (s *Search) steepest() (from, to int) {
	most, before, level := s.limit, 0, 0.0
	for _, commit := range slices.Sorted(maps.Keys(s.Losses)) {
		mean := s.Losses[commit].Mean()
		if mean-level > most && commit != s.Bad {
			from, to, most = before, commit, mean-level
		}
		before, level = commit, mean
	}
	return from, to
}
