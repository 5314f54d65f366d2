package study

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

func (s *Study) completeSubjects() {
	done := map[*Subject]bool{}
	for _, subject := range s.Subjects {
		s.checkName(&subject.Name)
		s.checkEnv(&subject.Env)
	}
	s.applyEnvFiles()
	for _, subject := range s.Subjects {
		s.extend(subject, done, nil)
	}
	for _, subject := range s.Subjects {
		s.checkSubject(subject)
	}
}

// extend gives a subject what it inherits. The chain holds the subjects that extend it, to detect a cycle.
func (s *Study) extend(child *Subject, done map[*Subject]bool, chain []*Subject) {
	if done[child] {
		return
	}
	if slices.Contains(chain, child) {
		s.source.fail(&child.Extends, "%s extends itself, through %s: break the cycle", child.Name, chain[len(chain)-1].Name)
		return
	}
	defer func() { done[child] = true }()
	if child.Extends == "" || !s.checkKnown(&child.Extends, "subject", namesOf(s.Subjects)) {
		child.Env = Merged(s.Env, child.Env)
		child.BuildNeeds, child.BuildEnv = child.Needs, child.Env
		return
	}
	parent := find(s.Subjects, child.Extends)
	s.extend(parent, done, append(chain, child))

	ownBuild := s.source.given(&child.Build)
	into, from := reflect.ValueOf(child).Elem(), reflect.ValueOf(parent).Elem()
	for _, f := range fieldsOf(into.Type()) {
		target, inherited := into.FieldByIndex(f.index), from.FieldByIndex(f.index)
		address := target.Addr().Interface()
		if !s.source.given(address) && !slices.Contains([]string{"description", "extends", "each_jdk", "needs"}, f.key) {
			target.Set(inherited)
			s.source.nodes[address] = s.source.nodes[inherited.Addr().Interface()]
		}
	}
	child.Env, child.Vars = Merged(parent.Env, child.Env), Merged(parent.Vars, child.Vars)
	child.Needs = mergedNeeds(parent.Needs, child.Needs)
	child.BuildNeeds, child.BuildEnv = parent.BuildNeeds, Merged(parent.BuildEnv)
	for _, need := range child.Needs {
		// Another version of a toolchain that the build uses makes another build.
		if slices.ContainsFunc(parent.BuildNeeds, func(n Need) bool { return n.Name == need.Name }) {
			child.BuildNeeds = mergedNeeds(child.BuildNeeds, []Need{need})
		}
	}
	for name, value := range child.Env {
		if child.buildReads(name) {
			child.BuildEnv[name] = value
		}
	}
	if ownBuild {
		child.BuildNeeds, child.BuildEnv = child.Needs, child.Env
	}
}

// buildVariable matches what compilers read by themselves.
var buildVariable = regexp.MustCompile(`^(GO(FLAGS|EXPERIMENT|TOOLCHAIN|AMD64|ARM64|FIPS140)|CGO_\w+|CC|CXX|(C|CPP|CXX|LD|RUST)FLAGS|CARGO_\w+|MAVEN_\w+|GRADLE_\w+|NATIVE_IMAGE_OPTIONS|NODE_ENV)$`)

// buildReads reports whether the subject's fetch or build reads a variable. Its package step gets all of Env.
func (s *Subject) buildReads(name string) bool {
	return buildVariable.MatchString(name) || Mentions(s.Fetch+" "+s.Build, name)
}

func mergedNeeds(parent, child []Need) []Need {
	merged := slices.Clone(parent)
	for _, need := range child {
		if i := slices.IndexFunc(merged, func(n Need) bool { return n.Name == need.Name }); i >= 0 {
			merged[i] = need
		} else {
			merged = append(merged, need)
		}
	}
	return merged
}

