// Command notices writes the licences and notices of all that is linked into a program: Go, and each module.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

var (
	licenceName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying)`)
	noticeName  = regexp.MustCompile(`(?i)licen[cs]e|^(copying|copyright|notice|patents)`)
)

func main() {
	log.SetFlags(0)
	system := flag.String("os", runtime.GOOS, "the `GOOS` of the program")
	arch := flag.String("arch", runtime.GOARCH, "its `GOARCH`")
	out := flag.String("o", "THIRD-PARTY-NOTICES", "the `file` to write")
	flag.Parse()
	text, err := notices(*system, *arch, flag.Args()...)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(*out), 0o755)
	}
	if err == nil {
		err = os.WriteFile(*out, text, 0o644)
	}
	if err != nil {
		log.Fatal("notices: ", err)
	}
}

// component is Go or a module.
type component struct {
	root string
	// folders holds those of its linked packages and all above them, relative to root. Code that
	// a module took from elsewhere has its licence there.
	folders map[string]bool
}

func notices(system, arch string, packages ...string) ([]byte, error) {
	components, err := linked(system, arch, packages)
	if err != nil {
		return nil, err
	}
	text := []byte("This program holds the following software of others.\n")
	for _, name := range slices.Sorted(maps.Keys(components)) {
		c := components[name]
		files, err := c.files()
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(files, licenceName.MatchString) {
			return nil, fmt.Errorf("%s has no licence in %s, so it cannot be shipped", name, c.root)
		}
		for _, file := range files {
			content, err := os.ReadFile(filepath.Join(c.root, file))
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "\n%s\n%s: %s\n\n%s\n", strings.Repeat("=", 80), name, file, bytes.TrimRight(content, "\r\n"))
		}
	}
	return text, nil
}

// linked gives the components of a build without cgo, by name and version.
func linked(system, arch string, packages []string) (map[string]component, error) {
	cmd := exec.Command("go", append([]string{"list", "-deps", "-json=Dir,Root,Module"}, packages...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0"), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	components := map[string]component{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var pkg struct {
			Dir, Root string
			Module    *struct {
				Path, Version, Dir string
				Main               bool
			}
		}
		if err := decoder.Decode(&pkg); err != nil {
			return nil, err
		}
		name, root := "Go "+strings.TrimPrefix(runtime.Version(), "go"), pkg.Root
		if m := pkg.Module; m != nil {
			if m.Main {
				continue
			}
			name, root = m.Path+" "+m.Version, m.Dir
		}
		if _, ok := components[name]; !ok {
			components[name] = component{root, map[string]bool{".": true}}
		}
		folder, err := filepath.Rel(root, pkg.Dir)
		if err != nil {
			return nil, err
		}
		for ; folder != "."; folder = filepath.Dir(folder) {
			components[name].folders[folder] = true
		}
	}
	return components, nil
}

// files lists the component's legal texts, with those in a folder such as THIRD_PARTY_LICENSES.
func (c component) files() (files []string, err error) {
	err = fs.WalkDir(os.DirFS(c.root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		legal := slices.ContainsFunc(strings.Split(path, "/"), noticeName.MatchString)
		switch {
		case entry.IsDir() && !legal && !c.folders[filepath.FromSlash(path)]:
			return fs.SkipDir
		case !entry.IsDir() && legal && filepath.Ext(path) != ".go":
			files = append(files, path)
		}
		return nil
	})
	return files, err
}
