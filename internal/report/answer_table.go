package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/analysis"
	"abreast/internal/lists"
	"abreast/internal/number"
	"abreast/internal/report/doc"
)

// part is some cells of one workload that the answer's table sums up together.
type part struct {
	name     string
	workload *workload
	at       []location
}

// parts has one for each cell or phase, except that a workload with more than so many cells is one part.
func (v *view) parts(most int) (parts []part) {
	for _, w := range v.workloads {
		whole := part{name: w.Name + ", " + number.Plural(len(w.cells), "cell"), workload: w}
		alsoWhole := w.phases != nil && v.decidesOnWhole(w)
		for _, cell := range w.cells {
			places := w.places(cell)
			if alsoWhole {
				places = append(places, w.at(cell))
			}
			whole.at = append(whole.at, places...)
			for i := 0; i < len(places) && len(w.cells) <= most; i++ {
				name := v.cellName(analysis.Measure{Workload: analysis.Name(w.Name), Params: cell, Phase: analysis.Name(places[i].phase)})
				parts = append(parts, part{name, w, places[i : i+1]})
			}
		}
		if len(w.cells) > most {
			parts = append(parts, whole)
		}
	}
	return parts
}

// decidesOnWhole reports whether a metric of a workload's whole load is judged or gated.
func (v *view) decidesOnWhole(w *workload) bool {
	return slices.ContainsFunc(v.deciding(), func(c analysis.Comparison) bool { return string(c.Workload) == w.Name && c.Phase == "" })
}

// everywhere lists all cells, and the place of the metrics of the subject alone.
func (v *view) everywhere() []location {
	at := []location{{}}
	for _, p := range v.parts(0) {
		at = append(at, p.at...)
	}
	return at
}

func (v *view) comparisonsIn(at []location, metric, subject string) (all []*analysis.Comparison) {
	for _, here := range at {
		if c := v.comparison(here, metric, subject); c != nil {
			all = append(all, c)
		}
	}
	return all
}

// deciding lists the comparisons that are judged or gated.
func (v *view) deciding() (all []analysis.Comparison) {
	for _, overall := range v.Verdicts {
		all = append(all, overall.Judged...)
	}
	if v.Gate != nil {
		for _, check := range v.Gate.Checks {
			all = append(all, check.Comparison)
		}
	}
	return all
}

func (v *view) decidingMetrics() (names []string) {
	for _, c := range v.deciding() {
		names = lists.AppendNew(names, c.Metric)
	}
	return names
}

// costs are shown beside the metrics that decide, though the verdict does not rest on them.
var costs = []string{"cpu_per_request", "rss_peak"}

// answerColumn is a column of the answer's table, and how to find a row's comparisons in it.
type answerColumn struct {
	doc.Column
	find    func(at []location, subject string) []*analysis.Comparison
	decides bool
}

// metricColumns has one for each metric that decides, and then the costs. Where the workloads measure
// speed by different metrics, those share a column.
func (v *view) metricColumns() (columns []answerColumn) {
	var speeds, others []string
	decides := map[[3]string]bool{}
	for _, c := range v.deciding() {
		if decides[[3]string{string(c.Workload), string(c.Phase), c.Metric}] = true; v.isSpeed(c.Workload, c.Metric) {
			speeds = lists.AppendNew(speeds, c.Metric)
		} else {
			others = lists.AppendNew(others, c.Metric)
		}
	}
	column := func(title string, metrics ...string) answerColumn {
		return answerColumn{Column: wordsColumn(title), decides: true, find: func(at []location, subject string) (all []*analysis.Comparison) {
			for _, metric := range metrics {
				all = append(all, v.comparisonsIn(at, metric, subject)...)
			}
			return slices.DeleteFunc(all, func(c *analysis.Comparison) bool {
				return !decides[[3]string{string(c.Workload), string(c.Phase), c.Metric}]
			})
		}}
	}
	slices.SortStableFunc(others, func(a, b string) int { return rank(metricOf(a, "")) - rank(metricOf(b, "")) })
	if len(speeds) == 1 {
		others = lists.AppendNew(speeds, others...)
	} else if speeds != nil {
		columns = append(columns, column("speed", speeds...))
	}
	for _, metric := range others {
		columns = append(columns, column(metricOf(metric, "").Title, metric))
	}
	for _, metric := range costs {
		if !slices.Contains(others, metric) {
			cost := answerColumn{Column: wordsColumn(metricOf(metric, "").Title), find: func(at []location, subject string) []*analysis.Comparison {
				return v.comparisonsIn(at, metric, subject)
			}}
			cost.Aside, cost.Optional = doc.Say(doc.Soft, "not judged"), true
			columns = append(columns, cost)
		}
	}
	return columns
}

