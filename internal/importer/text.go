package importer

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"abreast/internal/study"
)

// A draft's texts are literal, but for references to variables and functions, which stand between
// two marks. They become templates only as the study is written, so nothing is escaped twice.
const mark = "\x00"

func reference(name string) string { return mark + name + mark }

func hasReference(text string) bool { return strings.Contains(text, mark) }

// isText reports whether bytes from outside can be part of a draft's text.
func isText(text string) bool { return utf8.ValidString(text) && !hasReference(text) }

// mapLiteral changes the literal parts of a text.
func mapLiteral(text string, change func(string) string) string {
	parts := strings.Split(text, mark)
	for i := 0; i < len(parts); i += 2 {
		parts[i] = change(parts[i])
	}
	return strings.Join(parts, mark)
}

// references lists the names that a text refers to.
func references(text string) []string {
	var names []string
	for i, part := range strings.Split(text, mark) {
		if i%2 == 1 {
			names = append(names, part)
		}
	}
	return names
}

// withBraces writes each reference as ${NAME}, and escapes nothing.
func withBraces(text string) string {
	parts := strings.Split(text, mark)
	for i := 1; i < len(parts); i += 2 {
		parts[i] = "${" + parts[i] + "}"
	}
	return strings.Join(parts, "")
}

// sentence formats a note for people to read. It is no template, so a ${ in it is not escaped.
func sentence(format string, args ...any) string {
	return oneLine(withBraces(fmt.Sprintf(format, args...)))
}

// template writes a text as a study has it.
func template(text string) string {
	parts := strings.Split(text, mark)
	for i, part := range parts {
		switch {
		case i%2 == 1:
			parts[i] = "${" + part + "}"
		case i+1 < len(parts) && strings.HasSuffix(part, "$"):
			// A dollar right before a reference would escape it.
			parts[i] = study.Literal(part[:len(part)-1]) + "${" + study.FuncPick + "($)}"
		default:
			parts[i] = study.Literal(part)
		}
	}
	return strings.Join(parts, "")
}

// oneLine makes a text fit for a name, a comment or a terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r) || r == utf8.RuneError
	}), " ")
}

// identifier keeps a text's letters and digits, and joins their runs with a separator.
func identifier(text, separator string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), separator)
}

// unique numbers a name until it is not taken.
func unique(name, separator string, taken func(string) bool) string {
	candidate := name
	for n := 2; taken(candidate); n++ {
		candidate = fmt.Sprintf("%s%s%d", name, separator, n)
	}
	return candidate
}

// escapeTarget escapes only the bytes that a request line cannot hold.
func escapeTarget(target string) string {
	return mapLiteral(target, func(literal string) string {
		var out strings.Builder
		for _, b := range []byte(literal) {
			if b <= ' ' || b >= 0x7f {
				fmt.Fprintf(&out, "%%%02X", b)
			} else {
				out.WriteByte(b)
			}
		}
		return out.String()
	})
}

func escapeQuery(text string) string { return mapLiteral(text, url.QueryEscape) }

// unescapeQuery leaves alone what does not decode to text.
func unescapeQuery(text string) string {
	return mapLiteral(text, func(literal string) string {
		if plain, err := url.QueryUnescape(literal); err == nil && isText(plain) {
			return plain
		}
		return literal
	})
}

// some joins the first few of many texts, and counts the rest.
func some(texts []string, separator string) string {
	const most = 4
	if len(texts) > most+1 {
		texts = append(texts[:most:most], fmt.Sprintf("and %d more", len(texts)-most))
	}
	return strings.Join(texts, separator)
}

// unmarked makes a decoded string fit for a draft. JSON and YAML can spell the mark as an escape.
func unmarked(text string) string { return strings.ReplaceAll(text, mark, "") }

// folded makes names alike that differ in letter case and separators, as petId and pet_id do.
func folded(name string) string { return strings.ToLower(identifier(name, "")) }

// variableName makes a name that a template allows, and that no built-in variable has.
func variableName(name string) string {
	name = identifier(name, "_")
	if name == "" || name[0] <= '9' || slices.Contains([]string{study.VarSeq, study.VarUUID, study.VarUser, study.VarNow, study.VarI}, name) {
		return "my_" + name
	}
	return name
}
