// Package builtin holds the built-in studies. Each is an ordinary study from the studies folder,
// packed as a txtar archive, since go:embed leaves out any folder that has a go.mod.
package builtin

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/tools/txtar"
)

//go:generate go run ./pack ../../studies archives

//go:embed archives/*.txtar
var archives embed.FS

// Names lists the built-in studies.
func Names() []string {
	entries, _ := archives.ReadDir("archives") // it is embedded
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".txtar"))
	}
	return names
}

func read(name string) ([]byte, error) {
	data, err := archives.ReadFile("archives/" + name + ".txtar")
	if err != nil {
		return nil, fmt.Errorf("there is no built-in study %q: use one of %s", name, strings.Join(Names(), ", "))
	}
	return data, nil
}

// Copy writes a study's files into a folder. It writes nothing if one of them is already there.
func Copy(name, dir string) error {
	data, err := read(name)
	if err != nil {
		return err
	}
	files := txtar.Parse(data).Files
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is already there: copy the study into another folder", path)
		}
	}
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, file.Data, modeOf(file.Data)); err != nil {
			return err
		}
	}
	return nil
}

// modeOf stands in for the modes that an archive lacks: a script can be run.
func modeOf(data []byte) fs.FileMode {
	if strings.HasPrefix(string(data), "#!") {
		return 0o755
	}
	return 0o644
}

// Unpack returns a study's folder in the cache, which is named by its content.
func Unpack(name, cacheDir string) (string, error) {
	data, err := read(name)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(data)
	parent := filepath.Join(cacheDir, "studies")
	dir := filepath.Join(parent, fmt.Sprintf("%s-%x", name, sum[:6]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(parent, "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	if err := Copy(name, partial); err != nil {
		return "", err
	}
	if err := os.Rename(partial, dir); err != nil && !errors.Is(err, fs.ErrExist) { // another run may have been first
		return "", err
	}
	return dir, nil
}
