package build

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"abreast/internal/disk"
	"abreast/internal/study"
)

// cgoInput matches the files that cgo may read from outside a package's folder, where Go's cache misses a change.
var cgoInput = regexp.MustCompile(`\.(h|hh|hpp|a|so)$`)

// buildQuickly runs a build step whose time nobody asks for, with every cache that is safe to use.
func (j *job) buildQuickly(ctx context.Context, sources *listing, step Step) error {
	if j.compilesGo() && slices.ContainsFunc(sources.files, func(f file) bool { return cgoInput.MatchString(f.path) && !inFolder(f.path, dependencyFolders) }) {
		goCache := sources.ownGoCache(step.Dir)
		defer func() { _ = disk.RemoveAll(goCache) }()
		step.Env = study.Merged(step.Env, map[string]string{"GOCACHE": goCache})
	}
	run := func() error {
		_, err := j.run(ctx, "building", step)
		return err
	}
	if !j.compilesRust() {
		return run()
	}
	// Cargo's cache is its target folder, so the target of the first build with this lock file is copied.
	parts := []string{"target", step.Command, j.settings(ctx, step.Command, step.Tools, step.Env), sources.relative(up(j.dir, sources.depth))}
	for _, f := range sources.files {
		if name := path.Base(f.path); name == "Cargo.lock" || name == "Cargo.toml" || name == "main.rs" || path.Base(path.Dir(f.path)) == "bin" {
			parts = append(parts, f.path)
			if path.Ext(name) != ".rs" {
				parts = append(parts, f.sum)
			}
		}
	}
	reused, err := j.reuse(ctx, hashOf(parts...), sources, step.Dir, func() (targets []string, err error) {
		err = run()
		for levels := range sources.depth + 1 {
			if target := filepath.Join(up(step.Dir, levels), "target"); isCargoTarget(target) {
				targets = append(targets, target)
			}
		}
		return targets, err
	})
	if err != nil || !reused {
		return err
	}
	// Cargo compares modification times, and a revision's sources may be older than the copied target.
	for _, f := range sources.files {
		if f.info.Mode().IsRegular() {
			if err := os.Chtimes(filepath.Join(step.Dir, f.path), time.Now(), time.Now()); err != nil {
				return err
			}
		}
	}
	return run()
}

func isCargoTarget(path string) bool {
	return filepath.Base(path) == "target" && disk.Exists(path, "CACHEDIR.TAG")
}
