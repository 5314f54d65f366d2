package cli

import (
	"os"
	"path/filepath"
	"slices"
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

func (s *selectionFlags) selection() (study.Selection, error) {
	sel := study.Selection{Profile: s.profile, Overrides: study.Profile{
		Subjects: trimmed(s.subjects), Workloads: trimmed(s.workloads), Set: map[string][]string{},
	}}
	for _, text := range s.set {
		name, values, _ := strings.Cut(text, "=")
		if name == "" || values == "" {
			return sel, usagef("--set %s: write it like --set size=7,2048", text)
		}
		sel.Overrides.Set[name] = append(sel.Overrides.Set[name], trimmed(strings.Split(values, ","))...)
	}
	return sel, nil
}

func trimmed(texts []string) []string {
	for i := range texts {
		texts[i] = strings.TrimSpace(texts[i])
	}
	return texts
}

// loadStudy reads the study that the arguments name: a file, a folder or a built-in, and by
// default the one in this folder. It also returns the file's absolute path.
func loadStudy(args []string) (*study.Study, string, error) {
	name := "."
	if len(args) > 0 {
		name = args[0]
	}
	path, err := studyFile(name)
	if err != nil {
		return nil, "", err
	}
	found, err := study.Load(path)
	if err != nil {
		return nil, "", err
	}
	return found, filepath.Join(found.Dir, filepath.Base(path)), nil
}

func studyFile(name string) (string, error) {
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() {
		return name, nil
	}
	entries, _ := os.ReadDir(name) // it may be no folder
	for _, want := range []string{study.FileName, "study.yml"} {
		if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), want) }); i >= 0 {
			return filepath.Join(name, entries[i].Name()), nil
		}
	}
	if slices.Contains(builtin.Names(), strings.ToLower(name)) {
		return builtinFile(strings.ToLower(name))
	}
	if err == nil {
		return "", usagef("there is no %s: write one with `abreast init`, or name a file or a built-in study (%s)",
			filepath.Join(name, study.FileName), strings.Join(builtin.Names(), ", "))
	}
	return "", usagef("%q is neither a file, a folder nor a built-in study: %s", name, study.Suggest(name, builtin.Names()))
}

func builtinFile(name string) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir, err := builtin.Unpack(name, cache)
	return filepath.Join(dir, study.FileName), err
}
