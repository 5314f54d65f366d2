package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"abreast/internal/report"
	"abreast/internal/result"
)

// resultsHome holds the results folders that were given no name.
const resultsHome = "abreast-results"

var unsafeInName = regexp.MustCompile(`[^\pL\d_-]+`)

// folderName is --out, or else a new folder for the study, or with --resume its latest.
func (m *measurement) folderName(studyName string) (string, error) {
	if m.out != "" {
		return m.out, nil
	}
	prefix := filepath.Join(resultsHome, fmt.Sprintf("%.60s-", unsafeInName.ReplaceAllString(studyName, "-")))
	if m.resume {
		earlier, _ := filepath.Glob(prefix + "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-*") // the pattern is valid
		if len(earlier) == 0 {
			return "", usagef("there is no run of %s under %s to resume: name its folder with --out", studyName, resultsHome)
		}
		return slices.Max(earlier), nil
	}
	return prefix + time.Now().Format("20060102-150405"), nil
}

// claimFolder makes a folder under resultsHome, with a number after the name if that is taken.
// Making it is the claim, so runs that start together each get their own.
func claimFolder(name string) (string, error) {
	if err := os.MkdirAll(resultsHome, 0o755); err != nil {
		return "", err
	}
	// Results that land in a checkout by default must not make it dirty.
	_ = os.WriteFile(filepath.Join(resultsHome, ".gitignore"), []byte("*\n"), 0o644)
	for dir, n := name, 2; ; dir, n = fmt.Sprintf("%s-%d", name, n), n+1 {
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// openFolder locks the results folder, whose Dir may add a number to a default name. With --resume it
// also returns the earlier record. A run that was killed before it wrote anything has none, and starts again.
func (m *measurement) openFolder(dir string) (*result.Folder, *result.Record, error) {
	if m.resume && result.Exists(dir) {
		folder, earlier, err := result.Reopen(dir)
		if earlier != nil && m.flags.Changed("seed") && earlier.Run.Seed != m.seed {
			_ = folder.Close()
			return nil, nil, fmt.Errorf("that run had the seed %d: leave --seed out to resume it", earlier.Run.Seed)
		}
		return folder, earlier, err
	}
	if m.out == "" && !m.resume {
		var err error
		if dir, err = claimFolder(dir); err != nil {
			return nil, nil, fmt.Errorf("cannot make the results folder: %w", err)
		}
	}
	folder, err := result.Create(dir)
	return folder, nil, err
}

func saveReports(folder *result.Folder, in report.Input) error {
	files, err := report.Files(in)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(folder.Dir, "charts")); err != nil { // those of the run before it was resumed
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := folder.WriteFile(name, files[name]); err != nil {
			return err
		}
	}
	return nil
}
