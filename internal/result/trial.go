package result

import "strings"

// Trial is one subject's measurement of one cell in one round: one line of trials.jsonl.
type Trial struct {
	Subject  string `json:"subject"`
	Workload string `json:"workload"`
	Params   Params `json:"params"`
	// Round counts from 1.
	Round int `json:"round"`
	// SliceSeconds is the length of a slice, and 0 for a block.
	SliceSeconds float64 `json:"slice_seconds,omitempty"`
	// Offered describes the load that was asked for, such as "connections": "16". Trials that differ in it are not compared.
	Offered map[string]string `json:"offered,omitempty"`
	// NextSeq is above every ${seq} that the run had used.
	NextSeq int64 `json:"next_seq,omitempty"`

	// Start is on the first trial of each start only, since the cells of a workload share one.
	// It is nil for a subject given by URL.
	Start  *Start  `json:"start,omitempty"`
	Warmup *Warmup `json:"warmup,omitempty"`
	// Load is nil for a drain, and may be for a failure. For a capacity search it is the best try that held.
	Load *Load `json:"load,omitempty"`
	// Usage is nil where the server is not our process.
	Usage        *Usage          `json:"usage,omitempty"`
	Counters     *Counters       `json:"counters,omitempty"`
	Dependencies []DependencyUse `json:"dependencies,omitempty"`
	Machine      *Machine        `json:"machine,omitempty"`

	Drain      *Drain      `json:"drain,omitempty"`
	Capacity   *Capacity   `json:"capacity,omitempty"`
	Breakpoint *Breakpoint `json:"breakpoint,omitempty"`
	Script     *Script     `json:"script,omitempty"`
	Replicas   *Replicas   `json:"replicas,omitempty"`
	// Profile is nil unless the run was asked to explain.
	Profile *Profile `json:"profile,omitempty"`

	// Differences are the requests whose response differed from the baseline's, or differed under load from
	// the subject's own reference response.
	Differences []Difference `json:"differences,omitempty"`
	// Crash is the death of a subject after a planned fault. It is a result, and the trial counts.
	Crash *Failure `json:"crash,omitempty"`
	// Failure is set where the trial could not be finished. Its figures then count for nothing.
	Failure *Failure `json:"failure,omitempty"`
}

// Successes counts a trial's successful requests, or the messages of a drain.
func (t *Trial) Successes() float64 {
	switch {
	case t.Load != nil:
		return float64(t.Load.OK)
	case t.Drain != nil:
		return float64(t.Drain.Messages)
	}
	return 0
}

// Start is what one fresh start of a subject showed.
type Start struct {
	// StartupMillis runs from just before the exec to the first successful response.
	StartupMillis float64 `json:"startup_ms"`
	// IdleBytes is the resident memory before any load; 0 if not measured.
	IdleBytes int64 `json:"idle_bytes,omitempty"`
	// Foreign is true where the listening socket is outside the subject's process tree.
	Foreign bool `json:"foreign,omitempty"`
	// Settings are the effective ones, such as "cpus": "1", "limits": "affinity and a watch on
	// memory", "collector": "Serial", "heap": "188 MB".
	Settings map[string]string `json:"settings,omitempty"`
}

// Warmup is the untimed load before a trial.
type Warmup struct {
	Seconds float64 `json:"seconds"`
	// Auto is true where it ran until throughput stopped rising, and Capped where its cap ended it first.
	Auto   bool `json:"auto,omitempty"`
	Capped bool `json:"capped,omitempty"`
	// First is true for the first warm-up of a start, whose length is the metric warmup_time if Auto.
	First  bool          `json:"first,omitempty"`
	Series []Point       `json:"series,omitempty"`
	Usage  []UsageSample `json:"usage,omitempty"`
}

// Extend adds a pass to the warm-up, whose clock and CPU time go on from where they stood. The usage may be nil.
func (w *Warmup) Extend(load *Load, usage *Usage) {
	for _, point := range load.Series {
		point.At += w.Seconds
		w.Series = append(w.Series, point)
	}
	if usage != nil {
		var used float64
		if n := len(w.Usage); n > 0 {
			used = w.Usage[n-1].CPUSeconds
		}
		for _, sample := range usage.Series {
			sample.At, sample.CPUSeconds = sample.At+w.Seconds, sample.CPUSeconds+used
			w.Usage = append(w.Usage, sample)
		}
	}
	w.Seconds += load.Seconds
}

