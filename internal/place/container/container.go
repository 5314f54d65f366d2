// Package container runs subjects as containers of the user's Docker or Podman, on this machine's
// network. The generator, and any dependency that has no image, run as they do in the local place.
package container

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"abreast/internal/place"
	"abreast/internal/place/image"
	"abreast/internal/place/local"
	"abreast/internal/result"
)

// Place is a container engine on this machine.
type Place struct {
	*local.Place
	engine    *Engine
	workspace string
	release   func()
	// made lists the images to remove at the end. Builds come one at a time.
	made []string
}

var _ place.Place = (*Place)(nil)

// New returns the place, which closes host when it is closed.
func New(ctx context.Context, host *local.Place) (*Place, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("--on container needs the engine to share this machine's kernel, as on Linux: run abreast inside the engine's virtual machine")
	}
	engine, err := FindEngine(ctx, host)
	if err != nil {
		return nil, err
	}
	p := &Place{Place: host, engine: engine}
	p.workspace, p.release, err = host.Workspace()
	return p, err
}

// Traits are those of this machine, with images.
func (p *Place) Traits() place.Traits {
	traits := p.Place.Traits()
	traits.RunsImages = true
	return traits
}

// Environment describes the machine and the engine.
func (p *Place) Environment() result.Environment {
	e := p.Place.Environment()
	e.Notes = append(e.Notes, "The subjects ran in containers ("+p.engine.version+") on this machine's own network. Start-up includes the engine's.")
	return e
}

// Build builds a subject as the local place does, and gives the engine its image.
func (p *Place) Build(ctx context.Context, spec place.BuildSpec) (place.Built, error) {
	s := spec.Subject
	if s.Image != "" {
		return p.describe(ctx, spec, place.Built{Dir: s.Dir, Image: s.Image, Cached: true})
	}
	tag := newTag(s.Name)
	p.made = append(p.made, tag)
	if s.Dockerfile != "" {
		built, err := p.Place.Build(ctx, withoutDockerfile(spec))
		if err == nil {
			err = p.engine.buildDockerfile(ctx, spec, built.Dir, tag)
		}
		built.Image = tag
		if err != nil {
			return built, err
		}
		return p.describe(ctx, spec, built)
	}
	built, img, err := BuildImage(ctx, p.Place, spec, p.workspace)
	built.Image = tag
	if err != nil {
		return built, err
	}
	return built, image.Failure(ctx, s.Name, p.engine.load(ctx, img, tag))
}

// describe fills in an image's identity and size from its layers. With Docker's containerd store, the
// engine's own size is the compressed one, and its id changes with each build's attestation.
func (p *Place) describe(ctx context.Context, spec place.BuildSpec, built place.Built) (place.Built, error) {
	contents, err := p.inspect(ctx, spec.Subject.Name, built.Image)
	if err != nil {
		return built, err
	}
	built.Source = fmt.Sprintf("%x", sha256.Sum256([]byte(contents)))
	file := filepath.Join(p.workspace, local.RandomName()+".tar")
	defer os.Remove(file)
	img, err := p.engine.save(ctx, built.Image, file)
	if err != nil && spec.Log != nil { // the image can be run all the same
		fmt.Fprintf(spec.Log, "The size of %s cannot be measured: %v.\n", built.Image, err)
	}
	built.ImageBytes = img.Bytes
	return built, ctx.Err()
}

// inspect gives the digests of an image's unpacked layers and its configuration. It first pulls the image
// if the engine lacks it.
func (p *Place) inspect(ctx context.Context, name, reference string) (string, error) {
	inspect := []string{"image", "inspect", "--format", "{{json .RootFS}} {{json .Config}}", "--", reference}
	out, err := p.engine.call(ctx, nil, inspect...)
	if err != nil {
		if _, err = p.engine.call(ctx, nil, "pull", "--", reference); err != nil {
			return "", image.Failure(ctx, name, fmt.Errorf("%s cannot be pulled: %w", reference, err))
		}
		out, err = p.engine.call(ctx, nil, inspect...)
	}
	return out, image.Failure(ctx, name, err)
}

// Close stops the containers, and removes the images that the run made.
func (p *Place) Close() error {
	err := p.StopAll()
	p.engine.removeImages(p.made...)
	p.release()
	return errors.Join(err, p.Place.Close())
}