// answerRow is a subject in some cells.
type answerRow struct {
	group, subject string
	labels         []doc.Cell
	at             []location
}

// answerTable fills in the rows, and leaves out each column in which none has a valid comparison.
func (v *view) answerTable(labels []doc.Column, rows []answerRow, columns []answerColumn) []doc.Block {
	table := doc.Table{Columns: labels}
	for _, row := range rows {
		table.Rows = append(table.Rows, doc.Row{Group: row.group, Cells: row.labels})
	}
	for _, column := range columns {
		cells, valid := make([]doc.Cell, len(rows)), false
		for y, row := range rows {
			found := column.find(row.at, row.subject)
			valid = valid || len(withVerdict(found, analysis.Invalid)) < len(found)
			switch {
			case row.subject != v.Verdicts[0].Baseline:
				cells[y] = v.changeCell(found, column.decides)
			case len(table.Columns) == len(labels):
				cells[y].Main = doc.Say(doc.Soft, "baseline")
			}
		}
		if valid {
			table.Columns = append(table.Columns, column.Column)
			for y := range rows {
				table.Rows[y].Cells = append(table.Rows[y].Cells, cells[y])
			}
		}
	}
	if len(table.Columns) == len(labels) {
		return nil
	}
	return []doc.Block{table}
}

// corner says what the table's changes are against.
func (v *view) corner() doc.Column {
	corner := doc.Column{Cell: doc.Cell{Main: doc.Say(doc.Soft, "against "+v.Verdicts[0].Baseline)}, Label: true}
	if slices.ContainsFunc(v.Verdicts, func(o analysis.OverallVerdict) bool { return o.Baseline != v.Verdicts[0].Baseline }) {
		corner.Main = doc.Say(doc.Soft, "change")
	}
	if slices.ContainsFunc(v.deciding(), func(c analysis.Comparison) bool { return c.Low != nil }) {
		corner.Aside = doc.Say(doc.Soft, "95% interval")
	}
	return corner
}

// pairTable has a row for each cell. It is for one subject, or for several that are not ranked together.
func (v *view) pairTable() []doc.Block {
	var rows []answerRow
	parts, columns := v.parts(mostCells), v.metricColumns()
	if slices.ContainsFunc(v.deciding(), func(c analysis.Comparison) bool { return c.Workload == "" }) {
		parts = append(parts, part{name: "whatever the load", workload: v.alone, at: []location{{}}})
	}
	for _, overall := range v.Verdicts {
		for _, p := range parts {
			row := answerRow{subject: overall.Subject, at: p.at}
			if p.workload.Headline != "" && p.workload.Headline != "throughput" && p.workload.phases == nil && len(columns) > 0 && columns[0].Main.String() == "speed" {
				p.name += " (" + metricOf(p.workload.Headline, "").Title + ")"
			}
			if len(v.Verdicts) > 1 && len(parts) == 1 {
				p.name = overall.Subject
			} else if len(v.Verdicts) > 1 {
				row.group = overall.Subject
			}
			row.labels = []doc.Cell{plainCell(p.name)}
			rows = append(rows, row)
		}
	}
	return v.answerTable([]doc.Column{v.corner()}, rows, columns)
}

