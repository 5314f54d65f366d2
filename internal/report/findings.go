package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/analysis"
	"abreast/internal/lists"
	"abreast/internal/report/doc"
)

// findingGroup holds all findings of one code. Its number in the list, from 1, is the mark beside a
// figure.
type findingGroup struct {
	code string
	// findings has the most severe first.
	findings []*analysis.Finding
}

func groupFindings(findings []analysis.Finding) []findingGroup {
	var groups []findingGroup
	for i := range findings {
		at := slices.IndexFunc(groups, func(group findingGroup) bool { return group.code == findings[i].Code })
		if at < 0 {
			at, groups = len(groups), append(groups, findingGroup{code: findings[i].Code})
		}
		groups[at].findings = append(groups[at].findings, &findings[i])
	}
	return groups
}

func (group findingGroup) severity() analysis.Severity { return group.findings[0].Severity }

func (group findingGroup) card(blocks []doc.Block) doc.Card {
	tone := map[analysis.Severity]doc.Tone{analysis.SeverityInvalid: doc.Bad, analysis.SeverityWarning: doc.Warn}[group.severity()]
	return doc.Card{Tone: tone, Badge: string(group.severity()), Title: doc.Say(doc.Strong, group.code), Blocks: blocks}
}

func markOf(index int) doc.Span {
	n := strconv.Itoa(index + 1)
	return doc.Span{Text: "[" + n + "]", Tone: doc.Warn, Link: "finding-" + n}
}

// marks links to the findings with these codes, except those that are marked already. It starts with a
// space.
func (v *view) marks(codes, marked []string) doc.Line {
	var line doc.Line
	for i, group := range v.findingGroups {
		if slices.Contains(codes, group.code) && !slices.Contains(marked, group.code) {
			if line == nil {
				line = doc.Say(doc.Plain, " ")
			}
			line = append(line, markOf(i))
		}
	}
	return line
}

// mostListed is how many items of a list are shown at once, and mostLogLines how many lines of a log a
// terminal shows.
const (
	mostListed   = 3
	mostLogLines = 10
)

func (v *view) findingCards() []doc.Block {
	var cards []doc.Block
	for i, group := range v.findingGroups {
		mark := markOf(i)
		shown := min(len(group.findings), mostListed)
		if v.brief && group.severity() == analysis.SeverityNote {
			shown = 1
		}
		card := group.card(v.findingBlocks(group, group.findings[:shown]))
		card.ID, card.Badge = mark.Link, mark.Text+" "+card.Badge
		if rest := group.findings[shown:]; len(rest) > 0 && v.brief {
			card.Title = card.Title.Add(doc.Soft, " (and "+strconv.Itoa(len(rest))+" more in the other formats)")
		} else if len(rest) > 0 {
			card.Blocks = append(card.Blocks, doc.Fold{Title: strconv.Itoa(len(rest)) + " more", Blocks: v.findingBlocks(group, rest)})
		}
		cards = append(cards, card)
	}
	return append(cards, v.skippedCards()...)
}

// findingBlocks gives advice once for all findings in a row that share it.
func (v *view) findingBlocks(group findingGroup, findings []*analysis.Finding) []doc.Block {
	var blocks []doc.Block
	for i, f := range findings {
		var line doc.Line
		if f.Workload != "" && len(v.workloads) > 1 {
			line = doc.Say(doc.Strong, string(f.Workload)).Add(doc.Plain, ": ")
		}
		line = line.Add(doc.Plain, f.Message)
		if f.Severity != group.severity() {
			line = line.Add(doc.Soft, " ("+string(f.Severity)+")")
		}
		blocks = append(blocks, line)
		for _, evidence := range f.Evidence {
			blocks = append(blocks, v.verbatim(evidence))
		}
		if i+1 < len(findings) && findings[i+1].Advice == f.Advice && slices.Equal(findings[i+1].Voids, f.Voids) {
			continue
		}
		if advice := lists.Join(" ", voided(f), f.Advice); advice != "" {
			blocks = append(blocks, doc.Say(doc.Soft, "→ ").Add(doc.Plain, advice))
		}
	}
	return blocks
}

// voided says, as a sentence, which metrics a finding biases and how, unless its severity voids them all.
func voided(f *analysis.Finding) string {
	var titles []string
	for _, name := range f.Voids {
		switch {
		case name == "all":
			return ""
		case strings.HasPrefix(name, "latency_"):
			titles = lists.AppendNew(titles, "latency")
		default:
			titles = lists.AppendNew(titles, metricOf(name, "").Title)
		}
	}
	if titles == nil {
		return ""
	}
	lead := map[analysis.Direction]string{
		analysis.Meaningless: "This voids ", analysis.Pessimistic: "The subject may be better than it looks at ", analysis.Optimistic: "The subject may be worse than it looks at ",
	}
	return lead[*f.Direction] + strings.Join(titles, ", ") + "."
}

// verbatim keeps only the end of a long text for a terminal.
func (v *view) verbatim(text string) doc.Verbatim {
	if lines := strings.Split(strings.TrimRight(text, "\n"), "\n"); v.brief && len(lines) > mostLogLines {
		text = "…\n" + strings.Join(lines[len(lines)-mostLogLines:], "\n")
	}
	return doc.Verbatim(text)
}

// skippedCards lists the subjects that were skipped. A subject that failed has a finding instead.
func (v *view) skippedCards() []doc.Block {
	var cards []doc.Block
	for _, s := range v.Skipped {
		cards = append(cards, doc.Card{Badge: "skipped", Title: doc.Say(doc.Strong, s.Subject), Blocks: []doc.Block{doc.Say(doc.Plain, s.Reason)}})
	}
	return cards
}

// shortfall is a clause on why a run is not complete.
func (v *view) shortfall() string {
	if v.record.Run.Complete {
		return fmt.Sprintf("the record holds only %d of %d trials", v.Trials, v.PlannedTrials)
	}
	return "the run was interrupted"
}

// caveat sums up, beside the verdict, all that limits it. It is empty if nothing does.
func (v *view) caveat() doc.Line {
	var parts []doc.Line
	if !v.Complete {
		parts = append(parts, doc.Say(doc.Warn, v.shortfall()))
	}
	var failed []string
	for _, f := range v.Failures {
		failed = lists.AppendNew(failed, f.Subject)
	}
	if failed != nil {
		parts = append(parts, doc.Say(doc.Bad, strings.Join(failed, ", ")+" failed"))
	}
	for i, group := range v.findingGroups {
		parts = append(parts, doc.Line{markOf(i), {Text: " " + group.code}})
	}
	var line doc.Line
	for i, part := range parts {
		separator := doc.Span{Text: "; "}
		if i == 0 {
			separator = doc.Span{Text: "Caveats: ", Tone: doc.Strong}
		}
		line = append(append(line, separator), part...)
	}
	return line
}
