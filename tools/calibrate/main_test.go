package main

import (
	"os"
	"path/filepath"
	"testing"

	"abreast/tools/internal/page"
)

func TestThePageHasMarkersForEveryExperiment(t *testing.T) {
	text, err := os.ReadFile("../../docs/calibration.md")
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(file, text, 0o644); err != nil {
		t.Fatal(err)
	}
	for _, e := range experiments {
		if err := page.Fill(file, e.name, ""); err != nil {
			t.Error(err)
		}
	}
}
