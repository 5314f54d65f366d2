package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"abreast/internal/lists"
	"abreast/internal/result"
)

// rule detects one kind of finding in a subject's trials of a cell.
type rule struct {
	code string
	// detect returns nil where all is well.
	detect func(*trialSet) *detection
	// merge says which of the rule's detections are merged into one finding.
	merge merging
	// side says who causes the finding.
	side Side
	sees period
}

// period is the part of a load that a rule examines.
type period int

const (
	untilFaults period = iota // the phases before the first fault, or all of a load that has no phases
	withFaults                // all of a load that has phases, and no other load
)

type merging int

const (
	bySubjectAndWorkload merging = iota
	byWorkload
	bySubject
	byRun
)

// rules are in the order in which findings of one severity are shown.
var rules = []rule{
	{"generator-limit", generatorLimit, bySubjectAndWorkload, SideGenerator, untilFaults},
	{"failed-requests", failedRequests, bySubjectAndWorkload, SideSubject, untilFaults},
	{"unequal-answers", unequalResponses, bySubjectAndWorkload, SideSubject, untilFaults},
	{"unequal-answers", unequalUnderLoad, bySubjectAndWorkload, SideSubject, untilFaults},
	{"unequal-calls", unequalCalls, bySubjectAndWorkload, SideSubject, untilFaults},
	{"unequal-calls", unequalQueries, bySubjectAndWorkload, SideSubject, untilFaults},
	{"lost-messages", lostMessages, bySubjectAndWorkload, SideSubject, untilFaults},
	{"unequal-loads", unequalLoads, byWorkload, SideStudy, untilFaults},
	{"unequal-limits", unequalLimits, bySubjectAndWorkload, SideStudy, untilFaults},
	{"unequal-data", unequalData, bySubjectAndWorkload, SideStudy, untilFaults},
	{"unequal-encoding", unequalEncoding, bySubjectAndWorkload, SideSubject, untilFaults},
	{"generator-bound", generatorBound, byWorkload, SideGenerator, untilFaults},
	{"dependency-bound", dependencyBound, byWorkload, SideDependency, untilFaults},
	{codePacing, pacingBound, byWorkload, SideStudy, untilFaults},
	{"rate-missed", rateMissed, bySubjectAndWorkload, SideSubject, untilFaults},
	{"nagle-floor", nagleFloor, bySubjectAndWorkload, SideSubject, untilFaults},
	{"not-steady", notSteady, bySubjectAndWorkload, SideSubject, untilFaults},
	{"deferred-work", deferredWork, bySubjectAndWorkload, SideSubject, untilFaults},
	{"missed-stall", missedStall, bySubjectAndWorkload, SideSubject, untilFaults},
	{"unequal-connections", unequalConnections, bySubjectAndWorkload, SideSubject, untilFaults},
	{"uneven-replicas", unevenReplicas, bySubjectAndWorkload, SideStudy, untilFaults},
	{"leak", descriptorLeak, bySubjectAndWorkload, SideSubject, untilFaults},
	{"leak", memoryLeak, bySubjectAndWorkload, SideSubject, untilFaults},
	{"not-our-process", notOurProcess, bySubject, SideStudy, untilFaults},
	{codeNewWorkload, newWorkload, bySubjectAndWorkload, SideStudy, untilFaults},
	{"limit-not-reached", limitNotReached, byWorkload, SideStudy, untilFaults},
	{"coarse-timing", coarseTiming, byWorkload, SideStudy, untilFaults},
	{"unequal-work", unequalWork, bySubjectAndWorkload, SideStudy, untilFaults},
	{"several-addresses", severalAddresses, bySubject, SideStudy, untilFaults},
	{"few-samples", fewSamples, byRun, SideStudy, untilFaults},
	{"fault-bypassed", faultBypassed, bySubjectAndWorkload, SideStudy, withFaults},
	{"fallback-responses", fallbackResponses, bySubjectAndWorkload, SideSubject, withFaults},
	{"rate-missed", lateUnderFaults, bySubjectAndWorkload, SideGenerator, withFaults},
	{"not-recovered", notRecovered, bySubjectAndWorkload, SideSubject, withFaults},
}

const codePacing = "pacing-bound"

// detection is one occurrence of a finding, for one subject and cell. A rule fills in the first group of
// fields.
type detection struct {
	severity        Severity
	message, advice string
	evidence        []string
	// voids names the metrics that it biases. affects names those that only get the finding's mark.
	voids, affects []string
	// spares names the metrics that stay valid although the finding's severity is invalid.
	spares []string
	// direction is that of the bias. The zero value leaves the figures meaningless.
	direction Direction
	// factor is the greatest ratio by which a figure can be off, or 0 if nothing limits that.
	factor float64
	// ceiling is true where something other than the subject limited its speed. transient is true where a
	// longer warm-up would have prevented the finding.
	ceiling, transient bool
	// sideOverride replaces the rule's side, where it is set.
	sideOverride Side
	// weight ranks detections that are merged. The finding gets the message of the heaviest.
	weight float64
	// wholeWorkload is true where it holds for all of the workload's cells, which share a process.
	wholeWorkload bool
	// underFaults is true where the finding leaves the phases before the first fault valid.
	underFaults bool

	rule
	// group tells apart the rules that share a code.
	group    int
	subject  string
	workload *result.Workload // It is nil where the detection holds for all workloads.
	cell     *cell
}

