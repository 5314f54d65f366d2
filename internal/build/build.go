// Package build makes clean builds of subjects, timed or untimed, and caches them by a hash of their inputs.
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"abreast/internal/disk"
	"abreast/internal/place"
	"abreast/internal/place/process"
	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

// Timeout is how long one step of a subject's build may take.
func Timeout(s *study.Subject) time.Duration { return cmp.Or(s.BuildTimeout.D(), 30*time.Minute) }

// method is part of every key. It changes with what a build's time includes, so that no older time is reported.
const method = "own code"

// Step is one command of a build.
type Step struct {
	Command, Dir string
	Tools        toolchain.Set
	// Env holds templates. One that names a variable which only a start has is left out.
	Env     map[string]string
	Timeout time.Duration
	Log     io.Writer
}

// Cache builds subjects in a folder, and keeps them there.
type Cache struct {
	Dir string
	// Run runs a step to its end.
	Run func(ctx context.Context, step Step) (process.Outcome, error)

	pruned sync.Once
}

// job is the build of one subject.
type job struct {
	cache   *Cache
	spec    place.BuildSpec
	subject *study.Subject
	// dir is the subject's folder, with no link in its path.
	dir string
}

// Build makes a subject ready to start. Unchanged sources are not built again.
func (c *Cache) Build(ctx context.Context, spec place.BuildSpec) (place.Built, error) {
	j := &job{cache: c, spec: spec, subject: spec.Subject}
	built, err := j.build(ctx)
	for tries := 1; errors.Is(err, errChanged) && tries < 3; tries++ {
		built, err = j.build(ctx)
	}
	if err == nil {
		built.ArtifactBytes, err = artifactBytes(built.Dir, j.subject.Artifact)
	}
	if spec.Untimed {
		built.Time = 0
	}
	var failure *result.Failure
	switch {
	case ctx.Err() != nil:
		return place.Built{}, ctx.Err()
	case errors.As(err, &failure):
		return place.Built{}, failure
	case err != nil:
		return place.Built{}, &result.Failure{Kind: result.FailedBuild, Message: fmt.Sprintf("The build of %s failed: %v.", j.subject.Name, err)}
	}
	return built, nil
}

func (j *job) build(ctx context.Context) (place.Built, error) {
	s := j.subject
	if s.Run == "" && s.Image+s.Dockerfile != "" {
		return place.Built{}, errors.New("it has an image but no run command, so add --on container, or give it `run`")
	}
	var err error
	if j.dir, err = filepath.EvalSymlinks(s.Dir); err != nil {
		return place.Built{}, fmt.Errorf("its folder %s does not exist", s.Dir)
	}
	if s.Fetch == "" && s.Build == "" && s.Package == "" {
		return place.Built{Dir: s.Dir, Source: j.inPlaceHash(ctx), Cached: true}, nil
	}
	if err := os.MkdirAll(j.cache.Dir, 0o700); err != nil {
		return place.Built{}, err
	}
	j.cache.pruned.Do(j.cache.prune)

	roots := append(namedPaths(j.dir, s.Fetch, s.Build), enclosingProjects(j.dir, s.Fetch+"\n"+s.Build+"\n"+s.Package)...)
	for _, source := range s.Sources {
		matches, err := expand(j.dir, source)
		if err != nil {
			return place.Built{}, fmt.Errorf("its source %s does not exist", source)
		}
		roots = append(roots, matches...)
	}
	base, err := j.list(ctx, append(roots, j.dir), nil)
	if err != nil {
		return place.Built{}, err
	}
	outside, err := j.outsideHash(ctx, base)
	if err != nil {
		return place.Built{}, err
	}
	key := hashOf(method, base.hash(), outside, s.Fetch, s.Build, j.settings(ctx, s.Fetch+"\n"+s.Build, j.spec.BuildTools, s.BuildEnv))
	built, err := j.buildEntry(ctx, key, base.depth, func(dir string) (time.Duration, error) { return j.compile(ctx, base, dir) })
	if err != nil {
		return place.Built{}, err
	}

	// What only the later commands name stays out of the build's key, so that subjects still share it.
	extra, err := j.list(ctx, namedPaths(j.dir, append(values(s.Env), s.Package, s.Commands(), s.Ready.Run)...), base.seen)
	if err != nil || s.Package == "" && len(extra.files) == 0 {
		return built, err
	}
	key = hashOf("package", key, extra.hash(), s.Package, j.settings(ctx, s.Package, j.spec.Tools, s.Env))
	return j.buildEntry(ctx, key, max(base.depth, extra.depth), func(dir string) (time.Duration, error) {
		if err := copyTree(ctx, up(built.Dir, base.depth), up(dir, base.depth)); err != nil {
			return 0, err
		}
		if err := extra.copyTo(ctx, dir); err != nil {
			return 0, err
		}
		took, err := j.run(ctx, "packaging", Step{Command: s.Package, Dir: dir, Tools: j.spec.Tools, Env: s.Env})
		return built.Time + took, err
	})
}

