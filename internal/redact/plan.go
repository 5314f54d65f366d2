package redact

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/result"
	"abreast/internal/study"
)

// ForCall finds the secrets in a command line and in the environment.
func ForCall(args []string) *Set { return ForPlan(&study.Plan{}, args) }

// ForPlan finds the secrets that are known before anything runs: those in a plan, in the command line
// that made it and in the environment.
func ForPlan(plan *study.Plan, args []string) *Set {
	f := &finder{values: map[string]bool{}, seen: map[string]bool{}, sentAs: map[string]secrecy{}, sentInHeader: map[string]bool{}, headers: map[string]bool{}}
	f.words(args)
	cells := slices.Concat(plan.Cells...)
	// One variable may be made of another, so the search is repeated until it follows no new one.
	for followed := -1; followed < len(f.sentAs)+len(f.sentInHeader); {
		followed = len(f.sentAs) + len(f.sentInHeader)
		rewrite(plan, f.visit)
	}
	for _, value := range plan.Outside {
		f.suspect(value)
	}
	for _, value := range plan.FileValues {
		if !commonSetting.MatchString(value) {
			f.suspect(value)
		}
		// In a file a dollar sign is text, though it would start a variable's name in a command.
		if text := study.Expand(value, os.LookupEnv); strings.Contains(text, "$") && !strings.Contains(text, "${") {
			f.values[text] = true
		}
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		f.variable(name, value)
		f.labelled(value)
		// Paths and the address are no secrets, and a log without them is of no use.
		if study.Mentions(f.commands.String(), name) && !filepath.IsAbs(value) && name != "HOST" && name != "PORT" {
			f.suspect(value)
		}
	}

	s := &Set{headers: f.headers, public: map[string]bool{"status": true}}
	maps.DeleteFunc(f.values, func(value string, _ bool) bool { return !s.worthHiding(value) })
	inNames := slices.DeleteFunc(slices.Collect(maps.Keys(f.values)), func(value string) bool { return !f.values[value] })
	s.inNames = newIndex(len(inNames), slices.Values(inNames))
	s.publish(plan, f)
	s.Add(slices.Collect(maps.Keys(f.values))...)
	s.written = slices.Collect(maps.Keys(s.values))
	indexed := map[*study.Table]bool{nil: true}
	for _, cell := range cells {
		if !indexed[cell.Table] {
			indexed[cell.Table] = true
			s.addColumns(cell.Table, f)
		}
	}
	return s
}

var word = regexp.MustCompile(`\w+`)

// publish fixes how each name is shown, in the plan's order, so that a resumed run shows the same.
// The words that remain in names are no secrets, even if a response or a password should equal one.
func (s *Set) publish(plan *study.Plan, f *finder) {
	names := []string{plan.Name}
	for _, metric := range result.Metrics {
		names = append(names, metric.Name)
	}
	for _, d := range plan.Dependencies {
		names = append(names, d.Name, d.Builtin)
	}
	names = append(names, plan.SubjectNames()...)
	steps := slices.Clone(plan.Checks)
	for _, cell := range slices.Concat(plan.Cells...) {
		names, steps = append(names, cell.Name), slices.Concat(steps, cell.AllSteps(), cell.Login, cell.Setup)
		for _, p := range cell.Params {
			if len(p.Value) >= shortest && f.secrecyOf(p.Name).covers(p.Value) && f.has(p.Value) && s.aliases[p.Value] == "" {
				s.alias(p.Value, Blank)
			}
			names = append(names, p.Name, p.Value)
		}
	}
	for _, step := range steps {
		names = append(names, step.Name, step.Request)
	}
	for _, name := range names {
		for _, w := range word.FindAllString(s.Name(name), -1) {
			s.public[w] = !looksRandom(w)
		}
	}
}

func (s *Set) addColumns(table *study.Table, f *finder) {
	for column, name := range table.Columns {
		level := max(f.secrecyOf(name), when(f.sentInHeader[name], secret))
		if level == harmless {
			continue
		}
		s.columns = append(s.columns, newIndex(table.Len(), func(yield func(string) bool) {
			var row []string
			for n := range table.Len() {
				row = table.Row(n, row[:0])
				if value := strings.TrimSpace(row[column]); s.worthHiding(value) && level.covers(value) && !yield(value) {
					return
				}
			}
		}))
	}
}

// finder collects secrets from the texts that a user wrote.
type finder struct {
	// values holds every secret found, with true for one that is hidden even in a name.
	values map[string]bool
	// sentAs holds the variables that stand where a secret does, as in "?key=${k}", and
	// sentInHeader those in any header that is not harmless.
	sentAs       map[string]secrecy
	sentInHeader map[string]bool
	headers      map[string]bool
	seen         map[string]bool
	commands     strings.Builder
}

var commandFields = []string{"Run", "Fetch", "Build", "Package", "BeforeStart", "AfterStop"}

// visit looks at one text of a plan, and leaves it as it is.
func (f *finder) visit(at site, text string) string {
	switch {
	case at.field == "Description":
		return text
	case at.field == "Headers" && at.owner == reflect.TypeFor[study.Step]():
		f.header(at.key, text)
	case at.field == "Env" || at.field == "Vars" || at.field == "Value":
		f.variable(at.key, text)
	}
	for _, picked := range withEachPick(text) {
		f.visit(at, picked)
	}
	isCommand := slices.Contains(commandFields, at.field)
	if seen := at.field + text[:min(len(text), longestSearched)]; !f.seen[seen] {
		f.seen[seen] = true
		f.labelled(text[:min(len(text), longestSearched)])
		if isCommand {
			f.commands.WriteString(text + "\n")
		}
		if isCommand || at.field == "Env" {
			f.words(shellWords(text))
		}
	}
	return text
}

