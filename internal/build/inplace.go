package build

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/disk"
	"abreast/internal/lists"
)

var (
	codeFile = regexp.MustCompile(`\.([cm]?[jt]sx?|py[cd]?|rb|php|p[lm]|lua|exs?|erl|beam|sh|go|rs|c|cc|cpp|h|hpp|java|kt|scala|clj|cs|` +
		`class|[jw]ar|dll|exe|so|dylib|a|o|node|wasm|whl|pex|phar)$`)
	configFile = regexp.MustCompile(`(?i)(^|\.)env(\.|$)|\.(ya?ml|toml|ini|cfg|conf|properties|xml|lock|sql|html|tmpl|j2|ejs|erb)$|` +
		`(config|settings|package).*\.json$|^requirements.*\.txt$`)
	// installRecord is a file that changes with the version of an installed package.
	installRecord = regexp.MustCompile(`node_modules/\.(package-lock\.json|yarn-integrity|pnpm/lock\.yaml)$|\.dist-info/METADATA$`)
)

// IsCode reports whether a file is a program or a part of one, in source or compiled.
func IsCode(path string, info fs.FileInfo) bool {
	return info.Mode().IsRegular() && (codeFile.MatchString(path) || info.Mode()&0o100 != 0 && filepath.Ext(path) == "")
}

func isCodeOrConfig(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (IsCode(path, info) || info.Mode().IsRegular() && configFile.MatchString(filepath.Base(path)))
}

// inPlaceHash stands for the source of a subject that runs in its own folder. The service may write
// there too, so of the files that its command does not name, only code and configuration count.
func (j *job) inPlaceHash(ctx context.Context) string {
	s := j.subject
	files := map[string]bool{}
	for _, name := range NamedFiles(j.dir, s.Commands()) {
		files[disk.Resolve(j.dir, name)] = true
	}
	roots := slices.Concat([]string{j.dir}, namedPaths(j.dir, append(values(s.Env), s.Commands())...), enclosingProjects(j.dir, s.Commands()))
	for _, source := range s.Sources {
		roots = append(roots, disk.Resolve(j.dir, source))
	}
	j.findCode(ctx, roots, files)
	return hashOf(s.Commands(), hashFiles(j.dir, slices.Sorted(maps.Keys(files))))
}

var localInstall = regexp.MustCompile(`"url": *"file://([^"]+)"`)

// findCode adds to files what git tracks under the roots, and the code and configuration that it does not.
func (j *job) findCode(ctx context.Context, roots []string, files map[string]bool) {
	// The folder may be a home directory, as for `abreast compare`, so the walk has an end.
	left := 20_000
	skip := j.excluded()
	for i := 0; i < len(roots); i++ {
		root := roots[i]
		tracked, _ := exec.CommandContext(ctx, "git", "-C", root, "ls-files", "-z").Output() // there may be no repository
		for name := range strings.SplitSeq(string(tracked), "\x00") {
			if path := filepath.Join(root, name); name != "" && !skip[path] && !writtenFile.MatchString(name) && filepath.Ext(name) != ".md" {
				files[path] = true
			}
		}
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch left--; {
			case left < 0:
				return fs.SkipAll
			case err != nil || skip[path] && !entry.IsDir():
			case entry.Name() == "node_modules" || disk.Exists(path, "pyvenv.cfg"):
				for _, pattern := range []string{".[py]*", ".pnpm/lock.yaml", "lib/*/site-packages/*.dist-info/METADATA"} {
					records, _ := expand(path, pattern) // most patterns match nothing
					for _, record := range slices.DeleteFunc(records, func(r string) bool { return !installRecord.MatchString(r) }) {
						files[record] = true
						if m := localInstall.FindStringSubmatch(disk.Text(filepath.Dir(record), "direct_url.json")); m != nil {
							if project, err := url.PathUnescape(m[1]); err == nil {
								roots = lists.AppendNew(roots, project)
							}
						}
					}
				}
				if entry.IsDir() {
					return fs.SkipDir
				}
			case entry.IsDir():
				if path != root && (skip[path] || isOutput(path) || strings.HasPrefix(entry.Name(), ".")) {
					return fs.SkipDir
				}
			case isCodeOrConfig(path):
				files[path] = true
			}
			return nil //nolint:nilerr // what cannot be read is not the service's code
		})
	}
}

// NamedHash is a hash of the code and configuration that a command or a script names.
func NamedHash(dir, text string) string {
	var paths []string
	for _, name := range NamedFiles(dir, text) {
		if path := disk.Resolve(dir, name); isCodeOrConfig(path) {
			paths = append(paths, path)
		}
	}
	return hashFiles(dir, paths)
}

// hashFiles hashes files by their contents and, for those below dir, their names. A very large one goes by its size and time.
func hashFiles(dir string, paths []string) string {
	const largest = 64 << 20
	var parts []string
	for _, path := range paths {
		name, isBelow := strings.CutPrefix(path, dir+string(filepath.Separator))
		if !isBelow {
			name = filepath.Base(path)
		}
		switch info, err := os.Stat(path); {
		case err != nil || !info.Mode().IsRegular():
		case info.Size() > largest:
			parts = append(parts, fmt.Sprint(name, info.Size(), info.ModTime().UnixNano()))
		default:
			sum, _ := hashFile(path) // one that cannot be read is not the service's either
			parts = append(parts, name+sum)
		}
	}
	slices.Sort(parts)
	return hashOf(parts...)
}
