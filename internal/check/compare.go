// Package check compares a subject's responses with reference responses: its baseline's, and its own without load.
package check

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/result"
)

// Rules say which differences do not count.
type Rules struct {
	// Ignore and Unordered hold paths. A plain name matches at any depth, and "." is the whole body.
	Ignore, Unordered []string
}

// Difference is one place where two responses differ.
type Difference struct {
	// Where is "body" or a JSON path.
	Where     string
	Want, Got string
	// Added is true for a field that only the second response has.
	Added bool
	// Reordered is true for an array that has the same items in another order.
	Reordered bool
}

const (
	absent = "nothing"
	// Past firstDifferences, a path that differs in many items of an array is listed only mostAlike
	// times, so that one long array cannot crowd out the other paths.
	firstDifferences, mostAlike, mostDifferences = 20, 1, 100
)

// Compare lists the differences between two bodies, up to a few.
func Compare(want, got []byte, rules Rules) []Difference {
	c := comparison{Rules: rules, alike: map[string]int{}}
	if bytes.Equal(want, got) || matchesAny(rules.Ignore, nil) {
		return nil
	}
	a, wantJSON := parse(want)
	b, gotJSON := parse(got)
	switch {
	case wantJSON && gotJSON && (hasLines(want, a) == hasLines(got, b) || kind(a) != kind(b)):
		c.values(nil, c.normal(nil, a), c.normal(nil, b))
	case !bytes.Equal(bytes.TrimRight(want, "\r\n"), bytes.TrimRight(got, "\r\n")):
		return []Difference{{Where: "body", Want: string(want), Got: string(got)}}
	}
	return append(c.found, c.added...)
}

// parse reads JSON. Several objects or arrays, one on each line as in NDJSON, are read as an array.
func parse(body []byte) (value any, ok bool) {
	dec := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	dec.UseNumber()
	var values []any
	for {
		var next any
		switch err := dec.Decode(&next); {
		case err == io.EOF && len(values) == 1:
			return values[0], true
		case err == io.EOF && len(values) > 1:
			return values, len(values) <= bytes.Count(body, []byte("\n"))+1
		case err != nil, len(values) > 0 && (!isContainer(values[0]) || !isContainer(next)):
			return nil, false
		}
		values = append(values, next)
	}
}

// hasLines tells an array that parse made of lines from one that was written as such.
func hasLines(body []byte, parsed any) bool {
	return kind(parsed) == "array" && !json.Valid(bytes.TrimPrefix(body, []byte("\ufeff")))
}

func isContainer(value any) bool { return kind(value) == "object" || kind(value) == "array" }

type comparison struct {
	Rules
	// Added fields are kept apart, so that many of them cannot crowd out a lost one.
	found, added []Difference
	// alike counts the differences by their place, whatever the index.
	alike map[string]int
}

// normal takes out what is ignored, sorts what is unordered, and writes each number one way.
func (c *comparison) normal(at path, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			if inner := at.key(key); matchesAny(c.Ignore, inner) {
				delete(v, key)
			} else {
				v[key] = c.normal(inner, item)
			}
		}
	case []any:
		for i, item := range v {
			if v[i] = nil; !matchesAny(c.Ignore, at.index(i)) {
				v[i] = c.normal(at.index(i), item)
			}
		}
		if matchesAny(c.Unordered, at) {
			sortByText(v)
		}
	case json.Number:
		return normalNumber(v)
	}
	return value
}

func sortedTexts(items []any) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = show(item)
	}
	slices.Sort(texts)
	return texts
}

func sortByText(items []any) {
	for i, text := range sortedTexts(items) {
		items[i], _ = parse([]byte(text))
	}
}

// normalNumber makes 5, 5.0 and 5e0 one number, and keeps every digit of a long one.
func normalNumber(n json.Number) json.Number {
	_, exponent, _ := strings.Cut(strings.ToLower(string(n)), "e")
	if len(exponent) > 4 || len(n) > 100 {
		return n
	}
	exact, ok := new(big.Rat).SetString(string(n))
	if !ok {
		return n
	}
	digits, _ := exact.FloatPrec()
	return json.Number(exact.FloatString(digits))
}

func (c *comparison) values(at path, want, got any) {
	if kind(want) != kind(got) {
		c.add(at, show(want), show(got))
		return
	}
	switch a := want.(type) {
	case map[string]any:
		c.objects(at, a, got.(map[string]any))
	case []any:
		b := got.([]any)
		if len(a) != len(b) {
			c.add(at, strconv.Itoa(len(a))+" items", strconv.Itoa(len(b))+" items")
			return
		}
		c.arrays(at, a, b)
	default:
		if want != got {
			c.add(at, show(want), show(got))
		}
	}
}

// arrays compares two arrays of equal length.
func (c *comparison) arrays(at path, want, got []any) {
	if reflect.DeepEqual(want, got) {
		return
	}
	if slices.Equal(sortedTexts(want), sortedTexts(got)) {
		c.note(&c.found, at, Difference{Want: show(want), Got: show(got), Reordered: true})
		return
	}
	for i := range want {
		c.values(at.index(i), want[i], got[i])
	}
}

func (c *comparison) objects(at path, want, got map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if other, ok := got[key]; ok {
			c.values(at.key(key), want[key], other)
		} else {
			c.add(at.key(key), show(want[key]), absent)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(got)) {
		if _, ok := want[key]; !ok {
			c.note(&c.added, at.key(key), Difference{Want: absent, Got: show(got[key]), Added: true})
		}
	}
}

func (c *comparison) add(at path, want, got string) {
	c.note(&c.found, at, Difference{Want: want, Got: got})
}

func (c *comparison) note(list *[]Difference, at path, d Difference) {
	d.Where = at.String()
	place := result.Difference{Where: d.Where}.Pattern() + strconv.FormatBool(d.Added) + strconv.FormatBool(d.Reordered)
	if c.alike[place]++; (c.alike[place] <= mostAlike || len(*list) < firstDifferences) && len(*list) < mostDifferences {
		*list = append(*list, d)
	}
}

func kind(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case json.Number:
		return "number"
	case string:
		return "string"
	case bool:
		return "boolean"
	}
	return "null"
}

func show(value any) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // it came from JSON
	return strings.TrimSuffix(out.String(), "\n")
}

// excerpts shortens two texts to the stretch where they begin to differ.
func excerpts(want, got string) (string, string) {
	const before, length = 30, 120
	a, b := []rune(want), []rune(got)
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	cut := func(text []rune) string {
		if max(len(a), len(b)) <= length {
			return string(text)
		}
		from := max(same-before, 0)
		to := min(from+length, len(text))
		return strings.Repeat("…", min(from, 1)) + string(text[from:to]) + strings.Repeat("…", min(len(text)-to, 1))
	}
	return cut(a), cut(b)
}
