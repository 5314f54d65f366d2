package study

import (
	"fmt"
	"strings"
	"testing"
)

func varied(t *testing.T, text string, sel Selection) (*Plan, error) {
	t.Helper()
	s, err := Parse("study.yaml", []byte(text+"\nworkloads: {w: {request: GET /, env: {MODE: a}}}"), t.TempDir())
	if err != nil {
		return nil, err
	}
	return s.Select(sel)
}

func TestVaryMakesOneSubjectForEachPoint(t *testing.T) {
	const grid = "subjects:\n  api: {run: a, vary: {A: [1, 2], B: [x]}}\n"
	for _, c := range []struct {
		text string
		sel  Selection
		want string
	}{
		{grid, Selection{}, "A=1 B=x|A=2 B=x"},
		{grid, Selection{Vary: []*Axis{{"C", []string{"1.10", "on"}}, {"A", []string{"7"}}}}, "A=7 B=x C=1.10|A=7 B=x C=on"},
		{grid + "  other: {run: b}", Selection{}, "api A=1 B=x|api A=2 B=x|other"},
		{grid + "  child: {extends: api}", Selection{Overrides: Profile{Subjects: []string{"child"}}}, "A=1 B=x|A=2 B=x"},
		{"subjects: {a: {run: a}, far: {url: 'http://localhost:1'}}", Selection{Vary: []*Axis{{"N", []string{"1", "2"}}}}, "a N=1|a N=2|far"},
	} {
		plan, err := varied(t, c.text, c.sel)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(plan.SubjectNames(), "|"); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestPointsShareTheBuildUnlessItReadsTheVariable(t *testing.T) {
	for keys, want := range map[string]int{
		"build: make, vary: {GOGC: [1, 2]}":                             1,
		"build: make, env: {OPTS: '-Xmx${HEAP}'}, vary: {HEAP: [1, 2]}": 1,
		"build: make $LEVEL, vary: {LEVEL: [1, 2], GOGC: [1, 2]}":       2,
		"build: make, vary: {GOAMD64: [v1, v3]}":                        2,
		"build: make, env: {GOFLAGS: '-tags=${T}'}, vary: {T: [a, b]}":  2,
	} {
		plan, err := varied(t, "subjects: {api: {run: a, "+keys+"}}", Selection{})
		if err != nil {
			t.Fatal(err)
		}
		builds := map[string]bool{}
		for _, point := range plan.Subjects {
			builds[fmt.Sprint(point.BuildEnv)] = true
		}
		if len(builds) != want {
			t.Errorf("%s: %d builds, want %d", keys, len(builds), want)
		}
	}
}

func TestOtherVariablesUseAVariedOne(t *testing.T) {
	plan, err := varied(t, "env: {OPTS: '-Xmx${HEAP} ${PORT} $${HEAP}'}\nsubjects: {api: {run: a, env: {HEAP: 9m}, vary: {HEAP: [1g, 2g]}}}", Selection{})
	if err != nil {
		t.Fatal(err)
	}
	if env := plan.Subjects[1].Env; env["OPTS"] != "-Xmx2g ${PORT} $${HEAP}" || env["HEAP"] != "2g" || plan.Subjects[1].Grid != "api" {
		t.Errorf("got %v", env)
	}
}

func TestAGridThatCannotWorkIsRefused(t *testing.T) {
	const many = "[1, 2, 3, 4, 5, 6, 7, 8, 9]"
	for keys, want := range map[string]string{
		"run: a, vary: {A: []}":                            "A has no values",
		"run: a, vary: {A: [1, 1]}":                        "the value 1 twice",
		"run: a, vary: {PORT: [1, 2]}":                     "is set by abreast",
		"run: a, vary: {connections: [1, 2]}":              "--set",
		"run: a, vary: {MODE: [a, b]}":                     "all points would run alike",
		"run: a, vary: {A: ['${NOT_SET_ANYWHERE}']}":       "is not set",
		"run: a, vary: {A: ['x y', 'x  y']}":               "two subjects would be named",
		"run: a, vary: {A: " + many + ", B: " + many + "}": "more than 64 subjects",
		"url: 'http://localhost:1', vary: {A: [1, 2]}":     "already running",
	} {
		if _, err := varied(t, "subjects: {api: {"+keys+"}}", Selection{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

func TestAnExtendingSubjectSharesTheBuildUnlessItReadsTheVariable(t *testing.T) {
	for keys, want := range map[string]string{"fetch: get $V": "2", "build: make $V": "2", "build: make, package: pack $V": "1"} {
		plan, err := varied(t, "subjects: {a: {run: a, env: {V: 1}, "+keys+"}, b: {extends: a, env: {V: 2}}}", Selection{})
		if err != nil {
			t.Fatal(err)
		}
		if got := plan.Subjects[1].BuildEnv["V"]; got != want {
			t.Errorf("%s: b is built with V=%s, want %s", keys, got, want)
		}
	}
}
