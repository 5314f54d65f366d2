package build

import (
	"context"
	"encoding/json"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/disk"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

var (
	// installCommand matches a command whose outcome follows from a project's manifests and locks alone.
	installCommand = regexp.MustCompile(`^(\w+=\S* +)*(\S*/)?(corepack +|npx +(-\S+ +)*|python[\d.]* +-m +)?(` +
		`(npm|pnpm|yarn|bun)(@\S+)? +(ci|install|i)|yarn|venv|virtualenv|pip[\d.]* +install|uv +(sync|venv|pip +(install|sync))|` +
		`poetry +install|pipenv +(sync|install)|bundle +(install|config))( [^|<>$(` + "`" + `]*)?$`)
	commandBreak = regexp.MustCompile(`&&|[;\n]`)
	// lockFile matches the files that an installer reads. Prisma's client is generated from its schema as it is installed.
	lockFile = regexp.MustCompile(`(^|/)(package\.json|npm-shrinkwrap\.json|[^/]*[.-]lock(\.json|\.yaml|b)?|pnpm-workspace\.yaml|\.(npmrc|pnpmfile\.cjs|yarnrc(\.yml)?)|` +
		`(pyproject|poetry|uv)\.toml|Pipfile|Gemfile|\.\w+-version|[^/]*\.(gemspec|prisma|patch|txt|pip|whl|tgz|tar\.gz|gem))$|(^|/)\.(bundle|yarn)/`)
	// harmlessScript matches the scripts of a package.json that an install may run, and that read none of its code.
	harmlessScript = regexp.MustCompile(`^(npx +)?(husky( install)?|patch-package|prisma generate|only-allow \w+)$`)
	localPackage   = regexp.MustCompile(`"(file:|portal:|injected")|(?i:dependencies)"\s*:\s*\{[^}]*"\.\.?/`)
)

// fetch copies the sources to dir and runs the subject's own fetch, or takes what that installed for
// the same lock files. It reports whether the copy is still clean of all but dependencies.
func (j *job) fetch(ctx context.Context, sources *listing, step Step) (clean bool, err error) {
	run := func() error {
		if err := sources.copyTo(ctx, step.Dir); err != nil {
			return err
		}
		_, err := j.run(ctx, "fetching", step)
		return err
	}
	if !onlyInstalls(step.Command) || sources.installsOwnCode() {
		return false, run()
	}
	return j.reuse(ctx, j.fetchKey(ctx, sources), sources, step.Dir, func() ([]string, error) {
		if err := run(); err != nil {
			return nil, err
		}
		return sources.installed(step.Dir), nil
	})
}

func onlyInstalls(command string) bool {
	return !slices.ContainsFunc(commandBreak.Split(strings.TrimSpace(command), -1), func(one string) bool {
		return !installCommand.MatchString(strings.TrimSpace(one))
	})
}

// installsOwnCode reports whether installing a Node project's packages would run, compile or copy the project's own code.
func (l *listing) installsOwnCode() bool {
	return slices.ContainsFunc(l.files, func(f file) bool {
		if inFolder(f.path, unhashed) {
			return false
		}
		if name := path.Base(f.path); name != "package.json" {
			return name == "binding.gyp"
		}
		text := disk.Text(l.dir, f.path)
		var manifest struct{ Scripts map[string]string }
		return json.Unmarshal([]byte(text), &manifest) != nil || localPackage.MatchString(text) ||
			slices.ContainsFunc([]string{"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"}, func(name string) bool {
				return manifest.Scripts[name] != "" && !harmlessScript.MatchString(manifest.Scripts[name])
			})
	})
}

// fetchKey is a hash of all that decides what an install makes.
func (j *job) fetchKey(ctx context.Context, sources *listing) string {
	s := j.subject
	parts := []string{"fetch", s.Fetch, j.settings(ctx, s.Fetch, j.spec.BuildTools, s.BuildEnv), strings.TrimPrefix(j.dir, up(j.dir, sources.depth))}
	for name, uses := range map[string]bool{"node": usesNode.MatchString(s.Fetch), "python": MakesVenv(s.Fetch), "ruby": strings.Contains(s.Fetch, "bundle")} {
		if uses {
			found, _ := toolchain.Find(ctx, []study.Need{{Name: name}}) // without it the fetch fails by itself
			parts = append(parts, name+found.Versions[name])
		}
	}
	slices.Sort(parts)
	named := NamedFiles(j.dir, s.Fetch)
	for _, f := range sources.files {
		isNamed := slices.ContainsFunc(named, func(name string) bool { return path.Clean(name) == f.path })
		if f.hashed && (isNamed || lockFile.MatchString(f.path)) {
			parts = append(parts, f.path, f.sum)
		}
	}
	return hashOf(parts...)
}

// installed lists the folders that a fetch has filled in the copy at dir. It lists none if they are
// not all that the fetch made, or if they hold a Python package of the project's own.
func (l *listing) installed(dir string) (folders []string) {
	err := filepath.WalkDir(up(dir, l.depth), func(at string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(dir, at)
		relative = filepath.ToSlash(relative)
		isSource := l.seen[filepath.Join(l.dir, relative)] || onlyDots.MatchString(relative)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || disk.Exists(at, "pyvenv.cfg") || !isSource && inFolder(relative, dependencyFolders)):
			origins, _ := expand(at, "lib/*/site-packages/*.dist-info/direct_url.json") // most folders have none
			links, _ := expand(at, "lib/*/site-packages/*.egg-link")
			if len(links) > 0 || slices.ContainsFunc(origins, func(origin string) bool { return strings.Contains(disk.Text(origin), `"dir_info"`) }) {
				return errNothingToSave
			}
			folders = append(folders, at)
			return fs.SkipDir
		case !isSource && !entry.IsDir():
			return errNothingToSave
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return folders
}
