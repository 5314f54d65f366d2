package build

import (
	"path/filepath"
	"regexp"

	"abreast/internal/disk"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

var makesVenv = regexp.MustCompile(`-m\s*venv\b|\bvirtualenv\s|\buv\s+(venv|sync)\b`)

// MakesVenv reports whether a command makes a Python virtual environment.
func MakesVenv(command string) bool { return makesVenv.MatchString(command) }

// Activated returns toolchains in which the virtual environment that a subject's fetch or build made is
// active, if there is one. Otherwise `gunicorn` would come from the user's own environment. dir is the built folder.
func Activated(tools toolchain.Set, s *study.Subject, dir string) toolchain.Set {
	if !MakesVenv(s.Fetch + "\n" + s.Build) {
		return tools
	}
	for ; dir != filepath.Dir(dir) && !isCacheEntry(dir); dir = filepath.Dir(dir) {
		for _, name := range []string{".venv", "venv"} {
			if venv := filepath.Join(dir, name); disk.Exists(venv, "pyvenv.cfg") {
				tools.Path = append([]string{filepath.Join(venv, "bin")}, tools.Path...)
				tools.Vars = study.Merged(tools.Vars, map[string]string{"VIRTUAL_ENV": venv})
				return tools
			}
		}
	}
	return tools
}
