//go:build !portable

package process

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// adopts is true where a supervisor becomes the parent of its tree's orphans.
const adopts = true

func becomeSupervisor() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	// Under another name it survives a kill by the tool's name, and can clean up.
	_ = os.WriteFile("/proc/self/comm", []byte("supervisor"), 0)
	// The scheduler may treat a new session as a group of its own, which would escape "nice".
	if priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0); err == nil && priority < 20 {
		_ = os.WriteFile("/proc/self/autogroup", []byte(strconv.Itoa(20-priority)), 0)
	}
}

// confine prepares this thread and the attributes for the command's fork, which inherits from both.
func confine(c Command, attr *syscall.SysProcAttr) (restore func(), err error) {
	attr.Pdeathsig = unix.SIGKILL
	var cgroup *os.File
	if c.Cgroup != "" {
		if cgroup, err = os.Open(c.Cgroup); err != nil {
			return nil, err
		}
		attr.UseCgroupFD, attr.CgroupFD = true, int(cgroup.Fd())
	}
	before := Cores()
	if len(c.Cores) > 0 {
		if err := unix.SchedSetaffinity(0, cpuSet(c.Cores)); err != nil {
			return nil, fmt.Errorf("moving to cores %v: %w", c.Cores, err)
		}
	}
	return func() {
		_ = unix.SchedSetaffinity(0, cpuSet(before))
		_ = cgroup.Close()
	}, nil
}

func cpuSet(cores []int) *unix.CPUSet {
	var set unix.CPUSet
	for _, core := range cores {
		set.Set(core)
	}
	return &set
}

// Cores lists the cores on which this process may run. It is empty where none can be chosen.
func Cores() []int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return nil
	}
	var cores []int
	for core := 0; len(cores) < set.Count(); core++ {
		if set.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores
}

// MoveTo moves all the threads of this process to some cores.
func MoveTo(cores []int) {
	var moved []string
	for again := true; again; { // a thread that is not yet moved may make another
		again = false
		for _, thread := range names("/proc/self/task") {
			if id, err := strconv.Atoi(thread); err == nil && !slices.Contains(moved, thread) {
				_ = unix.SchedSetaffinity(id, cpuSet(cores))
				moved, again = append(moved, thread), true
			}
		}
	}
}

// growPipe makes a pipe as large as a user may, and returns its size.
func growPipe(fd int) int {
	for size := 1 << 20; size > 64<<10; size /= 2 {
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, size); err == nil {
			return size
		}
	}
	return 64 << 10
}

// Nap sleeps, more finely than the runtime's timers, which round up to a millisecond.
func Nap(d time.Duration) {
	wait := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&wait, nil) // to wake early does no harm
}
