package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/analysis"
	"abreast/internal/bisect"
	"abreast/internal/lists"
	"abreast/internal/number"
	"abreast/internal/report/doc"
)

// bisection gives a bisection's result its words.
type bisection struct {
	*bisect.Result
	// latest is the last run that was a test: a confirmation, or else that of the two ends.
	latest Input
}

// Bisection answers in a line, shows the commits that were tried, and says what to do.
func Bisection(r *bisect.Result, latest Input) Conclusion {
	b := bisection{r, latest}
	blocks := b.answer()
	if len(r.Steps) > 1 {
		blocks = append(blocks, doc.Line{}, b.table())
	}
	blocks = append(blocks, doc.Line{})
	for _, advice := range b.advice() {
		blocks = append(blocks, doc.Say(doc.Plain, advice))
	}
	return Conclusion{"bisect", r, blocks}
}

func (b bisection) suspect() bisect.Commit { return b.Suspects[len(b.Suspects)-1] }

func (b bisection) answer() []doc.Block {
	say := func(tone doc.Tone, lead, rest string) []doc.Block {
		return []doc.Block{doc.Say(tone, lead).Add(doc.Plain, " "+rest)}
	}
	if b.Before == nil {
		lead, tone := "No commit is named.", doc.Warn
		if b.Outcome == bisect.None {
			lead, tone = "No commit is to blame.", doc.Good
		}
		return say(tone, lead, fmt.Sprintf("%s was compared with %s, %s earlier. %s", b.Bad.Short, b.Good.Short, number.Plural(b.Count, "commit"), b.Gate.Sentence))
	}
	suspect := b.suspect()
	switch b.Outcome {
	case bisect.Found:
		return append(say(doc.Bad, suspect.Short+" is the first bad commit:", suspect.Title+" ("+suspect.Author+")"),
			doc.Say(doc.Plain, b.evidence("Against its parent")))
	case bisect.Ambiguous:
		return append(say(doc.Warn, fmt.Sprintf("The first bad commit is one of the %d in %s..%s,", len(b.Suspects), b.Before.Short, suspect.Short),
			"and only the last of them can be measured."), doc.Say(doc.Plain, b.evidence("Over all of them")))
	case bisect.Spread:
		return append(say(doc.Warn, "The loss is spread over several commits,", "so none is named."),
			doc.Say(doc.Plain, b.evidence(fmt.Sprintf("It builds up past the limit near %s, but against %s", suspect.Short, b.Before.Short))))
	case bisect.Unfinished:
		return say(doc.Warn, "The search did not finish.", fmt.Sprintf("So far it points to the %s in %s..%s.", number.Plural(len(b.Suspects), "commit"), b.Before.Short, suspect.Short))
	}
	return append(say(doc.Warn, "No commit is named.", fmt.Sprintf("%s is worse than %s, and the search pointed to %s, but that was not confirmed.", b.Bad.Short, b.Good.Short, suspect.Short)),
		doc.Say(doc.Plain, b.evidence("Against "+b.Before.Short)))
}

// evidence is a sentence on what the confirmation showed.
func (b bisection) evidence(lead string) string {
	if b.Fault != nil {
		at := slices.IndexFunc(b.latest.Summary.Findings, func(f analysis.Finding) bool { return f.Code == b.Fault.Code })
		if at < 0 {
			return lead + ", there is no " + b.Fault.Code + "."
		}
		return lead + ", there is the fault " + b.Fault.Code + ": " + b.latest.Summary.Findings[at].Message
	}
	if b.Change == nil {
		return ""
	}
	text, interval := b.words(b.Change)
	return fmt.Sprintf("%s, %s is %s (%s).", lead, b.followed(), text, lists.Join(", ", interval, "in "+number.Plural(b.Change.Rounds, "round")))
}

// followed names the figure that the search followed, such as "the throughput of read size=7".
func (b bisection) followed() string {
	return lists.Join(" of ", "the "+metricOf(string(b.Metric), "").Title, whereOf(analysis.Measure{Workload: b.Workload, Params: b.Params}))
}

