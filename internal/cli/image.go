package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"abreast/internal/number"
	"abreast/internal/place"
	"abreast/internal/place/container"
	"abreast/internal/place/image"
	"abreast/internal/place/local"
	"abreast/internal/report/printable"
	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

// imageMaker makes the images of a study's subjects.
type imageMaker struct {
	save, registry string
	host           *local.Place
	workspace      string
	exclude        []string
	progress       io.Writer
}

func (a *app) imageCommand() *cobra.Command {
	var part selectionFlags
	m := imageMaker{progress: a.stderr}
	cmd := &cobra.Command{
		Use:   "image [STUDY]",
		Short: "Make a container image of every subject, and give its size",
		Long: `Make a container image of every subject, with no daemon, and give its unpacked size.

An image holds the subject's artifact, and either its base or the programs and libraries of this
machine that its command needs. It listens on $PORT, which is 8080 unless you set it.`,
		Example: `  abreast image logging
  abreast image --subjects go --save images
  abreast image --registry registry.example.com/team`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := image.CheckRegistry(cmp.Or(m.registry, "localhost")); err != nil {
				return usageError(err)
			}
			plan, file, err := part.wholePlan(args)
			if err != nil {
				return err
			}
			if m.exclude = []string{file}; m.save != "" {
				m.exclude = append(m.exclude, m.save)
			}
			return m.makeAll(cmd.Context(), a.stdout, plan.Subjects)
		},
	}
	part.register(cmd)
	cmd.Flags().StringVar(&m.save, "save", "", "write each image into this `DIR`, for docker load or podman load")
	cmd.Flags().StringVar(&m.registry, "registry", "", "push each image to this `REGISTRY`")
	return cmd
}

func (m *imageMaker) makeAll(ctx context.Context, out io.Writer, subjects []*study.Subject) error {
	cache, err := cacheDir()
	if err != nil {
		return err
	}
	if m.host, err = local.New(local.Options{CacheDir: cache, Unpinned: true}); err != nil {
		return usageError(err)
	}
	defer m.host.Close()
	var release func()
	if m.workspace, release, err = m.host.Workspace(); err != nil {
		return err
	}
	defer release()
	var status error
	for _, s := range subjects {
		if s.URL != "" || s.Image != "" || s.EachJDK {
			continue
		}
		line, err := m.makeOne(ctx, s)
		var missing *toolchain.Missing
		var failure *result.Failure
		switch {
		case errors.As(err, &missing):
			line = "skip  " + s.Name + ": " + err.Error()
		case errors.As(err, &failure):
			showFailure(out, s.Name, failure)
			status = exitStatus(result.ExitFailed)
			continue
		case err != nil:
			return err
		}
		for text := range strings.SplitSeq(line, "\n") {
			fmt.Fprintln(out, printable.Line(text))
		}
	}
	return status
}

func (m *imageMaker) makeOne(ctx context.Context, s *study.Subject) (string, error) {
	tools, err1 := toolchain.Find(ctx, s.Needs)
	buildTools, err2 := toolchain.Find(ctx, s.BuildNeeds)
	if err := cmp.Or(err1, err2); err != nil {
		return "", err
	}
	_, img, err := container.BuildImage(ctx, m.host, place.BuildSpec{
		Subject: s, Tools: tools, BuildTools: buildTools, Untimed: true, Exclude: m.exclude,
		Step: func(what string) { fmt.Fprintln(m.progress, what, s.Name) },
	}, m.workspace)
	if err != nil {
		return "", err
	}
	line := fmt.Sprintf("ok    %s: %s", s.Name, number.Megabytes(img.Bytes))
	name, err := img.Name(cmp.Or(m.registry, "localhost"), s.Name)
	if err == nil && m.registry != "" {
		line, err = line+", pushed as "+name, img.Push(ctx, name)
	}
	if err == nil && m.save != "" {
		path := filepath.Join(m.save, image.Slug(s.Name)+".tar")
		line, err = line+", saved as "+path, saveImage(img, name, path)
	}
	return line, err
}

func saveImage(img image.Image, name, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(img.Save(name, file), file.Close())
}
