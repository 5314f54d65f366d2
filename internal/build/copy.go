package build

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"abreast/internal/disk"
)

// errChanged keeps a build from being stored under the key of other sources.
var errChanged = errors.New("its sources keep changing while it is built")

// copyTo copies the sources so that dir stands for the subject's folder. What is there already stays.
func (l *listing) copyTo(ctx context.Context, dir string) error {
	for _, f := range l.files {
		if err := ctx.Err(); err != nil {
			return err
		}
		to := filepath.Join(dir, f.path)
		if disk.Exists(to) {
			continue
		}
		sum, err := copyOne(filepath.Join(l.dir, f.path), to, f.info)
		if errors.Is(err, fs.ErrNotExist) || err == nil && f.hashed && sum != f.sum {
			return fmt.Errorf("%w (%s)", errChanged, f.path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// restore resets the copy at dir to the sources. It keeps the dependency folders, and any folder for which
// keep is true. keep may be nil.
func (l *listing) restore(ctx context.Context, dir string, keep func(path string) bool) error {
	err := filepath.WalkDir(up(dir, l.depth), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		relative, _ := filepath.Rel(dir, path)
		switch {
		case onlyDots.MatchString(filepath.ToSlash(relative)):
			return nil
		case !entry.IsDir():
			return os.Remove(path)
		case slices.Contains(dependencyFolders, entry.Name()) || disk.Exists(path, "pyvenv.cfg") || keep != nil && keep(path):
			return fs.SkipDir
		case l.seen[filepath.Join(l.dir, relative)] && !isOutput(path):
			return nil
		}
		return cmp.Or(disk.RemoveAll(path), fs.SkipDir)
	})
	return cmp.Or(err, l.copyTo(ctx, dir))
}

// copyTree copies a whole folder.
func copyTree(ctx context.Context, from, to string) error {
	return filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		relative, _ := filepath.Rel(from, path)
		return Copy(path, filepath.Join(to, relative), info)
	})
}

// Copy copies one file, link or empty folder.
func Copy(from, to string, info fs.FileInfo) error {
	_, err := copyOne(from, to, info)
	return err
}

// copyOne keeps a file's mode and modification time, which Maven and a JVM's caches check. It returns a
// file's hash or a link's target.
func copyOne(from, to string, info fs.FileInfo) (string, error) {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return "", err
	}
	switch {
	case info.IsDir():
		return "", os.MkdirAll(to, info.Mode().Perm()|0o700)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		if err != nil {
			return "", err
		}
		return target, os.Symlink(target, to)
	case !info.Mode().IsRegular():
		return "", nil
	}
	source, err := os.Open(from)
	if err != nil {
		return "", err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(target, sum), source)
	err = cmp.Or(err, target.Chmod(info.Mode().Perm()), target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
	return string(sum.Sum(nil)), err
}
