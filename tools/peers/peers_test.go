//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestRatioHasAStudentInterval(t *testing.T) {
	of := func(requests ...int64) (r runs) {
		for _, n := range requests {
			r = append(r, outcome{requests: n, cpu: time.Second})
		}
		return r
	}
	// The log ratios are 0, ln 2 and ln 4, and t(0.975, 2) is 4.303.
	if got, want := ratio(of(10, 40, 120), of(10, 20, 30)), "**2.00** (0.36 to 11.19)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestThePageTakesEveryPartAndKeepsItsText(t *testing.T) {
	original, err := os.ReadFile(filepath.Join("../..", speedPage))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "speed.md")
	if err := os.WriteFile(path, original, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"OLD\n", "NEW\n"} {
		for _, p := range parts {
			if err := writePart(path, p.name, text); err != nil {
				t.Fatal(err)
			}
		}
	}
	written, _ := os.ReadFile(path)
	page := string(written)
	if strings.Count(page, "NEW") != len(parts) || strings.Contains(page, "OLD") || strings.Count(page, "\n#") != strings.Count(string(original), "\n#") {
		t.Errorf("the page became:\n%s", page)
	}
	if writePart(path, "absent", "") == nil {
		t.Error("a part without markers was written")
	}
}