func (s *Study) checkSubject(subject *Subject) {
	src := s.source
	switch {
	case subject.URL != "" && subject.Run != "":
		src.fail(&subject.URL, "%s has both url and run: keep url for a service that is already running, or run for one to start", subject.Name)
	case subject.URL != "":
		s.checkURL(subject)
	case subject.Image != "" || subject.Dockerfile != "":
		s.checkImage(subject)
	case subject.Run == "" && !src.failedAt(&subject.Run) && !src.failedAt(&subject.URL) && !src.failedAt(subject) &&
		!src.failedAt(&subject.Extends):
		src.fail(&subject.Name, "%s has nothing to measure: give it `run`, a command that listens on $PORT, or `url`", subject.Name)
	}
	inRange(s, &subject.Port, "port", 1, 65535)
	s.checkReady(&subject.Ready)
	s.checkListener(subject)
	s.checkProcesses(subject)
	s.checkVary(subject.Vary)
	s.completeDir(&subject.Dir)
	for i, extra := range subject.Sources {
		if _, err := os.Stat(subject.Dir + string(os.PathSeparator) + extra); err != nil {
			src.fail(&subject.Sources[i], "there is no %s: sources are relative to the subject's dir", extra)
		}
	}
	if subject.EachJDK && !slices.ContainsFunc(subject.Needs, func(n Need) bool { return n.Name == "jdk" }) {
		src.fail(&subject.EachJDK, "each_jdk needs the lowest JDK version that the subject runs on: add `needs: [jdk>=21]` or the like")
	}
}

func (s *Study) checkImage(subject *Subject) {
	if count(subject.Image != "", subject.Dockerfile != "", subject.Base != "") > 1 {
		s.source.fail(&subject.Name, "%s has more than one source for its image: keep one of image, dockerfile and base", subject.Name)
	}
}

func (s *Study) checkURL(subject *Subject) {
	if !strings.Contains(subject.URL, "${") && !IsURL(subject.URL) {
		s.source.fail(&subject.URL, "this is not a service's address: write it like http://localhost:8080")
	}
	for _, key := range []*string{&subject.Build, &subject.Package, &subject.Fetch} {
		if *key != "" {
			s.source.fail(key, "%s has a url, so it is already running and is not built: remove this, or give it run instead", subject.Name)
		}
	}
	if subject.Port != 0 {
		s.source.fail(&subject.Port, "%s has a url: put the port in the url", subject.Name)
	}
	s.checkUnused(subject, subject.Name+" has a url, and is already running: remove it",
		"ready", "artifact", "sources", "each_jdk", "image", "dockerfile", "base", "vary", "tls", "processes")
}

// completeDir makes a folder's path absolute.
func (s *Study) completeDir(dir *string) {
	written := *dir
	*dir = s.path(written)
	if info, err := os.Stat(*dir); written != "" && (err != nil || !info.IsDir()) {
		s.source.fail(dir, "there is no folder %s: dir is relative to the study file", written)
	}
}

func (s *Study) checkReady(ready *Ready) {
	if ready.Path != "" && !strings.HasPrefix(ready.Path, "/") {
		s.source.fail(&ready.Path, "%q is not a path: write it like /health, {log: PATTERN} or {run: COMMAND}", ready.Path)
	}
	s.checkRegex(&ready.Log, ready.Log)
	if count(ready.Path != "", ready.Log != "", ready.Run != "", ready.GRPC != "") > 1 {
		s.source.fail(ready, "`ready` takes a single check: keep one of path, log, run and grpc")
	}
	if whole, isBool := parseBool(ready.GRPC); whole {
		ready.Path = HealthCheck
	} else if !isBool && ready.GRPC != "" {
		ready.Path = HealthCheck + "#" + ready.GRPC
	}
	ready.GRPC = ""
}

func (s *Study) checkRegex(at any, pattern string) {
	if _, err := regexp.Compile(pattern); err != nil {
		s.source.fail(at, "%v: write a regular expression in RE2's syntax", err)
	}
}

func count(conditions ...bool) int {
	n := 0
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
