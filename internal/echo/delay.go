package echo

import (
	"sync"
	"time"
)

// wakeGap is the least time between two wake-ups of the queue. Under load each one then releases
// several calls, for half of this in mean lateness.
const wakeGap = 100 * time.Microsecond

// delayQueue holds each caller for the same delay, so callers fall due in the order of their
// arrival and one alarm serves them all.
type delayQueue struct {
	delay time.Duration
	alarm *alarm
	// arrived wakes the queue when it was empty.
	arrived chan struct{}
	closing chan struct{}

	mu      sync.Mutex
	waiting []waiter
	closed  bool
}

type waiter struct {
	due time.Time
	// released gets true once due has passed, or false if the queue closes first.
	released chan bool
}

var releaseChannels = sync.Pool{New: func() any { return make(chan bool, 1) }}

func newDelayQueue(delay time.Duration) (*delayQueue, error) {
	a, err := newAlarm()
	if err != nil {
		return nil, err
	}
	q := &delayQueue{delay: max(delay, 0), alarm: a, arrived: make(chan struct{}, 1), closing: make(chan struct{})}
	go q.run()
	return q, nil
}

// wait blocks for the delay, and never less, unless the queue closes: then it returns false.
func (q *delayQueue) wait() bool {
	if q.delay == 0 {
		return true
	}
	released, _ := releaseChannels.Get().(chan bool)
	defer releaseChannels.Put(released)

	q.mu.Lock()
	if q.closed {
		q.mu.Unlock()
		return false
	}
	q.waiting = append(q.waiting, waiter{due: time.Now().Add(q.delay), released: released})
	first := len(q.waiting) == 1
	q.mu.Unlock()

	if first {
		select {
		case q.arrived <- struct{}{}:
		default:
		}
	}
	return <-released
}

func (q *delayQueue) run() {
	for {
		if next, ok := q.releaseDue(); ok {
			q.alarm.sleep(max(next, wakeGap))
			continue
		}
		select {
		case <-q.arrived:
		case <-q.closing:
			return
		}
	}
}

// releaseDue lets go of the callers whose time has come, and tells how long the next has to wait.
func (q *delayQueue) releaseDue() (next time.Duration, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	for len(q.waiting) > 0 {
		if left := q.waiting[0].due.Sub(now); left > 0 {
			return left, true
		}
		q.waiting[0].released <- true
		q.waiting = q.waiting[1:]
	}
	return 0, false
}

// close may be called more than once.
func (q *delayQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	q.closed = true
	for _, w := range q.waiting {
		w.released <- false
	}
	q.waiting = nil
	close(q.closing)
	q.alarm.close()
}