// mostAcross is the most cells of a workload that get a column each in a ranking.
const mostAcross = 3

// rankingTable has a row for each subject, the best first. Its first metric has a column for each cell.
func (v *view) rankingTable() []doc.Block {
	columns := v.metricColumns()
	if parts := v.parts(mostAcross); len(parts) > 1 && len(columns) > 0 {
		var across []answerColumn
		for _, p := range parts {
			column := columns[0]
			column.Aside = doc.Say(doc.Soft, p.name)
			if column.Main.String() == "speed" {
				column.Main = doc.Say(doc.Plain, metricOf(p.workload.Headline, "").Title)
			}
			if column.Main.String() == p.name {
				column.Aside = nil
			}
			find := column.find
			column.find = func(_ []location, subject string) []*analysis.Comparison { return find(p.at, subject) }
			across = append(across, column)
		}
		if !slices.ContainsFunc(v.deciding(), func(c analysis.Comparison) bool {
			return c.Workload == "" && metricOf(c.Metric, "").Title == columns[0].Main.String()
		}) {
			columns = append(across, columns[1:]...)
		}
	}
	var rows []answerRow
	for _, s := range v.rankedSubjects() {
		name := v.subjectCell(s.Subject, nil)
		name.Main = slices.Concat(doc.Say(doc.Soft, v.place(s)+"  "), name.Main, doc.Say(doc.Soft, v.notesOn(s)))
		rows = append(rows, answerRow{subject: s.Subject, labels: []doc.Cell{name}, at: v.everywhere()})
	}
	blocks := v.answerTable([]doc.Column{v.corner()}, rows, columns)
	if key := v.rankingKey(); blocks != nil && key != "" {
		blocks = append(blocks, doc.Say(doc.Soft, key))
	}
	return blocks
}

// rankedSubjects has every subject: revisions in their own order, and others by rank, with the unranked last.
func (v *view) rankedSubjects() []analysis.Standing {
	all := slices.Clone(v.Standings)
	names := []string{v.Verdicts[0].Baseline}
	for _, overall := range v.Verdicts {
		names = append(names, overall.Subject)
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s analysis.Standing) bool { return s.Subject == name }) {
			all = append(all, analysis.Standing{Subject: name})
		}
	}
	if v.record.Run.Revisions {
		slices.SortStableFunc(all, func(a, b analysis.Standing) int { return v.colors[a.Subject] - v.colors[b.Subject] })
	}
	return all
}

// placeOf is a subject's rank. Where some of those that share it can be told apart, it is the range of
// places that the subject may hold.
func (v *view) placeOf(s analysis.Standing) string {
	switch {
	case s.Rank == 0:
		return number.Absent
	case s.Highest < s.Lowest && slices.ContainsFunc(v.Standings, func(o analysis.Standing) bool { return o.Rank == s.Rank && o.Highest != o.Rank }):
		return fmt.Sprintf("%d–%d", s.Highest, s.Lowest)
	}
	return strconv.Itoa(s.Rank)
}

// place is as wide as the widest, with spaces that no format collapses or breaks.
func (v *view) place(s analysis.Standing) string {
	widest := 0
	for _, other := range v.Standings {
		widest = max(widest, len([]rune(v.placeOf(other))))
	}
	space := "\u2007"
	if v.brief {
		space = " "
	}
	return v.placeOf(s) + strings.Repeat(space, max(widest-len([]rune(v.placeOf(s))), 0))
}

// These marks follow a subject's name.
const frontMark, droppedMark = "◆", "†"

func (v *view) notesOn(s analysis.Standing) (marks string) {
	if v.showsFront() && slices.ContainsFunc(v.Tradeoffs, func(t analysis.Tradeoff) bool {
		return slices.ContainsFunc(t.Points, func(p analysis.TradeoffPoint) bool { return p.Subject == s.Subject && p.Front })
	}) {
		marks += " " + frontMark
	}
	if s.DroppedAfter > 0 {
		marks += " " + droppedMark
	}
	return marks
}

