//go:build !portable

package process

import (
	"os"
	"strings"
	"time"
)

// compilerThreads gives the CPU time of each of a JVM's compiler threads, by its id.
func compilerThreads(pid int) map[string]time.Duration {
	threads := map[string]time.Duration{}
	for _, thread := range names(procPath(pid, "task")) {
		dir := procPath(pid, "task/"+thread)
		name := string(readProc(dir + "/comm"))
		if !strings.Contains(name, " CompilerThre") && !strings.HasPrefix(name, "JVMCI") {
			continue
		}
		threads[thread], _ = threadTimes(dir)
	}
	return threads
}

// threadTimes gives a thread's CPU time and its time in the run queue, from its folder in /proc.
func threadTimes(dir string) (cpu, runQueue time.Duration) {
	schedstat := strings.Fields(string(readProc(dir + "/schedstat")))
	cpu, runQueue = time.Duration(parseNumber(schedstat, 0)), time.Duration(parseNumber(schedstat, 1))
	if cpu == 0 { // not every kernel keeps the scheduler's statistics
		cpu = ticksOf(dir + "/stat")
	}
	return cpu, runQueue
}

func writtenBy(pid int) []string {
	var paths []string
	for _, fd := range names(procPath(pid, "fd")) {
		link := procPath(pid, "fd/"+fd)
		// The link's own mode is that in which the file was opened.
		opened, err1 := os.Lstat(link)
		file, err2 := os.Stat(link)
		path, _ := os.Readlink(link)
		if err1 == nil && err2 == nil && opened.Mode()&0o200 != 0 && file.Mode().IsRegular() &&
			strings.HasPrefix(path, "/") && !strings.HasSuffix(path, " (deleted)") {
			paths = append(paths, path)
		}
	}
	return paths
}

// countersFile is the file in which a JVM keeps its counters, even in a container, or "".
func countersFile(pid int) string {
	maps, _ := os.ReadFile(procPath(pid, "maps"))
	for line := range strings.Lines(string(maps)) {
		if strings.Contains(line, "/hsperfdata_") {
			return procPath(pid, "root") + strings.TrimSpace(line[strings.IndexByte(line, '/'):])
		}
	}
	return ""
}
