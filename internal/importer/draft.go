package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"abreast/internal/disk"
	"abreast/internal/lists"
	"abreast/internal/number"
	"abreast/internal/study"
)

// draft is a study in the making, whatever it is made from.
type draft struct {
	noteList
	// dir holds the files that the input names.
	dir string
	// home is the folder of the study, or empty. subjects is nil unless projects in it are the subjects.
	home     string
	subjects *subjectSections
	// source says what was converted, such as "a JMeter plan".
	source string
	// origin is the server, which is reached through the Unix socket if there is one.
	origin, socket string
	workloads      []*workload
	files          []File
	variables      []Variable
	// secrets gives the variable that stands for a value.
	secrets map[string]string
}

// workload is a study's workload, whose texts hold references and are not yet templates.
type workload struct {
	name                      string
	setup, login, steps       []*step
	data                      string
	cookies                   *bool
	connections               int
	rate                      float64
	stages                    []study.Stage
	duration, timeout         time.Duration
	iterations                int64
	noWarmup                  bool
	noKeepAlive               bool
	http2, insecure           bool
	follow                    bool
	ca, serverName, cert, key string
	vars                      []pair
	ignore                    []string
}

func (w *workload) all() []*step { return slices.Concat(w.setup, w.login, w.steps) }

// uses lists the variables and functions in all of the workload's steps.
func (w *workload) uses() (names []string) {
	for _, s := range w.all() {
		names = append(names, s.uses()...)
	}
	return names
}

// dropUnusedCaptures spares a request from failing over a value that nothing needs.
func (w *workload) dropUnusedCaptures() {
	used := map[string]bool{}
	for _, name := range w.uses() {
		used[name] = true
	}
	for _, s := range w.all() {
		s.captures = slices.DeleteFunc(s.captures, func(c capture) bool { return !used[c.name] })
	}
}

// noteList tells the user what a conversion left out or changed.
type noteList struct{ notes []string }

// note adds a note, unless the list already has it.
func (n *noteList) note(format string, args ...any) {
	n.notes = lists.AppendNew(n.notes, sentence(format, args...))
}

// attach copies a file that the input names into the study's folder, and returns its name there.
func (d *draft) attach(path string) (string, error) {
	content, err := d.readFile(path, study.MaxUploadBytes)
	if err != nil {
		return "", err
	}
	return d.addFile(filepath.Base(path), content), nil
}

// refer gives the absolute path of a file that stays where it is, as a private key or a socket must.
func (d *draft) refer(path string) (string, error) {
	if hasReference(path) {
		return "", fmt.Errorf("the file name %s holds a variable: write it out", template(path))
	}
	return filepath.Abs(disk.Resolve(d.dir, path))
}

func (d *draft) readFile(path string, limit int64) ([]byte, error) {
	if hasReference(path) {
		return nil, fmt.Errorf("the file name %s holds a variable: write it out", template(path))
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(d.dir, strings.ReplaceAll(path, `\`, "/"))
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("the file %s does not exist", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > limit:
		return nil, fmt.Errorf("%s is not a plain file of at most %d MiB", path, limit>>20)
	}
	return os.ReadFile(path)
}

// decodeFile is readFile for text in the named encoding, or in UTF-8 if that is empty.
func (d *draft) decodeFile(path string, limit int64, encoding string) (string, error) {
	data, err := d.readFile(path, limit)
	if err != nil {
		return "", err
	}
	return study.Decode(path, data, encoding)
}

func (d *draft) addFile(name string, content []byte) string {
	extension := filepath.Ext(name)
	name = unique(strings.TrimSuffix(name, extension), "-", func(stem string) bool {
		return stem+extension == study.FileName || slices.ContainsFunc(d.files, func(f File) bool {
			return f.Name == stem+extension && !slices.Equal(f.Content, content)
		})
	}) + extension
	if !slices.ContainsFunc(d.files, func(f File) bool { return f.Name == name }) {
		d.files = append(d.files, File{name, content})
	}
	return name
}

func (d *draft) result() (*Result, error) {
	requests := 0
	for _, w := range d.workloads {
		for _, s := range w.all() {
			d.hideSecrets(s)
			requests++
		}
	}
	d.dropUnusedVariables()
	text, err := d.write()
	if err != nil {
		return nil, err
	}
	if len(text) > study.MaxFileBytes {
		return nil, fmt.Errorf("its study would be larger than the limit of %d MiB: convert fewer or smaller requests", study.MaxFileBytes>>20)
	}
	target := d.origin
	if d.subjects != nil {
		target = d.subjects.summary
	}
	return &Result{
		Files:     append([]File{{study.FileName, text}}, d.files...),
		Summary:   fmt.Sprintf("%s to %s", number.Plural(requests, "request"), target),
		Notes:     d.notes,
		Variables: d.variables,
	}, nil
}
