package study

import (
	"strings"
	"testing"
	"time"
)

const withPhases = `subjects: {a: {run: x}}
dependencies:
  pay: {builtin: echo, delay: 5ms..50ms}
  db: {builtin: postgres}
  kafka:
workloads:
  w:
    request: GET /
    rate: 100
    phases:
      - {name: healthy, for: 2s}
      - name: failing
        for: 4s
        faults:
          FAULT
`

func TestBadPhasesAreRefusedWithTheirLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"FAULT", "pya: down", `:15:11: there is no dependency "pya": did you mean "pay"`},
		{"FAULT", "db: {errors: 5%}", ":15:11: only the built-in echo can respond with errors"},
		{"FAULT", "kafka: down", ":15:11: Kafka tells its clients"},
		{"FAULT", "pay: {errors: 150%}", ":15:25: \"150%\" is not a share"},
		{"FAULT", "pay: {errors: 0.5}", "write it like 50%"},
		{"FAULT", "pay: {errors: 60%, reset: 60%}", ":15:11: errors, hangs and resets add up"},
		{"FAULT", "pay: {down: true, delay: 1s}", ":15:11: a dependency that is down"},
		{"FAULT", "pay: broken", ":15:16: \"broken\" is not a fault"},
		{"FAULT", "pay:", ":15:11: this names no fault"},
		{"    rate: 100\n", "", "phases need a fixed rate"},
		{"rate: 100", "rate: 100\n    duration: 5s", "duration and phases do not go together"},
		{"name: healthy", "name: failing", `:12:15: "failing" already names a phase`},
		{", for: 2s", "", ":11:9: this phase has no length"},
	} {
		text := strings.Replace(strings.Replace(withPhases, c.old, c.new, 1), "FAULT", "pay: down", 1)
		if _, err := Parse("s.yaml", []byte(text), t.TempDir()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: %v\nwant %s", c.new, err, c.want)
		}
	}
}

func TestPhasesSetTheDefaultsAndAreScaled(t *testing.T) {
	s, err := Parse("s.yaml", []byte(strings.Replace(withPhases, "FAULT", "{pay: {Errors: 50 %, hang: no, delay: 1s .. 2s}, db: DOWN}", 1)), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	plan, err := s.Select(Selection{Overrides: Profile{Duration: Duration(3 * time.Second)}})
	if err != nil {
		t.Fatal(err)
	}
	c := plan.Cells[0][0]
	if c.Connections != 1000 || !c.Spare || c.Deadline != DefaultTimeout || c.Duration.D() != 3*time.Second || c.Phases[1].For.D() != 2*time.Second {
		t.Errorf("%+v", c)
	}
	if got := c.Phases[1].Faults["pay"].String() + "; " + c.Phases[1].Faults["db"].String(); got != "50% errors, 1s..2s delay; down" {
		t.Error(got)
	}
}

func TestACapacitySearchLeavesPhasesOut(t *testing.T) {
	p := plan(t, strings.Replace(withPhases, "FAULT", "pay: down", 1)+"    thresholds: [p99 < 1s, failing.errors < 5%]\n", Selection{})
	if err := p.Search(nil, time.Second); err != nil {
		t.Fatal(err)
	}
	c := p.Cells[0][0]
	if c.Phases != nil || c.Spare || c.Connections != DefaultConnections || c.Duration.D() != time.Second {
		t.Errorf("%+v", c)
	}
	if len(c.Thresholds) != 2 || c.Thresholds[0].Text != "p99 < 1s" || c.Thresholds[1].Text != "errors < 1%" {
		t.Error(c.Thresholds)
	}
}
