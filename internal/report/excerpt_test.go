package report

import (
	"math/rand/v2"
	"strings"
	"testing"

	"abreast/internal/report/chart"
	"abreast/internal/result"
)

func TestAnExcerptGivesACauseThatManyShareOnce(t *testing.T) {
	subjects := []madeUp{{"base", 1, 14, 6}}
	for _, name := range []string{"a", "b", "c", "d", "logger"} {
		subjects = append(subjects, madeUp{name, 0.5, 14, 6})
	}
	record, random := makeRecord(subjects, 6, closed("read")), rand.New(rand.NewPCG(1, 1))
	for i := range record.Trials {
		trial := &record.Trials[i]
		stack := func(function string) result.Stack {
			return result.Stack{Seconds: 0.4 * jitter(random, 0.02), Frames: []*result.Frame{{Function: function}}}
		}
		trial.Profile = &result.Profile{Stacks: []result.Stack{stack("net/http.readRequest")}}
		switch trial.Subject {
		case "base":
		case "logger":
			trial.Profile.Stacks = append(trial.Profile.Stacks, stack("log.Printf"))
		default:
			trial.Profile.Stacks = append(trial.Profile.Stacks, stack("encoding/json.Marshal"))
		}
	}
	text := Excerpt(inputOf(record), func(chart.Chart) string { return "1.svg" })
	for _, want := range []string{"Why a is worse", "Its largest part, JSON, is also that of b, c and d.", "Why logger is worse"} {
		if !strings.Contains(text, want) || strings.Count(text, "Why ") != 2 {
			t.Fatalf("no %q, or not two reasons, in:\n%s", want, text)
		}
	}
}
