package testserver

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// Build compiles the server's program into a folder, and returns its path. It has to be called
// from within this module's tree, as tests are.
func Build(dir string) (string, error) {
	program := filepath.Join(dir, "testserver")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "abreast/internal/testserver/cmd").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the test server: %w\n%s", err, out)
	}
	return program, nil
}
