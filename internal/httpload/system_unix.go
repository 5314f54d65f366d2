//go:build unix

package httpload

import (
	"syscall"
	"time"
)

// raiseDescriptors reports the hard limit on open files, and whether needed of them may now be open.
func raiseDescriptors(needed uint64) (hard uint64, ok bool) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || limit.Cur >= needed {
		return limit.Max, true
	}
	if limit.Max < needed {
		return limit.Max, false
	}
	limit.Cur = needed
	return limit.Max, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) == nil
}

// processCPU is the CPU time that this process has used.
func processCPU() time.Duration {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
