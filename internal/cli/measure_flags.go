package cli

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"abreast/internal/study"
)

// measurement holds the flags that run, compare, bisect and size share, and what each command adds to them.
type measurement struct {
	gateFlags
	out, warmup  string
	schedule     string
	duration     secondsFlag
	rounds       string
	budget       secondsFlag
	vary         []string
	seed         uint64
	resume, json bool
	explain      bool
	place        placeFlags
	flags        *pflag.FlagSet

	revisions    bool
	allowChanged bool
	baselines    map[string]string
	exclude      []string
}

func (m *measurement) register(cmd *cobra.Command, durationShorthand string) {
	flags := cmd.Flags()
	flags.SortFlags, m.flags = false, flags
	flags.StringArrayVar(&m.vary, "vary", nil, "make one subject for each value of an environment variable, as `NAME=v1,v2`; may be repeated")
	flags.StringVar(&m.rounds, "rounds", "", "start every subject afresh `N` times, or auto: until the verdict is settled (default: the study's, or auto)")
	flags.Var(&m.budget, "budget", "measure automatic rounds for at most this `DURATION`; with --resume, go on from a finished run for that long (default: the study's, or 5m)")
	flags.VarP(&m.duration, "duration", durationShorthand, "measure each trial for this `DURATION` (default: the study's, or 2s to 15s by the cost of a start)")
	flags.StringVar(&m.warmup, "warmup", "", "warm up for a `DURATION`, a count of iterations, or auto: until throughput stops rising")
	flags.StringVar(&m.schedule, "schedule", "", "how subjects share the machine: `auto|slices|blocks`")
	flags.BoolVar(&m.explain, "explain", false, "profile each subject's CPU after its trial, and say in which functions the difference is")
	flags.Uint64Var(&m.seed, "seed", 0, "shuffle from this `NUMBER` (default: a random one, which is recorded)")
	m.seed = rand.Uint64N(1_000_000) // set after the flag, so that the help shows no number
	flags.StringVar(&m.out, "out", "", "write the results to this new `DIR` (default: under "+resultsHome+")")
	flags.BoolVar(&m.resume, "resume", false, "go on with the interrupted run in --out, or else with the study's latest")
	flags.BoolVar(&m.json, "json", false, "print summary.json instead of the text report")
	m.gateFlags.register(flags)
	if cmd.Name() == "run" || cmd.Name() == "bisect" {
		flags.BoolVar(&m.allowChanged, "allow-changed-answers", false, "with --revs, only warn where a revision's responses have lost or changed data")
	}
	// These fail only for a flag that is not there.
	_ = cmd.RegisterFlagCompletionFunc("schedule", cobra.FixedCompletions([]string{"auto", "slices", "blocks"}, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.MarkFlagDirname("out")
}

// plan applies the flags to a selection, and makes the plan of that part of a study.
func (m *measurement) plan(s *study.Study, sel study.Selection) (*study.Plan, error) {
	if m.flags.Changed("rounds") {
		if err := sel.Overrides.Rounds.Set(m.rounds); err != nil {
			return nil, usagef("--%w", err)
		}
	} else if m.flags.Changed("budget") {
		sel.Overrides.Rounds = study.AutoRounds
	}
	if m.flags.Changed("budget") && sel.Overrides.Rounds != study.AutoRounds {
		return nil, usagef("--budget is for automatic rounds: leave out --rounds, or give it auto")
	}
	sel.Overrides.Duration = study.Duration(m.duration)
	if m.flags.Changed("warmup") {
		sel.Overrides.Warmup = &study.Warmup{}
		if err := sel.Overrides.Warmup.Set(m.warmup); err != nil {
			return nil, usagef("--warmup: %w", err)
		}
	}
	if m.flags.Changed("schedule") {
		if err := sel.Schedule.Set(m.schedule); err != nil {
			return nil, usagef("--schedule: %w", err)
		}
	}
	if m.place.name() == onKubernetes {
		sel.Routes = m.place.cluster.Through
	}
	var err error
	if sel.Vary, err = variedAxes(m.vary); err != nil {
		return nil, err
	}
	plan, err := s.Select(sel)
	if err != nil {
		return nil, err
	}
	if plan.Gate, err = withGate(&m.gateFlags, plan.Gate, plan.Judge); err != nil {
		return nil, err
	}
	return plan, nil
}

// repeatCommand is the call that repeats this run into a new folder.
func (m *measurement) repeatCommand(args []string) string {
	words := []string{"abreast"}
	if !m.flags.Changed("seed") {
		at := slices.Index(args, "--")
		if at < 0 {
			at = len(args)
		}
		args = slices.Insert(slices.Clone(args), at, "--seed", strconv.FormatUint(m.seed, 10))
	}
	for i := 0; i < len(args); i++ {
		switch {
		case args[i] == "--out":
			i++
		case args[i] == "--resume", args[i] == "--json", strings.HasPrefix(args[i], "--out="):
		default:
			words = append(words, shellescape.Quote(args[i]))
		}
	}
	return strings.Join(words, " ")
}
