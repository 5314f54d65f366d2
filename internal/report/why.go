package report

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/analysis"
	"abreast/internal/analysis/cpugroup"
	"abreast/internal/lists"
	"abreast/internal/number"
	"abreast/internal/report/doc"
	"abreast/internal/result"
)

// explanations are those of one subject in one cell, with the largest of each kind first.
type explanations []*analysis.Explanation

func (v *view) explanationsOf(workload string, cell result.Params, subject string) explanations {
	if v.explained == nil {
		v.explained = map[trialKey]explanations{}
		for i := range v.Explanations {
			e := &v.Explanations[i]
			key := trialKey{e.Workload, e.Params.String(), e.Subject}
			v.explained[key] = append(v.explained[key], e)
		}
	}
	return v.explained[trialKey{workload, cell.String(), subject}]
}

func (all explanations) where(keep func(*analysis.Explanation) bool) explanations {
	return slices.DeleteFunc(slices.Clone(all), func(e *analysis.Explanation) bool { return !keep(e) })
}

func (all explanations) ofKind(kind analysis.ExplanationKind) explanations {
	return all.where(func(e *analysis.Explanation) bool { return e.Kind == kind })
}

func (all explanations) counters(counters ...analysis.Counter) explanations {
	return all.where(func(e *analysis.Explanation) bool { return slices.Contains(counters, e.Counter) })
}

// holding keeps those that hold at least a share of a whole's difference. It is empty if there is no whole.
func (all explanations) holding(share float64, whole explanations) explanations {
	return all.where(func(e *analysis.Explanation) bool {
		return len(whole) > 0 && math.Abs(e.Difference) >= share*math.Abs(whole[0].Difference)
	})
}

// why gives at most two lines that name what moved, for a comparison of speed or CPU that is better or
// worse. Only a cost that moved significantly, and the same way, is named. Figures are for one request.
func (v *view) why(c *analysis.Comparison) []string {
	const mostLines = 2
	if !explainable(c) {
		return nil
	}
	if c.Phase != "" {
		return v.whyInPhase(c)
	}
	all := v.explanationsOf(string(c.Workload), c.Params, c.Subject)
	moved := all.where(func(e *analysis.Explanation) bool { return e.Verdict == c.Verdict })
	latency := all.counters(analysis.CounterLatency)
	waiting := moved.counters(analysis.CounterWaiting).holding(0.4, latency)

	var lines []string
	cpu := cpuLines(all, moved)
	calls := dependencyLine(all, moved)
	switch {
	case c.Metric == "cpu_per_request":
		lines = slices.Concat(cpu[:min(len(cpu), 1)], calls, cpu[min(len(cpu), 1):])
	case calls == nil && len(waiting.holding(0.75, latency)) > 0:
		lines = []string{waitingLine(waiting[0], moved)}
	case calls == nil && len(waiting) > 0:
		lines = append([]string{waitingLine(waiting[0], moved)}, cpu...)
	default:
		lines = slices.Concat(calls, cpu)
	}
	for _, size := range moved.counters(analysis.CounterResponseBytes) {
		if math.Abs(size.Difference) > max(0.25*size.BaselineValue, 500) { // Less is a matter of headers.
			lines = slices.Insert(lines, min(len(lines), 1), "responses: "+fromTo(size))
		}
	}
	lines = lines[:min(len(lines), mostLines)]
	if step := stepClause(moved); step != "" && len(lines) > 0 {
		lines[0] = step + ", " + lines[0]
	} else if step != "" {
		lines = []string{step}
	}
	return lines
}

// explainable is true for a winner by speed or by CPU. No counter accounts for memory or errors.
func explainable(c *analysis.Comparison) bool {
	m := result.MetricNamed(c.Metric)
	return (c.Verdict == analysis.Better || c.Verdict == analysis.Worse) && c.Workload != "" && m != nil &&
		m.Unit != "bytes" && m.Unit != "share" && c.Metric != "join_time" && c.Metric != "scale_time"
}

// stepClause names the step of a flow that holds the difference in latency, if one does.
func stepClause(moved explanations) string {
	for _, e := range moved {
		if e.HoldsDifference {
			return "in step " + e.Of
		}
	}
	return ""
}

