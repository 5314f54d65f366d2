package build

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"abreast/internal/disk"
	"abreast/internal/number"
)

// Sources past these limits are refused, since so large a folder is unlikely to hold just one service.
const (
	maxFiles = 200_000
	maxBytes = 2e9
)

// file is a file, folder or link of the sources.
type file struct {
	// path is relative to the subject's folder, and may begin with "..".
	path string
	info fs.FileInfo
	// sum is a file's hash or a link's target.
	sum    string
	hashed bool
}

// listing is the sources of a build.
type listing struct {
	dir   string
	files []file
	// depth is how many folders the sources reach above dir.
	depth int
	seen  map[string]bool
	bytes int64
	// projects and links are what manifests and links name by an absolute path, which is not copied.
	projects, links []string
}

// lister walks the sources.
type lister struct {
	*listing
	// queue holds the absolute paths that are yet to be walked, and skip those that are not sources.
	queue []string
	skip  map[string]bool
	// listed holds the absolute paths of an earlier listing, which are not listed again.
	listed map[string]bool
	// ownVenv is true where the build makes a virtual environment. The scripts in a copy of the user's
	// would still run, and install into, the original.
	ownVenv bool
}

// list walks the roots, and all that their manifests and links name.
func (j *job) list(ctx context.Context, roots []string, listed map[string]bool) (*listing, error) {
	l := lister{listing: &listing{dir: j.dir, seen: map[string]bool{}}, queue: roots, skip: j.leftOut(), listed: listed}
	l.ownVenv = MakesVenv(j.subject.Fetch + "\n" + j.subject.Build)
	for i := 0; i < len(l.queue); i++ {
		root := l.queue[i]
		// A path that does not exist may be an output, which must land inside the entry too.
		l.depth = max(l.depth, strings.Count(l.relative(root)+"/", "../"))
		if !disk.Exists(root) {
			continue
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || ctx.Err() != nil {
				return cmp.Or(ctx.Err(), err)
			}
			return l.visit(path, entry)
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(l.files, func(a, b file) int { return strings.Compare(a.path, b.path) })
	for i, f := range l.files {
		if f.hashed && f.info.Mode().IsRegular() {
			var err error
			if l.files[i].sum, err = hashFile(filepath.Join(l.dir, f.path)); err != nil {
				return nil, err
			}
		}
	}
	return l.listing, nil
}

// excluded gives the paths that belong to this tool: the cache, the study file and the results.
func (j *job) excluded() map[string]bool {
	skip := map[string]bool{}
	for _, path := range append([]string{j.cache.Dir}, j.spec.Exclude...) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			resolved, _ = filepath.Abs(resolved)
			skip[resolved] = true
		}
	}
	return skip
}

// leftOut gives the paths that are not sources: the excluded ones, and the artifacts that `sources` does not name.
func (j *job) leftOut() map[string]bool {
	skip := j.excluded()
	mark := func(patterns []string, value bool) {
		for _, pattern := range patterns {
			matches, _ := expand(j.dir, pattern)
			for _, path := range matches {
				skip[path] = value
			}
		}
	}
	mark(j.subject.Artifact, true)
	mark(j.subject.Sources, false)
	return skip
}

func (l *listing) relative(path string) string {
	relative, _ := filepath.Rel(l.dir, path)
	return filepath.ToSlash(relative)
}

func (l *lister) isLeftOut(path string, entry fs.DirEntry, inDependency bool) bool {
	switch {
	case onlyDots.MatchString(l.relative(path)): // the subject's folder, or one above it
		return false
	case entry.Name() == ".git" || entry.Name() == ".DS_Store" || l.ownVenv && disk.Exists(path, "pyvenv.cfg"):
		return true
	}
	return !inDependency && (l.skip[path] || entry.IsDir() && isOutput(path))
}

func (l *lister) visit(path string, entry fs.DirEntry) error {
	relative := l.relative(path)
	inDependency := inFolder(relative, unhashed)
	if l.seen[path] || l.listed[path] || l.isLeftOut(path, entry, inDependency) {
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	}
	l.seen[path] = true
	info, err := entry.Info()
	if err != nil {
		return err
	}
	// Folders are not hashed, since one may be there only to hold what was left out.
	f := file{path: relative, info: info, hashed: !inDependency && !info.IsDir() || installRecord.MatchString(relative)}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		if f.sum, err = os.Readlink(path); err != nil {
			return err
		}
		if target := filepath.Join(filepath.Dir(path), f.sum); !filepath.IsAbs(f.sum) && disk.Exists(target) {
			l.queue = append(l.queue, target)
		} else if filepath.IsAbs(f.sum) && f.hashed {
			l.links = append(l.links, f.sum)
		}
	case info.Mode().IsRegular():
		l.bytes += info.Size()
		// The manifests of examples and test data further down are not the build's.
		if IsManifest(path) && slices.Contains(l.queue, filepath.Dir(path)) && !inDependency {
			l.projects = append(l.projects, namedProjects(path)...)
			for _, named := range parentPaths(disk.Text(path)) {
				l.queue = append(l.queue, filepath.Join(filepath.Dir(path), named))
			}
		}
	case !info.IsDir():
		return nil // a socket, a pipe or a device
	}
	if l.files = append(l.files, f); len(l.files) > maxFiles || l.bytes > maxBytes {
		return fmt.Errorf("its sources, of which %s is one, pass the limit of %d files or %s: set dir to the service's own folder",
			path, maxFiles, number.Megabytes(maxBytes))
	}
	return nil
}

// hash covers contents, relative paths and whether a file can be run: not times, nor where the folder is.
func (l *listing) hash() string {
	parts := []string{fmt.Sprint(l.depth)}
	for _, f := range l.files {
		if f.hashed {
			parts = append(parts, f.path, (f.info.Mode() & (fs.ModeType | 0o100)).String(), f.sum)
		}
	}
	return hashOf(parts...)
}

// expand gives the absolute paths that a path or a pattern names. It is an error if there is none.
func expand(dir, pattern string) ([]string, error) {
	path, pattern := filepath.Clean(disk.Resolve(dir, pattern)), disk.Resolve(globEscaper.Replace(dir), pattern)
	if disk.Exists(path) {
		return []string{path}, nil
	}
	matches, _ := filepath.Glob(pattern)
	if len(matches) == 0 {
		return nil, fs.ErrNotExist
	}
	return matches, nil
}

var globEscaper = strings.NewReplacer(`[`, `\[`, `*`, `\*`, `?`, `\?`)
