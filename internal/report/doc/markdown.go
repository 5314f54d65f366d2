package doc

import (
	"html"
	"regexp"
	"strings"

	"abreast/internal/report/chart"
	"abreast/internal/report/printable"
)

// Markdown writes a document in GitHub's flavour. It calls keep with each chart, for the path of its
// file. Where keep is nil, charts are left out.
func Markdown(blocks []Block, keep func(chart.Chart) string) string {
	return strings.TrimRight(markdown{keep}.blocks(blocks), "\n") + "\n"
}

type markdown struct{ keep func(chart.Chart) string }

// blocks leaves out a heading or a fold that has nothing under it, as happens without charts.
func (m markdown) blocks(blocks []Block) string {
	var out strings.Builder
	pending := ""
	for _, block := range blocks {
		text := m.block(block)
		heading, isHeading := block.(Heading)
		switch {
		case isHeading && heading.Level > 2:
			pending = text + "\n\n"
		case isHeading:
			pending = ""
			out.WriteString(text + "\n\n")
		case text != "":
			out.WriteString(pending + text + "\n\n")
			pending = ""
		}
	}
	return out.String()
}

func (m markdown) block(block Block) string {
	switch b := block.(type) {
	case Heading:
		text := strings.Repeat("#", b.Level) + " " + escapeMarkdown(b.Text)
		if b.Aside != "" {
			text += "\n\n" + paragraph(Say(Plain, b.Aside))
		}
		return text
	case Line:
		return paragraph(b)
	case Table:
		return markdownTable(b)
	case Verbatim:
		text, fence := strings.Join(b.Lines(), "\n"), "```"
		for strings.Contains(text, fence) {
			fence += fence
		}
		return fence + "text\n" + text + "\n" + fence
	case Charts:
		var images []string
		for _, c := range b {
			if m.keep != nil {
				images = append(images, "!["+escapeMarkdown(c.Name())+"]("+m.keep(c)+")")
			}
		}
		return strings.Join(images, "\n")
	case Card:
		title := paragraph(append(Say(Strong, b.Badge).Add(Plain, " · "), b.Title...))
		return strings.TrimRight(title+"\n\n"+m.blocks(b.Blocks), "\n")
	case Fold:
		if body := m.blocks(b.Blocks); body != "" {
			return "<details><summary>" + html.EscapeString(printable.Line(b.Title)) + "</summary>\n\n" + body + "</details>"
		}
	}
	return ""
}

var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", `*`, `\*`, `_`, `\_`, `[`, `\[`, `]`, `\]`, `|`, `\|`, `~`, `\~`, `#`, `\#`, `$`, `\$`,
	`<`, `&lt;`, `>`, `&gt;`, `&`, `&amp;`,
)

func escapeMarkdown(text string) string { return markdownEscaper.Replace(printable.Line(text)) }

// listStart matches what would make a list or a rule of a paragraph.
var listStart = regexp.MustCompile(`^(\d*)([-+=]|[.)](?: |$))`)

func paragraph(line Line) string {
	return listStart.ReplaceAllString(strings.TrimSpace(inline(line)), `$1\$2`)
}

func inline(line Line) string {
	var out strings.Builder
	for _, span := range line {
		text := escapeMarkdown(span.Text)
		mark := map[Tone]string{Strong: "**", Good: "**", Bad: "**", Void: "~~"}[span.Tone]
		if words := strings.TrimSpace(text); mark != "" && words != "" {
			text = strings.Replace(text, words, mark+words+mark, 1)
		}
		out.WriteString(text)
	}
	return out.String()
}

// markdownTable gives groups a column of their own, since no cell can span others.
func markdownTable(t Table) string {
	var out strings.Builder
	grouped := len(t.Rows) > 0 && t.Rows[0].Group != ""
	rule := ""
	if grouped {
		out.WriteString("| ")
		rule = "| --- "
	}
	for _, c := range t.Columns {
		head := inline(c.Main)
		if len(c.Aside) > 0 {
			head += " (" + inline(c.Aside) + ")"
		}
		out.WriteString("| " + head + " ")
		if c.Label || c.Words {
			rule += "| --- "
		} else {
			rule += "| --: "
		}
	}
	out.WriteString("|\n" + rule + "|")
	group := ""
	for _, row := range t.Rows {
		out.WriteString("\n")
		if row.Group != group {
			group = row.Group
			out.WriteString("| " + escapeMarkdown(group) + " ")
		} else if grouped {
			out.WriteString("| ")
		}
		for _, cell := range row.Cells {
			out.WriteString("| " + inline(cell.joined()) + " ")
		}
		out.WriteString("|")
	}
	return out.String()
}
