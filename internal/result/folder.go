package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

// The files of a results folder that hold the record.
const (
	TrialsFile      = "trials.jsonl"
	studyFile       = "study.json"
	environmentFile = "environment.json"
)

// Folder is a results folder that one run has to itself.
type Folder struct {
	Dir string
	// Redactor sees all of the record and the logs before they are written. It is nil where there are no secrets.
	Redactor Redactor
	lock     *flock.Flock
	trials   *os.File
	// size is the length in bytes of the complete lines in trials.
	size int64
}

// Redactor takes secrets out of what a folder is given.
type Redactor interface {
	// Record returns a copy of a record.
	Record(*Record) *Record
	Scrub(text string) string
}

func (f *Folder) redacted(record *Record) *Record {
	if f.Redactor == nil {
		return record
	}
	return f.Redactor.Record(record)
}

// Create makes a results folder. It refuses one that holds anything.
func Create(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("cannot make the results folder: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if len(entries) > 0 && !Exists(dir) {
		return nil, fmt.Errorf("%s is not empty, and results never overwrite anything: give --out a new folder", dir)
	}
	f, err := hold(dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, studyFile)); err == nil || f.size > 0 {
		_ = f.Close()
		return nil, fmt.Errorf("%s already holds results, which are never overwritten: give --out a new folder, or add --resume to go on with that run", dir)
	}
	return f, nil
}

// Exists reports whether a run has begun in a folder.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, TrialsFile))
	return err == nil
}

// Reopen takes a results folder to go on with its run, and cuts off a torn last line.
// The record is nil if the run ended before it wrote one.
func Reopen(dir string) (*Folder, *Record, error) {
	f, err := hold(dir)
	if err != nil {
		return nil, nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, studyFile)); errors.Is(err, fs.ErrNotExist) && f.size == 0 {
		return f, nil, nil
	}
	record, whole, err := read(dir)
	if err == nil {
		f.size = whole
		err = f.trials.Truncate(whole)
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, record, nil
}

// hold opens and locks the trials. The lock ends with the process, however that ends.
func hold(dir string) (*Folder, error) {
	path := filepath.Join(dir, TrialsFile)
	trials, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, explain(err)
	}
	f := &Folder{Dir: dir, trials: trials, lock: flock.New(path)}
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another run is writing to %s: wait for it, or give --out another folder", dir)
	}
	var info fs.FileInfo
	if err == nil {
		info, err = trials.Stat()
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	f.size = info.Size()
	return f, nil
}

// Append adds finished trials to the record and syncs it. If that fails, none of them is added.
func (f *Folder) Append(trials ...Trial) error {
	trials = f.redacted(&Record{Trials: trials}).Trials
	var lines bytes.Buffer
	for i := range trials {
		if err := json.NewEncoder(&lines).Encode(&trials[i]); err != nil {
			return err
		}
	}
	_, err := f.trials.Write(lines.Bytes())
	if err == nil {
		err = f.trials.Sync()
	}
	if err != nil {
		_ = f.trials.Truncate(f.size) // a reader passes over a torn line even if this fails
		return explain(err)
	}
	f.size += int64(lines.Len())
	return nil
}

// Save writes the parts of a record other than its trials.
func (f *Folder) Save(record *Record) error {
	record = f.redacted(&Record{Run: record.Run, Environment: record.Environment})
	if err := f.writeJSON(environmentFile, record.Environment); err != nil {
		return err
	}
	return f.writeJSON(studyFile, record.Run)
}

// WriteLog replaces the log of a name.
func (f *Folder) WriteLog(name, text string) error {
	if f.Redactor != nil {
		text = f.Redactor.Scrub(text)
	}
	return f.WriteFile("logs/"+name+".log", []byte(text))
}

func (f *Folder) writeJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return f.WriteFile(name, append(data, '\n'))
}

// WriteFile replaces a file of the folder, whole or not at all. Its name has forward slashes.
func (f *Folder) WriteFile(name string, data []byte) error {
	path := filepath.Join(f.Dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return explain(err)
	}
	partial, err := os.Create(path + ".partial")
	if err != nil {
		return explain(err)
	}
	_, err = partial.Write(data)
	if err = errors.Join(err, partial.Sync(), partial.Close()); err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		_ = os.Remove(partial.Name())
		return explain(err)
	}
	return nil
}

// Close lets another run have the folder.
func (f *Folder) Close() error { return errors.Join(f.trials.Close(), f.lock.Close()) }

func explain(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		return fmt.Errorf("there is no room for the results (%w): the finished trials are kept, so make room and run again with --resume", err)
	}
	return fmt.Errorf("cannot write the results: %w", err)
}

// IsRecordFile reports whether a path is that of one of the files that hold a record.
func IsRecordFile(path string) bool {
	name := filepath.Base(path)
	return Exists(filepath.Dir(path)) && (name == TrialsFile || name == studyFile || name == environmentFile)
}
