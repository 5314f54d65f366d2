// Package redact keeps tokens, passwords and values from the environment out of all that is written
// or shown. ForPlan finds the secrets of a run, and Copy hides them in every text of a value.
package redact

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Blank stands for a secret.
const Blank = "[hidden]"

// shortest is the least length of a secret: to blank "1" or "true" would ruin a log and hide nothing.
const shortest = 5

// Set is the secrets known so far. The zero value is empty, and it is safe for concurrent use.
type Set struct {
	mu     sync.Mutex
	values map[string]bool
	// index is built from values, and is nil when it is out of date. columns index the secret columns of data files.
	index   *index
	columns []*index
	// written lists the values that were known before the run, and inNames holds those of them that are
	// hidden even in a name. Neither grows during the run, so a name stays the same throughout.
	written []string
	inNames *index
	// aliases gives what is shown for each name that holds a secret, and originals is its inverse.
	aliases, originals map[string]string
	// public holds the words that names show anyway, and headers the plan's secret headers in lower case.
	public, headers map[string]bool
}

// Add makes values secret in every text but a name. So is each line of one, since a log may put its
// own words between them.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values = map[string]bool{}
	}
	for _, value := range values {
		for _, part := range append(strings.Split(value, "\n"), value) {
			if part = strings.TrimSpace(part); s.worthHiding(part) && !s.values[part] {
				s.values[strings.Clone(part)], s.index = true, nil
			}
		}
	}
}

func (s *Set) worthHiding(value string) bool {
	return len(value) >= shortest && !strings.EqualFold(value, "false") && !s.public[value]
}

// AddCredential adds a header's value and its parts: the token after a scheme, the password in a
// Basic login, and each cookie.
func (s *Set) AddCredential(value string) { s.Add(partsOf(value)...) }

// AddLabelled adds the values that a text itself marks as secrets, such as the password in a JSON body.
func (s *Set) AddLabelled(text string) {
	for _, l := range findLabelled(text[:min(len(text), longestSearched)], nil) {
		if value := text[l.start:l.end]; l.isSecret(value) {
			s.Add(value)
		}
	}
}

// longestSearched is how much of a request's body is searched for secrets: as much as a log keeps.
const longestSearched = 256 << 10

var scheme = regexp.MustCompile(`^[A-Za-z][\w-]* +(\S+)$`)

func partsOf(value string) []string {
	parts := []string{value}
	if m := scheme.FindStringSubmatch(value); m != nil {
		parts = append(parts, m[1])
		if login, err := base64.StdEncoding.DecodeString(m[1]); err == nil && strings.EqualFold(value[:min(len(value), 6)], "basic ") {
			user, password, _ := strings.Cut(string(login), ":")
			if password == "" {
				password = user // a name with no password is a token
			}
			parts = append(parts, password)
		}
	}
	for pair := range strings.SplitSeq(value, ";") {
		if _, after, ok := strings.Cut(pair, "="); ok {
			parts = append(parts, strings.Trim(after, `" `))
		}
	}
	return parts
}

// Scrub blanks every secret in a text, however it is escaped.
func (s *Set) Scrub(text string) string {
	s.mu.Lock()
	if s.index == nil {
		s.index = newIndex(len(s.values), maps.Keys(s.values))
	}
	indexes := append([]*index{s.index}, s.columns...)
	s.mu.Unlock()
	return s.blank(text, indexes, s.written)
}

// Error returns an error that wraps err, and whose message has no secret. It is nil for nil.
func (s *Set) Error(err error) error {
	if err == nil {
		return nil
	}
	return &scrubbedError{s.Scrub(err.Error()), err}
}

type scrubbedError struct {
	message string
	cause   error
}

func (e *scrubbedError) Error() string { return e.message }
func (e *scrubbedError) Unwrap() error { return e.cause }

// Name is what is shown for a text that identifies something, such as a subject, a step or a metric.
// It is always the same for one text, and differs for two.
func (s *Set) Name(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if alias, ok := s.aliases[text]; ok {
		return alias
	}
	if shown := s.blank(text, []*index{s.inNames}, nil); shown != text {
		return s.alias(text, shown)
	}
	return text
}

// alias numbers the names that look alike without their secrets. A hash would let a weak one be guessed.
func (s *Set) alias(text, shown string) string {
	if s.aliases == nil {
		s.aliases, s.originals = map[string]string{}, map[string]string{}
	}
	alias := shown
	for n := 2; s.originals[alias] != ""; n++ {
		alias = fmt.Sprintf("%s #%d", shown, n)
	}
	s.aliases[text], s.originals[alias] = alias, text
	return alias
}

func (s *Set) blank(text string, indexes []*index, written []string) string {
	var spans []span
	for v := range views(text) {
		found := findCut(findInBase64(nil, v.text, indexes, written), v.text, written)
		for _, x := range indexes {
			found = x.find(found, v.text)
		}
		if !v.unquoted {
			for _, l := range findLabelled(v.text, s.headers) {
				if l.isSecret(v.text[l.start:l.end]) {
					found = append(found, l.span)
				}
			}
		}
		for _, f := range found {
			if f = v.original(f); v.unquoted { // the quotes that follow a value are no part of it
				f.end = f.start + len(strings.TrimRight(text[f.start:f.end], quotes))
			}
			spans = append(spans, f)
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for i, f := range spans {
		if i == 0 || f.start > done {
			out.WriteString(text[done:f.start] + Blank)
		}
		done = max(done, f.end)
	}
	return out.String() + text[done:]
}

var standardAlphabet = strings.NewReplacer("-", "+", "_", "/")

// findInBase64 appends each run of base64 that holds a secret, as a Basic header holds a password.
func findInBase64(found []span, text string, indexes []*index, written []string) []span {
	for run := range runs(text, func(c byte) bool { return inName(c) && c != '.' || c == '+' || c == '/' }) {
		start, end := run.start, run.end
		// The encoded part may begin anywhere in the run, as it does in a path.
		for skip := 0; skip < 4 && end-start-skip > shortest*4/3; skip++ {
			plain, _ := base64.RawStdEncoding.DecodeString(standardAlphabet.Replace(text[start+skip : end])) // what precedes a fault is enough
			cut := strings.HasPrefix(text[end:], "…") && findCut(nil, string(plain)+"…", written) != nil
			if cut || slices.ContainsFunc(indexes, func(x *index) bool { return x.find(nil, string(plain)) != nil }) {
				found = append(found, span{start, len(text) - len(strings.TrimLeft(text[end:], "="))})
				break
			}
		}
	}
	return found
}

// findCut appends the start of each value that an ellipsis cuts short. The load generator shortens
// responses without knowing the secrets of the subjects.
func findCut(found []span, text string, values []string) []span {
	cut := strings.LastIndex(text, "…")
	if cut < 0 {
		return found
	}
	head := foldSpaces(text[:cut])
	for _, value := range values {
		value = foldSpaces(value)
		for start := max(len(head)-len(value)-longestEscape, 0); start+shortest <= len(head); start++ {
			rest, same := head[start:], 0
			for same < min(len(rest), len(value)) && rest[same] == value[same] {
				same++
			}
			if left := rest[same:]; same >= shortest && (left == "" || len(left) < longestEscape && strings.Contains(escapeStarts, left[:1])) {
				found = append(found, span{start, len(head)})
				break
			}
		}
	}
	return found
}
