package container

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"abreast/internal/build"
	"abreast/internal/disk"
	"abreast/internal/place"
	"abreast/internal/place/image"
	"abreast/internal/place/local"
	"abreast/internal/result"
)

// engineVar names the engine, where there are two.
const engineVar = "ABREAST_ENGINE"

// label marks the containers and images of this tool.
const label = image.Label + "=" + image.Owner

// ErrNoEngine is the error for a machine with no engine that responds.
var ErrNoEngine = errors.New("neither Docker nor Podman responds")

// Engine is the user's Docker or Podman.
type Engine struct {
	host    *local.Place
	program string
	// version is such as "podman version 5.2.1".
	version  string
	rootless bool
}

// FindEngine returns the first engine that responds.
func FindEngine(ctx context.Context, host *local.Place) (*Engine, error) {
	names := []string{"docker", "podman"}
	if name := os.Getenv(engineVar); name != "" {
		names = []string{name}
	}
	var reasons []string
	for _, name := range names {
		program, err := exec.LookPath(name)
		if err != nil {
			reasons = append(reasons, name+" is not on PATH")
			continue
		}
		info, err := infoOf(ctx, program)
		if err != nil {
			reasons = append(reasons, fmt.Sprintf("%s says %q", name, err))
			continue
		}
		e := &Engine{host: host, program: program}
		e.rootless = bytes.Contains(info, []byte(`"rootless":true`)) || bytes.Contains(info, []byte("name=rootless"))
		e.version, err = e.call(ctx, nil, "--version")
		return e, err
	}
	return nil, fmt.Errorf("%w (%s): start one, or name it in %s", ErrNoEngine, strings.Join(reasons, "; "), engineVar)
}

// infoOf is what an engine says of itself, as JSON, if it responds.
func infoOf(ctx context.Context, program string) ([]byte, error) {
	// Not under a supervisor: Podman's first call leaves a process that all later ones need.
	info, err := exec.CommandContext(ctx, program, "info", "--format", "{{json .}}").Output()
	// With a format, Docker's client may succeed though it has reached no daemon.
	var docker struct{ ServerErrors []string }
	if json.Unmarshal(info, &docker) == nil && len(docker.ServerErrors) > 0 {
		return nil, errors.New(docker.ServerErrors[0])
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(lastLine(exit.Stderr))
	}
	return info, err
}

func lastLine(text []byte) string {
	text = bytes.TrimSpace(text)
	return string(text[bytes.LastIndexByte(text, '\n')+1:])
}

// call returns a command's output. Its error is the last line of the engine's.
func (e *Engine) call(ctx context.Context, input io.Reader, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := e.host.GeneratorProgram(ctx, e.program, args...)
	cmd.Stdin, cmd.Stderr = input, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %s (%w)", filepath.Base(e.program), args[0], lastLine(stderr.Bytes()), err)
	}
	return strings.TrimSpace(string(out)), nil
}

// buildDockerfile builds a subject's Dockerfile in a folder, as an image with a tag. The build is not
// timed, since the engine uses its own cache.
func (e *Engine) buildDockerfile(ctx context.Context, spec place.BuildSpec, dir, tag string) error {
	spec.Announce("building the Dockerfile of")
	file := disk.Resolve(dir, spec.Subject.Dockerfile)
	err := e.host.Hook(ctx, place.HookSpec{
		Title: "The Dockerfile build of " + spec.Subject.Name,
		Run:   "exec " + shellescape.QuoteCommand([]string{e.program, "build", "--label", label, "--tag", tag, "--file", file, "."}),
		Dir:   dir, Env: os.Environ(), Timeout: build.Timeout(spec.Subject), Log: spec.Log,
	})
	if failure, ok := errors.AsType[*result.Failure](err); ok {
		failure.Kind = result.FailedBuild
	}
	return err
}

// save writes an image into a file, which must last as long as the image is used.
func (e *Engine) save(ctx context.Context, reference, file string) (image.Image, error) {
	if _, err := e.call(ctx, nil, "save", "--output", file, "--", reference); err != nil {
		return image.Image{}, err
	}
	return image.Read(file)
}

func (e *Engine) load(ctx context.Context, img image.Image, tag string) error {
	read, write := io.Pipe()
	defer read.Close()
	go func() { write.CloseWithError(img.Save(tag, write)) }()
	_, err := e.call(ctx, read, "load")
	return err
}

func (e *Engine) removeImages(tags ...string) {
	if len(tags) > 0 {
		// An image that stays does no harm, and Clean finds it.
		_, _ = e.call(context.Background(), nil, append([]string{"rmi"}, tags...)...)
	}
}

// Clean removes all containers and images that have this tool's label, and says what they were.
func (e *Engine) Clean(ctx context.Context) (removed []string, err error) {
	for _, kind := range []struct{ name, list, remove string }{{"container", "ps", "rm"}, {"image", "images", "rmi"}} {
		args := []string{kind.list, "--quiet", "--filter", "label=" + label}
		if kind.name == "container" {
			args = append(args, "--all")
		}
		out, err := e.call(ctx, nil, args...)
		if err != nil {
			return removed, err
		}
		for _, id := range slices.Compact(slices.Sorted(strings.FieldsSeq(out))) {
			if _, err := e.call(ctx, nil, kind.remove, "--force", id); err != nil {
				return removed, err
			}
			removed = append(removed, kind.name+" "+id)
		}
	}
	return removed, nil
}
