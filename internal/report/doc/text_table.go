package doc

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"abreast/internal/report/printable"
)

const (
	// gap is the space between columns.
	gap = 2
	// leastLabel is the width down to which labels are wrapped to keep a table in one piece.
	leastLabel = 22
)

// textColumn is a column as a terminal lays it out: the figures end on one line, and their asides
// start on one.
type textColumn struct {
	Column
	index       int
	main, aside int
}

func (c textColumn) left() bool { return c.Label || c.Words }

func (c textColumn) body() int { return c.main + min(c.aside, 1) + c.aside }

func (c textColumn) width() int {
	return max(c.body(), lineWidth(c.Main), lineWidth(c.Aside))
}

func lineWidth(line Line) int { return uniseg.StringWidth(printable.Line(line.String())) }

// joined sets a cell's parts on one line.
func (c Cell) joined() Line {
	if len(c.Aside) == 0 {
		return c.Main
	}
	return append(c.Main.Add(Plain, " "), c.Aside...)
}

// table drops optional columns that don't fit, and continues the others in further tables.
func (t *terminal) table(table Table, indent int) {
	var labels, others []textColumn
	grouped := slices.ContainsFunc(table.Rows, func(r Row) bool { return r.Group != "" })
	room := t.width - indent + gap
	if grouped {
		room -= 2
	}
	for i, column := range table.Columns {
		c := textColumn{Column: column, index: i}
		for _, row := range table.Rows {
			if cell := row.Cells[i]; c.left() {
				c.main = max(c.main, lineWidth(cell.joined()))
			} else {
				c.main, c.aside = max(c.main, lineWidth(cell.Main)), max(c.aside, lineWidth(cell.Aside))
			}
		}
		if c.Label {
			labels = append(labels, c)
		} else {
			others = append(others, c)
		}
	}
	labelRoom := min(total(labels), room*2/5)
	for i := len(others) - 1; i >= 0 && total(labels)+total(others) > room; i-- {
		if others[i].Optional {
			others = slices.Delete(others, i, i+1)
		}
	}
	if spare := room - total(others); spare >= min(total(labels), leastLabel) {
		labelRoom = min(total(labels), spare)
	}
	for first := true; len(others) > 0; first = false {
		n := 1
		for n < len(others) && labelRoom+total(others[:n+1]) <= room {
			n++
		}
		if !first {
			t.out.WriteByte('\n')
		}
		columns := slices.Concat(labels, others[:n])
		widths := make([]int, len(columns))
		for i, c := range columns {
			widths[i] = min(c.width(), room-labelRoom-gap)
			if c.Label && labelRoom < total(labels) {
				widths[i] = min(c.width(), labelRoom/len(labels)-gap)
			} else if c.Label {
				widths[i] = c.width()
			}
		}
		t.part(table.Rows, columns, widths, indent, grouped)
		others = others[n:]
	}
}

func total(columns []textColumn) int {
	sum := 0
	for _, c := range columns {
		sum += c.width() + gap
	}
	return sum
}

func (t *terminal) part(rows []Row, columns []textColumn, widths []int, indent int, grouped bool) {
	inner := indent
	if grouped {
		inner += 2
	}
	cells := make([]Line, len(columns))
	for _, heading := range []func(Column) Line{func(c Column) Line { return c.Main }, func(c Column) Line { return c.Aside }} {
		filled := false
		for i, c := range columns {
			cells[i] = heading(c.Column)
			filled = filled || lineWidth(cells[i]) > 0
		}
		if filled {
			t.row(cells, widths, inner)
		}
	}
	group := ""
	for _, row := range rows {
		if row.Group != group {
			group = row.Group
			t.wrapped(Say(Soft, group), indent, indent)
		}
		for i, c := range columns {
			cell := row.Cells[c.index]
			cells[i] = cell.joined()
			if !c.left() && c.body() <= widths[i] {
				cells[i] = append(Say(Plain, strings.Repeat(" ", c.main-lineWidth(cell.Main))), cells[i]...)
			}
		}
		t.row(cells, widths, inner)
	}
}

// row writes cells side by side, on as many lines as the fullest needs.
func (t *terminal) row(cells []Line, widths []int, indent int) {
	parts, height := make([][]Line, len(cells)), 0
	for i, cell := range cells {
		parts[i] = wrap(cell, widths[i], widths[i])
		height = max(height, len(parts[i]))
	}
	for y := range height {
		var line Line
		end := 0
		for i, part := range parts {
			if y < len(part) {
				line = append(line, part[y]...)
			}
			end += widths[i] + gap
			line = append(line, Span{Text: strings.Repeat(" ", max(end-lineWidth(line), 0))})
		}
		t.line(line, indent)
	}
}
