//go:build unix

package revision_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"abreast/internal/build"
	"abreast/internal/build/revision"
	"abreast/internal/needtest"
	"abreast/internal/place"
	"abreast/internal/place/local"
	"abreast/internal/place/process"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

func TestMain(m *testing.M) {
	if handled, exit := process.RunHelper(os.Args[1:]); handled {
		os.Exit(exit)
	}
	os.Exit(m.Run())
}

type files map[string]string

// repository is a git repository whose subjects print which code they run.
type repository struct {
	*testing.T
	top   string
	hooks study.Hooks
}

func newRepository(t *testing.T, first files) repository {
	needtest.Program(t, "git")
	r := repository{T: t, top: filepath.Join(t.TempDir(), "shop")}
	r.write(first)
	r.sh("git init -q")
	r.commit(nil)
	return r
}

func (r repository) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r repository) write(f files) {
	for name, text := range f {
		r.must(os.MkdirAll(filepath.Dir(filepath.Join(r.top, name)), 0o755))
		r.must(os.WriteFile(filepath.Join(r.top, name), []byte(text), 0o644))
	}
}

func (r repository) commit(f files) {
	r.write(f)
	r.sh("git add -A; git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm change")
}

func (r repository) sh(script string) string { r.Helper(); return r.shIn(r.top, nil, script) }

func (r repository) shIn(dir string, env []string, script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r repository) apply(s study.Subject, inImages bool) (*study.Plan, error) {
	s.Name, s.Dir = "api", filepath.Join(r.top, s.Dir)
	plan := &study.Plan{Study: study.Study{Dir: r.top, Hooks: r.hooks, Subjects: []*study.Subject{&s}}}
	_, err := revision.Apply(r.Context(), plan, []string{"HEAD~1", revision.WorkingTree}, r.TempDir(), inImages)
	return plan, err
}

// prints builds and runs a subject at the commit before the last and in the working tree, and holds what the two print.
func (r repository) prints(s study.Subject, want string) {
	r.Helper()
	plan, err := r.apply(s, false)
	r.must(err)
	here, err := local.New(local.Options{CacheDir: r.TempDir()})
	r.must(err)
	defer here.Close()
	var got []string
	for _, s := range plan.Subjects {
		built, err := here.Build(r.Context(), place.BuildSpec{Subject: s})
		if err != nil {
			r.Fatalf("%#v", err)
		}
		env := append(build.Activated(toolchain.Set{}, s, built.Dir).Apply(os.Environ()), "SUBJECT="+s.Name)
		for name, template := range s.Env {
			env = append(env, name+"="+os.ExpandEnv(template))
		}
		got = append(got, r.shIn(r.top, env, plan.Hooks.BeforeStart)+r.shIn(built.Dir, env, s.Run))
	}
	if strings.Join(got, ", ") != want {
		r.Errorf("%s printed %q, want %q", s.Run, got, want)
	}
}

// refuses holds that a subject is refused, and returns it with the fetch line of the refusal, if there is one.
func (r repository) refuses(s study.Subject, want string) study.Subject {
	r.Helper()
	_, err := r.apply(s, false)
	if err == nil || !strings.Contains(err.Error(), want) {
		r.Fatalf("%+v: got %v, want %q", s, err, want)
	}
	_, line, _ := strings.Cut(err.Error(), "\n")
	cure := struct{ Fetch string }{s.Fetch}
	r.must(yaml.Unmarshal([]byte(line), &cure))
	s.Fetch = cure.Fetch
	return s
}

func TestIgnoredSettingsAreLentAndIgnoredCodeIsNot(t *testing.T) {
	r := newRepository(t, files{".gitignore": ".env\n/dist\n*.gen.sh\nlocal_*\ndata/\n*.log", "src/app.sh": "echo old"})
	r.commit(files{"src/app.sh": "echo new"})
	r.write(files{
		".env": "key", "src/local_settings.sh": "echo local", "data/rows.db": "rows", "run.log": "x",
		"dist/app.sh": "echo new", "src/app.gen.sh": "echo new",
	})
	r.prints(study.Subject{Run: "echo $(cat .env data/rows.db; sh src/local_settings.sh; sh src/app.sh)"}, "keyrowslocal old, keyrowslocal new")
	r.prints(study.Subject{Build: "cp .env built", Run: "cat built"}, "key, key")
	r.prints(study.Subject{Run: "echo $(ls -d d* src/*.gen* 2>/dev/null)"}, "data, data dist src/app.gen.sh")

	made := study.Subject{Run: "sh dist/app.sh"}
	r.refuses(made, "git ignores dist/app.sh")
	made.Build = "mkdir -p dist; cp src/app.sh dist"
	r.prints(made, "old, new")

	r.prints(study.Subject{Run: `test "$SUBJECT" = worktree || echo + >>data/rows.db; cat data/*`}, "rows+, rows")
}

func TestNoRevisionIsComparedWithItself(t *testing.T) {
	r := newRepository(t, files{"app.sh": "echo old", "lib/lib.sh": "echo old", "mode.txt": "old", "same.txt": "same"})
	r.must(os.Symlink(r.top+"/app.sh", r.top+"/link"))
	r.commit(files{"start.sh": "sh " + r.top + "/app.sh", "go/go.mod": "module m\nreplace x => " + r.top + "/lib\n"})
	r.commit(files{"app.sh": "echo new", "lib/lib.sh": "echo new", "mode.txt": "new"})
	t.Setenv("CHECKOUT", r.top)
	for want, s := range map[string]study.Subject{
		"as app.sh":                       {Run: "sh " + r.top + "/app.sh"},
		"as ../app.sh":                    {Dir: "lib", Run: `sh "$CHECKOUT/app.sh"`},
		"dir, as app.sh":                  {Run: "sh start.sh"},
		"as lib":                          {Run: "true", Env: map[string]string{"LIB": r.top + "/lib"}},
		"as mode.txt":                     {Run: "cat " + r.top + "/mode.txt"},
		"write it there as ../lib":        {Dir: "go", Build: "go build", Run: "./m"},
		"each build overwrites /opt/a":    {Build: "cc -o /opt/a a.c", Run: "/opt/a"},
		"is the image nginx:1, which is ": {Image: "nginx:1"},
	} {
		r.refuses(s, want)
	}
	both := study.Subject{Image: "nginx:1", Run: "sh app.sh"}
	if _, err := r.apply(both, true); err == nil {
		t.Error("an image was compared with itself")
	}
	r.prints(both, "old, new")
	r.prints(study.Subject{Run: "cat " + r.top + "/same.txt"}, "same, same")
	r.prints(study.Subject{Run: "sh link"}, "old, new")
	t.Setenv("RUBYLIB", r.top+"/lib")
	r.prints(study.Subject{Run: `sh "$RUBYLIB/lib.sh"`}, "old, new")
}

func TestTheLineAfterAnEmptyCommentCounts(t *testing.T) {
	r := newRepository(t, files{"app.sh": "echo old"})
	r.commit(files{"app.sh": "echo new", "start.sh": "#!/bin/sh\n#\nsh " + r.top + "/app.sh\n"})
	r.refuses(study.Subject{Run: "sh start.sh"}, "as app.sh")

	needtest.Program(t, "python3")
	const header = "#\n# This file is autogenerated by pip-compile.\n#\n"
	r.commit(files{"requirements.txt": header + "flask==2.0.0\n"})
	r.commit(files{"requirements.txt": header + "flask==3.0.0\n"})
	r.refuses(study.Subject{Run: "python3 app.py"}, "requirements.txt differs")
}

func TestAHookReadsItsRevisionsFiles(t *testing.T) {
	r := newRepository(t, files{"schema.sql": "index"})
	r.commit(files{"schema.sql": "none", "seed.sql": "+rows"})
	r.hooks.BeforeStart = "cat schema.sql seed.sql"
	r.prints(study.Subject{Run: "true"}, "index+rows, none+rows")

	plan, err := r.apply(study.Subject{Run: "true", EachJDK: true}, false)
	r.must(err)
	for _, release := range []string{"8", "21"} {
		if got := r.shIn(r.top, append(os.Environ(), "SUBJECT=HEAD~1"+release), plan.Hooks.BeforeStart); got != "index+rows" {
			t.Errorf("on JDK %s the hook printed %q", release, got)
		}
	}
}

func TestANodeWorkspace(t *testing.T) {
	needtest.FullRun(t, "it runs npm")
	needtest.Program(t, "npm")
	for _, name := range []string{"offline", "audit", "fund", "update_notifier"} {
		t.Setenv("npm_config_"+name, map[bool]string{true: "true", false: "false"}[name == "offline"])
	}
	t.Setenv("npm_config_cache", t.TempDir())
	manifest := func(dependency, rest string) files {
		return files{"apps/api/package.json": `{"name": "api", "dependencies": {"dep": "file:../../` + dependency + `.tgz"}` + rest + `}`}
	}
	first := files{
		".gitignore": "node_modules", "package.json": `{"workspaces": ["apps/*", "libs/*"]}`,
		"libs/lib/package.json": `{"name": "@shop/lib", "version": "1.0.0"}`, "libs/lib/index.js": `module.exports = "old"`,
		"apps/api/index.js": `console.log(require("@shop/lib"), require("dep"))`,
	}
	for _, version := range []string{"1", "2"} {
		first[version+"/package/package.json"] = `{"name": "dep", "version": "` + version + `.0.0"}`
		// It looks for the workspace's package from its own folder, as a plug-in does.
		first[version+"/package/index.js"] = `module.exports = "` + version + `" + require("@shop/lib")`
	}
	maps.Copy(first, manifest("1", ""))
	r := newRepository(t, first)
	r.sh("tar -czf 1.tgz -C 1 package; tar -czf 2.tgz -C 2 package; npm install")
	r.commit(nil)

	api := study.Subject{Dir: "apps/api", Run: "node index.js"}
	r.write(manifest("1", `, "scripts": {"start": "node ."}`))
	r.commit(files{"libs/lib/index.js": `module.exports = "new"`})
	r.prints(api, "old 1old, new 1new")
	r.prints(study.Subject{Dir: api.Dir, Build: "node index.js >out", Run: "cat out"}, "old 1old, new 1new")

	r.write(manifest("2", ""))
	r.sh("npm install")
	r.commit(nil)
	r.prints(study.Subject{Build: "cp .gitignore out", Run: "cat out"}, "node_modules, node_modules")
	r.prints(r.refuses(api, "fetch: cd ../.. && npm ci"), "new 1new, new 2new")
}

