package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// options use the logins of Docker and Podman.
func options(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}),
	}
}

// Pull reads an image from its registry.
func Pull(ctx context.Context, reference string) (Image, error) {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return Image{}, fmt.Errorf("%q is not the name of an image", reference)
	}
	img, err := remote.Image(ref, options(ctx)...)
	if err != nil {
		return Image{}, fmt.Errorf("the image %s cannot be pulled: %w", reference, err)
	}
	return measured(img)
}

// Read reads an image that an engine or Save has saved.
func Read(file string) (Image, error) {
	img, err := tarball.ImageFromPath(file, nil)
	if err != nil {
		return Image{}, err
	}
	return measured(img)
}

func measured(img v1.Image) (Image, error) {
	flat := mutate.Extract(img)
	defer flat.Close()
	out := Image{Image: img}
	for archive := tar.NewReader(flat); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return out, nil
		}
		if err != nil {
			return Image{}, err
		}
		out.Bytes += header.Size
	}
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Slug turns a subject's name into one that images, containers and a cluster's objects may have.
func Slug(subject string) string {
	slug := notInName.ReplaceAllString(strings.ToLower(subject), "-")
	slug = strings.Trim(slug[:min(len(slug), 40)], "-")
	if slug == "" || slug[0] <= '9' {
		return "s" + slug
	}
	return slug
}

// Name is the image's name in a registry, which may end in a path. The tag follows from its content.
func (i Image) Name(registry, subject string) (string, error) {
	id, err := i.ConfigName()
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(registry, "/") + "/abreast-" + Slug(subject) + ":" + id.Hex[:12], nil
}

// CheckRegistry refuses a name that does not begin with a host, which would be taken for Docker Hub.
func CheckRegistry(registry string) error {
	host, _, _ := strings.Cut(registry, "/")
	_, err := name.NewTag(strings.TrimSuffix(registry, "/") + "/abreast:1")
	if err != nil || strings.Contains(registry, "://") || host != "localhost" && !strings.ContainsAny(host, ".:") {
		return fmt.Errorf("%q is not a registry: write it like registry.example.com/team", registry)
	}
	return nil
}

// Push sends the layers that the registry lacks.
func (i Image) Push(ctx context.Context, reference string) error {
	tag, err := name.NewTag(reference)
	if err == nil {
		err = remote.Write(tag, i.Image, options(ctx)...)
	}
	if err != nil {
		return fmt.Errorf("the image %s cannot be pushed: %w", reference, err)
	}
	return nil
}

// Save writes the image as "docker load" and "podman load" read it.
func (i Image) Save(reference string, out io.Writer) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	return tarball.Write(tag, i.Image, out)
}
