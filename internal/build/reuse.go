package build

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"abreast/internal/disk"
)

// saved describes folders that were taken from one build, to be copied into later ones. They are
// never linked, since a build may change them in place.
type saved struct {
	// Root is the top of the sources where they were made. Folders and Naming are relative to it.
	Root    string   `json:"root"`
	Folders []string `json:"folders"`
	// Naming lists the text files and the links that hold Root, as the scripts of a virtual environment do.
	Naming []string `json:"naming"`
}

const savedName = "saved.json"

var errNothingToSave = errors.New("there is nothing to save")

// reuse fills dir with the sources and with the folders that are saved under a key, and reports true.
// If there are none it calls produce, and saves the folders that it returns.
func (j *job) reuse(ctx context.Context, key string, sources *listing, dir string, produce func() ([]string, error)) (bool, error) {
	root := up(dir, sources.depth)
	store, err := j.entry(ctx, key, sources.depth, func(store string) (time.Duration, error) {
		folders, err := produce()
		if err != nil || len(folders) == 0 {
			return 0, cmp.Or(err, errNothingToSave)
		}
		return 0, save(ctx, root, folders, up(store, sources.depth))
	})
	if errors.Is(err, errNothingToSave) {
		return false, nil
	}
	if err != nil || !store.Cached {
		return false, err
	}
	from := up(store.Dir, sources.depth)
	var s saved
	if err := json.Unmarshal([]byte(disk.Text(from, savedName)), &s); err != nil {
		return false, err
	}
	// The user's own node_modules is among the sources, and must not be mixed into the saved one.
	rest := *sources
	rest.files = slices.DeleteFunc(slices.Clone(rest.files), func(f file) bool {
		path := filepath.Join(dir, f.path) + string(filepath.Separator)
		return slices.ContainsFunc(s.Folders, func(folder string) bool {
			return strings.HasPrefix(path, filepath.Join(root, folder)+string(filepath.Separator))
		})
	})
	return true, cmp.Or(s.copyTo(ctx, from, root), rest.copyTo(ctx, dir))
}

func save(ctx context.Context, root string, folders []string, to string) error {
	s := saved{Root: root}
	for _, folder := range folders {
		err := filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return err
			}
			relative, _ := filepath.Rel(root, path)
			if path == folder {
				s.Folders = append(s.Folders, relative)
			}
			if text := textOf(path, info); bytes.Contains(text, []byte(root)) {
				s.Naming = append(s.Naming, relative)
			}
			return Copy(path, filepath.Join(to, relative), info)
		})
		if err != nil {
			return err
		}
	}
	text, _ := json.Marshal(s) // it is plain data
	return os.WriteFile(filepath.Join(to, savedName), text, 0o644)
}

// textOf gives a link's target or a text file's content, and otherwise nothing.
func textOf(path string, info fs.FileInfo) []byte {
	const largest = 4 << 20
	if target, err := os.Readlink(path); err == nil {
		return []byte(target)
	}
	if !info.Mode().IsRegular() || info.Size() > largest {
		return nil
	}
	if text, err := os.ReadFile(path); err == nil && bytes.IndexByte(text, 0) < 0 {
		return text
	}
	return nil
}

// copyTo copies the saved folders to a new root, and makes them name that one.
func (s *saved) copyTo(ctx context.Context, from, root string) error {
	for _, folder := range s.Folders {
		to := filepath.Join(root, folder)
		if err := cmp.Or(disk.RemoveAll(to), copyTree(ctx, filepath.Join(from, folder), to)); err != nil {
			return err
		}
	}
	for _, name := range s.Naming {
		path := filepath.Join(root, name)
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		text := bytes.ReplaceAll(textOf(path, info), []byte(s.Root), []byte(root))
		if err = os.Remove(path); info.Mode()&fs.ModeSymlink != 0 {
			err = cmp.Or(err, os.Symlink(string(text), path))
		} else {
			err = cmp.Or(err, os.WriteFile(path, text, info.Mode().Perm()), os.Chtimes(path, info.ModTime(), info.ModTime()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