// withEachPick writes a template out so that every choice of each ${pick(…)} is in one of the texts,
// since a choice is a secret wherever a value in its place would be. It is empty if there is no pick.
func withEachPick(template string) (texts []string) {
	parts, _ := study.ParseTemplate(template[:min(len(template), longestSearched)]) // a text that is no template has no pick
	most := 0
	for _, part := range parts {
		if part.Name == study.FuncPick {
			most = max(most, len(part.Args))
		}
	}
	for i := range most {
		var text strings.Builder
		for _, part := range parts {
			if text.WriteString(part.Text); part.Name == study.FuncPick && part.Args != nil {
				text.WriteString(part.Args[i%len(part.Args)])
			}
		}
		texts = append(texts, text.String())
	}
	return texts
}

func (f *finder) has(value string) bool { _, ok := f.values[value]; return ok }

func (f *finder) secrecyOf(variable string) secrecy {
	return max(secrecyOf(variable), f.sentAs[variable])
}

var reference = regexp.MustCompile(`\$\{([^}]+)\}|\$(\w+)`)

// add takes a value whose name says that it is a secret, and follows the variables in it.
func (f *finder) add(level secrecy, value string) {
	if level == harmless {
		return
	}
	for _, m := range reference.FindAllStringSubmatch(value, -1) {
		f.sentAs[m[1]+m[2]] = max(f.sentAs[m[1]+m[2]], level)
	}
	if level.covers(value) {
		for _, part := range literalParts(value) {
			f.values[part] = f.values[part] || !plainWord.MatchString(part)
		}
	}
}

// suspect takes a value that may be a secret or may be anything else.
func (f *finder) suspect(value string) {
	for _, part := range literalParts(value) {
		f.values[part] = f.values[part] || looksRandom(part)
	}
}

// literalParts gives a value and its parts, without those that only name a variable.
func literalParts(value string) []string {
	parts := partsOf(strings.TrimSpace(value))
	if pieces := reference.Split(value, -1); len(pieces) > 1 {
		for _, piece := range pieces {
			parts = append(parts, slices.DeleteFunc(partsOf(piece), func(part string) bool { return !looksRandom(part) })...)
		}
	}
	return slices.DeleteFunc(parts, isReference)
}

func (f *finder) variable(name, value string) {
	if !isWorkingDirectory(name, value) {
		f.add(f.secrecyOf(name), value)
	}
	if f.sentInHeader[name] {
		f.inHeader(value)
	}
}

func (f *finder) header(name, value string) {
	if SecretHeader(name) {
		f.headers[strings.ToLower(name)] = true
		f.add(secrecyOf(name), value)
		f.inHeader(value)
	}
}

func (f *finder) inHeader(value string) {
	f.suspect(value)
	for _, m := range reference.FindAllStringSubmatch(value, -1) {
		f.sentInHeader[m[1]+m[2]] = true
	}
}

func (f *finder) labelled(text string) {
	for _, l := range findLabelled(text, nil) {
		f.add(l.secrecy, text[l.start:l.end])
	}
}

var (
	setting    = regexp.MustCompile(`(?s)^([\w.-]+)=(.*)`)
	headerLine = regexp.MustCompile(`^(?:-H=?|--header=)?([\w-]+):(.*)`)
)

// words looks at the words of a command, which may hold further commands.
func (f *finder) words(words []string) {
	previous := ""
	for _, w := range words {
		f.labelled(w)
		if m := headerLine.FindStringSubmatch(w); m != nil && (previous == "-H" || previous == "--header" || w[0] == '-') {
			f.header(m[1], strings.TrimSpace(m[2]))
		} else if inner := shellWords(w); len(inner) > 1 && len(inner[0]) < len(w) {
			f.words(inner)
		}
		if m := setting.FindStringSubmatch(w); m != nil && !strings.ContainsAny(m[2], " &") {
			f.variable(m[1], m[2])
		} else if m != nil && (m[1][0] == '-' || Named(m[1])) {
			f.add(secrecyOf(m[1]), m[2])
		}
		if _, password, ok := strings.Cut(w, ":"); ok && (previous == "-u" || previous == "--user") {
			f.add(secret, password)
		} else if strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") && !strings.HasPrefix(w, "-") {
			f.add(secrecyOf(previous), w)
		}
		previous = w
	}
}

var (
	shellPiece = regexp.MustCompile(`'[^']*'|"(?:[^"\\]|\\.)*"|\\.`)
	shellWord  = regexp.MustCompile(`(?:` + shellPiece.String() + `|[^\s'"\\;|&])+`)
	inQuotes   = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`, "\\`", "`")
)

// shellWords splits a command and takes the quotes off its words. It expands nothing.
func shellWords(command string) []string {
	words := shellWord.FindAllString(command, -1)
	for i, w := range words {
		words[i] = shellPiece.ReplaceAllStringFunc(w, func(piece string) string {
			switch piece[0] {
			case '\\':
				return piece[1:]
			case '"':
				return inQuotes.Replace(piece[1 : len(piece)-1])
			}
			return piece[1 : len(piece)-1]
		})
	}
	return words
}
