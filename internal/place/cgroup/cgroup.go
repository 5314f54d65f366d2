// Package cgroup reads the limits of a cgroup v2 and what the kernel did to keep them, and makes
// cgroups inside one that was delegated to the user. It also finds this process's own quota, in v1 too.
package cgroup

import (
	"path/filepath"
	"strconv"
	"strings"

	"abreast/internal/disk"
	"abreast/internal/place"
)

// Dir is the folder of a cgroup v2, or empty for none. What cannot be read of it is 0.
type Dir string

// Root is the top of what this process sees: in a container, the container's own.
const Root Dir = "/sys/fs/cgroup"

// Of is a process's cgroup. It is empty under cgroup v1, and for one that is outside Root.
func Of(pid int) Dir { return listedIn(Dir("/proc/" + strconv.Itoa(pid)).text("cgroup")) }

func listedIn(list string) Dir {
	path, unified := strings.CutPrefix(list, "0::")
	if !unified || path == "/.." || strings.HasPrefix(path, "/../") {
		return ""
	}
	return Root.Child(path)
}

// RootOf is the Root of a process in another container, which only its own user may read.
func RootOf(pid int) Dir { return Dir("/proc/"+strconv.Itoa(pid)+"/root") + Root }

// Child names a cgroup below this one.
func (d Dir) Child(name string) Dir { return Dir(d.file(name)) }

func (d Dir) file(name string) string { return filepath.Join(string(d), name) }

func (d Dir) text(name string) string {
	if d == "" {
		return ""
	}
	return strings.TrimSpace(disk.Text(d.file(name)))
}

// keyed reads the numbers of a file of "key value" lines.
func (d Dir) keyed(name string) map[string]int64 {
	numbers := map[string]int64{}
	for line := range strings.Lines(d.text(name)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		numbers[key] = number(value)
	}
	return numbers
}

// number is 0 for "max".
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// Limits are a number of cores' time and of bytes. Each is 0 for none.
type Limits struct {
	CPUs   float64
	Memory int64
}

// Limits gives this cgroup's own limits, without those of its ancestors.
func (d Dir) Limits() Limits {
	l := Limits{Memory: number(d.text("memory.max"))}
	if quota, period, _ := strings.Cut(d.text("cpu.max"), " "); number(period) > 0 {
		l.CPUs = float64(number(quota)) / float64(number(period))
	}
	return l
}

// Anonymous is the cgroup's anonymous memory in bytes, which the kernel cannot drop.
func (d Dir) Anonymous() int64 { return d.keyed("memory.stat")["anon"] }

// KilledAtLimit reports whether the kernel ended a process for passing this cgroup's own limit.
// oom_kill alone also counts those that it ends when the whole machine runs out of memory.
func (d Dir) KilledAtLimit() bool {
	events := d.keyed("memory.events")
	return events["oom"] > 0 && events["oom_kill"] > 0
}

// Throttling says how often the kernel has throttled the cgroup so far.
func (d Dir) Throttling() place.Throttling {
	stat := d.keyed("cpu.stat")
	return place.Throttling{Periods: stat["nr_periods"], Throttled: stat["nr_throttled"]}
}
