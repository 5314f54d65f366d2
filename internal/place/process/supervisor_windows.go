package process

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// Windows has no supervisor: there the tool runs under WSL.

// RunHelper reports false.
func RunHelper([]string) (handled bool, exit int) { return false, 0 }

func logPipe() (read, write *os.File, capacity int, err error) {
	return nil, nil, 0, errors.ErrUnsupported
}

func ownSession() *syscall.SysProcAttr { return nil }
func monotonic() time.Duration         { return 0 }
func killGroup(int)                    {}
func suspend([]int)                    {}
func resume([]int)                     {}
func descendants(int) []int            { return nil }