// These are sets of metrics that findings void or affect.
var (
	latencies  = []string{"latency_mean", "latency_p50", "latency_p90", "latency_p95", "latency_p99", "latency_p999", "latency_max"}
	loadMemory = []string{"rss_peak", "rss_end"}
	processUse = []string{"cpu_per_request", "cpu_used", "rss_idle", "rss_peak", "rss_end"}
)

// speed names the workload's headline metric and the latencies.
func (s *trialSet) speed() []string {
	return lists.AppendNew(append([]string{headline(s.cell.workload)}, latencies...), s.cell.extraSpeedMetrics()...)
}

// extraSpeedMetrics names the metrics of speed that only some cells have.
func (c *cell) extraSpeedMetrics() (names []string) {
	c.eachTrial(func(t *result.Trial) {
		if t.Load != nil && t.Load.Late != nil {
			names = lists.AppendNew(names, "goodput")
		}
		if t.Load != nil && t.Load.FirstEvent.Count() > 0 {
			names = lists.AppendNew(names, "first_event", "event_gap_p99")
		}
	})
	return names
}

func (a *analysis) detect() []*detection {
	detections := a.detectFailures()
	for i := range a.run.Subjects {
		detections = append(detections, a.detectFailedChecks(&a.run.Subjects[i])...)
	}
	detections = append(detections, applyRules(rules, a.cells)...)
	if det := a.noisyMachine(); det != nil {
		detections = append(detections, det)
	}
	return detections
}

func applyRules(rules []rule, cells []*cell) []*detection {
	healthy := map[*cell]*cell{}
	for _, c := range cells {
		healthy[c] = c.beforeFaults()
	}
	var detections []*detection
	for i, r := range rules {
		for _, c := range cells {
			seen := c
			if r.sees == untilFaults {
				seen = healthy[c]
			} else if len(c.workload.Phases) == 0 {
				continue
			}
			for _, s := range seen.trialSets {
				if det := r.detect(s); det != nil {
					det.rule, det.group, det.subject, det.workload, det.cell = r, i+1, s.subject.Name, c.workload, c
					det.side = cmp.Or(det.sideOverride, r.side)
					detections = append(detections, det)
				}
			}
		}
	}
	return detections
}

// merge turns detections into findings, grouped as their rules ask.
func merge(detections []*detection) []Finding {
	type key struct {
		code, subject string
		group         int
		workload      *result.Workload
	}
	var order []key
	groups := map[key][]*detection{}
	for _, det := range detections {
		k := key{code: det.code, group: det.group}
		if det.merge == bySubjectAndWorkload || det.merge == bySubject {
			k.subject = det.subject
		}
		if det.merge == bySubjectAndWorkload || det.merge == byWorkload {
			k.workload = det.workload
		}
		if groups[k] == nil {
			order = append(order, k)
		}
		groups[k] = append(groups[k], det)
	}
	out := []Finding{}
	for _, k := range order {
		out = append(out, findingOf(groups[k]))
	}
	sortFindings(out)
	return out
}

func findingOf(detections []*detection) Finding {
	worst := slices.MaxFunc(detections, func(a, b *detection) int {
		return cmp.Or(cmp.Compare(severityRank(a.severity), severityRank(b.severity)), cmp.Compare(len(a.voids), len(b.voids)), cmp.Compare(a.weight, b.weight))
	})
	f := Finding{Code: worst.code, Severity: worst.severity, Message: worst.message, Advice: worst.advice, Evidence: worst.evidence, Voids: []string{}, Side: worst.side}
	var cells []result.Params
	seen, oneWorkload := map[*cell]bool{nil: true}, worst.workload != nil
	for _, det := range detections {
		f.Subjects, f.Voids = lists.AppendNew(f.Subjects, det.subject), lists.AppendNew(f.Voids, det.voids...)
		oneWorkload = oneWorkload && det.workload == worst.workload
		if !seen[det.cell] {
			seen[det.cell], cells = true, append(cells, det.cell.params)
		}
	}
	if f.Severity == SeverityInvalid {
		f.Voids = []string{"all"}
	}
	if len(f.Voids) > 0 {
		f.Direction = new(worst.direction)
	}
	if oneWorkload {
		f.Workload = Name(worst.workload.Name)
		if len(cells) < len(worst.workload.Cells) {
			f.Cells = cells
		}
	}
	f.Message += scope(worst, f.Subjects, len(cells))
	if len(f.Subjects) == 1 {
		f.Subject, f.Subjects = Name(worst.subject), nil
	}
	return f
}

// scope says which cell a message's figures are from, and which other subjects have the same finding.
func scope(worst *detection, subjects []string, cells int) string {
	var out string
	if worst.cell != nil && len(worst.cell.params) > 0 && worst.merge != bySubject {
		out = fmt.Sprintf(" That is at %s.", worst.cell.params)
		if cells > 1 {
			out = fmt.Sprintf(" That is at %s, one of %d such cells.", worst.cell.params, cells)
		}
	}
	if others := slices.DeleteFunc(slices.Clone(subjects), func(s string) bool { return s == worst.subject }); len(others) > 0 {
		out += fmt.Sprintf(" The same goes for %s.", lists.And(others))
	}
	return out
}

func severityRank(s Severity) int {
	return slices.Index([]Severity{SeverityNote, SeverityWarning, SeverityInvalid}, s)
}

func sortFindings(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return severityRank(b.Severity) - severityRank(a.Severity) })
}
