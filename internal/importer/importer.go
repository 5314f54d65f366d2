// Package importer writes studies: for a project's folder, or from a curl command, a HAR file,
// a JMeter plan, an OpenAPI document or a Postman collection. See docs/import.md.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"abreast/internal/study"
)

// The limits on input.
const (
	// maxInputBytes is large since a HAR file holds every response too.
	maxInputBytes = 256 << 20
	// maxDocumentBytes bounds an OpenAPI document and a Postman collection, which are held as trees.
	maxDocumentBytes = 32 << 20
	// maxSteps bounds one workload, with its loops written out.
	maxSteps = 1000
	// maxRows bounds the table that stands for a plan's counters and CSV files together.
	maxRows = 1_000_000
)

// Result is a study that is ready to be written.
type Result struct {
	// Files starts with the study. The rest is what it names: data and uploads.
	Files []File
	// Summary says in a few words what the study holds.
	Summary string
	// Notes name all that was left out or changed. The study has them as comments too.
	Notes []string
	// Variables must be in the environment when the study runs.
	Variables []Variable
}

// File is a file in the study's folder.
type File struct {
	Name    string
	Content []byte
}

// Variable is a variable of the environment that stands for a secret or an unknown value.
type Variable struct {
	Name string
	// Holds says what its value is, such as "the Authorization header".
	Holds string
}

var curlPattern = regexp.MustCompile(`(?i)^(\s*#.*\n)*\s*([$>%]\s+)?(\S*[/\\])?curl(\.exe)?\s`)

// IsCurl reports whether a text is a curl command.
func IsCurl(text string) bool { return curlPattern.MatchString(text) }

// ConvertFile converts an OpenAPI document, a Postman collection, a JMeter plan, a HAR file or a file that holds a curl command.
// The first two describe an API and no server, so their subjects are the projects in the folder home, if it has any.
func ConvertFile(path, home string) (*Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return (&draft{dir: filepath.Dir(path), home: home}).convertInput(path, file)
}

// Convert tells the kind of its input from the content. Errors start with name, and the files
// that the input names are looked for in dir.
func Convert(name string, input io.Reader, dir string) (*Result, error) {
	return (&draft{dir: dir}).convertInput(name, input)
}

func (d *draft) convertInput(name string, input io.Reader) (*Result, error) {
	text, err := readText(name, input)
	if err != nil {
		return nil, err
	}
	result, err := d.convert(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}

func (d *draft) convert(text string) (_ *Result, err error) {
	switch start := strings.TrimSpace(text); {
	case start == "":
		err = errors.New("it is empty: give an OpenAPI document, a Postman collection, a JMeter plan, a HAR file or a curl command")
	case start[0] == '<':
		err = d.readPlan(text)
	case !IsCurl(text) && openAPIVersion(text) != "":
		err = cmp.Or(d.findSubjects(), d.readOpenAPI(text))
	case start[0] == '{' && isPostman(text):
		err = cmp.Or(d.findSubjects(), d.readPostman(text))
	case start[0] == '{':
		err = d.readHAR(text)
	case IsCurl(text):
		err = d.readCurl(text)
	default:
		err = errors.New("this is not a JMeter plan (XML), a HAR file or a Postman collection (JSON), an OpenAPI document (with its line `openapi: 3.1.0`) or a command that starts with curl")
	}
	if err != nil {
		return nil, err
	}
	return d.result()
}

// findSubjects takes the projects in the study's folder, if there are any, as the subjects.
func (d *draft) findSubjects() error {
	if d.home == "" {
		return nil
	}
	s, err := surveyOf(d.home)
	if err != nil || len(s.services) == 0 {
		return err
	}
	d.subjects, err = s.sections()
	d.notes = s.notes
	return err
}

var declaredEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)["']`)

// readText reads the encoding that a byte order mark or an XML declaration states, or else UTF-8.
func readText(name string, input io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(input, maxInputBytes+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > maxInputBytes {
		return "", fmt.Errorf("%s: it is larger than %d MiB: save a smaller part", name, maxInputBytes>>20)
	}
	encoding := ""
	if m := declaredEncoding.FindSubmatch(data); m != nil {
		encoding = string(m[1])
	}
	text, err := study.Decode(name, data, encoding)
	if err == nil && curlPattern.Match(data) {
		return string(data), nil // Decode changes line ends, and within quotes they are part of the request
	}
	return text, err
}
