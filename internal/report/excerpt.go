package report

import (
	"slices"

	"abreast/internal/analysis"
	"abreast/internal/lists"
	"abreast/internal/report/chart"
	"abreast/internal/report/doc"
)

// Excerpt is the short form of a report, in Markdown, for a page that holds several: the command, the
// answer, one table, the reasons for every subject and one chart. It calls keep with the chart, for its path.
func Excerpt(in Input, keep func(chart.Chart) string) string {
	v := newView(in)
	blocks := slices.Concat([]doc.Block{doc.Verbatim(v.record.Run.Command), doc.Say(doc.Strong, v.answer().line)}, v.verdictTable(), v.allReasons())
	for _, w := range v.workloads {
		if charts := v.cellRatios(w); len(charts) > 0 {
			blocks = append(blocks, charts[:1])
			break
		}
	}
	blocks = append(blocks, doc.Say(doc.Soft, v.overview()))
	if cards := v.findingCards(); len(cards) > 0 {
		blocks = append(blocks, doc.Fold{Title: "Findings", Blocks: cards})
	}
	return doc.Markdown(blocks, keep)
}

// allReasons explains every subject. Where many have one cause, the first stands for them, and the rest are only named.
func (v *view) allReasons() (blocks []doc.Block) {
	var all []*analysis.Comparison
	alike := map[cause][]string{}
	for _, overall := range v.Verdicts {
		for _, c := range v.toExplain(overall) {
			key := v.causeOf(c)
			all, alike[key] = append(all, c), append(alike[key], c.Subject)
		}
	}
	for _, c := range all {
		key := v.causeOf(c)
		switch subjects := alike[key]; {
		case key.group == "" || len(subjects) <= mostListed:
			blocks = append(blocks, v.reason(c)...)
		case c.Subject == subjects[0]:
			blocks = append(append(blocks, v.reason(c)...), doc.Say(doc.Soft, "Its largest part, "+key.group+", is also that of "+lists.And(subjects[1:])+"."))
		}
	}
	return blocks
}

// cause is the group of work that accounts for most of a verdict in a cell. Without a profile it has no group.
type cause struct {
	verdict     analysis.Verdict
	cell, group string
}

func (v *view) causeOf(c *analysis.Comparison) cause {
	key := cause{verdict: c.Verdict, cell: whereOf(c.Measure)}
	moved := v.explanationsOf(string(c.Workload), c.Params, c.Subject).where(func(e *analysis.Explanation) bool { return e.Verdict == c.Verdict })
	if groups := moved.ofKind(analysis.KindGroup); len(groups) > 0 && c.Phase == "" {
		key.group = groups[0].Name
	}
	return key
}
