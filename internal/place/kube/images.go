package kube

import (
	"context"
	"fmt"

	"abreast/internal/place"
	"abreast/internal/place/container"
	"abreast/internal/place/image"
)

// Build builds a subject on this machine, and pushes its image.
func (p *Place) Build(ctx context.Context, spec place.BuildSpec) (place.Built, error) {
	s := spec.Subject
	if s.Image != "" {
		return place.Built{Dir: s.Dir, Image: s.Image, Source: s.Image, Cached: true}, nil
	}
	built, img, err := container.BuildImage(ctx, p.host, spec, p.workspace)
	if err != nil {
		return built, err
	}
	spec.Announce("pushing the image of")
	// A registry that refuses one image refuses all, so this is no subject's failure.
	built.Image, err = p.push(ctx, s.Name, img)
	return built, err
}

func (p *Place) push(ctx context.Context, name string, img image.Image) (string, error) {
	reference, err := img.Name(p.Registry, name)
	if err != nil {
		return "", err
	}
	return reference, img.Push(ctx, reference)
}

func (p *Place) makeAndPush(ctx context.Context, name string, spec image.Spec) (string, error) {
	img, err := image.Make(ctx, spec, p.workspace)
	if err != nil {
		return "", err
	}
	return p.push(ctx, name, img)
}

// imageOf makes the image of a dependency that is a command, once.
func (p *Place) imageOf(ctx context.Context, spec place.StartSpec) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pushed[spec.Name] == "" {
		reference, err := p.makeAndPush(ctx, spec.Name, image.Spec{
			Dir: spec.Built.Dir, Run: spec.Run, Folders: spec.Folders, Tools: spec.Tools, Self: p.host.Self(),
		})
		if err != nil {
			return "", fmt.Errorf("no image can be made of its command (%w): give it an image", err)
		}
		p.pushed[spec.Name] = reference
	}
	return p.pushed[spec.Name], nil
}
