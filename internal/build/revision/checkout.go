package revision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/build"
	"abreast/internal/disk"
	"abreast/internal/study"
)

// checkout is the copy of the repository in which one subject runs at one revision.
type checkout struct {
	// subject is moved into the copy, and original stays in the working tree.
	subject, original *study.Subject
	plan              *study.Plan
	revision          string
	inImages          bool
	// besideWorkingTree is true where the working tree is one of the compared revisions.
	besideWorkingTree bool

	// top is the working tree, dir the subject's folder in it, and root the copy. None has a link in its path.
	top, dir, root string
	// changed lists the files of the working tree that differ at the revision, and ignored the files and
	// folders that git does not hold.
	changed, ignored []string
	// steps is the text of the subject's fetch and build, with the scripts that they name.
	// commands is the same for all its commands.
	steps, commands string
}

// prepare checks the revision out into a folder, and points the subject at it. It also lends the copy
// what git does not track, such as .env and installed packages, by copying or linking it from the working tree.
func (c *checkout) prepare(ctx context.Context, folder string) (err error) {
	s := c.subject
	if c.top, err = git(ctx, s.Dir, nil, "rev-parse", "--show-toplevel"); err != nil {
		return fmt.Errorf("--revs needs the subject's folder to be in a git repository: %w", err)
	}
	commit, err := resolve(ctx, c.top, c.revision)
	if err != nil {
		return err
	}
	c.dir, c.root = disk.RealPath(s.Dir), filepath.Join(disk.RealPath(filepath.Dir(folder)), filepath.Base(folder), filepath.Base(c.top))
	if err := export(ctx, c.top, commit, c.root); err != nil {
		return err
	}
	if !disk.Exists(c.copyOf(c.dir)) {
		return fmt.Errorf("%s has no folder %s: choose a revision that has the subject", c.revision, c.name(c.dir))
	}
	if c.changed, err = c.paths(ctx, "diff", "-z", "--name-only", "--no-renames", commit, "--"); err != nil {
		return err
	}
	if c.ignored, err = c.paths(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"); err != nil {
		return err
	}
	c.ignored = innermost(c.ignored)
	s.Dir, s.Description, s.Env = c.copyOf(c.dir), "commit "+commit[:10], study.Merged(s.Env)
	s.WorkingTree, s.Checkout = c.top, c.root
	if err := c.lendInitFiles(ctx); err != nil {
		return err
	}
	if s.Dockerfile != "" && c.inImages {
		return c.lendIgnored(ctx) // its commands run in the image, which installs what they need
	}
	c.steps = c.withScripts(s.Fetch + "\n" + s.Build + "\n" + s.Package)
	c.commands = c.steps + "\n" + c.withScripts(s.Commands()) + "\n" + c.initCommands()
	for _, step := range []func(context.Context) error{
		c.refuseSharedCode, c.redirectLinks, c.lendNodeModules, c.lendPython, c.lendIgnored, c.redirectSearchPaths, c.lendHookFiles,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// paths returns the files that a git command lists, as absolute paths in the working tree.
func (c *checkout) paths(ctx context.Context, args ...string) ([]string, error) {
	out, err := git(ctx, c.top, nil, args...)
	var paths []string
	for _, name := range strings.FieldsFunc(out, func(r rune) bool { return r == 0 }) {
		paths = append(paths, filepath.Join(c.top, name))
	}
	return paths, err
}

// isBuilt reports whether the subject is copied once more, into the cache of builds.
func (c *checkout) isBuilt() bool { return c.subject.Fetch+c.subject.Build+c.subject.Package != "" }

// copyOf gives the place in the copy of a path in the working tree.
func (c *checkout) copyOf(path string) string { return filepath.Join(c.root, c.name(path)) }

// name gives a path as git does, from the top of the repository.
func (c *checkout) name(path string) string { return relative(c.top, path) }

// folders lists the subject's folder and those above it in the working tree.
func (c *checkout) folders() []string {
	folders := []string{c.dir}
	for dir := c.dir; dir != c.top && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = append(folders, filepath.Dir(dir))
	}
	return folders
}

var (
	shellScript = regexp.MustCompile(`^#!.*\b(ba|da|z)?sh\b`)
	commentLine = regexp.MustCompile(`(?m)^\s*#([^!\n].*)?$`)
	taskRunner  = regexp.MustCompile(`\b(make|just)(\s|$)`)
	program     = regexp.MustCompile(`(?:^|[;&|\n])\s*(?:(?:exec|env|\w+=\S*)\s+)*([\w.+-]+)(?:\s|$)`)
)

// withScripts adds to a command the shell scripts that it names, and the #! line of its other programs.
func (c *checkout) withScripts(command string) string {
	text, names := command, build.NamedFiles(c.dir, command)
	if taskRunner.MatchString(command) {
		names = append(names, "Makefile", "justfile")
	}
	for _, name := range names {
		start := head(disk.Resolve(c.dir, name))
		switch firstLine, _, _ := strings.Cut(start, "\n"); {
		case shellScript.MatchString(start) || slices.Contains([]string{".sh", "Makefile", "justfile"}, cmp.Or(filepath.Ext(name), name)):
			text += "\n" + commentLine.ReplaceAllString(start, "")
		case strings.HasPrefix(start, "#!") && !within(c.top, firstLine[2:]):
			text += "\n" + firstLine
		}
	}
	return text
}

// programs lists the programs of the subject's run that are found on PATH.
func (c *checkout) programs() []string {
	var paths []string
	for _, m := range program.FindAllStringSubmatch(c.withScripts(c.subject.Commands()), -1) {
		if path, err := exec.LookPath(m[1]); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// searchPaths are the variables in which runtimes look for code.
var searchPaths = []string{"PYTHONPATH", "NODE_PATH", "CLASSPATH", "RUBYLIB", "PERL5LIB", "LD_LIBRARY_PATH"}

// redirectSearchPaths points the entries of the search paths that lie in the working tree at the copy.
func (c *checkout) redirectSearchPaths(context.Context) error {
	for _, name := range searchPaths {
		entries, moved := filepath.SplitList(os.Getenv(name)), false
		for i, entry := range entries {
			if filepath.IsAbs(entry) && within(c.top, disk.RealPath(entry)) {
				// A relative path works in the build's copy too.
				entries[i], moved = relative(c.dir, disk.RealPath(entry)), true
			}
		}
		if moved {
			template := cmp.Or(c.subject.Env[name], "${"+name+"}")
			c.subject.Env[name] = strings.ReplaceAll(template, "${"+name+"}", strings.Join(entries, string(os.PathListSeparator)))
		}
	}
	return nil
}

// redirectLinks points the committed links that lead into the working tree at the copy.
func (c *checkout) redirectLinks(context.Context) error {
	return filepath.WalkDir(c.root, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.Type() != os.ModeSymlink {
			return err
		}
		if target, _ := os.Readlink(path); filepath.IsAbs(target) && within(c.top, disk.RealPath(target)) {
			return cmp.Or(os.Remove(path), os.Symlink(relative(filepath.Dir(path), c.copyOf(disk.RealPath(target))), path))
		}
		return nil
	})
}

// expanded gives the subject's commands and variables with the outer environment filled in.
func (c *checkout) expanded() string {
	text := strings.Join(append(slices.Sorted(maps.Values(c.original.Env)), c.commands), "\n")
	return os.Expand(strings.ReplaceAll(text, " ~/", " $HOME/"), func(name string) string {
		if slices.Contains(searchPaths, name) || slices.Contains([]string{"PWD", "OLDPWD", "PATH", "VIRTUAL_ENV"}, name) {
			return "$" // these already lead into the copy
		}
		return cmp.Or(os.Getenv(name), "$")
	})
}
