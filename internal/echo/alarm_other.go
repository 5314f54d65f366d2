//go:build !linux

package echo

import "time"

// alarm sleeps on Go's own timers.
type alarm struct {
	closed chan struct{}
}

func newAlarm() (*alarm, error) { return &alarm{closed: make(chan struct{})}, nil }

// sleep returns after d, or as soon as the alarm is closed.
func (a *alarm) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-a.closed:
	}
}

func (a *alarm) close() { close(a.closed) }
