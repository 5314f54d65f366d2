package build

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"abreast/internal/disk"
	"abreast/internal/place"
)

const (
	markerName = "built.json"
	keepUnused = 30 * 24 * time.Hour
)

// marker is written last, so an entry without one is a build that failed or was cut short.
type marker struct {
	// Dir is the subject's folder, relative to the entry.
	Dir  string        `json:"dir"`
	Time time.Duration `json:"nanoseconds"`
}

// isCacheEntry tells an entry, which is named by a hash, from a project's folder such as uv beside uv.lock.
func isCacheEntry(dir string) bool {
	_, err := hex.DecodeString(filepath.Base(dir))
	return err == nil && disk.Exists(dir+".lock")
}

// entry returns the cache's entry for a key, and calls fill to make it if there is none. It is made at its
// final path, which a build may embed in its output. depth is how many folders above the subject's are kept.
func (j *job) entry(ctx context.Context, key string, depth int, fill func(dir string) (time.Duration, error)) (place.Built, error) {
	root, err := filepath.Abs(filepath.Join(j.cache.Dir, key))
	if err != nil {
		return place.Built{}, err
	}
	lock := flock.New(root + ".lock")
	defer lock.Close()
	locked, err := lock.TryLock()
	if err == nil && !locked {
		j.spec.Announce("waiting for the same build in another run")
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if err != nil {
		return place.Built{}, err
	}
	_ = os.Chtimes(lock.Path(), time.Now(), time.Now()) // the time of last use

	var m marker
	if json.Unmarshal([]byte(disk.Text(root, markerName)), &m) == nil && disk.Exists(root, m.Dir) {
		return place.Built{Dir: filepath.Join(root, m.Dir), Time: m.Time, Cached: true}, nil
	}
	// The folders keep their names, since Gradle names a project after its folder.
	m.Dir = filepath.Join("tree", strings.TrimPrefix(j.dir, up(j.dir, depth+1)))
	dir := filepath.Join(root, m.Dir)
	if err := disk.RemoveAll(root); err != nil {
		return place.Built{}, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return place.Built{}, err
	}
	if m.Time, err = fill(dir); err != nil {
		_ = disk.RemoveAll(root)
		return place.Built{}, err
	}
	text, _ := json.Marshal(m)
	return place.Built{Dir: dir, Time: m.Time}, os.WriteFile(filepath.Join(root, markerName), text, 0o644)
}

// prune removes the entries that have long been unused.
func (c *Cache) prune() {
	entries, _ := os.ReadDir(c.Dir)
	for _, entry := range entries {
		path := filepath.Join(c.Dir, entry.Name())
		root, isLock := strings.CutSuffix(path, ".lock")
		if info, err := entry.Info(); !isLock || err != nil || time.Since(info.ModTime()) < keepUnused {
			continue
		}
		lock := flock.New(path)
		if locked, _ := lock.TryLock(); locked {
			_ = os.Remove(filepath.Join(root, markerName))
			if disk.RemoveAll(root) == nil {
				_ = os.Remove(path)
			}
		}
		_ = lock.Close()
	}
}