// rankingKey explains the marks that the table has.
func (v *view) rankingKey() string {
	var ranges, front, dropped string
	for _, s := range v.Standings {
		if strings.Contains(v.placeOf(s), "–") && s.Rank > 0 {
			ranges = cmp.Or(ranges, v.placeOf(s)+": any of these places")
		}
		if strings.Contains(v.notesOn(s), frontMark) {
			front = frontMark + " nothing beats it at both speed and memory"
		}
		if s.DroppedAfter > 0 {
			dropped = droppedMark + " dropped out early"
		}
	}
	return lists.Join("; ", ranges, front, dropped)
}

// changeCell sums up some comparisons: one with its interval, and several by the range of their estimates.
func (v *view) changeCell(all []*analysis.Comparison, decides bool) (cell doc.Cell) {
	var codes []string
	for _, c := range all {
		codes = lists.AppendNew(codes, c.Findings...)
	}
	valid := slices.DeleteFunc(slices.Clone(all), func(c *analysis.Comparison) bool { return c.Verdict == analysis.Invalid })
	switch {
	case len(all) == 0 || len(valid) == 0 && !decides:
		return doc.Cell{Main: doc.Say(doc.Soft, number.Absent)}
	case len(valid) == 0:
		return doc.Cell{Main: append(doc.Say(doc.Warn, "invalid"), v.marks(codes, nil)...)}
	}
	verdict, text, aside := valid[0].Verdict, cmp.Or(changeRange(valid), amount(valid[0], estimateOf(valid[0]))), ""
	if len(withVerdict(all, verdict)) < len(all) {
		verdict, aside = analysis.Unclear, winners(all)
	} else if len(all) == 1 && decides {
		aside = strings.ReplaceAll(changeInterval(all[0]), "% to", " to")
		if !strings.HasSuffix(aside, "%") {
			aside = changeInterval(all[0])
		}
		if verdict == analysis.Same && all[0].Phase != "" { // Most phases are, and the table has to fit a screen.
			aside = ""
		}
	}
	switch {
	case verdict == analysis.Better || verdict == analysis.Worse:
		text += " " + signs[verdict]
	case decides && (len(all) == 1 || aside == ""):
		text += " " + string(verdict)
	}
	if cell.Main = doc.Say(toneOf(verdict), text); decides {
		cell.Main = append(cell.Main, v.marks(codes, nil)...)
	}
	if aside != "" {
		cell.Aside = doc.Say(doc.Soft, "("+aside+")")
	}
	return cell
}

// winners counts the comparisons that are better and those that are worse, as in "3 ✓, 1 ✗ of 28".
func winners(all []*analysis.Comparison) string {
	var counts []string
	for _, verdict := range []analysis.Verdict{analysis.Better, analysis.Worse} {
		if n := len(withVerdict(all, verdict)); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", signs[verdict]))
		}
	}
	if counts == nil {
		return ""
	}
	return fmt.Sprint(strings.Join(counts, ", "), " of ", len(all))
}

func withVerdict(all []*analysis.Comparison, verdict analysis.Verdict) []*analysis.Comparison {
	return slices.DeleteFunc(slices.Clone(all), func(c *analysis.Comparison) bool { return c.Verdict != verdict })
}

// changeRange runs from the least estimate to the greatest, of those that are valid ratios.
func changeRange(all []*analysis.Comparison) string {
	var ratios []float64
	for _, c := range all {
		if c.Ratio != nil && c.Verdict != analysis.Invalid {
			ratios = append(ratios, *c.Ratio)
		}
	}
	if ratios == nil {
		return ""
	}
	low, high := number.Change(slices.Min(ratios)), number.Change(slices.Max(ratios))
	if low == high {
		return low
	}
	return low + " to " + high
}
