package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestATableReplacesOnlyItsOwnPart(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(page, []byte("a\n<!-- x -->\nold\n<!-- /x -->\nb\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := writeBetweenMarkers(page, "x", newTable("n").String()); err != nil {
		t.Fatal(err)
	}
	if writeBetweenMarkers(page, "y", "lost") == nil {
		t.Error("missing markers gave no error")
	}
	if got, _ := os.ReadFile(page); string(got) != "a\n<!-- x -->\n| n |\n| --- |\n<!-- /x -->\nb\n" {
		t.Errorf("got %q", got)
	}
}

func TestThePageHasMarkersForEveryExperiment(t *testing.T) {
	text, err := os.ReadFile("../../docs/calibration.md")
	if err != nil {
		t.Fatal(err)
	}
	page := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(page, text, 0o644); err != nil {
		t.Fatal(err)
	}
	for _, e := range experiments {
		if err := writeBetweenMarkers(page, e.name, ""); err != nil {
			t.Error(err)
		}
	}
}