// dependencyLine names the dependency whose calls moved, or else one whose CPU moved by as much as the subject's own.
func dependencyLine(all, moved explanations) []string {
	cpu := moved.counters(analysis.CounterDependencyCPU)
	if calls := moved.counters(analysis.CounterCalls); len(calls) > 0 {
		line := calls[0].Title + ": " + fromTo(calls[0])
		for _, e := range cpu.where(func(e *analysis.Explanation) bool { return e.Of == calls[0].Of }) {
			line += ", " + signed(e.Difference, e.Unit) + " of its CPU"
		}
		return []string{line}
	}
	if own := all.counters(analysis.CounterCPU); len(own) > 0 {
		cpu = cpu.holding(1, own)
	}
	if len(cpu) == 0 {
		return nil
	}
	return []string{cpu[0].Title + ": " + fromTo(cpu[0]) + " of its CPU"}
}

func waitingLine(waiting *analysis.Explanation, moved explanations) string {
	if len(moved.counters(analysis.CounterRunQueue).holding(0.5, explanations{waiting})) > 0 {
		return "waiting for a core: " + withInterval(waiting)
	}
	return "waiting, not CPU: " + withInterval(waiting)
}

// cpuLines name the functions that hold the difference in CPU, and the groups or counters that do.
func cpuLines(all, moved explanations) (lines []string) {
	const mostParts = 3
	whole := all.counters(analysis.CounterCPU)
	for _, function := range moved.ofKind(analysis.KindFunction).holding(0.25, whole) {
		if !relocated(function, all, whole[0]) {
			lines = append(lines, functionLine(function))
		}
	}
	parts := moved.ofKind(analysis.KindGroup)
	if len(parts) == 0 {
		parts = moved.counters(analysis.CounterUser, analysis.CounterKernel, analysis.CounterCollector, analysis.CounterCompiler)
	}
	if parts = parts.holding(0.15, whole); len(moved.counters(analysis.CounterCPU)) == 0 {
		// Where the whole has not clearly moved, a part that others cancel explains nothing.
		parts = parts.where(func(e *analysis.Explanation) bool { return whole[0].Difference/e.Difference > 0.5 })
		if len(parts) == 0 {
			return lines
		}
	}
	var named []string
	for _, part := range parts[:min(len(parts), mostParts)] {
		named = append(named, part.Name+" "+signed(part.Difference, part.Unit))
	}
	if processes := moved.counters(analysis.CounterProcess).holding(0.5, whole); len(processes) > 0 && len(all.counters(analysis.CounterProcess).where(inBoth)) > 0 {
		named = append(named, "in "+processName(processes[0].Of))
	}
	for _, faults := range moved.counters(analysis.CounterPageFaults) {
		if math.Abs(faults.Difference) > 0.1*math.Abs(whole[0].Difference) { // A fault takes about a microsecond.
			named = append(named, number.Short(faults.BaselineValue)+" → "+number.Short(faults.Value)+" page faults")
		}
	}
	line := lists.Join(": ", "CPU per request "+fromTo(whole[0]), strings.Join(named, ", "))
	// The collector's work shows in no function of the service, so it is not left to the second line.
	if len(parts) > 0 && parts[0].Name == string(cpugroup.Collector) {
		return append([]string{line}, lines...)
	}
	return append(lines, line)
}

// relocated reports whether a function only took over the work of another, or handed its own over, as when code
// is renamed, extracted or inlined. One of the two then runs on one side only, and their changes cancel.
func relocated(function *analysis.Explanation, all explanations, whole *analysis.Explanation) bool {
	return slices.ContainsFunc(all.ofKind(analysis.KindFunction), func(other *analysis.Explanation) bool {
		net := math.Abs(function.Difference + other.Difference)
		return other.Moved() && (!inBoth(function) || !inBoth(other)) && net < 0.25*math.Abs(function.Difference) && net < math.Abs(whole.Difference)/2
	})
}

func inBoth(e *analysis.Explanation) bool { return e.Value > 0 && e.BaselineValue > 0 }

func processName(name string) string {
	if name == result.EndedProcesses {
		return "short-lived processes"
	}
	return "the process " + name
}

func functionLine(e *analysis.Explanation) string {
	line := lists.Join(" at ", shortName(e.Name), source(e)) + ": " + withInterval(e)
	switch {
	case e.Group == string(cpugroup.Collector):
		return line + ", allocating"
	case e.Callee != "":
		return line + ", in " + shortName(e.Callee)
	}
	return line
}

