package study

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// The built-in dependencies.
const (
	BuiltinEcho     = "echo"
	BuiltinKafka    = "kafka"
	BuiltinPostgres = "postgres"
	BuiltinRedis    = "redis"
)

func (s *Study) completeDependencies() {
	for i, d := range s.Dependencies {
		s.Dependencies[i] = s.withFirstValues(d)
		s.completeDependency(s.Dependencies[i])
	}
	for _, d := range s.Dependencies {
		if d.Per == PerRun {
			s.checkShared(d)
		}
	}
}

func (s *Study) completeDependency(d *Dependency) {
	builtins := []string{BuiltinPostgres, BuiltinRedis, BuiltinEcho, BuiltinKafka}
	if !variablePattern.MatchString(d.Prefix()) {
		s.source.fail(&d.Name, "%q cannot start a variable's name, as in $NAME_URL: use letters, digits, - and _", d.Name)
	}
	given := count(d.Builtin != "", d.Run != "" || d.Image != "" && !d.IsDatabase(), d.Addr != "")
	switch {
	case given > 1:
		s.source.fail(&d.Name, "the dependency %s is defined more than once: keep one of builtin, run and addr", d.Name)
	case d.Builtin != "":
		s.checkKnown(&d.Builtin, "built-in dependency", builtins)
	case given == 0 && slices.Contains(builtins, d.Name):
		d.Builtin = d.Name
	case given == 0 && !s.source.failedAt(&d.Run):
		s.source.fail(&d.Name, "the dependency %s does not say how it is started: give it run, addr, or builtin with postgres, redis, echo or kafka", d.Name)
	}
	if d.Delay != nil && d.Builtin != BuiltinEcho {
		s.source.fail(&d.Delay, "only the built-in echo has a delay: remove it")
	}
	if d.Addr != "" && d.Per == PerSubject {
		s.source.fail(&d.Per, "%s is already running, so each subject cannot get a fresh one: remove per, or give it run", d.Name)
	}
	if d.Addr != "" {
		s.checkUnused(d, d.Name+" has an addr, and is already running: remove it", "env", "port", "dir")
	}
	if d.Builtin == BuiltinEcho && d.Per == PerRun {
		s.source.fail(&d.Per, "each subject has a built-in echo of its own, which counts its calls: remove per")
	}
	if d.Builtin == BuiltinEcho {
		// It keeps no state, and one for each start is how each subject's calls are counted.
		d.Delay, d.Per = cmp.Or(d.Delay, &Wait{DefaultEchoDelay, DefaultEchoDelay}), PerSubject
	}
	d.Per = cmp.Or(d.Per, PerRun)
	inRange(s, &d.Port, "port", 1, 65535)
	s.checkEnv(&d.Env)
	fillIn(d.Env, s.fileVariables)
	s.checkReady(&d.Ready)
	s.completeDir(&d.Dir)
	s.completeDatabase(d)
	if s.source.given(&d.Per) && strings.Contains(s.source.nodes[&d.Per].Value, "${") {
		s.source.fail(&d.Per, "`per` applies to the whole run, so it cannot use the matrix: write run or subject")
	}
}

// checkShared refuses a dependency that starts once, and yet uses what changes from start to start.
func (s *Study) checkShared(d *Dependency) {
	var changing []string
	for _, w := range s.Workloads {
		changing = append(changing, namesOf(w.Matrix)...)
	}
	for _, other := range s.Dependencies {
		if other.Per == PerSubject {
			changing = append(changing, other.variables()...)
		}
	}
	text := strings.Join(slices.AppendSeq([]string{d.Run, d.Ready.Run}, maps.Values(d.Env)), " ")
	for _, name := range changing {
		if Mentions(text, name) || slices.Contains(d.Varies, name) {
			s.source.fail(&d.Name, "%s starts once for the whole run, but $%s changes from start to start: give it `per: subject`", d.Name, name)
		}
	}
}

// variables names the variables that give the dependency's address.
func (d *Dependency) variables() []string {
	prefix := d.Prefix()
	names := addressVariables(prefix)
	if d.Builtin == BuiltinPostgres {
		names = append(names, prefix+"_USER", prefix+"_PASSWORD", prefix+"_NAME", prefix+"_JDBC_URL")
	}
	return names
}

func addressVariables(prefix string) []string {
	return []string{prefix + "_URL", prefix + "_ADDR", prefix + "_HOST", prefix + "_PORT"}
}

// Prefix starts the names of the dependency's variables.
func (d *Dependency) Prefix() string { return variablePrefix(d.Name) }

func variablePrefix(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }
