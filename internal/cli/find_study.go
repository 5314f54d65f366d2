package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"abreast/internal/builtin"
	"abreast/internal/study"
)

// loadStudy reads the study that the arguments name: a file, a folder or a built-in, and by
// default the one in this folder. It also returns the file's absolute path.
func loadStudy(args []string) (*study.Study, string, error) {
	name := "."
	if len(args) > 0 {
		name = args[0]
	}
	path, err := studyFile(name)
	if err != nil {
		return nil, "", err
	}
	found, err := study.Load(path)
	if err != nil {
		return nil, "", err
	}
	return found, filepath.Join(found.Dir, filepath.Base(path)), nil
}

func studyFile(name string) (string, error) {
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() {
		return name, nil
	}
	entries, _ := os.ReadDir(name) // it may be no folder
	for _, want := range []string{study.FileName, "study.yml"} {
		if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), want) }); i >= 0 {
			return filepath.Join(name, entries[i].Name()), nil
		}
	}
	if slices.Contains(builtin.Names(), strings.ToLower(name)) {
		return builtinFile(strings.ToLower(name))
	}
	if err == nil {
		return "", usagef("there is no %s: write one with `abreast init`, or name a file or a built-in study (%s)",
			filepath.Join(name, study.FileName), strings.Join(builtin.Names(), ", "))
	}
	return "", usagef("%q is neither a file, a folder nor a built-in study: %s", name, study.Suggest(name, builtin.Names()))
}

func builtinFile(name string) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir, err := builtin.Unpack(name, cache)
	return filepath.Join(dir, study.FileName), err
}

func loadBuiltin(name string) (*study.Study, error) {
	file, err := builtinFile(name)
	if err != nil {
		return nil, err
	}
	return study.Load(file)
}
