// Package toolchain finds the compilers and runtimes that a subject needs.
package toolchain

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/lists"
	"abreast/internal/study"
)

// Known names the toolchains whose version and source are known. Any other name is a program on PATH.
var Known = []string{"go", "jdk", "maven", "gradle", "native-image", "upx", "k6", "node", "python", "cargo", "postgres", "redis"}

// Set is the toolchains that meet some needs. The zero value is the empty set.
type Set struct {
	// Versions gives each one's version for the record, such as "jdk": "25.0.3 (Temurin)".
	Versions map[string]string
	// Vars are variables that select them, such as JAVA_HOME.
	Vars map[string]string
	// Path lists folders to put first on PATH.
	Path []string
	// Programs gives the absolute path of each one's main program.
	Programs map[string]string
}

// Apply returns a copy of an environment in which the set's toolchains are the ones that run.
func (s Set) Apply(env []string) []string {
	vars := study.Merged(s.Vars)
	if len(s.Path) > 0 {
		path := strings.Join(s.Path, string(os.PathListSeparator))
		vars["PATH"] = path
		for _, entry := range env {
			if rest, ok := strings.CutPrefix(entry, "PATH="); ok && rest != "" {
				vars["PATH"] = path + string(os.PathListSeparator) + rest
			}
		}
	}
	return study.SetEnv(env, vars)
}

// Missing is the error for needs that this machine does not meet.
type Missing struct {
	Lacks []Lack
}

// Lack is one toolchain that is missing.
type Lack struct {
	// Need is as a study writes it, such as "jdk>=25".
	Need string
	// Found says what is there instead, and is empty if nothing is.
	Found string
	// Cure says how to get it.
	Cure string
}

func (m *Missing) Error() string {
	sentences := make([]string, len(m.Lacks))
	for i, lack := range m.Lacks {
		found := ""
		if lack.Found != "" {
			found = " (found " + lack.Found + ")"
		}
		sentences[i] = "needs " + lack.Need + found + ": " + lack.Cure
	}
	return strings.Join(sentences, "; ")
}

// install is one copy of a toolchain.
type install struct {
	program string
	// version is numbers and dots, and label is the version for the record.
	version, label string
	vars           map[string]string
	// path is a folder to put first on PATH, if any.
	path string
}

// Find returns toolchains that meet all the needs. If some cannot be met, the error is a *Missing.
func Find(ctx context.Context, needs []study.Need) (Set, error) {
	set := Set{Versions: map[string]string{}, Vars: map[string]string{}, Programs: map[string]string{}}
	var missing Missing
	byName := group(needs)
	for _, name := range slices.Sorted(maps.Keys(byName)) { // "jdk" sorts before "native-image", whose folder also holds a java
		found, lack := choose(ctx, name, byName[name])
		if ctx.Err() != nil {
			return Set{}, ctx.Err()
		}
		if lack != nil {
			missing.Lacks = append(missing.Lacks, *lack)
			continue
		}
		set.Versions[name], set.Programs[name] = found.label, found.program
		maps.Copy(set.Vars, found.vars)
		if found.path != "" {
			set.Path = lists.AppendNew(set.Path, found.path)
		}
	}
	if len(missing.Lacks) > 0 {
		return Set{}, &missing
	}
	return set, nil
}

var aliases = map[string]string{
	"java": "jdk", "mvn": "maven", "graalvm": "native-image", "golang": "go",
	"python3": "python", "nodejs": "node", "rust": "cargo", "upx-ucl": "upx", "postgresql": "postgres",
}

// group gathers the needs of each toolchain. Maven and Gradle run on a JDK, and so need one.
func group(needs []study.Need) map[string][]study.Need {
	byName := map[string][]study.Need{}
	for _, need := range needs {
		if name, ok := aliases[need.Name]; ok {
			need.Name = name
		}
		byName[need.Name] = lists.AppendNew(byName[need.Name], need)
	}
	if byName["jdk"] == nil && byName["native-image"] == nil && (byName["maven"] != nil || byName["gradle"] != nil) {
		byName["jdk"] = []study.Need{{Name: "jdk"}}
	}
	return byName
}

// choose takes the first copy, in the order of preference, that meets all the needs.
func choose(ctx context.Context, name string, needs []study.Need) (install, *Lack) {
	versioned := slices.ContainsFunc(needs, func(n study.Need) bool { return n.Version != "" })
	var seen, wanted []string
	for _, found := range installs(ctx, name, versioned) {
		if !slices.ContainsFunc(needs, func(n study.Need) bool { return !meets(found.version, n) }) {
			return found, nil
		}
		seen = append(seen, found.label)
	}
	for _, need := range needs {
		wanted = append(wanted, need.String())
	}
	return install{}, &Lack{Need: strings.Join(wanted, " and "), Found: strings.Join(seen, ", "), Cure: cmp.Or(programs[name].cure, "install it, and put it on PATH")}
}

func meets(version string, need study.Need) bool {
	if need.Version == "" {
		return true
	}
	if version == "" {
		return false
	}
	have, want := numbers(version), numbers(need.Version)
	for len(have) < len(want) {
		have = append(have, 0)
	}
	order := slices.Compare(have[:len(want)], want)
	return order == 0 || order > 0 && !need.Exact
}

func numbers(version string) []int {
	var out []int
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part)
		out = append(out, n)
	}
	return out
}
