package revision

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"abreast/internal/build"
	"abreast/internal/disk"
)

var (
	// localSettings matches configuration that is written as code, such as local_settings.py.
	localSettings = regexp.MustCompile(`(?i)(^|[._-])(config|settings|secrets?|credentials|env|local|version)([._-][\w.-]*)?\.(py|[cm]?js|rb|php|sh|exs)$`)
	// outputFolders hold what tools made from the sources, even where none of it looks like code.
	outputFolders = []string{"node_modules", "__pycache__", "target", "build", "_build", "dist", "out", "obj", ".next", ".gradle", ".cache"}
	settingsDirs  = []string{"config", "settings", "instance"}
)

// isOutput reports whether a file or folder that git does not hold is, or holds, code. Such code was
// made from the working tree, so no revision may run it.
func isOutput(root string) bool {
	found := false
	_ = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
		case info.IsDir() && path != root && info.Name() == "__pycache__":
			return fs.SkipDir
		case info.IsDir():
			found = path == root && slices.Contains(outputFolders, info.Name()) || disk.Exists(path, "pyvenv.cfg")
		case build.IsCode(path, info):
			stem := strings.TrimSuffix(path, filepath.Ext(path))
			isSettings := localSettings.MatchString(info.Name()) || slices.Contains(settingsDirs, filepath.Base(filepath.Dir(path))) && filepath.Ext(path) != ""
			found = !isSettings || disk.Exists(stem+".ts")
		}
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// innermost leaves out the folders that git lists as ignored only because all their contents are ignored.
func innermost(paths []string) []string {
	var entries []string
	sorted := slices.Sorted(slices.Values(paths))
	for _, path := range sorted {
		if i, _ := slices.BinarySearch(sorted, path+"/"); i == len(sorted) || !within(path, sorted[i]) {
			entries = append(entries, path)
		}
	}
	return entries
}

// lendIgnored gives the copy the configuration and data that git does not hold, such as .env.
func (c *checkout) lendIgnored(ctx context.Context) error {
	paths := slices.DeleteFunc(slices.Clone(c.ignored), isOutput)
	for _, dir := range c.folders() {
		if untracked, _ := c.paths(ctx, "ls-files", "-z", "--others", "--", ":(literal)"+filepath.Join(c.name(dir), ".env")); len(untracked) == 1 {
			paths = append(paths, untracked...)
		}
	}
	for _, source := range c.subject.Sources {
		// A path that `sources` names is an input of the build, even if it holds code.
		if path := disk.Resolve(c.dir, source); c.subject.Build != "" && c.isIgnored(path) {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		if err := cmp.Or(ctx.Err(), c.lend(path)); err != nil {
			return err
		}
	}
	return nil
}

func (c *checkout) isIgnored(path string) bool {
	return slices.ContainsFunc(c.ignored, func(entry string) bool { return within(entry, path) })
}

// lend copies a file or folder of the working tree, so that a service that writes to it changes
// neither the original nor another revision's copy. Past 256 MB, the remaining files are linked.
// The revision's own files are never replaced.
func (c *checkout) lend(root string) error {
	left := int64(256 << 20)
	return filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return nil //nolint:nilerr // what this user cannot read, such as a database's volume, the service cannot read either
		}
		to := c.copyOf(path)
		if info.IsDir() && (info.Name() == "__pycache__" || disk.Exists(path, "trials.jsonl")) {
			return fs.SkipDir
		}
		if disk.Exists(to) || slices.Contains([]string{".log", ".pid"}, filepath.Ext(path)) {
			return nil
		}
		left -= max(info.Size(), 32<<10) // many small files take long too
		link, _ := os.Readlink(path)
		switch end := disk.RealPath(path); {
		case link != "" && within(c.top, end):
			link = relative(filepath.Dir(to), c.copyOf(end))
		case link != "" || left < 0:
			link = end
		default:
			if err := build.Copy(path, to, info); err != nil && !os.IsPermission(err) {
				return err
			}
			// If it was made from the sources after all, make must find it out of date.
			_ = os.Chtimes(to, time.Time{}, time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
			return nil
		}
		if err := cmp.Or(os.MkdirAll(filepath.Dir(to), 0o755), os.Symlink(link, to)); err != nil || !info.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}
