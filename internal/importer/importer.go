// Package importer writes studies: for a project's folder, or from a curl command, a HAR file or
// a JMeter plan. See docs/import.md.
package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on input.
const (
	// maxInputBytes is large since a HAR file holds every answer too.
	maxInputBytes = 256 << 20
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

// ConvertFile converts a JMeter plan, a HAR file or a file that holds a curl command.
func ConvertFile(path string) (*Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Convert(path, file, filepath.Dir(path))
}

// Convert tells the kind of its input from the content. Errors start with name, and the files
// that the input names are looked for in dir.
func Convert(name string, input io.Reader, dir string) (*Result, error) {
	result, err := convert(input, dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}

func convert(input io.Reader, dir string) (*Result, error) {
	text, err := readText(input)
	if err != nil {
		return nil, err
	}
	d := &draft{dir: dir}
	switch start := strings.TrimSpace(text); {
	case start == "":
		err = errors.New("it is empty: give a JMeter plan, a HAR file or a curl command")
	case start[0] == '<':
		err = d.readPlan(text)
	case start[0] == '{':
		err = d.readHAR(text)
	case IsCurl(text):
		err = d.readCurl(text)
	default:
		err = errors.New("this is not a JMeter plan (XML), a HAR file (JSON) or a command that starts with curl")
	}
	if err != nil {
		return nil, err
	}
	return d.result()
}

// readText reads UTF-8, or UTF-16 with its mark. A byte that is neither is taken as Windows-1252,
// which old editors leave in files that claim to be UTF-8.
func readText(input io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(input, maxInputBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxInputBytes {
		return "", fmt.Errorf("it is larger than %d MiB: save a smaller part", maxInputBytes>>20)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return "", err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("it is not text, or is UTF-16 with no byte order mark: save it as UTF-8")
	}
	if utf8.Valid(data) {
		return string(data), nil
	}
	var text strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		text.WriteRune(r)
		data = data[size:]
	}
	return text.String(), nil
}
