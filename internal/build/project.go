package build

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/disk"
)

// manifests are the files of a project that may name its neighbours.
var manifests = []string{
	"go.mod", "go.work", "Cargo.toml", "pom.xml", "package.json", "pyproject.toml", "requirements.txt",
	"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts",
}

// dependencyFolders hold downloads. They are what is kept of a fetch.
var dependencyFolders = []string{"node_modules", ".venv", "venv", "vendor", ".bundle", ".m2", "deps"}

// unhashed folders are large, so only their records of what is installed are hashed.
var unhashed = []string{"node_modules", ".venv"}

// inFolder reports whether any element of a relative path has one of the names.
func inFolder(relative string, names []string) bool {
	return slices.ContainsFunc(strings.Split(relative, "/"), func(name string) bool { return slices.Contains(names, name) })
}

var (
	parentPath = regexp.MustCompile(`(?:^|[\s"'=:>(,@]|\}/|PWD/)(\.\.(?:/[^\s"'<>;:,|&)$*?]*)?)`)
	onlyDots   = regexp.MustCompile(`^[./]+$`)
	goesUp     = regexp.MustCompile(`(?:(?:^\s*|\()cd|\s-C) +(\.\.[./]*)(?:[\s;&]|$)`)
)

// parentPaths finds the paths in a text that begin with "..". A pattern gives the folder that it is in.
func parentPaths(text string) []string {
	var paths []string
	for _, m := range parentPath.FindAllStringSubmatchIndex(text, -1) {
		path, rest := text[m[2]:m[3]], text[m[3]:]
		if path == ".." && rest != "" && !strings.ContainsAny(rest[:1], " \t\r\n\"'<;&)") {
			continue // an ellipsis, or a range
		}
		if rest != "" && strings.ContainsAny(rest[:1], "*?$") {
			path = path[:strings.LastIndexByte(path, '/')+1]
		}
		paths = append(paths, strings.TrimSuffix(path, "/..."))
	}
	return paths
}

// namedPaths are the absolute paths outside a folder that its commands name.
func namedPaths(dir string, commands ...string) []string {
	var paths []string
	for _, command := range commands {
		// A bare ".." mostly leads back from a subfolder, as in "cd build && cmake ..".
		found := slices.DeleteFunc(parentPaths(command), onlyDots.MatchString)
		for _, m := range goesUp.FindAllStringSubmatch(command, -1) {
			found = append(found, m[1])
		}
		for _, path := range found {
			paths = append(paths, filepath.Join(dir, path))
		}
	}
	return paths
}

// nearest is the first folder, from dir upwards, that passes a test, or "".
func nearest(dir string, test func(dir string) bool) string {
	for ; !test(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}

func folderWith(dir, name string) string {
	return nearest(dir, func(dir string) bool { return disk.Exists(dir, name) })
}

// enclosingProjects are the Go module and the Go, Cargo and Node workspaces of which a folder is a part.
func enclosingProjects(dir, command string) []string {
	var found []string
	if goFiles, _ := filepath.Glob(filepath.Join(dir, "*.go")); len(goFiles) > 0 || usesGo.MatchString(command) {
		module := folderWith(dir, "go.mod")
		found = append(found, module)
		if work := folderWith(dir, "go.work"); work != "" && module != "" {
			member, _ := filepath.Rel(work, module)
			if slices.ContainsFunc(strings.Fields(disk.Text(work, "go.work")), func(w string) bool { return filepath.Clean(w) == member }) {
				found = append(found, work)
			}
		}
	}
	if disk.Exists(dir, "Cargo.toml") || usesCargo.MatchString(command) {
		found = append(found, folderWith(dir, "Cargo.toml"),
			nearest(dir, func(dir string) bool { return strings.Contains(disk.Text(dir, "Cargo.toml"), "[workspace") }))
	}
	if usesNode.MatchString(command) {
		found = append(found, nearest(dir, func(dir string) bool {
			return disk.Exists(dir, "pnpm-workspace.yaml") || strings.Contains(disk.Text(dir, "package.json"), `"workspaces"`)
		}))
	}
	return slices.DeleteFunc(found, func(path string) bool { return path == "" })
}

// usualFetch gives the fetch command for a subject that names none. mayFail is true where the build can
// succeed without it, as in a project that vendors its dependencies and has no network.
func usualFetch(dir, build string) (command string, mayFail bool) {
	switch {
	case build == "":
		return "", false
	case usesMaven.MatchString(build) || usesGradle.MatchString(build):
		return build, false // only a build shows which plugins they need
	case disk.Exists(dir, "go.mod") || usesGo.MatchString(build) && folderWith(dir, "go.mod") != "":
		if module := folderWith(dir, "go.mod"); !disk.Exists(module, "vendor") && strings.Contains(disk.Text(module, "go.mod"), "require") {
			return "go mod download", true
		}
	case disk.Exists(dir, "Cargo.toml"):
		return "cargo fetch", true
	}
	return "", false
}

// isOutput reports whether a folder holds what tools made, rather than source.
func isOutput(path string) bool {
	beside := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return disk.Exists(filepath.Dir(path), name) })
	}
	switch filepath.Base(path) {
	case ".hg", ".jj", ".idea", "__pycache__":
		return true
	case "target":
		if beside("pom.xml", "Cargo.toml") {
			return true
		}
	case "build", ".gradle", ".kotlin":
		if beside("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts") {
			return true
		}
	}
	return disk.Exists(path, "trials.jsonl")
}
