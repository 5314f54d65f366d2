//go:build unix && (!linux || portable)

package process

import (
	"slices"
	"syscall"

	ps "github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// adopts is false: an orphan goes to init, and is known only by its session.
const adopts = false

func becomeSupervisor() {}

func confine(Command, *syscall.SysProcAttr) (restore func(), err error) { return func() {}, nil }

func growPipe(int) int { return 64 << 10 }

// descendants lists the members of the supervisor's session, and all that they have started.
func descendants(root int) []int {
	pids, _ := ps.Pids()
	var all []int
	children := map[int][]int{}
	for _, id := range pids {
		pid := int(id)
		if session, _ := unix.Getsid(pid); session == root {
			all = append(all, pid)
		} else if parent, err := (&ps.Process{Pid: id}).Ppid(); err == nil {
			children[int(parent)] = append(children[int(parent)], pid)
		}
	}
	for i := 0; i < len(all); i++ {
		all = append(all, children[all[i]]...)
	}
	return slices.DeleteFunc(all, func(pid int) bool { return pid == root })
}
