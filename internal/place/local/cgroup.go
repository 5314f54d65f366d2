package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// cgroupVar names an empty cgroup v2 folder in which this tool may make its own.
const cgroupVar = "ABREAST_CGROUP"

// cpuPeriod is the kernel's default, in microseconds, which containers use too.
const cpuPeriod = 100_000

// cgroup is the folder of a cgroup v2, or empty for none.
type cgroup string

func (c cgroup) file(name string) string { return filepath.Join(string(c), name) }

// write never makes a file, so it fails in a folder that is no cgroup.
func (c cgroup) write(name string, value any) error {
	file, err := os.OpenFile(c.file(name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(file, value)
	return errors.Join(err, file.Close())
}

func (c cgroup) enableLimits() error { return c.write("cgroup.subtree_control", "+cpu +memory") }

// delegatedCgroup is where the subjects' cgroups go, if anywhere.
func delegatedCgroup() (cgroup, error) {
	named := cgroup(os.Getenv(cgroupVar))
	if named == "" {
		return ownCgroup(), nil
	}
	if err := named.enableLimits(); err != nil {
		return "", fmt.Errorf("%s must name a cgroup v2 folder of yours that holds no process and has the cpu and memory controllers: %w", cgroupVar, err)
	}
	return named, nil
}

// ownCgroup takes over this process's cgroup, if that was delegated and holds nothing else, as after
// "systemd-run --user --scope -p Delegate=yes". Any other cgroup is left as it is.
var ownCgroup = sync.OnceValue(func() cgroup {
	path, unified := strings.CutPrefix(readText("/proc/self/cgroup"), "0::")
	own := cgroup(filepath.Join("/sys/fs/cgroup", path))
	controllers := strings.Fields(readText(own.file("cgroup.controllers")))
	if !unified || path == "/" || !isDelegated(string(own)) || readText(own.file("cgroup.procs")) != strconv.Itoa(os.Getpid()) ||
		!slices.Contains(controllers, "cpu") || !slices.Contains(controllers, "memory") {
		return ""
	}
	// A cgroup with limited children may hold no process itself.
	leaf := cgroup(own.file("abreast"))
	if os.Mkdir(string(leaf), 0o755) != nil {
		return ""
	}
	if leaf.write("cgroup.procs", os.Getpid()) != nil || own.enableLimits() != nil {
		_ = own.write("cgroup.procs", os.Getpid())
		_ = os.Remove(string(leaf))
		return ""
	}
	return own
})

// create makes the cgroup, with its limits.
func (c cgroup) create(l limits) error {
	if err := os.Mkdir(string(c), 0o755); err != nil {
		return err
	}
	var errs []error
	if l.asked > 0 {
		errs = append(errs, c.write("cpu.max", fmt.Sprint(max(1000, int(l.share()*cpuPeriod)), " ", cpuPeriod)))
	}
	if l.memory > 0 {
		errs = append(errs, c.write("memory.max", l.memory), c.write("memory.oom.group", 1))
		_ = c.write("memory.swap.max", 0) // a kernel without swap lacks it
	}
	err := errors.Join(errs...)
	if err != nil {
		_ = os.Remove(string(c))
	}
	return err
}

// killedAtLimit reports whether the kernel ended a process for passing this cgroup's own limit.
// oom_kill alone also counts those that it ends when the whole machine runs out of memory.
func (c cgroup) killedAtLimit() bool {
	events := c.file("memory.events")
	return c != "" && keyedNumber(events, "oom") > 0 && keyedNumber(events, "oom_kill") > 0
}

// throttled says how often the kernel held it back, and is empty if never.
func (c cgroup) throttled() string {
	if c == "" {
		return ""
	}
	stat := c.file("cpu.stat")
	if held := keyedNumber(stat, "nr_throttled"); held > 0 {
		return fmt.Sprintf("in %.0f%% of periods", 100*float64(held)/float64(keyedNumber(stat, "nr_periods")))
	}
	return ""
}
