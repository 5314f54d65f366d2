package build

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"abreast/internal/disk"
	"abreast/internal/study"
)

// Go and Cargo compile dependencies from source, where Maven and Gradle download them compiled. So that
// all four time only the project's own code, the build of a Go or Cargo project is first run untimed.
// Running the user's own command is the one way to compile the dependencies with the right flags.

func (j *job) compilesGo() bool {
	return j.subject.Build != "" && (usesGo.MatchString(j.subject.Build) || disk.Exists(j.dir, "go.mod"))
}

func (j *job) compilesRust() bool {
	return j.subject.Build != "" && (usesCargo.MatchString(j.subject.Build) || disk.Exists(j.dir, "Cargo.toml"))
}

// timeOwnCode runs a build step with its dependencies and standard library compiled already.
func (j *job) timeOwnCode(ctx context.Context, sources *listing, step Step) (time.Duration, error) {
	goCache := sources.ownGoCache(step.Dir)
	defer func() { _ = disk.RemoveAll(goCache) }()
	step.Env = study.Merged(step.Env, map[string]string{"GOCACHE": goCache})

	// The untimed builds share a cache, which Go trims by itself. A timed one adds only to its own copy.
	sharedCache, err := filepath.Abs(filepath.Join(j.cache.Dir, "go-dependencies"))
	if err != nil {
		return 0, err
	}

	// Go caches by content. A comment added to the project's own files keeps the timed build from reusing them.
	err = sources.eachOwn(step.Dir, ".go", func(path string) error {
		return cmp.Or(os.Chmod(path, 0o600), os.WriteFile(path, []byte(disk.Text(path)+"\n// This copy is not timed.\n"), 0o600))
	})
	if err != nil {
		return 0, err
	}
	untimed := step
	untimed.Env = study.Merged(step.Env, map[string]string{"CARGO_INCREMENTAL": "0", "GOCACHE": sharedCache})
	// The comment may fail a check of the sources. Any other failure is reported by the timed build.
	began := time.Now()
	if _, err := j.run(ctx, "compiling the dependencies of", untimed); err != nil && (ctx.Err() != nil || time.Since(began) >= Timeout(j.subject)) {
		return 0, err
	}
	if j.compilesGo() {
		if err := linkTree(sharedCache, goCache); err != nil {
			return 0, err
		}
	}
	if err := sources.restore(ctx, step.Dir, isCargoTarget); err != nil {
		return 0, err
	}
	// Cargo recompiles the files whose modification time has changed.
	if err := sources.eachOwn(step.Dir, ".rs", func(path string) error { return os.Chtimes(path, time.Now(), time.Now()) }); err != nil {
		return 0, err
	}
	return j.run(ctx, "building", step)
}

// ownGoCache is the folder for a Go cache that only the copy at dir uses. It lies just outside the sources.
func (l *listing) ownGoCache(dir string) string {
	return filepath.Join(up(dir, l.depth+1), ".go-build")
}

// eachOwn visits, in the copy at dir, the files with an extension that belong to no dependency.
func (l *listing) eachOwn(dir, extension string, visit func(path string) error) error {
	for _, f := range l.files {
		if f.info.Mode().IsRegular() && filepath.Ext(f.path) == extension && !inFolder(f.path, dependencyFolders) {
			if err := visit(filepath.Join(dir, f.path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// linkTree hard-links a cache's files into another folder. A file that cannot be linked is copied, or else left to be compiled again.
func linkTree(from, to string) error {
	return filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return nil //nolint:nilerr // another run may trim the cache meanwhile
		}
		relative, _ := filepath.Rel(from, path)
		if info.IsDir() {
			return os.MkdirAll(filepath.Join(to, relative), 0o755)
		}
		if os.Link(path, filepath.Join(to, relative)) != nil {
			_ = Copy(path, filepath.Join(to, relative), info)
		}
		return nil
	})
}
