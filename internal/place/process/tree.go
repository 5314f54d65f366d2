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
	// anonymous gives the anonymous memory of all its processes, or 0. It may be nil.
	anonymous func() int64

	mu     sync.Mutex
	closed bool
	pids   []int
	// listedAt is when pids was listed, and newest the machine's latest process at that time.
	listedAt time.Time
	newest   int
	paused   bool
	cpu      time.Duration
	memory   memory
	peak     int64
	// peakStuck is true where the kernel's own peak could not be reset.
	peakStuck bool
	// compilers remembers threads that have ended, since a JVM ends idle compilers.
	compilers map[string]time.Duration
}

// TreeOf is a process that is not our child, such as a container's first, and all below it. If they are
// another user's, their pages cannot be read, so anonymous is asked for their cgroup's own count.
func TreeOf(pid int, anonymous func() int64) *Tree {
	return &Tree{members: func() []int { return append([]int{pid}, descendants(pid)...) }, anonymous: anonymous}
}

// TreeListedBy is the processes that a function lists.
func TreeListedBy(members func() []int) *Tree { return &Tree{members: members} }

// Usage is what a tree uses.
type Usage struct {
	// CPU includes processes that have ended.
	CPU time.Duration
	// Bytes is resident memory, in which a page counts once however many of the processes have it.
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

// Close empties the tree for good, since the ids of its processes may now be reused.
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
	pids := t.list()
	for _, pid := range pids {
		sum.CPU += cpuOf(pid)
		sum.Descriptors += descriptors(pid)
	}
	t.cpu = max(t.cpu, sum.CPU)
	sum.Bytes = t.lookAtMemory(pids)
	sum.CPU, sum.PeakBytes = t.cpu, t.peak
	return sum
}

// lookAtMemory returns the memory of some processes, and raises the tree's peak.
func (t *Tree) lookAtMemory(pids []int) int64 {
	all := footprints(pids)
	bytes := t.memory.bytes(all, 0, t.count)
	if t.peak = max(t.peak, bytes); !t.peakStuck {
		t.peak = max(t.peak, t.memory.peak(all, bytes))
	}
	return bytes
}

func footprints(pids []int) []footprint {
	all := make([]footprint, len(pids))
	for i, pid := range pids {
		all[i] = footprintOf(pid)
	}
	return withoutShell(all)
}

// count is countPages. Where that cannot read the pages, the cgroup's anonymous memory is divided among
// the processes, and the one with the most pages of files stands for all.
func (t *Tree) count(all []footprint) (parts []int64, cost time.Duration) {
	var whole, sum, files int64
	if t.anonymous != nil && slices.ContainsFunc(all, func(f footprint) bool { return f.family == 0 }) {
		whole = t.anonymous()
	}
	if whole == 0 {
		return countPages(all)
	}
	for _, f := range all {
		sum, files = sum+f.anonymous, max(files, f.resident-f.anonymous)
	}
	for _, f := range all {
		parts = append(parts, int64(float64(f.anonymous)*float64(whole)/float64(max(sum, whole))))
	}
	parts[0] += files
	return parts, 0
}

// ResetPeak makes the peak start from now.
func (t *Tree) ResetPeak() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.peak, t.peakStuck, t.memory.looked = 0, false, nil
	pids := t.list()
	for _, pid := range pids {
		if !resetPeak(pid) {
			t.peakStuck = true
		}
	}
	t.lookAtMemory(pids)
}

// Exceeds reports whether the tree's memory is over a limit, and if so gives it. It is cheap enough for
// a watch: a new process may be missed for a moment, and a paused tree, which cannot grow, is not read.
func (t *Tree) Exceeds(limit int64) (bytes int64, over bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.paused {
		return 0, false
	}
	pids := t.pids
	if len(pids) == 0 || time.Since(t.listedAt) > 200*time.Millisecond {
		pids = t.list()
	}
	for _, pid := range pids {
		bytes += residentOf(pid)
	}
	if bytes <= limit {
		return 0, false
	}
	bytes = t.memory.bytes(footprints(t.list()), limit, t.count)
	return bytes, bytes > limit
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
