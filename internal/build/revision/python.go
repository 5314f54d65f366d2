package revision

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"abreast/internal/build"
	"abreast/internal/disk"
)

var (
	usesPython     = regexp.MustCompile(`\b(python[\d.]*|pip3?|venv|gunicorn|uvicorn|hypercorn|granian|daphne|uwsgi|flask|fastapi|uv|poetry)\b|\.py\b`)
	sharedInstall  = regexp.MustCompile(`\bpip3?\s+install\b`)
	privateInstall = regexp.MustCompile(`\b(pip3?\s+install\b.*\s(-t|--target|--prefix)\b|uv\s+run\b)`)
	managedInstall = regexp.MustCompile(`\b(poetry|pipenv|pdm)\s+(install|sync)\b`)
	pythonManifest = regexp.MustCompile(`^(pyproject\.toml|setup\.(py|cfg)|(uv|poetry|pdm|Pipfile)\.lock|Pipfile|pylock\.toml|[\w.-]*(requirements|constraints)[\w./-]*\.txt)$`)
)

//go:embed describe.py
var describeScript string

// python is an installation of Python, or a virtual environment.
type python struct {
	Program string
	// Sites are the folders of its packages, and Scripts those of their programs.
	Sites, Scripts []string
	// Names lists its packages, and Local those that were installed from the working tree.
	Names []string
	Local []localPackage
	// redirects are the files in Sites by which it finds editable packages in the working tree.
	redirects []string
}

type localPackage struct {
	Name, Path string
	Editable   bool
	Extras     []string
}

// venvOf gives the virtual environment that has a file among its programs, or "".
func venvOf(program string) string {
	if venv := filepath.Dir(filepath.Dir(program)); disk.Exists(venv, "pyvenv.cfg") {
		return venv
	}
	return ""
}

// describe asks an interpreter about itself.
func (c *checkout) describe(ctx context.Context, program string) (*python, error) {
	cmd := exec.CommandContext(ctx, program, "-B", "-c", "import sys; del sys.path[0]\n"+describeScript)
	cmd.Dir = c.dir
	out, err := cmd.Output()
	p := &python{}
	if err = cmp.Or(err, json.Unmarshal(out, p)); err != nil {
		return nil, fmt.Errorf("cannot tell which packages %s takes from the working tree (%w): it must be a working Python 3.9 or later", program, err)
	}
	p.Local = slices.DeleteFunc(p.Local, func(l localPackage) bool { return !within(c.top, disk.RealPath(l.Path)) })
	for _, site := range p.Sites {
		entries, _ := os.ReadDir(site) // it need not exist
		for _, entry := range entries {
			if path := filepath.Join(site, entry.Name()); redirectFile.MatchString(entry.Name()) {
				if _, changed := c.relocated(p, "", head(path)); changed {
					p.redirects = append(p.redirects, path)
				}
			}
		}
	}
	return p, nil
}

// lendPython gives the copy the Python packages of the working tree, with its own code in place of the editable ones.
func (c *checkout) lendPython(ctx context.Context) error {
	used, ownVenv := c.mayUse(usesPython, usesNode), build.MakesVenv(c.steps)
	if (ownVenv || !used) && c.hooks() == "" {
		return nil
	}
	var inUse *python
	for _, venv := range c.venvs() {
		p, err := c.describe(ctx, filepath.Join(venv, "bin", "python"))
		named := strings.Contains(c.commands, filepath.Base(venv)+"/bin")
		switch {
		case err != nil && named && !ownVenv:
			return err
		case err != nil:
			continue
		case len(p.redirects) == 0 && !privateInstall.MatchString(c.commands) && !managedInstall.MatchString(c.steps):
			err = os.Symlink(venv, c.copyOf(venv))
		default:
			err = c.cloneVenv(ctx, p, venv, c.copyOf(venv))
		}
		if err != nil {
			return err
		}
		if named && inUse == nil {
			inUse = p
		}
	}
	if ownVenv || !used {
		return nil
	}
	return c.usePython(ctx, inUse)
}

// venvs lists the virtual environments in the subject's folder and above it that the revision lacks.
func (c *checkout) venvs() []string {
	var found []string
	for _, dir := range c.folders() {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); disk.Exists(path, "pyvenv.cfg") && !disk.Exists(c.copyOf(path)) {
				found = append(found, path)
			}
		}
	}
	return found
}

// usePython ensures that the Python which runs the subject has the revision's packages.
// p is the working tree's virtual environment, if the commands name one.
func (c *checkout) usePython(ctx context.Context, p *python) (err error) {
	var outside string
	for _, path := range build.AbsolutePaths(c.expanded()) {
		outside = cmp.Or(outside, venvOf(path))
	}
	isActive := p == nil && outside == ""
	if p == nil {
		program := c.activePython()
		if !isActive {
			program = filepath.Join(outside, "bin", "python")
		}
		if p, err = c.describe(ctx, program); err != nil {
			if _, missing := exec.LookPath(program); missing != nil || !usesPython.MatchString(c.commands) {
				return nil //nolint:nilerr // this subject does not run on Python
			}
			return err
		}
	}
	why := c.whyInstall(p)
	switch {
	case outside != "" && (why != "" || len(p.redirects) > 0):
		return fmt.Errorf("every revision of %s would run with the packages of %s: activate that environment, and name its programs without their path",
			c.original.Name, outside)
	case why != "":
		dir, command := c.pythonInstall(p)
		return c.needsFetch(why, dir, command)
	case isActive && len(p.redirects) > 0 && !c.inImages:
		return c.activate(ctx, p)
	}
	return nil
}

