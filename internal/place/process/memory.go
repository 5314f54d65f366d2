package process

import (
	"slices"
	"strings"
	"time"
)

// footprint is what the kernel's counters say of one process's memory, which is cheap to read.
type footprint struct {
	pid int
	// resident, its anonymous part and its high-water mark are in bytes.
	resident, anonymous, peak int64
	// faulted is a page's size for each page fault so far. Copying a shared page changes only this.
	faulted int64
	// family is equal in a process and its forks until they exec, and 0 where their pages cannot be read.
	family int64
	// shell is the command line of a process that is named sh, with a NUL after each word.
	shell string
}

// withoutShell leaves out the shell that runs a subject's command, and its subshells: they are ours.
func withoutShell(all []footprint) []footprint {
	all = slices.DeleteFunc(all, func(f footprint) bool { return f.resident == 0 }) // these have ended
	if len(all) == 0 || !strings.HasPrefix(all[0].shell, shellPath+"\x00-c\x00") {
		return all
	}
	if rest := slices.DeleteFunc(slices.Clone(all), func(f footprint) bool { return f.shell == all[0].shell }); len(rest) > 0 {
		return rest
	}
	return all
}

// Counting the pages of several processes walks their page tables. It is done again only once the
// total may be off by a hundredth, and takes at most a fiftieth of a core, saved up for ten seconds.
const (
	countTolerance = 100
	countSpacing   = 50
	countSavings   = 10 * time.Second
)

// memory follows the resident memory of some processes, in which a page that they share counts once.
type memory struct {
	// counted holds the processes as they were last counted, by id. The next count may be made at countAt.
	counted map[int]counted
	countAt time.Time
	// looked holds them at the last call of peak, by id, and lookedBytes was their total.
	looked      map[int]footprint
	lookedBytes int64
}

type counted struct {
	footprint
	part int64
}

// bytes gives the total memory. Pages are not counted again while the total cannot be above floor. count gives
// each process its part of the total, and says how much CPU time that took.
func (m *memory) bytes(all []footprint, floor int64, count func([]footprint) ([]int64, time.Duration)) int64 {
	if len(all) == 1 {
		return all[0].resident
	}
	total, uncertainty := m.estimate(all)
	if now := time.Now(); uncertainty > total/countTolerance && total+uncertainty > floor && !now.Before(m.countAt) {
		parts, cost := count(all)
		m.countAt = now.Add(max(m.countAt.Sub(now), -countSavings) + countSpacing*cost)
		m.counted = map[int]counted{}
		for i, f := range all {
			m.counted[f.pid] = counted{f, parts[i]}
		}
		total, _ = m.estimate(all)
	}
	return total
}

// estimate adds to the last count only the growth that cannot be shared, so that it never makes up a
// peak. uncertainty is about how far off the total may be.
func (m *memory) estimate(all []footprint) (total, uncertainty int64) {
	var largest int64
	for _, then := range m.counted {
		uncertainty += then.resident
	}
	for _, f := range all {
		largest = max(largest, f.resident)
		if then, known := m.counted[f.pid]; known && then.family == f.family {
			total += max(then.part+f.anonymous-then.anonymous, 0)
			uncertainty += max(f.faulted-then.faulted, f.resident-then.resident, then.resident-f.resident) - then.resident
		} else {
			uncertainty += f.resident
		}
	}
	return max(total, largest), uncertainty
}

// peak is the highest total since the last call that the high-water marks prove. They are not summed,
// since each holds the shared pages, and they were reached at different times.
func (m *memory) peak(all []footprint, total int64) int64 {
	peak, looked := total, map[int]footprint{}
	for _, f := range all {
		var others int64
		if then, known := m.looked[f.pid]; known && then.family == f.family && f.peak > then.peak {
			others = max(min(total-f.resident, m.lookedBytes-then.resident), 0)
		}
		peak, looked[f.pid] = max(peak, f.peak+others), f
	}
	m.looked, m.lookedBytes = looked, total
	return peak
}
