package native

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"abreast/internal/needtest"
	"abreast/internal/profile/stack"
)

func TestAFunctionOfALibraryHasTheLibraryAsItsFile(t *testing.T) {
	library := filepath.Join(t.TempDir(), "libshop.so.1")
	cmd := exec.Command(needtest.Program(t, "cc"), "-shared", "-fPIC", "-xc", "-", "-o", library)
	cmd.Stdin = strings.NewReader("int total(int n) { return n + 1; }")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	info, err := os.Stat(library)
	if err != nil {
		t.Fatal(err)
	}
	const start = 0x10000
	space := NewSpace(new(Files), stack.Memory{}, fmt.Sprintf("%x-%x r-xp 0 00:00 1 %s\n", start, start+info.Size(), library))
	address := space.Exports("total", func(string) bool { return true })("total")
	if frames := space.Name(address); len(frames) != 1 || frames[0].Function != "total" || frames[0].File != library {
		t.Errorf("got %+v", frames)
	}
}
