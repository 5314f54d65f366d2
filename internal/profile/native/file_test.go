package native

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"abreast/internal/needtest"
)

func TestMangledNamesAreThoseOfTheirLanguage(t *testing.T) {
	for mangled, want := range map[string]string{
		"_ZN16java.lang.String8hashCodeEJiv": "java.lang.String.hashCode",
		"_ZN4shop4Cart5totalEv":              "shop::Cart::total",
		"main":                               "main",
	} {
		if got := demangled(mangled); got != want {
			t.Errorf("%s is %s, want %s", mangled, got, want)
		}
	}
}

func TestADebugFileOfAnotherBuildIsNotRead(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has ELF files")
	}
	needtest.Program(t, "objcopy")
	dir := t.TempDir()
	cmd := exec.Command("sh", "-ec", "cp /bin/sh program; echo symbols >program.debug; objcopy -R .gnu_debuglink program; objcopy --add-gnu-debuglink=program.debug program")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	program := filepath.Join(dir, "program")
	linked := func() string {
		return lazily(program, func(f *elf.File) string { return linkedDebugFile(program, f) })()
	}
	if got := linked(); got != program+".debug" {
		t.Errorf("the debug file is %q", got)
	}
	if err := os.WriteFile(program+".debug", []byte("other symbols"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := linked(); got != "" {
		t.Errorf("%q was taken, though it has changed", got)
	}
}
