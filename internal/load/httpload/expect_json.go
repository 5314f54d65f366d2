package httpload

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"abreast/internal/study"
)

// isJSON comes before the checks of values, since gjson finds values in broken JSON too.
func isJSON(in *inspection) bool { return gjson.ValidBytes(in.body) || in.fail("the body is not JSON") }

func isJSONText(line []byte) bool { return looksLikeJSON(line) && gjson.ValidBytes(line) }

func isJSONLines(in *inspection) bool {
	for line := range bytes.Lines(in.body) {
		if len(bytes.TrimSpace(line)) > 0 && !gjson.ValidBytes(line) {
			return in.fail("a line of the body is not JSON")
		}
	}
	return true
}

// jsonFor gives the check of a body in which some paths are looked up. One that starts with ".." reads lines of JSON.
func jsonFor(paths []string) check {
	if slices.ContainsFunc(paths, func(path string) bool { return !strings.HasPrefix(path, "..") }) {
		return isJSON
	}
	return isJSONLines
}

func (s *scope) absentCheck(pathTemplate string) (check, error) {
	path, err := s.plain(pathTemplate)
	// A path through every item, such as items.#.password, gives the list of the values that it finds.
	collects := strings.Contains(pathTemplate, "#.") || strings.Contains(pathTemplate, ")#")
	return func(in *inspection) bool {
		got := in.at(path)
		return !got.Exists() || collects && strings.Trim(got.Raw, "[], ") == "" || in.fail("%s is there, and should be absent", pathTemplate)
	}, err
}

func (in *inspection) at(path text) gjson.Result {
	return gjson.Get(view(in.body), view(path.in(&in.scratch[1], in.values)))
}

func (s *scope) jsonCheck(pathTemplate string, value study.JSONValue) (check, error) {
	path, err := s.plain(pathTemplate)
	if err != nil {
		return nil, err
	}
	if !gjson.Valid(string(value)) {
		return nil, fmt.Errorf("the value expected at %s is not JSON", pathTemplate)
	}
	parsed := gjson.Parse(string(value))
	want, same, err := s.compileJSONValue(parsed)
	wrong := "%s is %s, expected %s"
	if parsed.Type == gjson.String {
		wrong = "%s is %s, expected %q"
	}
	return func(in *inspection) bool {
		got, expected := in.at(path), view(want.in(&in.scratch[0], in.values))
		if !got.Exists() {
			return in.fail(wrong, pathTemplate, "missing", expected)
		}
		return same(got, expected) || in.fail(wrong, pathTemplate, got.Raw, expected)
	}, err
}

func (s *scope) compileJSONValue(value gjson.Result) (want text, same func(gjson.Result, string) bool, err error) {
	if value.Type != gjson.String {
		if want, err = s.compile(value.Raw, verbatim, inJSON); err != nil {
			want = text{{literal: []byte(value.Raw)}} // the strings inside need not be templates
		}
		return want, sameJSONText, nil
	}
	want, err = s.plain(value.Str)
	if parts, _ := study.ParseTemplate(value.Str); len(parts) == 1 && parts[0].Name != "" {
		return want, sameInAnyType, err
	}
	return want, sameString, err
}

func sameString(got gjson.Result, want string) bool {
	return got.Type == gjson.String && got.Str == want
}

func sameJSONText(got gjson.Result, want string) bool {
	return got.Raw == want || sameJSON(got, gjson.Parse(want))
}

// sameInAnyType is for a lone variable, whose text may stand for a string or for any other value.
func sameInAnyType(got gjson.Result, want string) bool {
	if got.Type == gjson.String {
		return got.Str == want
	}
	return got.Raw == want || gjson.Valid(want) && sameJSONText(got, want)
}

// sameJSON compares values: 1.0 is 1, and the order of an object's fields does not count.
func sameJSON(a, b gjson.Result) bool {
	switch {
	case a.Type != b.Type || a.IsArray() != b.IsArray():
		return false
	case a.Type == gjson.String:
		return a.Str == b.Str
	case a.Type == gjson.Number:
		// Long whole numbers, such as ids, may differ by less than a float64 can tell.
		return a.Num == b.Num && (a.Raw == b.Raw || a.Num == 0 || strings.ContainsAny(a.Raw, ".eE") || strings.ContainsAny(b.Raw, ".eE"))
	case a.IsArray():
		return slices.EqualFunc(a.Array(), b.Array(), sameJSON)
	case a.IsObject():
		return maps.EqualFunc(a.Map(), b.Map(), sameJSON)
	}
	return true
}
