package report

import (
	"slices"

	"abreast/internal/report/chart"
	"abreast/internal/report/doc"
)

// Excerpt is the short form of a report, in Markdown, for a page that holds several: the command, the
// answer, one table, the reasons for every subject and one chart. It calls keep with the chart, for its path.
func Excerpt(in Input, keep func(chart.Chart) string) string {
	v := newView(in)
	blocks := slices.Concat([]doc.Block{doc.Verbatim(v.record.Run.Command), doc.Say(doc.Strong, v.answer().line)}, v.verdictTable())
	for _, overall := range v.Verdicts {
		blocks = append(blocks, v.whyBlocks(overall)...)
	}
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
