package echo

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm sleeps on a timerfd. Go's own timers wait in epoll, which counts whole milliseconds, and
// would add up to a tenth to a delay of 10 ms.
type alarm struct {
	file *os.File
}

func newAlarm() (*alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("create a timer: %w", err)
	}
	return &alarm{file: os.NewFile(uintptr(fd), "timerfd")}, nil
}

// sleep returns after d, which is positive, or as soon as the alarm is closed.
func (a *alarm) sleep(d time.Duration) {
	raw, err := a.file.SyscallConn()
	if err != nil {
		return
	}
	// The function runs once to set the timer, and again when the poller finds it expired.
	// Setting a timer clears its expiries, so there is no need to read them.
	set := false
	_ = raw.Read(func(fd uintptr) (done bool) {
		if set {
			return true
		}
		set = true
		when := unix.ItimerSpec{Value: unix.NsecToTimespec(d.Nanoseconds())}
		if unix.TimerfdSettime(int(fd), 0, &when, nil) != nil {
			time.Sleep(d)
			return true
		}
		return false
	})
}

func (a *alarm) close() { _ = a.file.Close() }
