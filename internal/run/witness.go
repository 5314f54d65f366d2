package run

import (
	"context"
	"slices"
	"strings"

	"abreast/internal/httpload"
	"abreast/internal/run/answers"
	"abreast/internal/study"
)

// witness looks for a subject that answers wrongly under load alone. Where the same request should
// always get the same answer, a value under load is wrong if it is unlike the one at rest both
// before and after the load, which a clock or a counter is not. Elsewhere only JSON types are held.
func (t *trial) witness(ctx context.Context) error {
	r, cell := t.service.runner, t.cell
	seen, err := t.fleet.members[0].Witnesses()
	if err != nil {
		return err
	}
	rules := rulesOf(cell)
	rules.Types = !isConstant(cell)
	before := r.rested[cellOf{t.service.subject, cell}].answers
	var after *httpload.Walked
	for _, got := range seen {
		want := rightAnswer(before, got.Index)
		if want == nil || !rules.Types && !answers.IsJSON(want.Body) && isPartlyChecked(cell.AllSteps()[got.Index]) {
			continue
		}
		found := differences(want, &got, rules)
		if len(found) > 0 && !rules.Types {
			if after == nil {
				if after, err = t.service.walk(ctx, t.service.job(cell), cell.AllSteps()); err != nil {
					return err
				}
			}
			found = steady(found, want, rightAnswer(after.Answers, got.Index), rules)
		}
		if len(found) > 0 {
			r.secrets.Add(t.fleet.secrets()...)
			d := r.difference(got.Request, t.service.subject, found[0])
			d.UnderLoad = true
			t.Differences = append(slices.Clip(t.Differences), d)
			return nil
		}
	}
	return nil
}

// steady keeps the differences in places where the answers at rest agree.
func steady(found []answers.Difference, before, after *httpload.Answer, rules answers.Rules) []answers.Difference {
	if after == nil {
		return nil
	}
	moving := differences(before, after, rules)
	return slices.DeleteFunc(found, func(d answers.Difference) bool {
		return slices.ContainsFunc(moving, func(m answers.Difference) bool {
			return m.Where == "body" || strings.HasPrefix(d.Where+".", m.Where+".") || strings.HasPrefix(m.Where, d.Where+".")
		})
	})
}

// isConstant reports whether a cell's requests never vary, and none can change another's answer.
func isConstant(cell *study.Cell) bool {
	steps := cell.AllSteps()
	return len(cell.Login) == 0 && !slices.ContainsFunc(steps, func(step study.Step) bool {
		return len(steps) > 1 && !strings.HasPrefix(step.Request, "GET ") || slices.ContainsFunc(step.Variables(), func(name string) bool {
			_, inMatrix := cell.Params.Get(name)
			_, inVars := cell.Vars[name]
			return !inMatrix && !inVars
		})
	})
}

// isPartlyChecked reports whether a step says what part of a text matters. Such a text, like a page
// of metrics, is not meant to be equal whole.
func isPartlyChecked(step study.Step) bool {
	return len(step.Expect.Contains)+len(step.Expect.Matches) > 0
}
