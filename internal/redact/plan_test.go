package redact

import (
	"testing"

	"abreast/internal/study"
)

func TestEveryChoiceOfAPickedSecretIsHidden(t *testing.T) {
	s, err := study.Parse("study.yaml", []byte(`
subjects: {a: {run: serve}}
workloads:
  w:
    request: POST /notes?token=${pick(t0ken-one,t0ken-two)}&sort=${pick(title,newest)}
    headers: {Authorization: "Bearer ${pick(bearer-1a2b, bearer-3c4d)}"}
    body: '{"password": "${pick(hunter-22,hunter-23,hunter-24)}"}'
`), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	plan, err := s.Select(study.Selection{})
	if err != nil {
		t.Fatal(err)
	}
	got := ForPlan(plan, nil).Scrub("saw t0ken-one t0ken-two bearer-1a2b bearer-3c4d hunter-22 hunter-24 title newest")
	if want := "saw [hidden] [hidden] [hidden] [hidden] [hidden] [hidden] title newest"; got != want {
		t.Errorf("got %s", got)
	}
}
