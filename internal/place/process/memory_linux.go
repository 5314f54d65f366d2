//go:build !portable

package process

import (
	"bytes"
	"encoding/binary"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

var pageSize = int64(os.Getpagesize())

// sizeIn reads a line such as "VmRSS: 12 kB", as bytes.
func sizeIn(text []byte, key string) int64 {
	_, rest, _ := bytes.Cut(text, []byte("\n"+key+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return parseNumber(strings.Fields(string(line)), 0) << 10
}

func footprintOf(pid int) footprint {
	const minorFaults, majorFaults, stackStart = 7, 9, 25
	status, stat := readProc(procPath(pid, "status")), statFields(procPath(pid, "stat"))
	f := footprint{
		pid: pid, resident: sizeIn(status, "VmRSS"), anonymous: sizeIn(status, "RssAnon"), peak: sizeIn(status, "VmHWM"),
		faulted: (parseNumber(stat, minorFaults) + parseNumber(stat, majorFaults)) * pageSize, family: parseNumber(stat, stackStart),
	}
	if bytes.HasPrefix(status, []byte("Name:\tsh\n")) {
		f.shell = string(readProc(procPath(pid, "cmdline")))
	}
	return f
}

func residentOf(pid int) int64 {
	return parseNumber(strings.Fields(string(readProc(procPath(pid, "statm")))), 1) * pageSize
}

func resetPeak(pid int) bool {
	return os.WriteFile(procPath(pid, "clear_refs"), []byte("5"), 0) == nil || residentOf(pid) == 0
}

// countPages gives each process its part of the memory of all, and says how much CPU time that took.
//
// Only forks share anonymous pages, so the kernel's proportional sizes (PSS) of those add up to the
// whole. A file's pages may be shared with another subject too, which would make PSS smaller, so each of
// those goes in full to the first process that has it. All of this can be read without root.
func countPages(all []footprint) (parts []int64, cost time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began := readClock(unix.CLOCK_THREAD_CPUTIME_ID)
	mappings, users := make([][]mapping, len(all)), map[string]int{}
	for i, f := range all {
		maps, _ := os.ReadFile(procPath(f.pid, "maps"))
		mappings[i] = fileMappings(string(maps))
		for _, m := range mappings[i] {
			users[m.file]++
		}
	}
	parts = make([]int64, len(all))
	seen := pageSet{}
	for i, f := range all {
		related := func(other footprint) bool { return f.family != 0 && other.family == f.family && other.pid != f.pid }
		if slices.ContainsFunc(all[:i], func(other footprint) bool { return related(other) && sameAddressSpace(other.pid, f.pid) }) {
			continue
		}
		parts[i] = f.resident - seen.add(f.pid, slices.DeleteFunc(mappings[i], func(m mapping) bool { return users[m.file] < 2 }))
		if slices.ContainsFunc(all, related) {
			parts[i] += anonymousShare(f) - f.anonymous
		}
	}
	return parts, readClock(unix.CLOCK_THREAD_CPUTIME_ID) - began
}

// sameAddressSpace is true between a vfork and its exec, when both processes show the same memory.
func sameAddressSpace(a, b int) bool {
	const compareVM = 1
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(a), uintptr(b), compareVM, 0, 0, 0)
	return errno == 0 && order == 0
}

// anonymousShare is a process's anonymous memory, with each page divided among those that have it.
func anonymousShare(f footprint) int64 {
	rollup := readProc(procPath(f.pid, "smaps_rollup"))
	switch {
	case bytes.Contains(rollup, []byte("\nPss_Anon:")):
		return sizeIn(rollup, "Pss_Anon")
	case len(rollup) > 0: // before Linux 5.3, PSS is not given by kind
		return min(sizeIn(rollup, "Pss"), f.anonymous)
	}
	return min(residentOf(f.pid), f.anonymous) // this is 0 if it has just ended
}

// mapping is a stretch of addresses that shows a file, or shared memory. All is counted in pages.
type mapping struct {
	// file is the device and the inode.
	file                  string
	start, length, offset uint64
}

func fileMappings(maps string) []mapping {
	const addresses, permissions, offset, device, inode = 0, 1, 2, 3, 4
	pages := func(hex string) uint64 {
		n, _ := strconv.ParseUint(hex, 16, 64)
		return n / uint64(pageSize)
	}
	var all []mapping
	for line := range strings.Lines(maps) {
		// System V memory may have the inode 0, so it is the device that tells a file.
		fields := strings.Fields(line)
		if len(fields) <= inode || fields[device] == "00:00" || strings.HasPrefix(fields[permissions], "---") {
			continue
		}
		if from, to, _ := strings.Cut(fields[addresses], "-"); pages(to) > pages(from) {
			all = append(all, mapping{fields[device] + " " + fields[inode], pages(from), pages(to) - pages(from), pages(fields[offset])})
		}
	}
	return all
}

// pageSet holds pages by their file. Each word of a file's map has a bit for each of 64 pages.
type pageSet map[string]map[uint64]uint64

// add adds the pages of some mappings that a process has resident, and returns the bytes of those
// that the set held already.
func (s pageSet) add(pid int, mappings []mapping) (again int64) {
	const entrySize, presentFromFile = 8, 1<<63 | 1<<61
	pagemap, err := os.Open(procPath(pid, "pagemap"))
	if err != nil {
		return 0
	}
	defer pagemap.Close()
	var buffer [4096 * entrySize]byte
	for _, m := range mappings {
		if s[m.file] == nil {
			s[m.file] = map[uint64]uint64{}
		}
		words := s[m.file]
		for done := uint64(0); done < m.length; done += uint64(len(buffer) / entrySize) {
			n, _ := pagemap.ReadAt(buffer[:min(uint64(len(buffer)), (m.length-done)*entrySize)], int64((m.start+done)*entrySize))
			for i := range uint64(n / entrySize) {
				if binary.NativeEndian.Uint64(buffer[i*entrySize:])&presentFromFile != presentFromFile {
					continue
				}
				page := m.offset + done + i
				again += int64(words[page/64]>>(page%64)&1) * pageSize
				words[page/64] |= 1 << (page % 64)
			}
		}
	}
	return again
}
