// Package disk reads and removes files whose absence is no error. A path that is given in parts is joined.
package disk

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Exists reports whether there is a file, a folder or a link at a path.
func Exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

// Text returns a file's content, or "" if it cannot be read.
func Text(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

// Head returns the first bytes of a regular file, or "" if there is no such file.
func Head(path string, size int64) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, size))
	return string(text)
}

// Resolve joins a relative path to dir, and leaves an absolute one as it is.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// RealPath follows the links in a path, if it exists.
func RealPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}

// OpenToAll reports whether every user may enter a folder, and so all those above it.
func OpenToAll(dir string) bool {
	dir, _ = filepath.Abs(RealPath(dir))
	for {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
		if dir == filepath.Dir(dir) {
			return true
		}
		dir = filepath.Dir(dir)
	}
}

// RemoveAll removes a folder, even where it holds read-only ones, as Go's module cache does.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
