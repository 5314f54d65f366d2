package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"abreast/internal/analysis"
	"abreast/internal/bisect"
	"abreast/internal/build/revision"
	"abreast/internal/number"
	"abreast/internal/redact"
	"abreast/internal/report"
	"abreast/internal/result"
	"abreast/internal/study"
)

// bisectDuration is a trial's length where the study gives none. A bisection takes some twenty rounds,
// and gains more from their number than from their length.
const bisectDuration = study.Duration(2 * time.Second)

func (a *app) bisectCommand() *cobra.Command {
	var m measurement
	var part selectionFlags
	cmd := &cobra.Command{
		Use:   "bisect GOOD..BAD [STUDY]",
		Short: "Find the commit that made a service worse",
		Long: `Find the commit that made a service worse. Your checkout is only read.

BAD is compared with GOOD first. If it fails the gate, the range is halved until one commit is left,
and that is named only if it is significantly worse than its own parent. Commits that do not build
are skipped. Without a gate, any loss past the study's margin counts.`,
		Example: `  abreast bisect v1.2..HEAD
  abreast bisect main~32..main bench/study.yaml --workloads read --fail-if-worse 5`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 || !slices.ContainsFunc(args, revision.IsRange) {
				return usagef("bisect needs a range with two dots, and then the study if that is not here: abreast bisect GOOD..BAD [STUDY]")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := os.Stat(args[0]); len(args) == 2 && (err == nil || !revision.IsRange(args[0])) {
				args = []string{args[1], args[0]} // the study came first, as it does for run
			}
			found, sel, file, err := part.load(args[1:])
			if err != nil {
				return err
			}
			m.exclude, m.revisions = []string{file}, true
			gated := m.failIfWorse != "" || len(found.Gate) > 0
			if !gated {
				m.failIfWorse = strconv.FormatFloat(100*float64(found.Margin), 'f', 6, 64)
			}
			return a.bisect(&commitLab{ctx: cmd.Context(), m: &m, study: found, selection: sel}, args[0], gated)
		},
	}
	part.register(cmd)
	m.register(cmd, "")
	m.place.register(cmd.Flags())
	for name, usage := range map[string]string{
		"rounds":          "give the two ends, and the confirmation, `N` rounds each, or auto: until they are settled (default: the study's, or auto)",
		"budget":          "measure the two ends, and the confirmation, for at most this `DURATION` each (default: the study's, or 5m)",
		"duration":        fmt.Sprintf("measure each trial for this `DURATION` (default: the study's, or %s)", bisectDuration),
		"fail-if-worse":   "find the first commit at which a judged metric is worse by more than this `PERCENT`",
		"fail-if-unclear": "exit 4 if no commit can be named and a loss cannot be ruled out",
		"json":            "print bisect.json instead of the text",
	} {
		cmd.Flags().Lookup(name).Usage = usage
	}
	return cmd
}

// bisect compares the ends of a range, and searches between them. gated is false where the gate is only the margin.
func (a *app) bisect(lab *commitLab, span string, gated bool) error {
	plan, err := lab.plan()
	if err != nil {
		return err
	}
	if lab.history, err = historyOf(lab.ctx, plan, span); err != nil {
		return err
	}
	if lab.series, err = a.newSeries(lab.m, plan, "bisect"); err != nil {
		return err
	}
	defer lab.series.end()
	last := len(lab.history) - 1
	lab.series.say("%s: comparing the two ends first", number.Plural(last, "commit"))
	ends, err := lab.compareEnds(plan)
	if err != nil {
		return err
	}
	found := bisect.NewResult(lab.history, ends.Summary.Gate)
	if ends.Summary.Gate.Outcome == analysis.GateFailed {
		lab.series.say("%s", ends.Summary.Gate.Sentence)
		err = lab.search(found, ends.Summary, gated)
	}
	found.Results = lab.latest.Folder
	if saveErr := lab.series.conclude(report.Bisection(redact.Copy(lab.series.secrets, found), lab.latest.Input), lab.m.json); err != nil || saveErr != nil {
		return cmp.Or(err, saveErr)
	}
	if open := found.Outcome == bisect.Unclear || found.Outcome == bisect.Ambiguous; open && lab.m.failIfUnclear || found.Gate.FailsAsUnclear() {
		return exitStatus(result.ExitUnclear)
	}
	return nil
}

// historyOf lists a range of the repository in which a plan's first subject lies.
func historyOf(ctx context.Context, plan *study.Plan, span string) (history []bisect.Commit, err error) {
	commits, err := revision.History(ctx, cmp.Or(plan.Subjects[0].Dir, plan.Dir), span)
	for _, c := range commits {
		history = append(history, bisect.Commit{Hash: c.Hash, Short: c.Short, Title: c.Title, Author: c.Author, Merge: len(c.Parents) > 1})
	}
	return history, usageError(err)
}
