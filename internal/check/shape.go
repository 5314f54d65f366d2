package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// shape is what a body holds, apart from its values.
type shape struct {
	// parts has one entry for each place in JSON, and another for the type of any data there.
	// Null and "" are no data, and an empty list has no place inside it.
	parts map[part]bool
	// length is that of a body that is not a JSON object or list.
	length int
}

// part has a path in which # stands for any index or any key with a digit, which may be an id.
type part struct{ where, kind string }

// shortText stands for the loss of over half of a text.
var shortText = part{"body", "length"}

func shapeOf(body []byte, rules Rules) shape {
	s := shape{parts: map[part]bool{}}
	if value, ok := parse(body); ok && isContainer(value) {
		c := comparison{Rules: Rules{Ignore: rules.Ignore}}
		s.add("body", c.normal(nil, value))
	} else if text := strings.TrimSpace(string(body)); text != "" && text != "null" {
		s.parts[part{"body", "text"}], s.length = true, len(text)
	}
	return s
}

func (s shape) add(where string, value any) {
	s.parts[part{where, ""}] = true
	if value != nil && value != "" {
		s.parts[part{where, kind(value)}] = true
	}
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			s.add(where+"."+placeOf(key), item)
		}
	case []any:
		inner := where + ".#"
		for _, item := range v {
			s.add(inner, item)
		}
	}
}

func placeOf(key string) string {
	if strings.ContainsAny(key, "0123456789") {
		return "#"
	}
	return key
}

// lacks reports whether s is without a part that other has.
func (s shape) lacks(p part, other shape) bool {
	if p == shortText {
		// A number or a word of a few letters may well be half as long as another.
		return other.length > 2*s.length+8 && s.length > 0
	}
	return other.parts[p] && !s.parts[p]
}

// lost lists the parts of other that s is without, the outermost first.
func (s shape) lost(other shape) []part {
	parts := append(slices.Collect(maps.Keys(other.parts)), shortText)
	parts = slices.DeleteFunc(parts, func(p part) bool { return !s.lacks(p, other) })
	slices.SortFunc(parts, func(a, b part) int {
		if depth := strings.Count(a.where, ".") - strings.Count(b.where, "."); depth != 0 {
			return depth
		}
		return strings.Compare(a.where+" "+a.kind, b.where+" "+b.kind)
	})
	return parts
}

// difference describes the loss of a part. Of JSON it quotes only the fields that came instead, as the
// usual ones may hold a token that nothing has marked as secret.
func (p part) difference(wanted shape, got []byte, rules Rules) Difference {
	own := shapeOf(got, rules)
	d := Difference{Where: strings.TrimPrefix(p.where, "body."), Want: wanted.describe(p.where), Got: own.describe(p.where)}
	value, _ := parse(got)
	if fields, isObject := value.(map[string]any); isObject {
		maps.DeleteFunc(fields, func(key string, _ any) bool { return wanted.parts[part{"body." + placeOf(key), ""}] })
		if len(fields) > 0 {
			d.Got += ", with " + show(fields)
		}
	} else if own.length > 0 {
		d.Got = string(got)
	}
	return d
}

// describe says what kind of data is at a place.
func (s shape) describe(where string) string {
	if s.length > 0 {
		return fmt.Sprintf("a text of %d bytes", s.length)
	}
	for _, name := range []string{"an object", "an array", "a string", "a number", "a boolean"} {
		if _, kind, _ := strings.Cut(name, " "); s.parts[part{where, kind}] {
			return name
		}
	}
	if s.parts[part{where, ""}] {
		return "an empty value"
	}
	return absent
}
