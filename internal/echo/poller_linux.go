package echo

import (
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// poller is an epoll set with an alarm. Go's own timers count whole milliseconds, and would add up
// to a tenth to a delay of 10 ms.
//
// No system call here blocks, so they all pass by the scheduler, whose monitor they would keep awake.
type poller struct {
	epoll, alarm int
	// file is the epoll set, on which Go's own poller waits.
	file   *os.File
	events [128]unix.EpollEvent
}

func newPoller() (*poller, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("create an epoll set: %w", err)
	}
	alarm, alarmErr := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	err = errors.Join(alarmErr, unix.SetNonblock(epoll, true),
		// Edge-triggered, an expiry need not be read.
		unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, alarm, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(alarm)}))
	p := &poller{epoll: epoll, alarm: alarm, file: os.NewFile(uintptr(epoll), "epoll")}
	if err != nil {
		p.close()
		return nil, fmt.Errorf("create a timer: %w", err)
	}
	return p, nil
}

// run calls step, again and again until it reports that it is idle, whenever there may be events.
// It returns only with an error, as when the poller is closed.
func (p *poller) run(step func() (idle bool)) error {
	raw, err := p.file.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Read(func(uintptr) (done bool) {
		for idle := false; !idle; {
			idle = step()
		}
		return false
	})
}

func (p *poller) add(fd int) error {
	return unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

func (p *poller) remove(fd int) { _ = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_DEL, fd, nil) }

// ready returns the events that there are now. They are valid until the next call.
func (p *poller) ready() []unix.EpollEvent {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.epoll), uintptr(unsafe.Pointer(&p.events)), uintptr(len(p.events)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return p.events[:n]
}

// wakeIn sets the alarm. d is positive, so that it cannot fail.
func (p *poller) wakeIn(d time.Duration) {
	when := unix.ItimerSpec{Value: unix.NsecToTimespec(d.Nanoseconds())}
	_ = unix.TimerfdSettime(p.alarm, 0, &when, nil)
}

// close waits for a step that is under way.
func (p *poller) close() {
	_ = p.file.Close()
	_ = unix.Close(p.alarm)
}

// transfer reads or writes once, as call says.
func transfer(call uintptr, fd int, data []byte) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
	return int(n), errno
}

// yieldCore lets other processes on this core run.
func yieldCore() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
