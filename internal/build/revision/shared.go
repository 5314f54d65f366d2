package revision

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"abreast/internal/build"
	"abreast/internal/disk"
)

var (
	// outsideOutput matches a build that puts what it makes at an absolute path.
	outsideOutput = regexp.MustCompile(`(?m)(?:\s(?:-o|--out[\w-]*|--target-dir)[ =]|\b(?:cp|mv)\s[^;&|\n]+\s)"?(/[^\s;&|"]+)`)
	goModule      = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)
)

// refuseSharedCode refuses a subject whose revisions would all run the same code, wherever their copies are.
func (c *checkout) refuseSharedCode(context.Context) error {
	s, text := c.original, c.expanded()
	refuse := func(format string, args ...any) error {
		return fmt.Errorf("every revision of %s would run the same code, since "+format, append([]any{s.Name}, args...)...)
	}
	for _, dir := range c.folders() {
		entries, _ := os.ReadDir(c.copyOf(dir))
		for _, entry := range entries {
			if manifest := filepath.Join(dir, entry.Name()); build.IsManifest(manifest) {
				if path := c.sharedPath(head(c.copyOf(manifest))); path != "" {
					return refuse("%s names %s in the working tree: write it there as %s", c.name(manifest), path, relative(dir, disk.RealPath(path)))
				}
			}
		}
	}
	if path := c.sharedPath(text); path != "" {
		return refuse("it names %s in the working tree: write that relative to the subject's dir, as %s", path, relative(c.dir, disk.RealPath(path)))
	}
	for _, m := range outsideOutput.FindAllStringSubmatch(s.Build+"\n"+s.Package, -1) {
		if m[1] != os.DevNull && strings.Contains(s.Commands(), m[1]) {
			return refuse("each build overwrites %s: build into the subject's own folder", m[1])
		}
	}
	const cure = "give it a `build` that makes the program in the subject's own folder, and run it from there"
	for _, path := range slices.Concat(c.programs(), build.AbsolutePaths(s.Commands())) {
		if c.isOwnProgram(path) {
			return refuse("it runs %s, which was made from the working tree: %s", path, cure)
		}
	}
	if c.isBuilt() {
		return nil
	}
	for _, name := range build.NamedFiles(c.dir, s.Commands()) {
		path := disk.Resolve(c.dir, name)
		isMade := func(entry string) bool { return within(entry, path) && !disk.Exists(c.copyOf(path)) && isOutput(entry) }
		if !isInstalled(path) && slices.ContainsFunc(c.ignored, isMade) {
			return refuse("git ignores %s, which was made from the working tree: %s", name, cure)
		}
	}
	return nil
}

// sharedPath finds an absolute path into the working tree that leads to code, or to what the revision changes.
func (c *checkout) sharedPath(text string) string {
	paths := build.AbsolutePaths(text)
	if strings.Contains(c.top, " ") && strings.Contains(text, c.top) {
		paths = append(paths, c.top) // however it is quoted
	}
	for _, path := range paths {
		end := filepath.Join(disk.RealPath(filepath.Dir(path)), filepath.Base(path))
		if !within(c.top, end) {
			end = disk.RealPath(path)
		}
		if within(c.top, end) && (isOutput(end) || isInstalled(end) || c.changes(end) != "") {
			return path
		}
	}
	return ""
}

// isOwnProgram reports whether a program lies in the working tree, or is a Go program that was installed from it.
func (c *checkout) isOwnProgram(path string) bool {
	if within(c.top, disk.RealPath(path)) {
		return !isInstalled(disk.RealPath(path)) && isOutput(disk.RealPath(path))
	}
	info, err := buildinfo.ReadFile(path)
	return err == nil && slices.ContainsFunc(c.folders(), func(dir string) bool {
		m := goModule.FindStringSubmatch(head(dir, "go.mod"))
		return m != nil && m[1] == info.Main.Path
	})
}

// isInstalled reports whether a file belongs to an installed package or runtime.
func isInstalled(path string) bool {
	prefix := filepath.Dir(filepath.Dir(path))
	return strings.Contains(path, "/node_modules/") || venvOf(path) != "" || disk.Exists(prefix, "conda-meta") || disk.Exists(prefix, "include", "node")
}

// changes names a file at or below a path that differs at the revision, or is "".
func (c *checkout) changes(path string) string {
	if i := slices.IndexFunc(c.changed, func(changed string) bool { return within(path, changed) }); i >= 0 {
		return c.name(c.changed[i])
	}
	return ""
}

// changedManifest names a file that decides what is installed and differs at the revision, or is "".
// pattern matches the file's path from one of the folders, and relevant gives the part of its text that is compared.
func (c *checkout) changedManifest(folders []string, pattern *regexp.Regexp, relevant func(path, text string) string) string {
	for _, path := range c.changed {
		matches := func(dir string) bool { return within(dir, path) && pattern.MatchString(relative(dir, path)) }
		if slices.ContainsFunc(folders, matches) {
			if relevant(path, disk.Text(path)) != relevant(path, disk.Text(c.copyOf(path))) { // either may be missing
				return c.name(path)
			}
		}
	}
	return ""
}

// needsFetch is the error for a subject whose revisions must each install their own packages. It suggests
// a fetch that runs command in dir.
func (c *checkout) needsFetch(why, dir, command string) error {
	if dir != c.dir {
		command = "cd " + shellescape.Quote(relative(c.dir, dir)) + " && " + command
	}
	if !strings.HasSuffix(command, c.original.Fetch) {
		command = "(" + command + ") && " + c.original.Fetch
	}
	if strings.ContainsAny(command, ":#\n") {
		command = strconv.Quote(command)
	}
	return fmt.Errorf("every revision of %s would run with the same packages, though %s. So that each installs its own, give the subject this line:\n  fetch: %s",
		c.original.Name, why, command)
}

func (c *checkout) differs(name string) string {
	return fmt.Sprintf("%s differs between %s and the working tree", name, c.revision)
}