// Usage is what the subject's whole process tree used during a trial's load.
type Usage struct {
	CPUSeconds float64 `json:"cpu_seconds"`
	// CompilerSeconds is the part of that which a JVM's JIT compiler used.
	CompilerSeconds float64 `json:"compiler_seconds,omitempty"`
	// Periods counts the CPU quota's periods in which the subject ran, and Throttled those in which it used the quota up.
	Periods   int64 `json:"periods,omitempty"`
	Throttled int64 `json:"throttled,omitempty"`
	// Cores is how many it could use.
	Cores     float64       `json:"cores"`
	PeakBytes int64         `json:"peak_bytes"`
	EndBytes  int64         `json:"end_bytes"`
	Series    []UsageSample `json:"series,omitempty"`
	// Deferred is on the last trial of a start.
	Deferred *Deferred `json:"deferred,omitempty"`
}

// Deferred is the work that a subject did after the last load of a start, up to its exit.
type Deferred struct {
	CPUSeconds float64 `json:"cpu_seconds"`
	// LoadCPUSeconds is what it used under all the load of that start.
	LoadCPUSeconds float64 `json:"load_cpu_seconds"`
}

// UsageSample is one reading of a subject's resource use.
type UsageSample struct {
	// At is in seconds of load, on the clock of the load's series.
	At          float64 `json:"at"`
	Bytes       int64   `json:"bytes"`
	Descriptors int     `json:"descriptors,omitempty"`
	// CPUSeconds counts from the start of the load.
	CPUSeconds float64 `json:"cpu_seconds"`
}

// DependencyUse is what a dependency did during a trial's load.
type DependencyUse struct {
	Name string `json:"name"`
	// CPUSeconds is of its process tree, and Cores how many it could use, which the generator
	// shares. Cores is 0 for a dependency that is not our process.
	CPUSeconds float64 `json:"cpu_seconds,omitempty"`
	Cores      float64 `json:"cores,omitempty"`
	// Builtin is the kind of a built-in dependency, such as "postgres". Older records lack it.
	Builtin string `json:"builtin,omitempty"`
	// Calls counts requests to the built-in echo, statements to PostgreSQL and commands to Redis, and is nil for any other.
	Calls *int64 `json:"calls,omitempty"`
	// DelayMillis is the echo's set delay, and LateMillis how much longer it took on average.
	DelayMillis float64 `json:"delay_ms,omitempty"`
	LateMillis  float64 `json:"late_ms,omitempty"`
	// IdleMillis and LoadedMillis are its median response times to our probe, before and during the load. Both
	// are 0 where it could not be probed.
	IdleMillis   float64 `json:"idle_ms,omitempty"`
	LoadedMillis float64 `json:"loaded_ms,omitempty"`
	// Dropped counts the connections that it dropped since its accept queue was full.
	Dropped int64 `json:"dropped,omitempty"`
	// Probes counts our probes during the load. FailedProbes counts those that it refused or dropped, or that
	// got another status than before the load.
	Probes       int `json:"probes,omitempty"`
	FailedProbes int `json:"failed_probes,omitempty"`
	// Bypassed is true where it had faults, and the subject never connected to the proxy that injects them.
	Bypassed bool `json:"bypassed,omitempty"`
}

// Machine is what else went on during a trial, as shares (0 to 1) of all cores' time.
type Machine struct {
	Other  float64 `json:"other"`
	Stolen float64 `json:"stolen"`
}

// Drain is the consumption of a preloaded topic.
type Drain struct {
	Messages int64 `json:"messages"`
	// Handled is how many were seen to be handled: fewer than Messages were lost, more were repeated.
	Handled int64 `json:"handled"`
	// Seconds runs from the first message to the last.
	Seconds float64 `json:"seconds"`
	// JoinSeconds runs from the subject's start to its first message.
	JoinSeconds float64 `json:"join_seconds"`
	// From is "calls" or "offsets", and ResolutionSeconds how coarse that makes the times.
	From              string  `json:"from"`
	ResolutionSeconds float64 `json:"resolution_seconds,omitempty"`
}

// Capacity is the outcome of a search for the highest rate at which the thresholds hold.
type Capacity struct {
	// Requests is the throughput at the highest rate that held, in requests a second. It is 0 if no rate held.
	Requests float64 `json:"requests"`
	// Bound says what ended the search, and is empty where the subject did.
	Bound string `json:"bound,omitempty"`
	Tries []Try  `json:"tries"`
}

