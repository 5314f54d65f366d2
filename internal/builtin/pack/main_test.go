package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestArchivesAreFresh(t *testing.T) {
	all, err := packAll("../../../studies")
	if err != nil {
		t.Fatal(err)
	}
	committed, _ := filepath.Glob("../archives/*")
	if len(committed) != len(all) {
		t.Errorf("%d archives for %d studies", len(committed), len(all))
	}
	for name, want := range all {
		if got, _ := os.ReadFile("../archives/" + name); !bytes.Equal(got, want) {
			t.Errorf("%s is stale: run go generate ./internal/builtin", name)
		}
	}
}

func TestAFileThatWouldChangeIsRefused(t *testing.T) {
	for _, text := range []string{"no newline", "a\n-- b --\nc\n", "\x00\n"} {
		if _, err := pack(fstest.MapFS{"f": {Data: []byte(text)}}); err == nil {
			t.Errorf("%q was packed", text)
		}
	}
}
