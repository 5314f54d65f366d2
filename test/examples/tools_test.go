//go:build linux

package examples_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"abreast/internal/needtest"
)

const toolPrefix = "go run ./tools/"

// runTool runs an example of the repository's own tools, on the least work, and on a copy of the page that it writes.
func runTool(t *testing.T, script string) {
	copies := t.TempDir()
	must(t, os.CopyFS(filepath.Join(copies, "docs"), os.DirFS(filepath.Join(root, "docs"))))
	must(t, os.CopyFS(filepath.Join(copies, "runs/strings"), os.DirFS(filepath.Join(root, "test/commands/testdata/format1"))))
	tool, args, _ := strings.Cut(strings.TrimPrefix(script, toolPrefix), " ")
	switch tool {
	case "calibrate":
		args = strings.TrimSuffix(args, " identical") + " -identical-runs 1 identical"
	case "peers":
		needtest.Program(t, "wrk")
		needtest.Program(t, "k6")
		needtest.Daemon(t, "nginx")
		// The other parts take minutes, and quick figures are never written.
		args = "-quick " + cmp.Or(strings.TrimPrefix(args, "-write "), "wrk")
	case "results":
		args = "-page docs/results.md " + args
	}
	args = strings.NewReplacer("docs/", `"$1"/docs/`, "runs/", `"$1"/runs/`).Replace(args)
	shell(t, root, toolPrefix+tool+" "+args, copies)
}