// These are the values of Capacity.Bound.
const (
	BoundByGenerator = "generator" // The generator was saturated before the subject.
	BoundByStudy     = "to"        // The highest rate that the study allows still held.
)

// Try is one rate of a capacity search.
type Try struct {
	// Rate is in iterations a second.
	Rate float64 `json:"rate"`
	// Broke says what did not hold, and is empty if all did.
	Broke string `json:"broke,omitempty"`
}

// Breakpoint is where a ramp with `until: failure` ended.
type Breakpoint struct {
	// Connections is the last level that held.
	Connections int `json:"connections"`
	// Broke says what ended the ramp, and is empty if it reached its top unbroken.
	Broke string `json:"broke,omitempty"`
}

// Script is what a k6 script reported beside its requests.
type Script struct {
	ChecksPassed int64 `json:"checks_passed"`
	ChecksFailed int64 `json:"checks_failed"`
	// Trends holds the mean of each custom trend, which is the metric "trend_NAME".
	Trends     []Trend           `json:"trends,omitempty"`
	Thresholds []ScriptThreshold `json:"thresholds,omitempty"`
}

// Trend is one custom trend of a k6 script.
type Trend struct {
	Name string  `json:"name"`
	Mean float64 `json:"mean"`
	// Time is true where the values are milliseconds.
	Time bool `json:"time,omitempty"`
}

// ScriptThreshold is a threshold as k6 evaluated it.
type ScriptThreshold struct {
	Text string `json:"text"`
	Held bool   `json:"held"`
}

// Replicas is how a subject's pods came up and shared the load.
type Replicas struct {
	// ScaleSeconds runs from asking for all replicas to the last one's being ready.
	ScaleSeconds float64 `json:"scale_seconds,omitempty"`
	// CPUSeconds is what each pod used during the load.
	CPUSeconds []float64 `json:"cpu_seconds,omitempty"`
}

// Difference is one request that got two different responses.
type Difference struct {
	Request string `json:"request"`
	// Against is the subject that gave Want. It is the subject itself where UnderLoad is true.
	Against   string `json:"against"`
	UnderLoad bool   `json:"under_load,omitempty"`
	// UnderFaults is true where Got is a success that came only once planned faults had begun.
	UnderFaults bool `json:"under_faults,omitempty"`
	// Where is "status", "body" or a JSON path.
	Where string `json:"where"`
	Want  string `json:"want"`
	Got   string `json:"got"`
	// Added is true for a field that only the subject has.
	Added bool `json:"added,omitempty"`
	// Reordered is true for an array that has the same items in another order.
	Reordered bool `json:"reordered,omitempty"`
}

// Failure is why a subject has no trial, or only an unfinished one.
type Failure struct {
	Kind FailureKind `json:"kind"`
	// Message is a whole sentence, with the exit status and the load at that moment, where known.
	Message string `json:"message"`
	// Log is the end of the log.
	Log string `json:"log,omitempty"`
	// Step is the setup or login step that failed, if one did. It holds the log.
	Step *Sample `json:"step,omitempty"`
}

// Error makes a failure an error, so that it can pass through a place.
func (f *Failure) Error() string { return f.Message }

// WithLog returns the message, followed by the step that failed or the last lines of the log.
func (f *Failure) WithLog() string {
	lines := logLines(f.Log)
	if f.Step != nil {
		lines = f.Step.Details()
	}
	return strings.Join(append([]string{f.Message}, lines...), "\n  ")
}

// Evidence is the step that failed, or else the end of the log.
func (f *Failure) Evidence() string {
	if f.Step != nil {
		return strings.Join(f.Step.Details(), "\n")
	}
	return f.Log
}

// FailureKind says what failed.
type FailureKind string

// The kinds of failure.
const (
	FailedBuild      FailureKind = "build"
	FailedImage      FailureKind = "image"   // it could not be made or pulled
	FailedRoom       FailureKind = "no-room" // the place cannot or may not hold what the limits ask for
	FailedStart      FailureKind = "start"   // not ready in time, or it could not be started at all
	FailedDied       FailureKind = "died"
	FailedMemory     FailureKind = "out-of-memory"
	FailedHook       FailureKind = "hook"
	FailedDependency FailureKind = "dependency"
	FailedSetup      FailureKind = "setup"     // a setup or login step failed
	FailedGenerator  FailureKind = "generator" // our own fault, never the subject's
)
