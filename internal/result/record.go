// Package result defines the record of a run, the table of metrics, and the folder that holds them.
// Measuring only writes the record; analysis and reports only read it.
package result

import (
	"cmp"
	"slices"
	"time"
)

// Format is the version of the results folder that this release writes.
const Format = 1

// Method numbers the way in which memory and build time are counted. Figures of two methods are not
// compared. Method 0 counted a page once for each process, and Go's builds from an empty cache.
const Method = 1

// Record is all that a run measured.
type Record struct {
	Run         Run
	Environment Environment
	Trials      []Trial
	// Torn is true where the trials ended in part of a line, which was left out.
	Torn bool
}

// ActiveTrials returns the trials that count, sorted by round. A trial that was run again replaces the
// earlier attempt.
func (r *Record) ActiveTrials() []*Trial {
	type key struct {
		workload, cell, subject string
		round                   int
	}
	var active []*Trial
	at := make(map[key]int, len(r.Trials))
	for i := range r.Trials {
		t := &r.Trials[i]
		if t.SliceSeconds > 0 && slices.ContainsFunc(r.Run.Workloads, func(w Workload) bool {
			return w.Name == t.Workload && (w.Schedule == "blocks" || t.SliceSeconds < 0.999*w.LeastSlice)
		}) {
			continue // a later round showed that such slices bias this workload
		}
		k := key{t.Workload, t.Params.String(), t.Subject, t.Round}
		if earlier, ok := at[k]; ok {
			active[earlier] = t
		} else {
			at[k], active = len(active), append(active, t)
		}
	}
	slices.SortStableFunc(active, func(a, b *Trial) int { return cmp.Compare(a.Round, b.Round) })
	return active
}

// Count gives the number of trials that the record holds, and the number that its run planned.
// Nothing more is planned for a subject once it has failed.
func (r *Record) Count() (held, planned int) {
	have, failed := map[string]int{}, map[string]bool{}
	for _, t := range r.ActiveTrials() {
		have[t.Subject]++
		failed[t.Subject] = failed[t.Subject] || t.Failure != nil
	}
	cells := 0
	for _, w := range r.Run.Workloads {
		cells += max(len(w.Cells), 1)
	}
	for _, s := range r.Run.Subjects {
		held += have[s.Name]
		if s.Failure != nil || failed[s.Name] {
			planned += have[s.Name]
		} else {
			planned += max(r.Run.RoundsOf(s.Name)*(cells-len(s.Lacks)), have[s.Name])
		}
	}
	return held, planned
}

// Run is the resolved study: what was planned, what was built and what the checks found.
type Run struct {
	Format      int    `json:"format"`
	Study       string `json:"study"`
	Description string `json:"description,omitempty"`
	// Command repeats the run. It is quoted for a shell, and holds no secret.
	Command string    `json:"command"`
	Started time.Time `json:"started"`
	// Seconds is the time that the run took after its builds, over all of its resumptions.
	Seconds float64 `json:"seconds"`
	// Complete is false for a run that was interrupted, or is still going on.
	Complete bool   `json:"complete"`
	Seed     uint64 `json:"seed"`
	// Rounds is the fixed count, or with Stopping the number of rounds that have begun.
	Rounds int `json:"rounds"`
	// Stopping is nil for a fixed count of rounds.
	Stopping *Stopping `json:"stopping,omitempty"`
	// Window is the duration, in seconds, that the run chose for the workloads which give none.
	Window float64 `json:"window_seconds,omitempty"`
	// FirstSeq is the first ${seq} since the run was last started or resumed.
	FirstSeq int64 `json:"first_seq,omitempty"`
	// Place is local, container or kubernetes.
	Place string `json:"place"`
	// Fingerprint is a hash of the study as resolved, by which --resume sees a change.
	Fingerprint string `json:"fingerprint"`

	// Margin is the smallest relative difference that matters, such as 0.03.
	Margin float64 `json:"margin"`
	// Judge names the metrics on which the overall verdict rests.
	Judge []string `json:"judge"`
	// Gate gives, for each gated metric, the share by which a subject may be worse, such as 0.05.
	Gate map[string]float64 `json:"gate,omitempty"`
	// FailIfUnclear asks the gate to fail when it cannot rule a regression out.
	FailIfUnclear bool `json:"fail_if_unclear,omitempty"`
	// Revisions is true where the subjects are git revisions of one service.
	Revisions bool `json:"revisions,omitempty"`
	// AllowChangedAnswers makes it only a warning that a revision has lost or changed data in a response.
	AllowChangedAnswers bool `json:"allow_changed_answers,omitempty"`

	// Subjects are in the study's order. The first is the baseline, unless a subject names its own.
	Subjects  []Subject  `json:"subjects"`
	Skipped   []Skipped  `json:"skipped,omitempty"`
	Workloads []Workload `json:"workloads"`
}

