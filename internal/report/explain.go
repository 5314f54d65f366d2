package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"abreast/internal/analysis"
	"abreast/internal/lists"
	"abreast/internal/number"
	"abreast/internal/report/chart"
	"abreast/internal/report/doc"
	"abreast/internal/result"
)

// explainPage says where a workload's time goes, cell by cell.
func (v *view) explainPage(w *workload) []doc.Block {
	cells := v.cellsToExplain(w)
	var bars doc.Charts
	var blocks []doc.Block
	for _, cell := range cells {
		if stacks := v.cpuBars(w, cell); len(stacks.Stacks) > 0 {
			bars = append(bars, stacks)
		}
		for _, subject := range w.subjects {
			blocks = append(blocks, v.explainPair(w, cell, subject)...)
		}
	}
	for _, cell := range cells {
		for _, tree := range v.callTrees(w, cell) {
			if tree.Baseline == "" {
				blocks = append(blocks, doc.Fold{Title: lists.Join(" at ", "Flame graph of "+tree.Subject, cell.String()), Blocks: []doc.Block{flameOf(tree)}})
			}
		}
	}
	aside := "Figures are for one successful request."
	if len(cells) < len(w.cells) {
		aside += " These are the cells in which the subjects differ most; summary.json has all."
	}
	if len(blocks)+len(bars) > 0 && !v.profiled(w) {
		aside += " To see it function by function, run with --explain."
	}
	return section(subheading("Where the time goes", aside), slices.Concat([]doc.Block{bars}, v.missingProfiles(w), blocks)...)
}

// explainText is the terminal's part of that: the functions or else the groups that moved, where there are profiles.
func (v *view) explainText(w *workload) []doc.Block {
	const mostRows = 5
	table := costTable("baseline", "subject")
	for _, cell := range v.cellsToExplain(w) {
		for _, subject := range w.subjects {
			moved := v.explanationsOf(w.Name, cell, subject).where((*analysis.Explanation).Moved)
			rows := moved.ofKind(analysis.KindFunction)
			if len(rows) == 0 {
				rows = moved.ofKind(analysis.KindGroup)
			}
			for _, e := range rows[:min(len(rows), mostRows)] {
				table.Rows = append(table.Rows, costRow(pairTitle(e), e))
			}
		}
	}
	blocks := v.missingProfiles(w)
	switch {
	case len(table.Rows) > 0:
		table.Columns[0].Main = doc.Say(doc.Strong, "CPU per request")
		blocks = append(blocks, table)
	case slices.ContainsFunc(v.Explanations, func(e analysis.Explanation) bool { return e.Workload == w.Name && e.Kind == analysis.KindGroup }):
		blocks = append(blocks, doc.Say(doc.Soft, "The profiles show no function or group whose CPU differs significantly."))
	}
	return blocks
}

// cellsToExplain is all of a workload's cells or, of a large matrix, those in which some subject's CPU differs most.
func (v *view) cellsToExplain(w *workload) []result.Params {
	const mostOfMatrix = 3
	if !w.big() {
		return w.cells
	}
	change := map[string]float64{}
	for _, cell := range w.cells {
		for _, subject := range w.subjects {
			if c := v.comparison(w.at(cell), "cpu_per_request", subject); c != nil && c.Ratio != nil && explainable(c) {
				change[cell.String()] = max(change[cell.String()], math.Abs(math.Log(*c.Ratio)))
			}
		}
	}
	cells := slices.Clone(w.cells)
	slices.SortStableFunc(cells, func(a, b result.Params) int { return cmp.Compare(change[b.String()], change[a.String()]) })
	return cells[:mostOfMatrix]
}

func (v *view) profiled(w *workload) bool {
	return slices.ContainsFunc(v.record.Trials, func(t result.Trial) bool { return t.Workload == w.Name && t.Profile != nil })
}

// missingProfiles says, once for each subject, why some of its CPU is in no profile.
func (v *view) missingProfiles(w *workload) (blocks []doc.Block) {
	for _, subject := range w.subjects {
		for _, t := range v.trialsOf(w, subject) {
			if t.Profile != nil && t.Profile.Missing != "" {
				blocks = append(blocks, doc.Say(doc.Warn, t.Profile.Missing))
				break
			}
		}
	}
	return blocks
}

func (v *view) cpuBars(w *workload, cell result.Params) chart.Stacks {
	bars := chart.Stacks{Title: "CPU per request", Note: cell.String()}
	for _, b := range v.CPUBreakdowns {
		if b.Workload != w.Name || !slices.Equal(b.Params, cell) {
			continue
		}
		stack, sum := chart.Stack{Label: b.Subject}, 0.0
		for _, part := range b.Parts {
			sum += part.Value
			stack.Parts = append(stack.Parts, chart.Part{Name: part.Name, Text: number.Format(part.Value, "µs"), Shade: shadeOf(part.Name), Value: part.Value})
		}
		stack.Text = number.Format(sum, "µs")
		bars.Stacks = append(bars.Stacks, stack)
	}
	return bars
}

