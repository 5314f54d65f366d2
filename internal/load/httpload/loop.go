package httpload

import (
	"container/heap"
	"math"
	"time"

	"abreast/internal/load/httpload/http1"
)

const (
	never = time.Duration(math.MaxInt64)
	// longestWait bounds how long a loop takes to see that it has been told to stop.
	longestWait = 25 * time.Millisecond
	// After a failure to connect a user waits, twice as long each time, so that nothing spins.
	firstBackoff, longestBackoff = 2 * time.Millisecond, 100 * time.Millisecond
)

// loop is the state machine of some of a job's users. It knows no sockets, and one goroutine at a
// time drives it.
type loop struct {
	plan    *plan
	session session
	wire    wire
	// The loop has the connections whose numbers, from 0, leave this remainder when divided by loops.
	number, loops int
	users         []user
	busy          int // users with a request in flight
	sleepers      sleepers
	address       int // the last that worked

	// Times run from epoch, the start of the burst, at which the loop had the given age.
	epoch        time.Time
	age          time.Duration
	now, sweepAt time.Duration

	// untimed, if set, gets each request's end instead of the figures and the flow.
	untimed func(u *user, k kind, cause error)
	progress
	batch     batch
	samplers  []sampler // by step
	keeper    *user     // the last to keep a long body
	encodings []string
	// halted counts, by step, the responses whose end came well after their beginning.
	halted   []int64
	reported map[failureKey]bool
	// retired holds the secrets of users who have logged in again since Secrets was called.
	retired []string

	random       random
	buffers      http1.Buffers
	scratch      [2][]byte
	inspection   inspection
	decoder      decoder
	translations []translation // by step
}

func newLoop(p *plan, number, loops, connections int) *loop {
	streams := p.job.Streams
	users := connections * streams
	l := &loop{
		plan: p, number: number, loops: loops, users: make([]user, users), epoch: time.Now(),
		batch: newBatch(len(p.names)), samplers: make([]sampler, len(p.steps)), reported: map[failureKey]bool{},
		sleepers: make(sleepers, 0, users), halted: make([]int64, len(p.steps)), translations: make([]translation, len(p.login)+len(p.steps)),
	}
	mixer := random(p.job.Seed + uint64(number))
	l.random = random(mixer.next() + uint64(p.job.SeqStart))
	l.free.ring = make([]*user, users)
	for i := range l.users {
		u := &l.users[i]
		u.index, u.seat, u.loggedIn = i, i/streams*loops+number+1, len(p.login) == 0
		u.user = u.seat + i%streams*p.job.Connections
		u.captured, u.bases = make([][]byte, len(p.slots)), make([][]byte, len(p.slots))
	}
	return l
}

// tick reads the clock.
func (l *loop) tick() time.Duration {
	l.now = time.Since(l.epoch)
	return l.now
}

// wallClock is the time of the last tick, in Unix nanoseconds.
func (l *loop) wallClock() int64 { return l.epoch.UnixNano() + int64(l.now) }

// turn handles what happens next, waiting no longer than until.
func (l *loop) turn(until time.Duration) {
	l.session.flush()
	l.wire.wait(min(until, l.sweepAt, l.now+longestWait))
	if l.now >= l.sweepAt {
		l.sweep()
	}
}

// advance gives a parked user its next request, if it is to have one now.
func (l *loop) advance(u *user) {
	switch {
	case l.now >= l.closeAt:
	case u.steps != nil:
		l.resume(u, l.now)
	case l.paced:
		u.freeSince = l.now - u.late
		l.free.push(u, u.open && l.plan.job.Spare > 0)
	case u.seat <= l.level && l.burst.claim():
		l.begin(u)
		l.resume(u, l.now)
	}
}

// begin starts an iteration, with the login if the user could not yet do it.
func (l *loop) begin(u *user) {
	l.underway++
	if u.at = 0; !u.loggedIn {
		l.plan.drawLogin(&u.values)
		u.steps = l.plan.login
		return
	}
	l.plan.draw(&u.values)
	u.steps = l.plan.pick(&l.random)
}

func (l *loop) resume(u *user, origin time.Duration) {
	u.origin, l.lastStart = origin, l.now
	l.issue(u, u.steps[u.at])
}

// proceed moves a user on from a request that has ended.
func (l *loop) proceed(u *user, k kind) {
	s := u.step
	u.at++
	last := u.at == len(u.steps)
	if last && !s.login && k != ranOut {
		l.batch.iterations++
	}
	if last || k != success {
		u.steps = nil
		l.underway--
	}
	if last && s.login && k == success {
		l.afterLogin(u)
	}
	if k != success {
		u.renewal.stage = notRefused
	}

	u.thought = 0
	if s.think.Max > 0 && !s.login {
		u.thought = s.think.Min.D() + time.Duration(l.random.below(int64(max(s.think.Max-s.think.Min, 0))+1))
		l.batch.think += u.thought
	}
	if k >= notConnected || u.unsent || u.fresh && (k == badIO || k == badProtocol) {
		u.backoff = min(max(2*u.backoff, firstBackoff), longestBackoff)
	} else {
		u.backoff = 0
	}
	if s.needsBody {
		l.tick() // the time that the checks took is not the next request's
	}
	if pause := max(u.thought, u.backoff); pause > 0 {
		u.state, u.wake = sleeping, l.now+pause
		heap.Push(&l.sleepers, u)
		return
	}
	l.advance(u)
}

// wakeUsers advances the users whose sleep is over, and returns when the next one's is.
func (l *loop) wakeUsers() time.Duration {
	for due := l.now; len(l.sleepers) > 0 && l.now < l.closeAt; {
		u := l.sleepers[0]
		if u.wake > due {
			return u.wake
		}
		heap.Pop(&l.sleepers)
		u.state = parked
		l.tick()
		l.advance(u)
	}
	return never
}

// suspend stops time at a burst's end. It returns the think time that is left for the next burst.
func (l *loop) suspend(end time.Duration) (left time.Duration) {
	for _, u := range l.sleepers {
		u.wake = min(max(u.wake-end, 0), max(u.thought, u.backoff))
		u.thought = min(u.thought, u.wake)
		left += u.thought
	}
	heap.Init(&l.sleepers)
	return left
}

// sleepers is a heap of users, the first to wake on top.
type sleepers []*user

func (s sleepers) Len() int           { return len(s) }
func (s sleepers) Less(i, j int) bool { return s[i].wake < s[j].wake }
func (s sleepers) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }
func (s *sleepers) Push(u any)        { *s = append(*s, u.(*user)) }

func (s *sleepers) Pop() any {
	last := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return last
}

// queue holds free users, the longest free first.
type queue struct {
	ring        []*user
	head, count int
}

// push may put a user first instead, so that no more connections are in use than the load needs.
func (q *queue) push(u *user, first bool) {
	at := (q.head + q.count) % len(q.ring)
	if first {
		q.head = (q.head + len(q.ring) - 1) % len(q.ring)
		at = q.head
	}
	q.ring[at] = u
	q.count++
}

func (q *queue) pop() *user {
	u := q.ring[q.head]
	q.head, q.count = (q.head+1)%len(q.ring), q.count-1
	return u
}
