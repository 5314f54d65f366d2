package cli

import (
	"testing"

	"github.com/spf13/cobra"

	"abreast/internal/study"
)

// The steps of a bisection have fixed rounds, and so no budget from which a run could choose a window.
func TestABisectionFixesTheWindowThatAStudyLeavesOpen(t *testing.T) {
	s, err := study.Parse("study.yaml", []byte("subjects: {a: {run: serve}}\nworkloads: {w: {request: GET /}}\n"), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var m measurement
	m.register(new(cobra.Command), "")
	plan, err := (&commitLab{m: &m, study: s}).plan()
	if err != nil {
		t.Fatal(err)
	}
	if cell := plan.Cells[0][0]; cell.AnyDuration || cell.Duration != bisectDuration {
		t.Errorf("the window is %s, and open: %v", cell.Duration, cell.AnyDuration)
	}
}

func TestABisectionKeepsTheWindowOfAProfile(t *testing.T) {
	s, err := study.Parse("study.yaml", []byte("subjects: {a: {run: serve}}\nworkloads: {w: {request: GET /}}\nprofiles: {default: {duration: 5s}}\n"), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var m measurement
	m.register(new(cobra.Command), "")
	plan, err := (&commitLab{m: &m, study: s}).plan()
	if err != nil || plan.Cells[0][0].Duration != study.DefaultDuration {
		t.Errorf("the window was changed: %v", err)
	}
}
