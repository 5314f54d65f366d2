package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"al.essio.dev/pkg/shellescape"

	"abreast/internal/analysis"
	"abreast/internal/load"
	"abreast/internal/redact"
	"abreast/internal/report"
	"abreast/internal/result"
	"abreast/internal/run"
	"abreast/internal/study"
)

// withRunner opens the place, calls job with a runner for the plan, and closes the place. Secrets are
// hidden in the progress and in the error.
func (a *app) withRunner(ctx context.Context, flags *placeFlags, o run.Options, job func(*run.Runner) error) (err error) {
	o.Secrets = redact.ForPlan(o.Plan, a.args)
	defer func() { err = o.Secrets.Error(err) }()
	cache, err := cacheDir()
	if err != nil {
		return err
	}
	if o.Place, err = flags.open(ctx, o.Plan, cache); err != nil {
		return err
	}
	shown := a.newProgress(o.Secrets)
	defer func() {
		shown.close()
		err = errors.Join(err, o.Place.Close())
	}()
	o.Progress, o.Version, o.Header.Place = shown, a.version, flags.name()
	o.Drivers, o.Builtins = driversFor(o.Place), builtinsFor(cache, shown)
	runner, err := run.New(ctx, o)
	if err == nil {
		err = job(runner)
	}
	if _, refused := errors.AsType[*load.Refusal](err); refused {
		return usageError(err)
	}
	return err
}

// measure runs a plan, and reports what was measured however the run ends.
func (a *app) measure(ctx context.Context, m *measurement, plan *study.Plan) error {
	if m.place.dryRun {
		return a.printManifests(&m.place, plan)
	}
	dir, err := m.folderName(redact.ForCall(a.args).Name(plan.Name))
	if err != nil {
		return err
	}
	done, err := a.record(ctx, m, plan, dir)
	if done == nil {
		return err
	}
	return a.conclude(m, done, err)
}

// recorded is a run that has ended, whole or not, with the folder that holds it.
type recorded struct {
	report.Input
	// saveErr says why the folder lacks its reports.
	saveErr error
}

// record runs a plan into a results folder, and saves the reports there. With an error it still
// returns what was measured, unless the folder was left as it was.
func (a *app) record(ctx context.Context, m *measurement, plan *study.Plan, dir string) (*recorded, error) {
	options := run.Options{Plan: plan, Baselines: m.baselines, Exclude: m.exclude, Budget: time.Duration(m.budget), Explain: m.explain, Settled: analysis.Settled, Beaten: analysis.Beaten, Header: result.Run{
		Command: m.repeatCommand(a.args), Seed: m.seed, Revisions: m.revisions, FailIfUnclear: m.failIfUnclear,
		AllowChangedAnswers: m.allowChanged,
	}}
	for _, path := range []string{dir, resultsHome} {
		if absolute, err := filepath.Abs(path); err == nil {
			options.Exclude = append(options.Exclude, absolute)
		}
	}
	var folder *result.Folder
	var record *result.Record
	runErr := a.withRunner(ctx, &m.place, options, func(runner *run.Runner) (err error) {
		var earlier *result.Record
		if folder, earlier, err = m.openFolder(dir); err != nil {
			return usageError(err)
		}
		dir = folder.Dir // another run may have taken the name meanwhile
		record, err = runner.Run(ctx, folder, earlier)
		return err
	})
	if folder != nil {
		defer folder.Close()
	}
	if record == nil {
		return nil, runErr
	}

	record.ReadProfiles(dir)
	in := a.reportInput(record, analysis.Analyse(record), dir)
	return &recorded{in, saveReports(folder, in)}, runErr
}

// conclude prints the report of a run, whole or not, and what to do next.
func (a *app) conclude(m *measurement, done *recorded, runErr error) error {
	if err := a.writeReport(&outputFlags{json: m.json}, done.Input); err != nil {
		return err
	}
	if done.saveErr == nil {
		fmt.Fprintf(a.stderr, "\nThe whole report: %s\n", filepath.Join(done.Folder, "report.html"))
	}
	if !done.Record.Run.Complete {
		a.suggestResume(done.Folder)
	}
	return cmp.Or(runErr, done.saveErr, exitWith(done.Summary.ExitStatus()))
}

func (a *app) suggestResume(dir string) {
	fmt.Fprintf(a.stderr, "To go on, run the same command with: --resume --out %s\n", shellescape.Quote(dir))
}

func (a *app) reportInput(record *result.Record, summary *analysis.Summary, dir string) report.Input {
	return report.Input{Record: record, Summary: summary, Folder: dir, Color: a.color, Width: widthOf(a.stdout)}
}
