//go:build !portable

package process

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"abreast/internal/place"
)

// collectorThread matches the names of HotSpot's collector threads, as the kernel cuts them to 15 bytes.
// The Serial collector has no thread of its own, and runs on the VM thread.
var collectorThread = regexp.MustCompile(`^(VM Thread|GC Thread|ParGC|G1 |[ZX](Worker|Driver|Director|Uncommit|Unmap)|Shenandoah)`)

// collectionCounter matches the names of HotSpot's counts of collections, one for each kind.
var collectionCounter = regexp.MustCompile(`^sun\.gc\.collector\.\d+\.invocations$`)

// Counters reads the tree's counters. That takes a read or two for each thread, so it is not for each slice.
func (t *Tree) Counters() place.Counters {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := place.Counters{Processes: map[string]place.ProcessCounters{}, Threads: map[string]place.ThreadCounters{}}
	if !t.closed && t.members == nil {
		addEndedChildren(&c, statFields(procPath(t.root, "stat")))
	}
	for _, pid := range t.walk() {
		addProcess(&c, pid)
	}
	return c
}

// addEndedChildren adds what a process's stat file says of the children that it has waited for.
func addEndedChildren(c *place.Counters, stat []string) {
	const minorFaults, majorFaults, userTicks, kernelTicks = 8, 10, 13, 14
	user, kernel := time.Duration(parseNumber(stat, userTicks))*tick, time.Duration(parseNumber(stat, kernelTicks))*tick
	c.CPU, c.User, c.Kernel = c.CPU+user+kernel, c.User+user, c.Kernel+kernel
	c.PageFaults += parseNumber(stat, minorFaults) + parseNumber(stat, majorFaults)
}

func addProcess(c *place.Counters, pid int) {
	const minorFaults, majorFaults, userTicks, kernelTicks = 7, 9, 11, 12
	stat, cpu := statFields(procPath(pid, "stat")), ownCPU(pid)
	addEndedChildren(c, stat)
	c.CPU += cpu
	c.User += time.Duration(parseNumber(stat, userTicks)) * tick
	c.Kernel += time.Duration(parseNumber(stat, kernelTicks)) * tick
	c.PageFaults += parseNumber(stat, minorFaults) + parseNumber(stat, majorFaults)
	c.Processes[strconv.Itoa(pid)] = place.ProcessCounters{Name: strings.TrimSpace(string(readProc(procPath(pid, "comm")))), CPU: cpu}

	hotspot, err := os.ReadFile(countersFile(pid))
	for name, value := range parseCounters(hotspot) {
		if collectionCounter.MatchString(name) {
			c.Collections += parseNumber([]string{value}, 0)
		}
	}
	for _, thread := range names(procPath(pid, "task")) {
		dir := procPath(pid, "task/"+thread)
		counters := place.ThreadCounters{Collector: err == nil && collectorThread.Match(readProc(dir+"/comm"))}
		counters.CPU, counters.RunQueue = threadTimes(dir)
		c.Threads[thread] = counters
	}
}
