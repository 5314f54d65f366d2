package report

import (
	"cmp"
	"fmt"
	"slices"

	"abreast/internal/lists"
	"abreast/internal/number"
	"abreast/internal/report/doc"
	"abreast/internal/sizing"
)

// Sizes answers in a line, shows what each subject needs beside what was measured, and says what was scaled.
func Sizes(r *sizing.Result, run Input) Conclusion {
	sized := slices.DeleteFunc(slices.Clone(r.Sizes), func(s sizing.Size) bool { return s.Cores == nil })
	blocks := []doc.Block{sizeLine(r, sized)}
	if len(sized) > 0 {
		blocks = append(blocks, doc.Line{}, sizeTable(r, sized), doc.Line{}, doc.Say(doc.Soft, fmt.Sprintf(
			"Only the last column was measured: the highest rate that held the thresholds. The rest is scaled from it, with %s to spare, as if copies of the subject added up.",
			number.Percent(sizing.Headroom))))
	}
	for _, s := range r.Sizes {
		if s.Refused != "" {
			blocks = append(blocks, doc.Say(doc.Warn, lists.Join(" in ", s.Subject, sizeCell(r, s))+" gets no size").Add(doc.Plain, ": "+s.Refused+"."))
		}
	}
	if caveat := newView(run).caveat(); caveat != nil {
		blocks = append(blocks, caveat)
	}
	return Conclusion{"size", r, append(blocks, doc.Say(doc.Plain, "The searches behind this: abreast report "+r.Results))}
}

// sizeCell names a size's cell, where there are several.
func sizeCell(r *sizing.Result, s sizing.Size) string {
	if !slices.ContainsFunc(r.Sizes, func(other sizing.Size) bool {
		return other.Workload != s.Workload || !slices.Equal(other.Params, s.Params)
	}) {
		return ""
	}
	return lists.Join(" ", s.Workload, s.Params.String())
}

func sizeLine(r *sizing.Result, sized []sizing.Size) doc.Line {
	rate := number.Short(r.Rate) + " requests a second"
	if len(sized) == 0 {
		return doc.Say(doc.Warn, "Nothing can be sized for "+rate+".")
	}
	byCores := func(a, b sizing.Size) int { return cmp.Compare(*a.Cores, *b.Cores) }
	least, most := slices.MinFunc(sized, byCores), slices.MaxFunc(sized, byCores)
	switch {
	case len(sized) == 1:
		return doc.Say(doc.Strong, fmt.Sprintf("For %s, %s needs %s cores and %s.", rate, least.Subject, coresOf(least), number.Format(*least.MemoryBytes, "bytes")))
	case sizeCell(r, least) != "":
		return doc.Say(doc.Strong, fmt.Sprintf("%s need from %s to %s cores, by the subject and the workload.", rate, number.Short(*least.Cores), number.Short(*most.Cores)))
	}
	return doc.Say(doc.Strong, fmt.Sprintf("For %s, %s needs %s cores, and %s %s.", rate, least.Subject, coresOf(least), most.Subject, coresOf(most)))
}

func coresOf(s sizing.Size) string {
	if s.AtMost {
		return "at most " + number.Short(*s.Cores)
	}
	return number.Short(*s.Cores)
}

func sizeTable(r *sizing.Result, sized []sizing.Size) doc.Table {
	ranged := func(main string, low, high *float64, unit string) doc.Cell {
		cell := plainCell(main)
		if low != nil {
			cell.Aside = doc.Say(doc.Soft, "("+number.Format(*low, unit)+" to "+number.Format(*high, unit)+")")
		}
		return cell
	}
	optional := func(value *float64) doc.Cell {
		if value == nil {
			return doc.Cell{}
		}
		return plainCell(number.Short(*value))
	}
	columns := []struct {
		title string
		cell  func(sizing.Size) doc.Cell
	}{
		{"cores", func(s sizing.Size) doc.Cell { return ranged(coresOf(s), s.Low, s.High, "") }},
		{"memory", func(s sizing.Size) doc.Cell {
			return ranged(number.Format(*s.MemoryBytes, "bytes"), s.MemoryLow, s.MemoryHigh, "bytes")
		}},
		{"dependencies' cores", func(s sizing.Size) doc.Cell { return optional(s.DependencyCores) }},
		{"a month", func(s sizing.Size) doc.Cell { return optional(s.MonthlyCost) }},
		{"measured", func(s sizing.Size) doc.Cell {
			return plainCell(number.Format(s.Measured.Capacity, "req/s") + " on " + number.Short(s.Measured.Cores) + map[bool]string{true: " core", false: " cores"}[s.Measured.Cores == 1])
		}},
	}
	table := doc.Table{Columns: []doc.Column{{Label: true}}}
	for _, s := range sized {
		table.Rows = append(table.Rows, doc.Row{Group: sizeCell(r, s), Cells: []doc.Cell{plainCell(s.Subject)}})
	}
	for _, column := range columns {
		if slices.ContainsFunc(sized, func(s sizing.Size) bool { return column.cell(s).Main != nil }) {
			table.Columns = append(table.Columns, wordsColumn(column.title))
			for i, s := range sized {
				table.Rows[i].Cells = append(table.Rows[i].Cells, column.cell(s))
			}
		}
	}
	return table
}
