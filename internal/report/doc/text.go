package doc

import (
	"strings"

	"github.com/rivo/uniseg"

	"abreast/internal/report/printable"
)

// Text writes a document for a terminal of some width, in columns.
func Text(blocks []Block, width int, color bool) string {
	t := terminal{width: width, color: color}
	t.blocks(blocks, 0)
	return t.out.String()
}

type terminal struct {
	out   strings.Builder
	width int
	color bool
}

var escapes = map[Tone]string{Strong: "1", Soft: "2", Good: "1;32", Bad: "1;31", Warn: "33", Void: "2;9"}

func (t *terminal) blocks(blocks []Block, indent int) {
	var last Block
	for _, block := range blocks {
		switch b := block.(type) {
		case Heading:
			t.heading(b)
			indent = min(b.Level-1, 1) * 2
		case Line:
			t.wrapped(b, indent, indent)
		case Table:
			if _, ok := last.(Table); ok {
				t.out.WriteByte('\n')
			}
			t.table(b, indent)
		case Verbatim:
			t.verbatim(b, indent)
		case Card:
			if card, ok := last.(Card); ok && len(card.Blocks) > 0 {
				t.out.WriteByte('\n')
			}
			t.wrapped(append(Say(b.Tone, b.Badge).Add(Plain, "  "), b.Title...), indent, indent+4)
			t.blocks(b.Blocks, indent+4)
		}
		last = block
	}
}

func (t *terminal) heading(h Heading) {
	if t.out.Len() > 0 {
		t.out.WriteByte('\n')
	}
	t.wrapped(Say(Strong, h.Text).Add(Plain, "  ").Add(Soft, h.Aside), 0, 2)
}

func (t *terminal) verbatim(v Verbatim, indent int) {
	for _, line := range v.Lines() {
		for more := true; more; more = line != "" {
			var head string
			head, line = cut(line, t.width-indent-2)
			t.line(Say(Soft, "│ ").Add(Plain, head), indent)
		}
	}
}

// line writes printable spans as they are, less the spaces at their end.
func (t *terminal) line(line Line, indent int) {
	var out strings.Builder
	out.WriteString(strings.Repeat(" ", indent))
	for i := 0; i < len(line); {
		tone, text := line[i].Tone, ""
		for ; i < len(line) && line[i].Tone == tone; i++ {
			text += line[i].Text
		}
		if words := strings.TrimRight(text, " "); t.color && tone != Plain && words != "" {
			text = "\x1b[" + escapes[tone] + "m" + words + "\x1b[0m" + text[len(words):]
		}
		out.WriteString(text)
	}
	t.out.WriteString(strings.TrimRight(out.String(), " ") + "\n")
}

func (t *terminal) wrapped(line Line, first, rest int) {
	indent := first
	for _, part := range wrap(line, t.width-first, t.width-rest) {
		t.line(part, indent)
		indent = rest
	}
}

// wrap breaks a line at spaces, and within a word that fills a line by itself.
func wrap(line Line, room, nextRoom int) []Line {
	var lines []Line
	var current Line
	used := 0
	for _, span := range line {
		for word := range strings.SplitAfterSeq(printable.Line(span.Text), " ") {
			for used+uniseg.StringWidth(strings.TrimRight(word, " ")) > room && strings.TrimSpace(word) != "" {
				if used == 0 {
					var head string
					head, word = cut(word, room)
					current = append(current, Span{Text: head, Tone: span.Tone})
				}
				lines, current, used, room = append(lines, current), nil, 0, nextRoom
			}
			current = append(current, Span{Text: word, Tone: span.Tone})
			used += uniseg.StringWidth(word)
		}
	}
	return append(lines, current)
}

// cut splits a text after so many columns, but after one character at least.
func cut(text string, room int) (head, tail string) {
	tail = text
	for state := -1; tail != ""; {
		_, rest, width, next := uniseg.FirstGraphemeClusterInString(tail, state)
		if room -= width; room < 0 && tail != text {
			break
		}
		tail, state = rest, next
	}
	return text[:len(text)-len(tail)], tail
}
