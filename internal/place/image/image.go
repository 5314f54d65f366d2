// Package image makes OCI images from what a subject's build made, with no daemon, and saves or pushes them.
package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"abreast/internal/build"
	"abreast/internal/place/process"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

// These hold for every image that this package makes.
const (
	// Label marks all that this tool makes: images, containers and a cluster's objects.
	Label = "app.kubernetes.io/managed-by"
	Owner = "abreast"
	// User is the id of the unprivileged user that runs it.
	User = 65532
	// Self is the path of this tool, in an image whose command uses it.
	Self = "/usr/local/bin/abreast"
	// Port is $PORT, where nothing sets another.
	Port    = 8080
	workDir = "/app"
)

// passwd names the users, since a JVM keeps no counters for one without a name.
var passwd = fmt.Sprintf("root:x:0:0::/tmp:/bin/sh\nnonroot:x:%d:%[1]d::/tmp:/bin/sh\n", User)

// Spec says what an image holds.
type Spec struct {
	// Dir is where Run runs. Of it, the image holds the artifacts and the files that Run names.
	Dir      string
	Artifact []string
	Run      string
	// Folders of this machine are put at the same paths.
	Folders []string
	// Base is an image with a shell and the runtime. Without it, the programs that Run names are
	// copied from this machine, with their libraries.
	Base  string
	Tools toolchain.Set
	// Self is this tool's binary.
	Self string
}

// Image is an image, made or read.
type Image struct {
	v1.Image
	// Bytes is the size of its files, unpacked, less the shell that is added to run its command.
	Bytes int64
}

// Make assembles an image. Its layers are written into workspace, which must last as long as it is used.
func Make(ctx context.Context, spec Spec, workspace string) (Image, error) {
	if runtime.GOOS != "linux" {
		return Image{}, errors.New("an image is made of this machine's programs, which requires Linux: give the subject a dockerfile or an image")
	}
	c, err := gather(spec)
	if err != nil {
		return Image{}, err
	}
	made := Image{Image: empty.Image}
	if spec.Base != "" {
		if made, err = Pull(ctx, spec.Base); err != nil {
			return Image{}, err
		}
	}
	// Podman and CRI-O refuse a manifest that mixes Docker's media types with OCI's.
	mediaType := types.DockerLayer
	if manifest, _ := made.MediaType(); manifest == types.OCIManifestSchema1 {
		mediaType = types.OCILayer
	}
	// What changes least comes first, so that images share those layers.
	for _, layer := range []files{c.shell, c.system, c.app} {
		if len(layer) == 0 {
			continue
		}
		packed, err := layer.pack(ctx, workspace, mediaType)
		if err != nil {
			return Image{}, err
		}
		if made.Image, err = mutate.AppendLayers(made.Image, packed); err != nil {
			return Image{}, err
		}
	}
	made.Bytes += c.system.bytes() + c.app.bytes()
	made.Image, err = configure(made.Image, spec, c)
	return made, err
}

func configure(img v1.Image, spec Spec, c contents) (v1.Image, error) {
	file, err := img.ConfigFile()
	if err != nil {
		return nil, err
	}
	// A registry is asked for a platform only where the name stands for several images.
	if file.Architecture != "" && file.Architecture != runtime.GOARCH {
		return nil, fmt.Errorf("its base %s is for %s, and this machine is %s: give it another base", spec.Base, file.Architecture, runtime.GOARCH)
	}
	file = file.DeepCopy()
	file.OS, file.Architecture = "linux", runtime.GOARCH
	config := &file.Config
	config.Entrypoint, config.Cmd = process.Shell(spec.Run), nil
	config.WorkingDir, config.User = workDir, fmt.Sprintf("%d:%d", User, User)
	config.Labels = study.Merged(config.Labels, map[string]string{Label: Owner})
	config.Env = study.SetEnv(config.Env, map[string]string{"PORT": fmt.Sprint(Port), "HOST": "0.0.0.0", "SCRATCH": "/tmp"}, c.env)
	return mutate.ConfigFile(img, file)
}

// contents is an image's files, by layer.
type contents struct {
	shell, system, app files
	env                map[string]string
}

func gather(spec Spec) (contents, error) {
	c := contents{shell: files{}, system: files{}, app: files{}, env: map[string]string{}}
	own, err := build.Artifacts(spec.Dir, spec.Artifact)
	if err != nil {
		return c, err
	}
	commands := spec.Run
	for _, named := range build.NamedFiles(spec.Dir, spec.Run) {
		if !filepath.IsAbs(named) {
			own = append(own, filepath.Join(spec.Dir, named))
			commands += "\n" + scriptCommands(filepath.Join(spec.Dir, named))
		}
	}
	for _, source := range own {
		relative, _ := filepath.Rel(spec.Dir, source)
		if err := c.app.add(path.Join(workDir, filepath.ToSlash(relative)), source, nil); err != nil {
			return c, err
		}
	}
	for _, folder := range spec.Folders {
		if err := c.app.add(folder, folder, nil); err != nil {
			return c, err
		}
	}
	if study.Mentions(commands, "ABREAST") {
		c.env["ABREAST"] = Self
		if err := c.app.add(Self, spec.Self, nil); err != nil {
			return c, err
		}
	}
	if spec.Base != "" {
		return c, nil
	}
	if err := c.addPrograms(commands, spec.Tools); err != nil {
		return c, err
	}
	if err := errors.Join(c.system.addLibrariesOf(c.system), c.system.addLibrariesOf(c.app)); err != nil {
		return c, err
	}
	c.shell["/tmp"] = folderAt("/tmp")
	c.shell["/etc/passwd"] = entry{kind: tar.TypeReg, mode: 0o644, text: passwd, size: int64(len(passwd))}
	err = errors.Join(c.shell.add("/bin/sh", "/bin/sh", nil), c.shell.addLibrariesOf(c.shell))
	maps.DeleteFunc(c.shell, func(name string, _ entry) bool { return c.system[name].kind != 0 })
	return c, err
}