// buildEntry returns the cache's entry for a build. A timed build serves every caller. An untimed one
// is stored under another key, so that it never stands in for a timed one.
func (j *job) buildEntry(ctx context.Context, key string, depth int, fill func(dir string) (time.Duration, error)) (place.Built, error) {
	name := key
	if j.spec.Untimed && j.subject.Build+j.subject.Package != "" && !disk.Exists(j.cache.Dir, key, markerName) {
		name = hashOf("untimed", key)
	}
	built, err := j.entry(ctx, name, depth, fill)
	built.Source = key
	return built, err
}

// compile fetches the dependencies, removes whatever else the fetch made, and builds. It returns the build's time.
func (j *job) compile(ctx context.Context, sources *listing, dir string) (_ time.Duration, err error) {
	s := j.subject
	step, clean := Step{Command: s.Fetch, Dir: dir, Tools: j.spec.BuildTools, Env: s.BuildEnv}, true
	if s.Fetch != "" {
		clean, err = j.fetch(ctx, sources, step)
	} else if err = sources.copyTo(ctx, dir); err == nil && !j.spec.Untimed {
		var mayFail bool
		step.Command, mayFail = usualFetch(j.dir, s.Build)
		if _, err = j.run(ctx, "fetching", step); mayFail {
			err = ctx.Err()
		}
		clean = step.Command == ""
	}
	if err != nil || s.Build+s.Package == "" {
		return 0, err // with no further step, all that was installed may stay
	}
	if !clean {
		if err := sources.restore(ctx, dir, nil); err != nil {
			return 0, err
		}
	}
	step.Command = s.Build
	switch {
	case j.spec.Untimed:
		return 0, j.buildQuickly(ctx, sources, step)
	case j.compilesGo() || j.compilesRust():
		return j.timeOwnCode(ctx, sources, step)
	}
	return j.run(ctx, "building", step)
}

var stepKeys = map[string]string{"fetching": "fetch", "building": "build", "packaging": "package step"}

func (j *job) run(ctx context.Context, doing string, step Step) (time.Duration, error) {
	if step.Command == "" {
		return 0, nil
	}
	j.spec.Announce(doing)
	if step.Command != j.subject.Fetch && !MakesVenv(step.Command) {
		step.Tools = Activated(step.Tools, j.subject, step.Dir)
	}
	step.Log, step.Timeout = j.spec.Log, Timeout(j.subject)
	outcome, err := j.cache.Run(ctx, step)
	if err != nil || outcome.OK() {
		return outcome.Took, err
	}
	what := stepKeys[doing]
	if step.Command == j.subject.Build {
		what = "build"
	}
	how := outcome.Exit.String()
	if outcome.TimedOut {
		how = fmt.Sprintf("had not ended after %s: if it needs longer, raise build_timeout", step.Timeout)
	}
	return 0, &result.Failure{Kind: result.FailedBuild, Log: outcome.Tail, Message: fmt.Sprintf("The %s of %s %s.", what, j.subject.Name, how)}
}

// up gives the folder some levels above dir.
func up(dir string, levels int) string {
	for range levels {
		dir = filepath.Dir(dir)
	}
	return dir
}
