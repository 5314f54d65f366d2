package importer

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"abreast/internal/study"
)

// recipe says how to build and start a project.
type recipe struct {
	// kind is the project's kind for people, such as "Maven".
	kind                        string
	needs                       []string
	fetch, build, artifact, run string
	// framework is nil unless the project uses a JVM framework, which has its own variables for ports and databases.
	framework *jvmFramework
	// sources are the paths outside its folder that the build reads.
	sources []string
	// doubt says what was guessed of the build, and runDoubt of the command that starts it.
	doubt, runDoubt string
	// manager runs a Node project's scripts, and python is a Python project's interpreter.
	manager, python string
}

// project is the absolute path of a folder that may hold the source of a service.
type project string

func (p project) has(name string) bool {
	_, err := os.Stat(filepath.Join(string(p), name))
	return err == nil
}

// read joins the files of these names that exist.
func (p project) read(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		if data, err := study.ReadFile(filepath.Join(string(p), name), maxInputBytes); err == nil {
			// Only ASCII words are looked for, so a byte of another encoding does no harm.
			text, _ := study.Decode(name, data, "")
			all.WriteString(cmp.Or(text, string(data)) + "\n")
		}
	}
	return all.String()
}

// find gives the paths, with slashes, that match any of the patterns.
func (p project) find(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(string(p)), pattern) // the patterns are ours, and well formed
		paths = append(paths, found...)
	}
	return paths
}

// paths is find with absolute paths.
func (p project) paths(patterns ...string) []string {
	paths := p.find(patterns...)
	for i := range paths {
		paths[i] = p.path(paths[i])
	}
	return paths
}

func (p project) path(name string) string { return filepath.Join(string(p), name) }

// above finds the nearest folder that has one of the files, from this one up to the root of its repository.
// It returns "" if there is none.
func (p project) above(names ...string) project {
	const levels = 3
	for range levels {
		if len(p.find(names...)) > 0 {
			return p
		}
		if p.has(".git") {
			break
		}
		p = project(filepath.Dir(string(p)))
	}
	return ""
}

// relative gives a path as seen from this folder, with slashes.
func (p project) relative(path string) string {
	relative, err := filepath.Rel(string(p), path)
	if err != nil {
		return path
	}
	return filepath.ToSlash(relative)
}

var manifestComment = regexp.MustCompile(`(?m)^\s*#.*|.*// indirect$`)

// manifests gives the text of the files that list a project's dependencies, in lower case.
func (p project) manifests() string {
	files := p.find("go.mod", "pom.xml", "*/pom.xml", "build.gradle*", "app/build.gradle*", "gradle/libs.versions.toml", "Cargo.toml",
		"package.json", "requirements*.txt", "requirements/*.txt", "pyproject.toml", "setup.py", "Pipfile", "Gemfile")
	return manifestComment.ReplaceAllString(strings.ToLower(p.read(files...)), "")
}

// recognise returns nil for a folder that holds no known project. Node comes last, since projects
// of any language keep a package.json for their pages.
func (p project) recognise() *recipe {
	for _, try := range []func(project) *recipe{goRecipe, mavenRecipe, gradleRecipe, cargoRecipe, pythonRecipe, nodeRecipe, procfileRecipe} {
		if found := try(p); found != nil {
			return found
		}
	}
	return nil
}
