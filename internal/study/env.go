package study

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// startVariables are set by each start.
var startVariables = []string{"PORT", "HOST", "SCRATCH", "CPUS", "MEMORY", "ABREAST"}

func (s *Study) checkEnv(env *map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(*env)) {
		at := entry{env, name}
		if name == "" || strings.ContainsAny(name, "=\x00") {
			s.source.fail(at, "%q cannot name a variable: write it like NAME: value", name)
		}
		if name == "PORT" && (*env)[name] != "${PORT}" {
			s.source.fail(at, "PORT is chosen for each start: for a service that needs a fixed one, use the subject's `port`")
		}
	}
	s.checkConstants(env)
}

// checkConstants refuses a function among values that are filled in only once.
func (s *Study) checkConstants(values *map[string]string) {
	for name, value := range *values {
		parts, err := ParseTemplate(value)
		if err != nil {
			s.source.fail(entry{values, name}, "%v", err)
		}
		if i := slices.IndexFunc(parts, func(p Part) bool { return p.Args != nil }); i >= 0 {
			s.source.fail(entry{values, name}, "%s is a constant, and %s works only in a request: move the call into the request", name, parts[i].Name)
		}
	}
}

// Merged returns a new map of variables, in which a later map's value wins.
func Merged(all ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, m := range all {
		maps.Copy(merged, m)
	}
	return merged
}

// SetEnv returns a copy of an environment, as os.Environ gives it, with some variables set. A later map's value wins.
func SetEnv(env []string, all ...map[string]string) []string {
	vars := Merged(all...)
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := vars[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		env = append(env, name+"="+vars[name])
	}
	return env
}
