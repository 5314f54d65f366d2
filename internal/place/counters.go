package place

import "time"

// Counters are the running totals that the kernel and the runtime keep for a process tree.
type Counters struct {
	// CPU is exact. User and Kernel count whole ticks, so only their ratio is of use.
	// These three and PageFaults include processes that have ended.
	CPU, User, Kernel time.Duration
	PageFaults        int64
	// Collections counts the garbage collections of the JVMs that are running.
	Collections int64
	// Processes and Threads are those that are running, by keys that are good only for matching two readings.
	Processes map[string]ProcessCounters
	Threads   map[string]ThreadCounters
	// Bytes gives the memory of each named process, with its children, of a subject that has several.
	Bytes map[string]int64
}

// ProcessCounters are the totals of one process, without its children.
type ProcessCounters struct {
	Name string
	CPU  time.Duration
}

// ThreadCounters are the totals of one thread.
type ThreadCounters struct {
	// RunQueue is the time that it was ready to run and had no core.
	CPU, RunQueue time.Duration
	// Collector is true for a thread of a JVM's garbage collector.
	Collector bool
}

// Add adds the counters of another tree, such as a replica's, whose keys get a prefix.
func (c *Counters) Add(prefix string, other Counters) {
	c.CPU, c.User, c.Kernel = c.CPU+other.CPU, c.User+other.User, c.Kernel+other.Kernel
	c.PageFaults, c.Collections = c.PageFaults+other.PageFaults, c.Collections+other.Collections
	if c.Processes == nil {
		c.Processes, c.Threads = map[string]ProcessCounters{}, map[string]ThreadCounters{}
	}
	for key, process := range other.Processes {
		c.Processes[prefix+key] = process
	}
	for key, thread := range other.Threads {
		c.Threads[prefix+key] = thread
	}
}
