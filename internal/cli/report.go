package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"abreast/internal/analysis"
	"abreast/internal/report"
	"abreast/internal/result"
	"abreast/internal/study"
)

// outputFlags say which report to write, and where.
type outputFlags struct {
	format, file string
	json         bool
}

func (o *outputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.format, "format", "f", "", "the report's `FORMAT`: "+strings.Join(report.Formats, ", ")+" (default: by the file's ending, else text)")
	cmd.Flags().StringVarP(&o.file, "output", "o", "", "write to this `FILE` instead of standard output")
	cmd.Flags().BoolVar(&o.json, "json", false, "the same as --format json")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(report.Formats, cobra.ShellCompDirectiveNoFileComp)) // the flag is there
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
}

var formatOfEnding = map[string]string{".md": "markdown", ".html": "html", ".json": "json", ".csv": "csv", ".xml": "junit"}

func (o *outputFlags) chosenFormat() (string, error) {
	format := strings.ToLower(o.format)
	switch {
	case o.json:
		return "json", nil
	case format == "md":
		return "markdown", nil
	case format == "":
		if byEnding, ok := formatOfEnding[strings.ToLower(filepath.Ext(o.file))]; ok {
			return byEnding, nil
		}
		return "text", nil
	case !slices.Contains(report.Formats, format):
		return "", usagef("there is no format %q: %s", o.format, study.Suggest(format, report.Formats))
	}
	return format, nil
}

func (a *app) writeReport(o *outputFlags, in report.Input) error {
	format, err := o.chosenFormat()
	if err != nil {
		return err
	}
	if o.file == "" || o.file == "-" {
		return report.Write(a.stdout, format, in)
	}
	if result.IsRecordFile(o.file) {
		return usagef("%s is part of a record, which is never overwritten: name another file", o.file)
	}
	in.Color, in.Width = false, 0
	var out bytes.Buffer
	if err := report.Write(&out, format, in); err != nil {
		return err
	}
	return os.WriteFile(o.file, out.Bytes(), 0o644)
}

func (a *app) readRecord(dir string) (*result.Record, error) {
	record, err := result.Read(dir)
	if err != nil {
		return nil, usageError(err)
	}
	record.ReadProfiles(dir)
	if record.Torn {
		fmt.Fprintf(a.stderr, "%s: the last line is incomplete, and is left out; --resume measures that trial again\n", filepath.Join(dir, result.TrialsFile))
	}
	return record, nil
}

func (a *app) reportCommand() *cobra.Command {
	var output outputFlags
	var baseline string
	cmd := &cobra.Command{
		Use:   "report DIR",
		Short: "Write a report again from a results folder",
		Example: `  abreast report results
  abreast report results --baseline jvm
  abreast report results --format markdown >> "$GITHUB_STEP_SUMMARY"
  abreast report results -o figures.csv`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			record, err := a.readRecord(args[0])
			if err == nil && cmd.Flags().Changed("baseline") {
				err = setBaseline(&record.Run, strings.TrimSpace(baseline))
			}
			if err != nil {
				return err
			}
			return a.writeReport(&output, a.reportInput(record, analysis.Analyse(record), args[0]))
		},
	}
	output.register(cmd)
	cmd.Flags().StringVar(&baseline, "baseline", "", "compare with the subject of this `NAME` (default: the run's first)")
	return cmd
}

func (a *app) diffCommand() *cobra.Command {
	var output outputFlags
	var gate gateFlags
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare two results folders",
		Long: `Compare each subject in NEW with its namesake in OLD.

The two were not measured side by side, so whatever the machine did in between counts as a
difference. To compare two revisions reliably, use abreast run --revs.`,
		Example: `  abreast diff results/monday results/friday`,
		Args:    cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			older, err := a.readRecord(args[0])
			if err != nil {
				return err
			}
			newer, err := a.readRecord(args[1])
			if err != nil {
				return err
			}
			newer.Run.FailIfUnclear = gate.failIfUnclear
			if newer.Run.Gate, err = withGate(&gate, newer.Run.Gate, newer.Run.Judge); err != nil {
				return err
			}
			summary, err := analysis.Diff(older, newer)
			if err != nil {
				return usageError(err)
			}
			both, _ := analysis.Join(older, newer) // it fails only where Diff does
			if err := a.writeReport(&output, a.reportInput(both, summary, "")); err != nil {
				return err
			}
			return exitWith(summary.ExitStatus())
		},
	}
	output.register(cmd)
	gate.register(cmd.Flags())
	return cmd
}
