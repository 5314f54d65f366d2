package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"abreast/internal/builtin"
	"abreast/internal/study"
)

// selectionFlags pick a part of a study.
type selectionFlags struct {
	profile             string
	subjects, workloads []string
	set                 []string
}

func (s *selectionFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.profile, "profile", "", "the `NAME` of a profile of the study; full is all of it")
	flags.StringSliceVar(&s.subjects, "subjects", nil, "only these subjects, as `a,b`; the first is the baseline")
	flags.StringSliceVar(&s.workloads, "workloads", nil, "only these workloads, as `a,b`")
	flags.StringArrayVar(&s.set, "set", nil, "replace the values of a matrix variable, as `NAME=v1,v2`; may be repeated")

	cmd.ValidArgsFunction = func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return builtin.Names(), cobra.ShellCompDirectiveDefault
	}
	for flag, names := range map[string]func(*study.Study) []string{
		"profile": (*study.Study).ProfileNames, "subjects": (*study.Study).SubjectNames, "workloads": (*study.Study).WorkloadNames,
	} {
		// It fails only for a flag that is not there.
		_ = cmd.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			var choices []string
			if found, _, err := loadStudy(args); err == nil {
				for _, name := range names(found) {
					choices = append(choices, typed[:strings.LastIndex(typed, ",")+1]+name)
				}
			}
			return choices, cobra.ShellCompDirectiveNoFileComp
		})
	}
}

// load reads the study that the arguments name, and gives the flags' selection and the study's file.
func (s *selectionFlags) load(args []string) (found *study.Study, sel study.Selection, file string, err error) {
	sel = study.Selection{Profile: s.profile, Overrides: study.Profile{
		Subjects: trimmed(s.subjects), Workloads: trimmed(s.workloads), Set: map[string][]string{},
	}}
	for _, text := range s.set {
		name, values, _ := strings.Cut(text, "=")
		if name == "" || values == "" {
			return nil, sel, "", usagef("--set %s: write it like --set size=7,2048", text)
		}
		sel.Overrides.Set[name] = append(sel.Overrides.Set[name], trimmed(strings.Split(values, ","))...)
	}
	found, file, err = loadStudy(args)
	return found, sel, file, err
}

// wholePlan is for the commands that measure nothing, and so pass over the default profile.
func (s *selectionFlags) wholePlan(args []string) (plan *study.Plan, file string, err error) {
	found, sel, file, err := s.load(args)
	if err != nil {
		return nil, "", err
	}
	if sel.Profile == "" {
		found.Profiles = nil
	}
	plan, err = found.Select(sel)
	return plan, file, err
}

func trimmed(texts []string) []string {
	for i := range texts {
		texts[i] = strings.TrimSpace(texts[i])
	}
	return texts
}
