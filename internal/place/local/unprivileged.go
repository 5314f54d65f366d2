package local

import (
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"abreast/internal/disk"
	"abreast/internal/place"
	"abreast/internal/place/process"
)

// leavesRoot reports whether a start runs as the user nobody.
func leavesRoot(spec place.StartSpec) bool { return spec.Unprivileged && os.Geteuid() == 0 }

// temporaryFor is where a start's scratch folder is made. Root's own $TMPDIR may be closed to other users.
func temporaryFor(spec place.StartSpec) string {
	if leavesRoot(spec) && !disk.OpenToAll(os.TempDir()) {
		return "/tmp"
	}
	return os.TempDir()
}

// handOver gives the scratch folder to the user as whom a start runs, and returns that user, or nil for our own.
func handOver(spec place.StartSpec, scratch string) (*process.User, error) {
	if !leavesRoot(spec) {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	id, _ := strconv.ParseInt(nobody.Uid, 10, 64)
	group, _ := strconv.ParseInt(nobody.Gid, 10, 64)
	// The folder itself comes last, so that the user nobody cannot put a link in our way meanwhile.
	err = filepath.WalkDir(scratch, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == scratch {
			return err
		}
		return os.Lchown(path, int(id), int(group))
	})
	if err == nil {
		err = os.Lchown(scratch, int(id), int(group))
	}
	return &process.User{ID: uint32(id), Group: uint32(group)}, err
}