// backend builds wheels with no download. An editable one has a .pth file, and a script named serve.
const backend = `
import os, zipfile
def build_wheel(out, *_, editable=False, **__):
    name, version = open("NAME").read().split()
    wheel, info = f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info/"
    with zipfile.ZipFile(os.path.join(out, wheel), "w") as z:
        z.writestr(info + "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        z.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        z.writestr(info + "RECORD", "")
        if editable:
            z.writestr(name + ".pth", os.path.abspath("src"))
            z.writestr(info + "entry_points.txt", "[console_scripts]\nserve = shop:main\n")
        else:
            z.writestr(name + ".py", f"version = {version}")
    return wheel
def build_editable(out, *_, **__):
    return build_wheel(out, editable=True)
`

func TestAnEditablePythonPackage(t *testing.T) {
	needtest.FullRun(t, "it runs pip")
	needtest.Program(t, "python3")
	t.Setenv("PIP_NO_INDEX", "1")
	t.Setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
	const project = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
	shop := func(age string) string { return "def main():\n import dep; print('" + age + "', dep.version)\n" }
	r := newRepository(t, files{
		".gitignore": ".venv\n__pycache__", "pyproject.toml": project, "backend.py": backend, "NAME": "shop 1", "src/shop.py": shop("old"),
		"requirements.txt": "./wheels/dep-1-py3-none-any.whl",
	})
	r.sh(`mkdir wheels; for v in 1 2; do echo dep $v >NAME; python3 -c 'import backend; backend.build_wheel("wheels")'; done; echo shop 1 >NAME
		python3 -m venv .venv; .venv/bin/pip install -q -r requirements.txt -e .`)
	r.commit(nil)
	r.commit(files{"src/shop.py": shop("new"), "pyproject.toml": project + "[tool.ruff]\nline-length = 99\n"})
	r.prints(study.Subject{Run: ".venv/bin/serve"}, "old 1, new 1")
	r.prints(study.Subject{Run: ". .venv/bin/activate; python -c 'import shop; shop.main()'"}, "old 1, new 1")
	r.refuses(study.Subject{Build: "true", Run: ".venv/bin/serve"}, "editable packages do not follow")
	r.refuses(study.Subject{Fetch: "pip install -e .", Run: "serve"}, "fetch: python3 -m venv .venv && . ./.venv/bin/activate && pip install -e .")

	t.Run("with no virtual environment", func(t *testing.T) {
		r, base := repository{T: t, top: r.top}, t.TempDir()
		t.Setenv("PYTHONUSERBASE", base)
		t.Setenv("PATH", base+"/bin:"+os.Getenv("PATH"))
		// It finds the package as setuptools' editable finders do.
		r.sh(`python=$(.venv/bin/python -c 'import sys; print(sys._base_executable)'); site=$($python -m site --user-site)
			mkdir -p "$site" "$PYTHONUSERBASE/bin"; cp .venv/lib/*/site-packages/dep.py "$site"
			echo 'import __editable___shop_finder' >"$site/__editable__.shop.pth"
			echo "import sys, importlib.util as u
class Finder:
    find_spec = lambda name, *_: u.spec_from_file_location(name, '$PWD/src/shop.py') if name == 'shop' else None
sys.meta_path.append(Finder)" >"$site/__editable___shop_finder.py"
			sed "1s|.*|#!$python|" .venv/bin/serve >"$PYTHONUSERBASE/bin/serve"; chmod +x "$PYTHONUSERBASE/bin/serve"`)
		r.prints(study.Subject{Run: "serve"}, "old 1, new 1")
	})

	outside := filepath.Join(t.TempDir(), "env")
	r.sh(`cp -a .venv ` + outside + `; sed "1s|.*|#!` + outside + `/bin/python|" .venv/bin/serve >` + outside + `/bin/serve`)
	t.Setenv("PATH", outside+"/bin:"+os.Getenv("PATH"))
	r.prints(study.Subject{Run: "serve"}, "old 1, new 1")
	r.refuses(study.Subject{Run: outside + "/bin/serve"}, "activate that environment")

	r.commit(files{"requirements.txt": "./wheels/dep-2-py3-none-any.whl"})
	r.prints(r.refuses(study.Subject{Run: "serve"}, "requirements.txt differs"), "new 1, new 2")
	if got := r.sh(".venv/bin/serve; serve; git status --porcelain"); got != "new 1\nnew 1" {
		t.Errorf("the user's own environments now print %q", got)
	}
}
