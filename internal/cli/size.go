package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"abreast/internal/redact"
	"abreast/internal/report"
	"abreast/internal/result"
	"abreast/internal/sizing"
	"abreast/internal/study"
)

const (
	// sizeTry is the length of a try where the study gives none. A search takes some seven.
	sizeTry = 2 * time.Second
	// sizeRounds are enough for an interval. Automatic rounds would wait for a verdict, which nobody asked for.
	sizeRounds = 4
)

func (a *app) sizeCommand() *cobra.Command {
	var m measurement
	var part selectionFlags
	var rate amountFlag
	var request sizing.Request
	var bounds []string
	cmd := &cobra.Command{
		Use:   "size [STUDY] --rate N",
		Short: "Say how many cores and how much memory a rate needs",
		Long: `Say how many cores and how much memory each subject needs for a rate.

Each workload becomes a search for the highest rate at which the thresholds hold, and the answer is
scaled from that. Where a dependency or a lock is the limit, nothing is scaled.`,
		Example: `  abreast size --rate 20k --threshold 'p99 < 50ms'
  abreast size expenses --rate 5000 --threshold 'p95 < 20ms' --core-price 25 --gb-price 3.5`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if request.Rate = float64(rate); !(request.Rate > 0 && request.CorePrice >= 0 && request.GigabytePrice >= 0) {
				return usagef("size needs the requests a second to serve, as in --rate 5000, and no price under 0")
			}
			thresholds, err := parseThresholds(bounds)
			if err != nil {
				return usageError(err)
			}
			found, sel, file, err := part.load(args)
			if err != nil {
				return err
			}
			plan, err := m.plan(found, sel)
			if err != nil {
				return err
			}
			if err := plan.Search(thresholds, cmp.Or(time.Duration(m.duration), sizeTry)); err != nil {
				return usageError(err)
			}
			if m.exclude = []string{file}; plan.Rounds == study.AutoRounds && !m.flags.Changed("rounds") && !m.flags.Changed("budget") {
				plan.Rounds = sizeRounds
			}
			return a.size(cmd.Context(), &m, plan, request)
		},
	}
	flags := cmd.Flags()
	flags.Var(&rate, "rate", "size for `N` requests a second")
	flags.StringArrayVar(&bounds, "threshold", nil, "a `BOUND` that must hold, such as 'p99 < 50ms'; may be repeated (default: the workload's)")
	flags.Float64Var(&request.CorePrice, "core-price", 0, "the monthly `PRICE` of a core")
	flags.Float64Var(&request.GigabytePrice, "gb-price", 0, "the monthly `PRICE` of a gigabyte of memory")
	part.register(cmd)
	m.register(cmd, "")
	m.place.register(flags)
	flags.Lookup("rounds").Usage = fmt.Sprintf("search `N` times, each on a fresh start (default: the study's, or %d)", sizeRounds)
	flags.Lookup("duration").Usage = fmt.Sprintf("try each rate for this `DURATION` (default: the study's, or %s)", sizeTry)
	flags.Lookup("json").Usage = "print size.json instead of the text"
	return cmd
}

func (a *app) size(ctx context.Context, m *measurement, plan *study.Plan, request sizing.Request) error {
	if m.failIfWorse != "" || m.failIfUnclear {
		return usagef("size has no gate: leave out --fail-if-worse and --fail-if-unclear")
	}
	runs, err := a.newSeries(m, plan, "size")
	if err != nil {
		return err
	}
	defer runs.end()
	done, err := runs.record(ctx, *m, plan, "searches")
	if done == nil {
		return err
	}
	sizes := sizing.Of(done.Record, done.Summary, request)
	sizes.Results = done.Folder
	if err := cmp.Or(runs.conclude(report.Sizes(redact.Copy(runs.secrets, sizes), done.Input), m.json), err); err != nil {
		return err
	}
	if len(done.Summary.Failures) == 0 && slices.ContainsFunc(sizes.Sizes, func(s sizing.Size) bool { return s.Cores == nil }) {
		return exitStatus(result.ExitInvalid)
	}
	return exitWith(done.Summary.ExitStatus())
}