// source is a function's file, without its folders, and its line.
func source(e *analysis.Explanation) string {
	switch {
	case e.File == "":
		return ""
	case e.Line == 0:
		return path.Base(e.File)
	}
	return path.Base(e.File) + ":" + strconv.Itoa(e.Line)
}

// costScale is the scale in which a cost's figures are written side by side.
func costScale(value float64, unit string) number.Scale {
	if unit == "collections" {
		return number.Scale{Size: 1e-6, Unit: "per million"}
	}
	return number.ScaleOf(value, unit)
}

func signedIn(scale number.Scale, value float64) string {
	if value > 0 {
		return "+" + number.Short(value/scale.Size)
	}
	return number.Short(value / scale.Size)
}

func signed(value float64, unit string) string {
	scale := costScale(value, unit)
	return signedIn(scale, value) + " " + scale.Unit
}

// fromTo writes "1 → 21 statements".
func fromTo(e *analysis.Explanation) string {
	from, to := costScale(e.BaselineValue, e.Unit), costScale(e.Value, e.Unit)
	if from == to || e.BaselineValue == 0 {
		from = number.Scale{Size: to.Size}
	}
	return lists.Join(" ", number.Short(e.BaselineValue/from.Size), from.Unit, "→", number.Short(e.Value/to.Size), to.Unit)
}

// costInterval writes "+10 to +14", in the scale of the difference. It is empty where there is none.
func costInterval(e *analysis.Explanation) string {
	if e.Low == nil || e.High == nil {
		return ""
	}
	scale := costScale(e.Difference, e.Unit)
	return signedIn(scale, *e.Low) + " to " + signedIn(scale, *e.High)
}

// withInterval writes "+12 µs (+10 to +14)".
func withInterval(e *analysis.Explanation) string {
	return fmt.Sprintf("%s (%s)", signed(e.Difference, e.Unit), costInterval(e))
}

// whyBlocks gives the why-lines that go under a subject's overall verdict.
func (v *view) whyBlocks(overall analysis.OverallVerdict) (blocks []doc.Block) {
	for _, c := range v.toExplain(overall) {
		blocks = append(blocks, v.reason(c)...)
	}
	return blocks
}

// toExplain gives the comparison in which a subject gains most, and that in which it loses most.
func (v *view) toExplain(overall analysis.OverallVerdict) (some []*analysis.Comparison) {
	for _, verdict := range []analysis.Verdict{analysis.Better, analysis.Worse} {
		if c := v.largestExplained(overall, verdict); c != nil {
			some = append(some, c)
		}
	}
	return some
}

// reason gives a comparison's why-lines, after the words that say which comparison it is.
func (v *view) reason(c *analysis.Comparison) (blocks []doc.Block) {
	lead := "Why " + string(c.Verdict)
	if len(v.Verdicts) > 1 {
		lead = "Why " + c.Subject + " is " + string(c.Verdict)
	}
	if w := v.named[string(c.Workload)]; len(v.workloads) > 1 {
		lead += " in " + lists.Join(" ", v.cellName(c.Measure), string(c.Step))
	} else if w != nil && len(w.cells) > 1 {
		lead += " at " + v.cellName(c.Measure)
	} else if c.Phase != "" {
		lead += " in " + string(c.Phase)
	}
	for i, line := range v.why(c) {
		if i > 0 {
			lead = "Also"
		}
		blocks = append(blocks, doc.Say(doc.Soft, lead+": ").Add(doc.Plain, line))
	}
	return blocks
}

// largestExplained picks, among a subject's judged and gated comparisons that have a verdict and a reason,
// the one with the largest change by the first such metric.
func (v *view) largestExplained(overall analysis.OverallVerdict, verdict analysis.Verdict) (largest *analysis.Comparison) {
	candidates := slices.Clone(overall.Judged)
	if v.Gate != nil {
		for _, check := range v.Gate.Checks {
			candidates = append(candidates, check.Comparison)
		}
	}
	size := func(c *analysis.Comparison) float64 {
		if c.Ratio == nil {
			return math.Inf(1)
		}
		return math.Abs(math.Log(*c.Ratio))
	}
	for i := range candidates {
		c := &candidates[i]
		if c.Subject == overall.Subject && c.Verdict == verdict && (largest == nil || c.Metric == largest.Metric && size(c) > size(largest)) && len(v.why(c)) > 0 {
			largest = c
		}
	}
	return largest
}
