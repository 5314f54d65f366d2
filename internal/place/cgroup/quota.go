package cgroup

import (
	"path/filepath"
	"slices"
	"strings"
)

// Quota is what a process may use: the tightest limits of its cgroup and of those above it.
type Quota struct {
	Limits
	// MemoryUsed is the bytes that the kernel cannot drop, in the cgroup that has the memory limit.
	MemoryUsed int64
}

// OwnQuota gives this process's quota, in cgroup v1 or v2. root is the top of the file system.
func OwnQuota(root string) Quota {
	var q Quota
	for _, d := range lineage(root, "cpu") {
		cpus := d.Limits().CPUs
		if period := number(d.text("cpu.cfs_period_us")); period > 0 {
			cpus = float64(number(d.text("cpu.cfs_quota_us"))) / float64(period)
		}
		if cpus > 0 && (q.CPUs == 0 || cpus < q.CPUs) {
			q.CPUs = cpus
		}
	}
	const unlimited = 1 << 62 // v1 writes a number near the largest
	for _, d := range lineage(root, "memory") {
		// In v1 the kernel also gives the limit of the cgroups that a container cannot see.
		stat := d.keyed("memory.stat")
		for _, limit := range []int64{d.Limits().Memory, number(d.text("memory.limit_in_bytes")), stat["hierarchical_memory_limit"]} {
			if limit > 0 && limit < unlimited && (q.Memory == 0 || limit <= q.Memory) {
				q.Memory, q.MemoryUsed = limit, stat["anon"]+stat["total_rss"]
			}
		}
	}
	return q
}

// lineage lists this process's cgroup for a controller, and then those above it that are mounted.
func lineage(root, controller string) []Dir {
	names := func(list string) bool { return slices.Contains(strings.Split(list, ","), controller) }
	var own, kind string
	for line := range strings.Lines(Dir(root).text("proc/self/cgroup")) {
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) < 3:
		case names(fields[1]):
			own, kind = fields[2], "cgroup"
		case fields[1] == "" && kind == "":
			own, kind = fields[2], "cgroup2"
		}
	}
	const mountRoot, mountPoint, fileSystem, options = 3, 4, 0, 2
	var dirs []Dir
	for line := range strings.Lines(Dir(root).text("proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		mount, source := strings.Fields(before), strings.Fields(after)
		if len(mount) <= mountPoint || len(source) <= options || source[fileSystem] != kind || kind == "cgroup" && !names(source[options]) {
			continue
		}
		// A container's mount may begin at its own cgroup. systemd's names hold backslashes, which are escaped here.
		top := strings.NewReplacer(`\040`, " ", `\134`, `\`).Replace(mount[mountRoot])
		below, inside := strings.CutPrefix(own+"/", strings.TrimSuffix(top, "/")+"/")
		if !inside || !filepath.IsLocal("./"+below) {
			continue
		}
		for below = filepath.Clean("./" + below); ; below = filepath.Dir(below) {
			if dirs = append(dirs, Dir(filepath.Join(root, mount[mountPoint], below))); below == "." {
				break
			}
		}
	}
	return dirs
}