// activePython is the interpreter that the subject's program names in its #! line, or else the one on PATH.
func (c *checkout) activePython() string {
	for _, path := range c.programs() {
		if strings.HasPrefix(filepath.Base(path), "python") {
			return path
		}
		if m := pythonShebang.FindStringSubmatch(head(path)); m != nil {
			return m[1]
		}
	}
	return "python3"
}

// whyInstall says why the revision cannot borrow a Python's packages, or is "".
func (c *checkout) whyInstall(p *python) string {
	folders := c.folders()
	for _, local := range p.Local {
		folders = append(folders, disk.RealPath(local.Path))
		if changed := c.changes(disk.RealPath(local.Path)); !local.Editable && changed != "" {
			return fmt.Sprintf("%s was installed as a copy, and %s", local.Name, c.differs(changed))
		}
	}
	switch changed := c.changedManifest(folders, pythonManifest, pythonDependencies); {
	case privateInstall.MatchString(c.commands) && !strings.Contains(c.commands, "--no-sync"),
		managedInstall.MatchString(c.steps) && os.Getenv("VIRTUAL_ENV") == "":
		return ""
	case changed != "":
		return c.differs(changed)
	case sharedInstall.MatchString(c.steps) || managedInstall.MatchString(c.steps):
		return "each must have an environment of its own to install into"
	case len(p.redirects) > 0 && c.isBuilt():
		return "it is built in a copy, which editable packages do not follow"
	}
	return ""
}

var (
	tomlTable = regexp.MustCompile(`(?m)^\[`)
	// toolTable and metadataLine match the parts of a pyproject.toml that change nothing that is installed.
	toolTable    = regexp.MustCompile(`^tool\.(ruff|black|isort|mypy|pyright|pylint|pytest|coverage|ty)\b`)
	metadataLine = regexp.MustCompile(`(?m)^\s*(#.*|(version|description) *=.*)$`)
)

// pythonDependencies leaves out the comments and settings of a manifest, which change nothing that is installed.
func pythonDependencies(path, text string) string {
	if filepath.Base(path) != "pyproject.toml" {
		return strings.Join(strings.Fields(commentLine.ReplaceAllString(text, "")), " ")
	}
	tables := slices.DeleteFunc(tomlTable.Split(text, -1), toolTable.MatchString)
	for i, table := range tables {
		if strings.HasPrefix(table, "project]") || strings.HasPrefix(table, "tool.poetry]") {
			tables[i] = metadataLine.ReplaceAllString(table, "")
		}
	}
	return strings.Join(strings.Fields(commentLine.ReplaceAllString(strings.Join(tables, "["), "")), " ")
}

// pythonInstalls gives the command that installs from each kind of lock file into the active environment.
var pythonInstalls = [][2]string{
	{"uv.lock", "uv sync --frozen --active"}, {"poetry.lock", "poetry install"}, {"pdm.lock", "pdm sync"}, {"Pipfile.lock", "pipenv sync"},
}

// pythonInstall gives the command that makes an environment like p for a revision, and the folder to run it in.
func (c *checkout) pythonInstall(p *python) (dir, command string) {
	venv := filepath.Join(c.dir, ".venv")
	if own := venvOf(p.Program); within(c.top, own) && strings.Contains(c.commands, filepath.Base(own)+"/bin") {
		venv = own
	}
	makeVenv := func(dir string) string { return "python3 -m venv " + shellescape.Quote(relative(dir, venv)) + " && " }
	inVenv := func(dir, command string) (string, string) {
		return dir, makeVenv(dir) + ". " + shellescape.Quote("./"+relative(dir, venv)+"/bin/activate") + " && " + command
	}
	if fetch := c.withScripts(c.original.Fetch); sharedInstall.MatchString(fetch) || managedInstall.MatchString(fetch) {
		return inVenv(c.dir, c.original.Fetch)
	}
	for _, dir := range c.folders() {
		for _, install := range pythonInstalls {
			if disk.Exists(dir, install[0]) {
				return inVenv(dir, install[1])
			}
		}
	}
	var requirements string
	for _, dir := range c.folders() {
		for _, name := range []string{"requirements.txt", "requirements/prod.txt", "requirements/production.txt", "requirements/base.txt"} {
			if requirements == "" && disk.Exists(dir, name) {
				requirements = filepath.Join(dir, name)
			}
		}
	}
	local := p.Local
	if i := slices.IndexFunc(c.folders(), func(dir string) bool { return disk.Exists(dir, "pyproject.toml") || disk.Exists(dir, "setup.py") }); len(local) == 0 && requirements == "" && i >= 0 {
		local = []localPackage{{Path: c.folders()[i]}}
	}
	dir = c.dir
	if !within(dir, cmp.Or(requirements, dir)) || slices.ContainsFunc(local, func(l localPackage) bool { return !within(dir, disk.RealPath(l.Path)) }) {
		dir = c.top
	}
	command = makeVenv(dir) + shellescape.Quote("./"+relative(dir, venv)+"/bin/pip") + " install -q"
	if requirements != "" {
		command += " -r " + shellescape.Quote(relative(dir, requirements))
	}
	for _, l := range local {
		path := strings.TrimSuffix("./"+relative(dir, disk.RealPath(l.Path)), "/.")
		if len(l.Extras) > 0 {
			path += "[" + strings.Join(l.Extras, ",") + "]"
		}
		command += " -e " + shellescape.Quote(path)
	}
	// A server such as gunicorn is often installed by hand.
	words := strings.FieldsFunc(c.withScripts(c.subject.Commands()), func(r rune) bool { return strings.ContainsRune(" \t\n/", r) })
	for _, name := range p.Names {
		if slices.Contains(words, name) && !slices.ContainsFunc(local, func(l localPackage) bool { return l.Name == name }) {
			command += " " + name
		}
	}
	return dir, command
}