func (v *view) callTrees(w *workload, cell result.Params) (trees []*analysis.CallTree) {
	for i := range v.CallTrees {
		if tree := &v.CallTrees[i]; tree.Workload == w.Name && slices.Equal(tree.Params, cell) {
			trees = append(trees, tree)
		}
	}
	return trees
}

func pairTitle(e *analysis.Explanation) string {
	return lists.Join(" at ", e.Subject+" against "+e.Baseline, e.Params.String())
}

// explainPair compares a subject with its baseline in one cell.
func (v *view) explainPair(w *workload, cell result.Params, subject string) (blocks []doc.Block) {
	const mostFunctions = 10
	all := v.explanationsOf(w.Name, cell, subject)
	if len(all) == 0 {
		return nil
	}
	title := pairTitle(all[0])
	for _, metric := range append(slices.Clone(w.Judged), "cpu_per_request") {
		if c := v.comparison(w.at(cell), metric, subject); c != nil && len(v.why(c)) > 0 {
			line := doc.Say(doc.Strong, title).Add(doc.Plain, " is ").Add(toneOf(c.Verdict), string(c.Verdict))
			blocks = append(blocks, line.Add(doc.Plain, ": "+strings.Join(v.why(c), "; ")+"."))
			break
		}
	}
	if moved := all.ofKind(analysis.KindFunction).where((*analysis.Explanation).Moved); len(moved) > 0 {
		table, paths := costTable(all[0].Baseline, subject), []doc.Block{}
		table.Columns[0].Main = doc.Say(doc.Plain, "function")
		for _, e := range moved[:min(len(moved), mostFunctions)] {
			table.Rows = append(table.Rows, costRow("", e))
			paths = append(paths, callPath(e))
		}
		blocks = append(blocks, table, doc.Fold{Title: "The calls that lead to each", Blocks: paths})
	}
	for _, tree := range v.callTrees(w, cell) {
		if tree.Subject == subject && tree.Baseline != "" {
			blocks = append(blocks, flameOf(tree))
		}
	}
	table := costTable(all[0].Baseline, subject)
	for _, e := range all.ofKind(analysis.KindGroup) {
		table.Rows = append(table.Rows, costRow("CPU by group", e))
	}
	for _, family := range counterFamilies {
		for _, counter := range family.counters {
			for _, e := range all.counters(counter) {
				table.Rows = append(table.Rows, costRow(family.title, e))
			}
		}
	}
	return append(blocks, doc.Fold{Title: "Every counter of " + title, Blocks: []doc.Block{table}})
}

var counterFamilies = []struct {
	title    string
	counters []analysis.Counter
}{
	{"CPU", []analysis.Counter{analysis.CounterCPU, analysis.CounterUser, analysis.CounterCollector, analysis.CounterCompiler, analysis.CounterKernel, analysis.CounterProcess}},
	{"Time", []analysis.Counter{analysis.CounterLatency, analysis.CounterStep, analysis.CounterWaiting, analysis.CounterRunQueue}},
	{"Dependencies", []analysis.Counter{analysis.CounterCalls, analysis.CounterDependencyCPU}},
	{"Counts", []analysis.Counter{analysis.CounterResponseBytes, analysis.CounterPageFaults, analysis.CounterCollections}},
}

func costTable(baseline, subject string) doc.Table {
	return doc.Table{Columns: []doc.Column{
		{Label: true}, {Cell: plainCell(baseline), Optional: true}, {Cell: plainCell(subject), Optional: true}, wordsColumn("difference (95% interval)"),
	}}
}

func costRow(group string, e *analysis.Explanation) doc.Row {
	name := plainCell(shortName(e.Name))
	if e.Kind != analysis.KindFunction {
		name = plainCell(e.Name)
	} else if at := source(e); at != "" {
		name.Aside = doc.Say(doc.Soft, at)
	}
	value := func(v float64) doc.Cell { return plainCell(costScale(v, e.Unit).Format(v)) }
	difference := doc.Cell{Main: doc.Say(toneOf(e.Verdict), signed(e.Difference, e.Unit)+" "+string(e.Verdict))}
	if e.Verdict == analysis.Invalid {
		difference.Main = doc.Say(toneOf(e.Verdict), string(e.Verdict))
	} else if span := costInterval(e); span != "" {
		difference.Aside = doc.Say(doc.Soft, "("+span+")")
	}
	return doc.Row{Group: group, Cells: []doc.Cell{name, value(e.BaselineValue), value(e.Value), difference}}
}

// callPath lists a function's callers, the outermost first, and the callee through which its difference goes.
func callPath(e *analysis.Explanation) doc.Line {
	const mostCallers = 8
	callers := e.Path[:max(len(e.Path)-1, 0)]
	var line doc.Line
	if len(callers) > mostCallers {
		line, callers = line.Add(doc.Soft, "… → "), callers[len(callers)-mostCallers:]
	}
	for _, caller := range callers {
		line = line.Add(doc.Soft, shortName(caller)+" → ")
	}
	if line = line.Add(doc.Strong, e.Name); e.Callee != "" {
		line = line.Add(doc.Soft, " → "+shortName(e.Callee))
	}
	return line
}
