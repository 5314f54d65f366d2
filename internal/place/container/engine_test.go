//go:build unix

package container

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAClientWithNoDaemonIsNoEngine(t *testing.T) {
	dir := t.TempDir()
	for name, script := range map[string]string{
		"docker": `echo '{"ID":"","ServerErrors":["Cannot connect to the Docker daemon"]}'`,
		"podman": "echo 'Error: no storage' >&2; exit 125",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	t.Setenv(engineVar, "")
	_, err := FindEngine(t.Context(), nil)
	if !errors.Is(err, ErrNoEngine) || !strings.Contains(err.Error(), `docker says "Cannot connect to the Docker daemon"; podman says "Error: no storage"`) {
		t.Errorf("got %v", err)
	}
}
