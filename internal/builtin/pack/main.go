// Command pack writes each folder of studies as a txtar archive, for package builtin to embed.
package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/tools/txtar"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: pack STUDIES ARCHIVES")
	}
	all, err := packAll(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	for name, data := range all {
		if err := os.WriteFile(filepath.Join(os.Args[2], name), data, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// packAll returns the archive of each study by its file name.
func packAll(studies string) (map[string][]byte, error) {
	files, err := filepath.Glob(filepath.Join(studies, "*", "study.yaml"))
	if err != nil {
		return nil, err
	}
	all := map[string][]byte{}
	for _, file := range files {
		dir := filepath.Dir(file)
		if all[filepath.Base(dir)+".txtar"], err = pack(os.DirFS(dir)); err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
	}
	return all, nil
}

// outputs are the folders that a service's own build leaves.
var outputs = []string{"target", "build", ".gradle", ".kotlin"}

func pack(study fs.FS) ([]byte, error) {
	var archive txtar.Archive
	err := fs.WalkDir(study, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			if slices.Contains(outputs, entry.Name()) {
				return fs.SkipDir
			}
			return nil
		}
		data, err := fs.ReadFile(study, path)
		if err != nil {
			return err
		}
		file := txtar.File{Name: path, Data: data}
		back := txtar.Parse(txtar.Format(&txtar.Archive{Files: []txtar.File{file}})).Files
		if len(back) != 1 || !bytes.Equal(back[0].Data, data) || bytes.IndexByte(data, 0) >= 0 {
			return fmt.Errorf("%s would not come back the same: it must be text that ends in a newline, with no line like -- name --", path)
		}
		archive.Files = append(archive.Files, file)
		return nil
	})
	return txtar.Format(&archive), err
}
