package study

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Part is a piece of a template: a literal text, a variable, or a function with its arguments.
type Part struct {
	Text string
	// Name is empty for a literal text.
	Name string
	// Args is nil for a variable.
	Args []string
}

// The variables that every request has.
const (
	VarSeq  = "seq"  // unique to an iteration in the whole run
	VarUUID = "uuid" // random, the same throughout an iteration
	VarUser = "user" // the connection's number, from 1
	VarNow  = "now"  // Unix time in milliseconds
	VarI    = "i"    // in a repeated step, from 1
)

// The functions, which give a new value at each use.
const (
	FuncRandom     = "random"      // random(LOW,HIGH): a whole number, both ends included
	FuncRandomText = "random_text" // random_text(N): letters and digits
	FuncPick       = "pick"        // pick(A,B,…): one of them
)

const maxRandomText = 1 << 20

var (
	namePattern = regexp.MustCompile(`^[\pL_][\pL\d_ .-]*$`)
	callPattern = regexp.MustCompile(`^(\w+)\((.*)\)$`)
)

// ParseTemplate splits a text at each ${NAME} and ${FUNCTION(ARGS)}. "$${" stands for a literal "${".
func ParseTemplate(text string) ([]Part, error) {
	var parts []Part
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			parts = append(parts, Part{Text: literal.String()})
			literal.Reset()
		}
	}
	for {
		before, after, found := strings.Cut(text, "${")
		if escaped, ok := strings.CutSuffix(before, "$"); found && ok {
			literal.WriteString(escaped + "${")
			text = after
			continue
		}
		literal.WriteString(before)
		if !found {
			flush()
			return parts, nil
		}
		inside, rest, closed := strings.Cut(after, "}")
		if !closed {
			return nil, fmt.Errorf("a ${ is not closed: add the }, or write $${ for the text itself")
		}
		part, err := parsePart(strings.TrimSpace(inside))
		if err != nil {
			return nil, err
		}
		flush()
		parts, text = append(parts, part), rest
	}
}

func parsePart(inside string) (Part, error) {
	if namePattern.MatchString(inside) {
		return Part{Name: inside}, nil
	}
	m := callPattern.FindStringSubmatch(inside)
	if m == nil {
		return Part{}, fmt.Errorf("${%s} is not a variable: write a name, or $${ for the text itself", inside)
	}
	part := Part{Name: m[1], Args: strings.Split(m[2], ",")}
	var numbers []int64
	for i, arg := range part.Args {
		part.Args[i] = strings.TrimSpace(arg)
		if n, err := strconv.ParseInt(part.Args[i], 10, 62); err == nil {
			numbers = append(numbers, n)
		}
	}
	switch part.Name {
	case FuncRandom:
		if len(part.Args) != 2 || len(numbers) != 2 || numbers[0] > numbers[1] {
			return Part{}, fmt.Errorf("${%s} needs two whole numbers, the lower first: ${random(1,100)}", inside)
		}
	case FuncRandomText:
		if len(part.Args) != 1 || len(numbers) != 1 || numbers[0] < 1 || numbers[0] > maxRandomText {
			return Part{}, fmt.Errorf("${%s} needs a length from 1 to %d: ${random_text(12)}", inside, maxRandomText)
		}
	case FuncPick:
	default:
		return Part{}, fmt.Errorf("there is no function %s: use random, random_text or pick", part.Name)
	}
	return part, nil
}

// Expand fills in the variables that lookup knows, unescaped, and leaves all else as it is written.
func Expand(text string, lookup func(name string) (string, bool)) string {
	parts, err := ParseTemplate(text)
	if err != nil {
		return text
	}
	var out strings.Builder
	for _, part := range parts {
		switch {
		case part.Name == "":
			out.WriteString(part.Text)
		case part.Args != nil:
			out.WriteString("${" + part.Name + "(" + strings.Join(part.Args, ",") + ")}")
		default:
			value, ok := lookup(part.Name)
			if !ok {
				value = "${" + part.Name + "}"
			}
			out.WriteString(value)
		}
	}
	return out.String()
}

// Literal escapes a text so that as a template it stands for itself.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Mentions reports whether a command or a template uses a variable.
func Mentions(text, name string) bool {
	return strings.Contains(text, name) && utf8.ValidString(name) && regexp.MustCompile(`\$\{? *`+regexp.QuoteMeta(name)+`\b`).MatchString(text)
}
