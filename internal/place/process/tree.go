package process

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// Tree is all the processes below a supervisor, which is not one of them.
type Tree struct {
	root int
	// members lists a tree that has no supervisor.
	members func() []int

	mu     sync.Mutex
	closed bool
	pids   []int
	// listedAt is when pids was listed, and newest the machine's latest process at that time.
	listedAt time.Time
	newest   int
	paused   bool
	cpu      time.Duration
	peak     int64
	// peakStuck is true where the kernel's own peak could not be reset.
	peakStuck bool
	// compilers remembers threads that have ended, since a JVM ends idle compilers.
	compilers map[string]time.Duration
}

// TreeOf is a process that is not our child, such as a container's first, and all below it.
func TreeOf(pid int) *Tree {
	return &Tree{members: func() []int { return append([]int{pid}, descendants(pid)...) }}
}

// TreeListedBy is the processes that a function lists.
func TreeListedBy(members func() []int) *Tree { return &Tree{members: members} }

// Usage is what a tree uses.
type Usage struct {
	// CPU includes processes that have ended.
	CPU time.Duration
	// Bytes is resident memory, summed over the processes.
	Bytes, PeakBytes int64
	Descriptors      int
}

// Pids lists the tree's processes, parents before their children.
func (t *Tree) Pids() []int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.walk())
}

// list is the last listing, if the machine has made no process since: a walk costs a read for each thread.
func (t *Tree) list() []int {
	if t.newest != 0 && t.newest == newestPid() && time.Since(t.listedAt) < time.Second {
		return t.pids
	}
	return t.walk()
}

func (t *Tree) walk() []int {
	if !t.closed {
		t.newest, t.listedAt = newestPid(), time.Now()
		if t.members != nil {
			t.pids = t.members()
		} else {
			t.pids = descendants(t.root)
		}
	}
	return t.pids
}

// Close empties the tree for good, since the ids of its processes may now go to strangers.
func (t *Tree) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed, t.pids = true, nil
}

// Pause stops every thread, and returns once they have stopped.
func (t *Tree) Pause() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paused = true
	deadline := time.Now().Add(10 * time.Second)
	var held []int
	for {
		// A process may fork until it has stopped, so list again until no new one shows.
		fresh := slices.DeleteFunc(slices.Clone(t.list()), func(pid int) bool { return slices.Contains(held, pid) })
		if len(fresh) == 0 {
			return nil
		}
		suspend(fresh)
		for _, pid := range fresh {
			if !awaitStopped(pid, deadline) {
				return errors.New("a process did not stop when it was paused")
			}
		}
		held = append(held, fresh...)
	}
}

// Resume undoes Pause. Children go first, so that no parent sees one stopped.
func (t *Tree) Resume() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paused = false
	pids := slices.Clone(t.list())
	slices.Reverse(pids)
	resume(pids)
}

// Usage measures the tree.
func (t *Tree) Usage() Usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	var sum Usage
	if !t.closed && t.members == nil {
		sum.CPU = reapedCPU(t.root)
	}
	// Parents are read first, so a child that is reaped meanwhile is missed once, never counted twice.
	for _, pid := range t.list() {
		one := usageOf(pid)
		sum.CPU += one.CPU
		sum.Bytes += one.Bytes
		sum.PeakBytes += one.PeakBytes
		sum.Descriptors += one.Descriptors
	}
	if t.peakStuck {
		sum.PeakBytes = 0
	}
	t.cpu, t.peak = max(t.cpu, sum.CPU), max(t.peak, sum.PeakBytes, sum.Bytes)
	sum.CPU, sum.PeakBytes = t.cpu, t.peak
	return sum
}

// ResetPeak makes the peak start from now.
func (t *Tree) ResetPeak() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.peak, t.peakStuck = 0, false
	for _, pid := range t.list() {
		if !resetPeak(pid) {
			t.peakStuck = true
		}
	}
}

// Resident is the tree's memory and its number of processes, cheaply enough for a watch: a new
// process may be missed for a moment. Both are 0 for a paused tree, which cannot grow.
func (t *Tree) Resident() (bytes int64, processes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.paused {
		return 0, 0
	}
	pids := t.pids
	if len(pids) == 0 || time.Since(t.listedAt) > 200*time.Millisecond {
		pids = t.list()
	}
	for _, pid := range pids {
		bytes += residentOf(pid)
	}
	return bytes, len(pids)
}

// Ports lists the TCP ports on which the tree listens. It reports false where that is not known.
func (t *Tree) Ports() ([]int, bool) {
	ports, ok := listeningPorts(t.Pids())
	slices.Sort(ports)
	return slices.Compact(ports), ok
}

// Writes lists the regular files that the tree has open for writing.
func (t *Tree) Writes() []string {
	var paths []string
	for _, pid := range t.Pids() {
		paths = append(paths, writtenBy(pid)...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
