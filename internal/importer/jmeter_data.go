package importer

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/number"
	"abreast/internal/study"
)

// source is a counter or a CSV file: rows, of which each iteration takes the next.
type source struct {
	columns []string
	rows    [][]string
}

func (p *plan) readSource(e *element) {
	var found source
	var err error
	switch e.tag {
	case "CounterConfig":
		found = p.readCounter(e)
	case "CSVDataSet":
		found, err = p.readCSV(e)
	}
	if err != nil {
		p.leaveOut(e, err.Error())
		return
	}
	for i, column := range found.columns {
		column = strings.TrimSpace(column)
		found.columns[i] = unique(variableName(column), "_", func(name string) bool {
			return slices.Contains(slices.Collect(maps.Values(p.known)), name)
		})
		p.known[column] = found.columns[i]
	}
	p.group.sources = append(p.group.sources, found)
}

var zeroPadded = regexp.MustCompile(`^([^0#.,']*)(0+)$`)

// longestCounter is the most values that a counter's table holds.
const longestCounter = 10_000

func (p *plan) readCounter(e *element) source {
	name := p.expand(e.get("CounterConfig.name"))
	start, step := p.number(e, "CounterConfig.start", 0), p.number(e, "CounterConfig.incr", 0)
	end := p.number(e, "CounterConfig.end", 1<<62)
	if step < 0 || step > 0 && (end-start)/step >= longestCounter {
		p.note("%s becomes ${seq}, which is unique to an iteration but keeps no start, step, end or format.", e)
		p.known[name] = study.VarSeq
		return source{}
	}
	if e.is("CounterConfig.per_user") {
		p.note("%s counts for each user; here all share it.", e)
	}
	format := p.expand(e.get("CounterConfig.format"))
	m := zeroPadded.FindStringSubmatch(format)
	if m == nil {
		if m = make([]string, 3); format != "" {
			p.note("The number format of %s is left out.", e)
		}
	}
	counter := source{columns: []string{name}}
	for i := 0.0; i == 0 || step > 0 && start+i*step <= end && i < longestCounter; i++ {
		counter.rows = append(counter.rows, []string{fmt.Sprintf("%s%0*d", m[1], len(m[2]), int64(start+i*step))})
	}
	return counter
}

func (p *plan) readCSV(e *element) (source, error) {
	path := strings.TrimSpace(p.expand(e.get("filename")))
	text, err := p.decodeFile(path, study.MaxDataBytes, strings.TrimSpace(p.expand(e.get("fileEncoding"))))
	if err != nil {
		return source{}, err
	}
	delimiter := cmp.Or(strings.ReplaceAll(p.expand(e.get("delimiter")), `\t`, "\t"), ",")
	rows, err := splitRows(text, delimiter, e.is("quotedData"))
	if err != nil {
		return source{}, err
	}
	table := source{rows: rows}
	if names := p.expand(e.get("variableNames")); names != "" {
		table.columns = strings.Split(names, ",")
	}
	if len(rows) > 0 && (table.columns == nil || e.is("ignoreFirstLine")) {
		if table.rows = rows[1:]; table.columns == nil {
			table.columns = rows[0]
		}
	}
	if len(table.rows) == 0 {
		return source{}, errors.New("its file has no rows")
	}
	for i, row := range table.rows {
		if len(row) < len(table.columns) {
			return source{}, fmt.Errorf("row %d of its file has %s for %s", i+1, number.Plural(len(row), "value"), number.Plural(len(table.columns), "variable"))
		}
	}
	if mode := e.get("shareMode"); !e.is("recycle") || strings.HasSuffix(mode, ".thread") {
		p.note("All users share the rows of %s, which start again after the last.", e)
	}
	return table, nil
}

func splitRows(text, delimiter string, quoted bool) (rows [][]string, err error) {
	if quoted {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord = []rune(delimiter)[0], -1
		return reader.ReadAll()
	}
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		rows = append(rows, strings.Split(line, delimiter))
	}
	return rows, nil
}

func (g *group) usedSources() []source {
	used := g.uses()
	return slices.DeleteFunc(slices.Clone(g.sources), func(s source) bool {
		return !slices.ContainsFunc(s.columns, func(column string) bool { return slices.Contains(used, column) })
	})
}

// writeData joins the group's sources in one table, long enough for all to come round together.
func (p *plan) writeData() error {
	sources := p.group.usedSources()
	if len(sources) == 0 {
		return nil
	}
	length, longest := 1, 0
	var header []string
	for _, s := range sources {
		header = append(header, s.columns...)
		length, longest = min(length/gcd(length, len(s.rows))*len(s.rows), maxRows+1), max(longest, len(s.rows))
	}
	if length > maxRows {
		length = longest
		p.note("The counters and CSV files of the workload %s all start again after %d rows.", p.group.name, length)
	}
	rows := [][]string{header}
	for i := range length {
		var row []string
		for _, s := range sources {
			row = append(row, s.rows[i%len(s.rows)][:len(s.columns)]...)
		}
		rows = append(rows, row)
	}
	var out bytes.Buffer
	err := csv.NewWriter(&out).WriteAll(rows)
	p.group.data = p.addFile(p.group.name+"-data.csv", out.Bytes())
	return err
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
