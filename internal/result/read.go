package result

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Read reads the record in a results folder. A torn last line is left out, and Torn says so.
func Read(dir string) (*Record, error) {
	record, _, err := read(dir)
	return record, err
}

// read also returns the size of the whole lines of the trials.
func read(dir string) (*Record, int64, error) {
	record := &Record{}
	// The format comes first, since the rest of a newer one may not parse.
	var header struct{ Format int }
	if err := readJSON(dir, studyFile, &header); err != nil {
		return nil, 0, err
	}
	if err := checkFormat(dir, header.Format); err != nil {
		return nil, 0, err
	}
	if readJSON(dir, "summary.json", &header) == nil { // it is only a report, and may be gone
		if err := checkFormat(dir, max(header.Format, Format)); err != nil {
			return nil, 0, err
		}
	}
	if err := errors.Join(readJSON(dir, studyFile, &record.Run), readJSON(dir, environmentFile, &record.Environment)); err != nil {
		return nil, 0, err
	}
	whole, err := record.readTrials(filepath.Join(dir, TrialsFile))
	return record, whole, err
}

func checkFormat(dir string, format int) error {
	switch {
	case format > Format:
		return fmt.Errorf("%s holds results of format %d, and this abreast reads up to format %d: use a newer abreast", dir, format, Format)
	case format < 1:
		return fmt.Errorf("%s names no format: it was not written by abreast", filepath.Join(dir, studyFile))
	}
	return nil
}

func readJSON(dir, name string, into any) error {
	path := filepath.Join(dir, name)
	data, err := os.ReadFile(path)
	if info, statErr := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || statErr == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a results folder, as it has no %s: name the folder that a run wrote", dir, name)
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, bom), into); err != nil {
		return fmt.Errorf("%s is damaged (%w): restore it from a copy, or run again", path, err)
	}
	return nil
}

var bom = []byte("\ufeff")

func (r *Record) readTrials(path string) (whole int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, 1<<16)
	for number := 1; ; number++ {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			r.Torn = len(bytes.TrimSpace(line)) > 0
			return whole, nil
		}
		if err != nil {
			return 0, err
		}
		if text := bytes.TrimSpace(bytes.TrimPrefix(line, bom)); len(text) > 0 {
			var trial Trial
			if err := json.Unmarshal(text, &trial); err != nil {
				if _, end := reader.Peek(1); end != nil {
					r.Torn = true
					return whole, nil
				}
				return 0, fmt.Errorf("%s:%d: this trial is damaged (%w): remove the line, and the rest can be read", path, number, err)
			}
			r.Trials = append(r.Trials, trial)
		}
		whole += int64(len(line))
	}
}
