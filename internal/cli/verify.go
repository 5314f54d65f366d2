package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"abreast/internal/number"
	"abreast/internal/report/printable"
	"abreast/internal/result"
	"abreast/internal/run"
)

func (a *app) verifyCommand() *cobra.Command {
	var part selectionFlags
	var where placeFlags
	cmd := &cobra.Command{
		Use:   "verify [STUDY]",
		Short: "Build, start and check every subject, with no load",
		Long: `Build, start and check every subject, with no load.

Each subject gets the study's checks and one iteration of each workload. Its responses must be the
expected ones, and equal to the first subject's. Without --profile, the whole study is verified.`,
		Example: `  abreast verify
  abreast verify strings --subjects go,jvm`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, file, err := part.wholePlan(args)
			if err != nil {
				return err
			}
			if where.dryRun {
				return a.printManifests(&where, plan)
			}
			var verified []run.Verified
			var skipped []result.Skipped
			err = a.withRunner(cmd.Context(), &where, run.Options{Plan: plan, Exclude: []string{file}}, func(r *run.Runner) (err error) {
				verified, skipped, err = r.Verify(cmd.Context())
				return err
			})
			if err != nil {
				return err
			}
			return a.showVerified(verified, skipped)
		},
	}
	part.register(cmd)
	where.register(cmd.Flags())
	return cmd
}

func (a *app) showVerified(verified []run.Verified, skipped []result.Skipped) error {
	line := func(format string, args ...any) {
		fmt.Fprintln(a.stdout, printable.Line(fmt.Sprintf(format, args...)))
	}
	status := result.ExitOK
	for _, v := range verified {
		switch wrong := len(v.Wrong) + len(v.Differences); {
		case v.Failure != nil:
			status = result.ExitFailed
			showFailure(a.stdout, v.Subject, v.Failure)
		case wrong > 0:
			status = max(status, result.ExitInvalid)
			line("FAIL  %s", v.Subject)
		case v.Checked == 0:
			line("ok    %s: it starts", v.Subject)
		default:
			line("ok    %s: %s checked", v.Subject, number.Plural(v.Checked, "response"))
		}
		for _, name := range v.Waived {
			line("      waived: %s", name)
		}
		for _, sample := range v.Wrong {
			line("      %s: %s", sample.Title(), sample.Problem)
			for _, detail := range sample.Details() {
				line("        %s", detail)
			}
		}
		showDifferences(line, v.Subject, v.Differences)
	}
	for _, s := range skipped {
		line("skip  %s: %s", s.Subject, s.Reason)
	}
	return exitWith(status)
}

// showDifferences prints the first difference at each place, and the lines that would allow them all.
func showDifferences(line func(format string, args ...any), subject string, differences []result.Difference) {
	shown := map[[2]string]bool{}
	for _, d := range differences {
		key := [2]string{d.Request, d.Pattern()}
		if shown[key] {
			continue
		}
		shown[key] = true
		line("      %s: unequal responses at %s", d.Request, d.Where)
		width := max(len(d.Against), len(subject)) + 1
		line("        %-*s %s", width, d.Against+":", d.Want)
		line("        %-*s %s", width, subject+":", d.Got)
	}
	for i, allowance := range result.Allowances(differences) {
		if i == 0 {
			line("      To allow these differences, add to the study:")
		}
		line("        %s", allowance)
	}
}

// showFailure prints why a subject could not be built, started or set up, and the end of its log.
func showFailure(out io.Writer, subject string, failure *result.Failure) {
	fmt.Fprintln(out, printable.Line("FAIL  "+subject+": "+failure.Message))
	if failure.Step != nil {
		for _, detail := range failure.Step.Details() {
			fmt.Fprintln(out, "     ", printable.Line(detail))
		}
	}
	for text := range strings.Lines(failure.Log) {
		fmt.Fprintln(out, "      |", printable.Line(strings.TrimRight(text, "\n")))
	}
}
