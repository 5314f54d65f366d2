package revision

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"abreast/internal/build"
	"abreast/internal/disk"
)

// within reports whether a path is a folder or lies below it.
func within(folder, path string) bool {
	return path == folder || strings.HasPrefix(path, folder+string(filepath.Separator))
}

func relative(from, to string) string {
	path, _ := filepath.Rel(from, to) // both are absolute
	return path
}

// head is the start of a file, which is all of a script or a manifest. It is empty if there is no such file.
func head(path ...string) string { return disk.Head(filepath.Join(path...), 1<<20) }

// clone copies a folder of installed packages, by hard links where it can. Links into the
// working tree lead into the copy instead. rewrite, if it is not nil, may give a file another text.
func (c *checkout) clone(ctx context.Context, from, to string, rewrite func(path string) (string, bool)) error {
	from = disk.RealPath(from)
	return filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		place := filepath.Join(to, relative(from, path))
		switch {
		case info.Name() == ".cache" && info.IsDir():
			return fs.SkipDir // it holds code that was compiled from the working tree
		case info.Mode().Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			if err != nil {
				return err
			}
			switch end := disk.Resolve(filepath.Dir(path), target); {
			case within(from, end):
				target = relative(filepath.Dir(path), end)
			case within(c.top, disk.RealPath(end)):
				target = relative(filepath.Dir(place), c.copyOf(disk.RealPath(end)))
			default:
				target = end
			}
			return os.Symlink(target, place)
		case info.Mode().IsRegular():
			if rewrite != nil {
				if text, changed := rewrite(path); changed {
					return os.WriteFile(place, []byte(text), info.Mode().Perm())
				}
			}
			if os.Link(path, place) == nil {
				return nil
			}
		}
		return build.Copy(path, place, info)
	})
}
