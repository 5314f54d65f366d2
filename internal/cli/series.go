package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"abreast/internal/redact"
	"abreast/internal/report"
	"abreast/internal/result"
	"abreast/internal/study"
)

// series is the runs that answer one question together. Each has a numbered results folder inside the series'
// own. What a series does next follows from its records alone, so it is resumed by resuming each run in turn.
type series struct {
	app *app
	dir string
	// secrets are the plan's secrets, which nothing that the series prints or saves may show.
	secrets *redact.Set
	runs    int
	// unfinished is true once a run has been cut short.
	unfinished bool
}

// newSeries takes the folder for a command's runs of a plan.
func (a *app) newSeries(m *measurement, plan *study.Plan, command string) (*series, error) {
	if m.place.dryRun {
		return nil, usagef("--dry-run prints the manifests of one run, and %s makes several: use it with `abreast run`", command)
	}
	dir, err := m.folderName(fmt.Sprintf("%.50s-%s", redact.ForCall(a.args).Name(plan.Name), command))
	if err != nil {
		return nil, err
	}
	switch entries, _ := os.ReadDir(dir); { // it need not exist
	case m.out == "" && !m.resume:
		if dir, err = claimFolder(dir); err != nil {
			return nil, usagef("cannot make the results folder: %w", err)
		}
	case m.resume && len(entries) > 0 && !result.Exists(filepath.Join(dir, entries[0].Name())):
		return nil, usagef("%s holds no run of `abreast %s` to resume: give --out another folder", dir, command)
	case !m.resume && len(entries) > 0:
		return nil, usagef("%s is not empty, and results never overwrite anything: give --out a new folder, or add --resume to go on there", dir)
	}
	return &series{app: a, dir: dir, secrets: redact.ForPlan(plan, a.args)}, nil
}

// record makes the next run. It changes its own copy of the measurement.
func (s *series) record(ctx context.Context, m measurement, plan *study.Plan, name string) (*recorded, error) {
	s.runs++
	m.out = filepath.Join(s.dir, fmt.Sprintf("%03d-%.60s", s.runs, unsafeInName.ReplaceAllString(s.secrets.Name(name), "-")))
	m.seed += uint64(s.runs - 1) // or else every run of one round would have the same order
	if absolute, err := filepath.Abs(s.dir); err == nil {
		m.exclude = append(slices.Clone(m.exclude), absolute)
	}
	if earlier, err := result.Read(m.out); plan.Rounds != study.AutoRounds ||
		err == nil && earlier.Run.Stopping != nil && earlier.Run.Stopping.Reason == result.StoppedSettled {
		m.budget = 0 // a budget would make a resumed run go on
	}
	done, err := s.app.record(ctx, &m, plan, m.out)
	if done == nil {
		return nil, err
	}
	if s.unfinished = !done.Record.Run.Complete; err == nil {
		err = done.saveErr
	}
	return done, err
}

// say prints a line of progress that stays.
func (s *series) say(format string, args ...any) {
	shown := progress{out: s.app.stderr, secrets: s.secrets}
	shown.Say(fmt.Sprintf(format, args...))
}

// conclude prints the series' answer, and saves it beside the runs.
func (s *series) conclude(answer report.Conclusion, asJSON bool) error {
	files, err := answer.Files()
	for name, data := range files {
		if err == nil {
			err = (&result.Folder{Dir: s.dir}).WriteFile(name, data)
		}
	}
	fmt.Fprintln(s.app.stderr)
	if printErr := answer.Write(s.app.stdout, asJSON, widthOf(s.app.stdout), s.app.color); printErr != nil {
		return printErr
	}
	fmt.Fprintf(s.app.stderr, "\nEach run's report is in a folder under %s\n", s.dir)
	return err
}

// end says how to go on with a series that was cut short, and removes a folder in which nothing began.
func (s *series) end() {
	if s.unfinished {
		s.app.suggestResume(s.dir)
	}
	if filepath.Dir(s.dir) == resultsHome {
		_ = os.Remove(s.dir) // which fails unless it is empty
	}
}