// Subject is one implementation, as it was built and checked.
type Subject struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Baseline names the subject to compare with, where that is not the first: with several
	// revisions of several subjects, each is compared with its own first revision.
	Baseline string `json:"baseline,omitempty"`
	// Grid names the subject whose `vary` made this one, as a point of its grid. It is empty for any other subject.
	Grid string `json:"grid,omitempty"`
	// Command is what starts it, or its URL or image.
	Command string `json:"command,omitempty"`
	// Source is a hash of what it was built from.
	Source string `json:"source,omitempty"`
	// Toolchains gives the version of each that it needs, such as "jdk": "25.0.3 (Temurin)".
	Toolchains map[string]string `json:"toolchains,omitempty"`
	// BuildSeconds, ArtifactBytes and ImageBytes are 0 where they were not measured.
	BuildSeconds  float64 `json:"build_seconds,omitempty"`
	ArtifactBytes int64   `json:"artifact_bytes,omitempty"`
	ImageBytes    int64   `json:"image_bytes,omitempty"`
	// Failure is set if it could not be built, or started for its checks. It then has no trials.
	Failure *Failure `json:"failure,omitempty"`
	// Wrong lists the study's checks that it failed, and Differences those where its response differed from
	// its baseline's. Both hold for every workload.
	Wrong       []Sample     `json:"wrong,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	// Waived names the study's checks that it did not have to pass.
	Waived []string `json:"waived,omitempty"`
	// Lacks lists the cells that only a later revision can serve. It has no trials in them.
	Lacks []Lack `json:"lacks,omitempty"`
}

// Lack is a cell whose requests a revision does not know yet.
type Lack struct {
	Workload string `json:"workload"`
	Params   Params `json:"params"`
	// Problem is the request that it refused, and how.
	Problem string `json:"problem"`
}

// Skipped is a subject that was left out, since a toolchain is missing.
type Skipped struct {
	Subject string `json:"subject"`
	// Reason names what is missing and how to get it.
	Reason string `json:"reason"`
}

// Workload is one kind of load, as planned.
type Workload struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Cells are in the matrix's order. A workload without a matrix has one, with no params.
	Cells []Params `json:"cells"`
	// Shape is how the load is driven.
	Shape Shape `json:"shape"`
	Cold  bool  `json:"cold,omitempty"`
	// After names the workload whose running processes it reuses.
	After string `json:"after,omitempty"`
	// Writes is true where its requests may leave data behind.
	Writes bool `json:"writes,omitempty"`
	// Schedule is "slices" or "blocks", and Why the reason, as a clause. Both are empty until chosen.
	Schedule string `json:"schedule,omitempty"`
	Why      string `json:"why,omitempty"`
	// LeastSlice is the length, in seconds, under which slices were found to bias the result.
	LeastSlice float64 `json:"least_slice_seconds,omitempty"`
	// Stalls gives the longest stall, in milliseconds, of each subject that had one before blocks were chosen.
	Stalls map[string]float64 `json:"stalls_ms,omitempty"`
	// Steps names the steps, in order.
	Steps      []string    `json:"steps,omitempty"`
	Thresholds []Threshold `json:"thresholds,omitempty"`
	// Phases names the phases, in order.
	Phases []string `json:"phases,omitempty"`
}

// Shape is how a workload's load is driven.
type Shape string

// The shapes of load.
const (
	ShapeClosed     Shape = "closed"     // fixed connections, for a time
	ShapeIterations Shape = "iterations" // fixed connections, for a count
	ShapeRate       Shape = "rate"       // a fixed rate
	ShapeStages     Shape = "stages"     // a ramp of connections
	ShapeBreakpoint Shape = "breakpoint" // a ramp that ends at the first failure, which is no fault
	ShapeCapacity   Shape = "capacity"   // a search for the highest rate
	ShapeDrain      Shape = "drain"      // a Kafka topic to consume
	ShapeK6         Shape = "k6"         // a user's k6 script
)

// Environment is the machine and the tool that made a record.
type Environment struct {
	Version string `json:"version"`
	// Method is the value of the constant Method in that version.
	Method      int    `json:"method,omitempty"`
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	Kernel      string `json:"kernel,omitempty"`
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores"`
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
	// SubjectCores and GeneratorCores are empty where nothing was pinned.
	SubjectCores   []int `json:"subject_cores,omitempty"`
	GeneratorCores []int `json:"generator_cores,omitempty"`
	// Notes are sentences on what this machine or place does to measurements.
	Notes []string `json:"notes,omitempty"`
}

// Baselines maps each subject to the baseline that it names, or else to the first subject. Among
// revisions, a subject that is the baseline of others has none itself.
func (r *Run) Baselines() map[string]string {
	isBaseline := map[string]bool{}
	for _, s := range r.Subjects {
		isBaseline[s.Baseline] = true
	}
	out := map[string]string{}
	for _, s := range r.Subjects {
		name := s.Baseline
		if name == "" && (!r.Revisions || !isBaseline[s.Name]) {
			name = r.Subjects[0].Name
		}
		if name != "" && name != s.Name {
			out[s.Name] = name
		}
	}
	return out
}
