package page

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFillReplacesOnlyItsOwnPart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(file, []byte("a\n<!-- x -->\nold\n<!-- /x -->\nb\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := Fill(file, "x", "new\n"); err != nil {
		t.Fatal(err)
	}
	if Fill(file, "y", "lost") == nil {
		t.Error("missing markers gave no error")
	}
	if got, _ := os.ReadFile(file); string(got) != "a\n<!-- x -->\nnew\n<!-- /x -->\nb\n" {
		t.Errorf("got %q", got)
	}
}
