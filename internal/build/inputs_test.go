//go:build unix

package build_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"abreast/internal/build"
	"abreast/internal/needtest"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

// The Go programs here import nothing, and are not linked, so that no standard library is compiled.
func TestGoTimesOnlyItsOwnPackagesAndSeesAnAbsoluteReplacement(t *testing.T) {
	needtest.Program(t, "go")
	b := newBuilder(t)
	lib := files{"go.mod": "module lib\n", "lib.go": "package lib\nconst N = 1\n"}.writeTo(t, t.TempDir())
	s := study.Subject{Build: "go build -v ./... 2>compiled && ! grep // app.go", Dir: project(t, files{
		"app/go.mod": "module m\nrequire lib v0.0.0\nreplace lib => " + lib + "\n",
		"app/app.go": "package app\nimport _ \"m/own\"\n", "app/own/own.go": "package own\nimport _ \"lib\"\n",
	})}
	b.holds(b.build(s), files{"compiled": "m/own\nm", "app.go": "package app\nimport _ \"m/own\""})
	if !b.build(s).Cached {
		t.Error("it was built again with no change")
	}
	files{"lib.go": "package lib\nconst N = 2\n"}.writeTo(t, lib)
	built := b.build(s)
	if b.holds(built, files{"compiled": "m/own\nm"}); built.Cached {
		t.Error("the edited library was not built")
	}
}

func TestCargoTimesOnlyItsOwnCratesAndSeesAnAbsolutePath(t *testing.T) {
	needtest.FullRun(t, "it runs Cargo")
	needtest.Program(t, "cargo")
	b := newBuilder(t)
	const manifest = "[package]\nversion = '0.1.0'\nedition = '2021'\nname = "
	lib := files{"Cargo.toml": manifest + "'dep'", "src/lib.rs": ""}.writeTo(t, t.TempDir())
	s := study.Subject{Build: "cargo build --offline --release 2>&1 | grep -o 'Compiling [a-z]*' >compiled", Dir: project(t, files{
		"app/Cargo.toml": manifest + "'own'\n[dependencies]\ndep = {path = '" + lib + "'}", "app/src/lib.rs": "",
	})}
	b.holds(b.build(s), files{"compiled": "Compiling own"})
	if (files{"src/lib.rs": "pub fn f() {}"}).writeTo(t, lib); b.build(s).Cached {
		t.Error("the edited library was not built")
	}
}

func TestLinkedCodeAndInstalledVersionsBuildAgain(t *testing.T) {
	b, outside := newBuilder(t), files{"lib.c": "1"}.writeTo(t, t.TempDir())
	s := study.Subject{Build: "true", Dir: project(t, files{"app/lib": "-> " + outside, "app/node_modules/.package-lock.json": "1"})}
	b.build(s)
	for name, rebuilds := range map[string]bool{
		filepath.Join(outside, "lib.c"): true, filepath.Join(s.Dir, "node_modules/.package-lock.json"): true,
		filepath.Join(outside, "access.log"): false, filepath.Join(s.Dir, "node_modules/.cache/x"): false,
	} {
		if (files{name: "2"}).writeTo(t, "/"); b.build(s).Cached == rebuilds {
			t.Errorf("after an edit to %s, built again: %t", name, !rebuilds)
		}
	}
}

func TestTheSourceOfASubjectWithNoBuildIsItsCodeAndSettings(t *testing.T) {
	needtest.Program(t, "git")
	b := newBuilder(t)
	s := study.Subject{Dir: project(t, files{"app/prices.csv": "1", "app/README.md": "1"}), Run: "python3 -m shop"}
	if out, err := exec.Command("sh", "-ec", `cd "$0"; git init -q; git add .`, s.Dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	const code = "shop/views.py .env templates/page.html prices.csv node_modules/.package-lock.json"
	for name := range strings.FieldsSeq(code + " README.md state.json uploads/1.png shop.db shop/__pycache__/views.pyc out/trials.jsonl") {
		before := b.build(s).Source
		files{name: "2"}.writeTo(t, s.Dir)
		if changed := b.build(s).Source != before; changed != strings.Contains(code, name) {
			t.Errorf("after an edit to %s, the source has changed: %t", name, changed)
		}
	}
}

func TestAnEditablePackageIsSourceWhateverItsPath(t *testing.T) {
	const installed = "app/.venv/lib/python3/site-packages/lib.dist-info/"
	b, lib := newBuilder(t), files{"lib.py": "1"}.writeTo(t, filepath.Join(t.TempDir(), "my lib"))
	s := study.Subject{Run: "python3 -m shop", Dir: project(t, files{
		"app/.venv/pyvenv.cfg": "", installed + "METADATA": "",
		installed + "direct_url.json": `{"url": "file://` + strings.ReplaceAll(lib, " ", "%20") + `"}`,
	})}
	before := b.build(s).Source
	if (files{"lib.py": "2"}).writeTo(t, lib); b.build(s).Source == before {
		t.Error("an edit to the package left the source as it was")
	}
}

func TestAFolderThatIsNamedLikeALockFileGetsItsEnvironment(t *testing.T) {
	dir := files{"uv.lock": "", "uv/.venv/pyvenv.cfg": ""}.writeTo(t, t.TempDir())
	tools := build.Activated(toolchain.Set{}, &study.Subject{Fetch: "python3 -m venv .venv"}, filepath.Join(dir, "uv"))
	if want := filepath.Join(dir, "uv/.venv"); tools.Vars["VIRTUAL_ENV"] != want {
		t.Errorf("got %v, want %s", tools.Vars, want)
	}
}