// words writes a change, and its interval.
func (b bisection) words(change *bisect.Change) (estimate, interval string) {
	c := &analysis.Comparison{Measure: analysis.Measure{Metric: string(b.Metric)}, Ratio: change.Ratio, Difference: change.Difference, Low: change.Low, High: change.High}
	return amount(c, estimateOf(c)), changeInterval(c)
}

func (b bisection) table() doc.Table {
	heading := "against " + b.Good.Short
	if b.Fault == nil {
		heading = metricOf(string(b.Metric), "").Title + " " + heading
	}
	table := doc.Table{Columns: []doc.Column{
		{Cell: doc.Cell{Main: doc.Say(doc.Soft, "#")}},
		wordsColumn("commit"), {Cell: doc.Cell{Main: doc.Say(doc.Soft, heading)}}, wordsColumn(""), wordsColumn(""),
	}}
	table.Columns[4].Optional = true
	for _, step := range b.Steps {
		var figure doc.Cell
		side := doc.Say(doc.Good, "good")
		if step.Change != nil {
			text, interval := b.words(step.Change)
			if figure.Main = doc.Say(doc.Plain, text); interval != "" {
				figure.Aside = doc.Say(doc.Soft, "("+interval+")")
			}
		}
		switch {
		case step.Skipped != "":
			side = doc.Say(doc.Warn, "skipped")
		case step.Hash == string(b.Commit):
			side = doc.Say(doc.Bad, "first bad")
		case b.Outcome == bisect.Spread:
			side = nil // no line divides a loss that builds up
		case step.Bad:
			side = doc.Say(doc.Bad, "bad")
		}
		table.Rows = append(table.Rows, doc.Row{Cells: []doc.Cell{
			plainCell(strconv.Itoa(step.Number)), plainCell(step.Short), figure, {Main: side}, {Main: doc.Say(doc.Soft, shortTitle(step.Title))},
		}})
	}
	return table
}

// shortTitle fits a commit's title into a table.
func shortTitle(title string) string {
	const most = 36
	if runes := []rune(title); len(runes) > most {
		return strings.TrimSpace(string(runes[:most-1])) + "…"
	}
	return title
}

func (b bisection) advice() (advice []string) {
	const longer = "To measure for longer, run the same command with: --resume --budget 10m"
	switch b.Outcome {
	case bisect.None:
		advice = append(advice, "If you saw a loss, start from an older commit, lower --fail-if-worse, or add the request that got slower to the study.")
	case bisect.Found:
		suspect := b.suspect()
		if advice = append(advice, "To see the change: git show "+suspect.Short); suspect.Merge {
			advice = []string{fmt.Sprintf("It is a merge. To search the branch that it brought in: abreast bisect %s^1..%[1]s^2", suspect.Short)}
		}
	case bisect.Ambiguous:
		skipped := b.Steps[slices.IndexFunc(b.Steps, func(step bisect.Step) bool { return step.Hash == b.Suspects[0].Hash })]
		advice = append(advice, skipped.Short+" was skipped: "+skipped.Skipped, fmt.Sprintf("To read them together: git log -p %s..%s", b.Before.Short, b.suspect().Short))
	case bisect.Spread:
		advice = append(advice, fmt.Sprintf("To chart every commit: abreast run --revs %s..%s", b.Good.Short, b.Bad.Short))
	case bisect.Unclear:
		if b.latest.Record.Run.Stopping == nil {
			advice = append(advice, "To measure until that is settled, run it again with: --rounds auto")
		} else if b.Gate.Judged {
			advice = append(advice, longer)
		}
	}
	if b.Fault != nil && b.Fault.Code == "unequal-answers" {
		advice = append(advice, "If the responses were meant to change, look for a loss of speed with: --allow-changed-answers")
	}
	if b.Spread && b.Outcome != bisect.Spread {
		advice = append(advice, "That is only a part of the loss, which is spread over several commits.")
	}
	if b.Next != "" {
		advice = append(advice, "To search where the most of the rest lies: abreast bisect "+b.Next)
	}
	return append(advice, "The figures behind this: abreast report "+b.Results)
}
