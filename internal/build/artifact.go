package build

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/study"
)

// Artifacts gives the absolute paths of a built subject's artifacts.
func Artifacts(dir string, patterns []string) ([]string, error) {
	var all []string
	for _, pattern := range patterns {
		matches, err := expand(dir, pattern)
		if err != nil {
			return nil, fmt.Errorf("its artifact %s is not in %s: name what the build makes, or list the file under sources too", pattern, dir)
		}
		all = append(all, matches...)
	}
	return all, nil
}

// artifactBytes counts each file once, however many artifacts name it.
func artifactBytes(dir string, patterns []string) (int64, error) {
	roots, err := Artifacts(dir, patterns)
	if err != nil {
		return 0, err
	}
	var total int64
	seen := map[string]bool{}
	for _, root := range roots {
		if root, err = filepath.EvalSymlinks(root); err != nil {
			return 0, err
		}
		err = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().IsRegular() && !seen[path] {
				seen[path] = true
				total += info.Size()
			}
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return total, nil
}

var missingFile = regexp.MustCompile(`(?im)^.*(no such file|not found|cannot find|can't open|ENOENT).*$`)

// MissedArtifact gives advice, or "", for a failed build whose log names an artifact as a missing file.
func MissedArtifact(s *study.Subject, log string) string {
	missed := strings.Join(missingFile.FindAllString(log, -1), "\n")
	for _, pattern := range s.Artifact {
		paths, _ := fs.Glob(os.DirFS(s.Dir), path.Clean(pattern)) // a bad pattern matches nothing
		if slices.ContainsFunc(paths, func(p string) bool { return p != "." && strings.Contains(missed, path.Base(p)) }) {
			return fmt.Sprintf(" An artifact is not copied for the build: if the build reads %s, list it under sources too.", pattern)
		}
	}
	return ""
}
