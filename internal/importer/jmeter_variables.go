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

	"abreast/internal/study"
)

var (
	// templateBlank is what one of JMeter's own templates has in place of a value.
	templateBlank = regexp.MustCompile(`^\[=\w+\]$`)
	functionCall  = regexp.MustCompile(`(?s)^__(\w+)(?:\((.*)\))?$`)
	// innermost is a ${…} with no other inside.
	innermost = regexp.MustCompile(`\\?\$\{((?:[^${}]|\$[^{}])*)\}`)
)

// define reads user defined variables, which hold for the whole plan wherever they stand.
func (p *plan) define(e *element) {
	for _, argument := range e.arguments() {
		name, value := strings.TrimSpace(argument.get("Argument.name")), p.expand(argument.get("Argument.value"))
		if templateBlank.MatchString(value) {
			p.note("The variable %s is a template's blank, %s, and is taken as empty: fill in the request.", name, value)
			value = ""
		}
		if slices.ContainsFunc(references(value), func(used string) bool { return !p.asksFor(used) }) {
			p.note("The variable %s is worked out once in JMeter; here it is at each use.", name)
		}
		p.constants[name] = p.hide(name, value, "plan's variable")
	}
}

// expand writes out constants and properties, and turns other variables and functions into references.
func (p *plan) expand(text string) string {
	const opening = "\x01" // stands for a literal "${" meanwhile; XML cannot hold it
	for depth := 0; depth < 10 && len(text) < study.MaxFileBytes && innermost.MatchString(text); depth++ {
		text = innermost.ReplaceAllStringFunc(text, func(found string) string {
			if found[0] == '\\' {
				return opening + found[3:]
			}
			return strings.ReplaceAll(p.value(found[2:len(found)-1]), "${", opening)
		})
	}
	return strings.ReplaceAll(text, opening, "${")
}

func (p *plan) value(name string) string {
	name = strings.TrimSpace(name)
	if known, ok := p.known[name]; ok {
		return reference(known)
	}
	if constant, ok := p.constants[name]; ok {
		return constant
	}
	holds, variable := "the plan's variable "+name+", which nothing converted sets before its use", name
	if m := functionCall.FindStringSubmatch(name); m != nil {
		args := strings.Split(m[2], ",")
		if value, ok := p.function(m[1], append(args, "", "")); ok {
			return value
		}
		// Its arguments may be secrets.
		holds, variable = "a value for the function __"+m[1]+", which is not converted", m[1]
	}
	if p.unset[name] == "" {
		p.unset[name] = p.environment(p.newVariable(variable), holds)
	}
	return p.unset[name]
}

// function gives what stands for a call, whose args are padded to at least three.
func (p *plan) function(name string, args []string) (string, bool) {
	first, second := strings.TrimSpace(args[0]), strings.TrimSpace(args[1])
	call := func(function string, args ...string) (string, bool) {
		inside := function + "(" + strings.Join(args, ",") + ")"
		_, err := study.ParseTemplate("${" + inside + "}")
		return reference(inside), err == nil
	}
	switch name {
	case "P", "property":
		value := second
		if name == "property" {
			value = strings.TrimSpace(args[2])
		}
		if value == "" {
			return p.value(first), true
		}
		p.note("The property %s has its default value.", first)
		return p.hide(first, value, "plan's property"), true
	case "UUID":
		return reference(study.VarUUID), true
	case "threadNum":
		return reference(study.VarUser), true
	case "time":
		return reference(study.VarNow), first == ""
	case "counter":
		p.note("__counter becomes ${seq}, which is unique to an iteration but has gaps.")
		return reference(study.VarSeq), true
	case "Random":
		return call(study.FuncRandom, first, second)
	case "RandomString":
		if second != "" {
			p.note("__RandomString gives letters and digits, not its own choice of characters.")
		}
		return call(study.FuncRandomText, first)
	}
	return "", false
}

// variableName makes a name that a template allows, and that is not one of its own.
func variableName(name string) string {
	name = identifier(name, "_")
	if name == "" || name[0] <= '9' || slices.Contains([]string{study.VarSeq, study.VarUUID, study.VarUser, study.VarNow, study.VarI}, name) {
		return "my_" + name
	}
	return name
}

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
	content, err := p.readFile(strings.TrimSpace(p.expand(e.get("filename"))), study.MaxDataBytes)
	if err != nil {
		return source{}, err
	}
	text, err := readText(bytes.NewReader(content))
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
			return source{}, fmt.Errorf("row %d of its file has %s for %s", i+1, count(len(row), "value"), count(len(table.columns), "variable"))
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
		length, longest = min(length/gcd(length, len(s.rows))*len(s.rows), MaxRows+1), max(longest, len(s.rows))
	}
	if length > MaxRows {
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
