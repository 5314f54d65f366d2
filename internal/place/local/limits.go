package local

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"abreast/internal/number"
	"abreast/internal/place"
	"abreast/internal/place/cgroup"
	"abreast/internal/place/process"
	"abreast/internal/result"
)

const watchEvery = 20 * time.Millisecond

// limits are the limits of one start, as far as this machine can enforce them.
type limits struct {
	// asked is the study's number of cores, or 0. cpus is the whole number of cores that the start gets.
	asked float64
	cpus  int
	// quota is the cores' time that this tool's own cgroup may use, or 0 for all.
	quota float64
	// cores is empty where nothing is pinned.
	cores []int
	// memory is in bytes, and 0 for no limit.
	memory int64
	// cgroup is set where the kernel keeps the limits.
	cgroup cgroup.Dir
}

func (p *Place) limitsFor(spec place.StartSpec) limits {
	if spec.Dependency {
		return limits{cores: p.cores.generator, cpus: p.cores.count(p.cores.generator), quota: p.quota}
	}
	l := limits{asked: float64(spec.Limits.CPUs), memory: int64(spec.Limits.Memory), cores: p.cores.subject, quota: p.quota}
	l.cpus = p.cores.count(l.cores)
	if l.asked > 0 {
		l.cpus = int(min(float64(l.cpus), math.Ceil(l.asked)))
		l.cores = l.cores[:min(l.cpus, len(l.cores))]
	}
	if p.cgroup != "" && (l.asked > 0 || l.memory > 0) {
		l.cgroup = p.cgroup.Child("abreast-" + RandomName())
	}
	return l
}

// CoresFor lists the cores that a start gets. It is empty where none can be chosen.
func (p *Place) CoresFor(spec place.StartSpec) []int {
	if cores := p.limitsFor(spec).cores; len(cores) > 0 {
		return cores
	}
	return p.cores.all
}

// coreTime is how many cores' time the start may use.
func (l limits) coreTime() float64 {
	cores := float64(l.cpus)
	if l.cgroup != "" && l.asked > 0 {
		cores = min(cores, l.asked)
	}
	return min(cores, cmp.Or(l.quota, cores))
}

// forKernel gives the limits for the start's cgroup.
func (l limits) forKernel() cgroup.Limits {
	return cgroup.Limits{CPUs: min(l.asked, float64(l.cpus)), Memory: l.memory}
}

// hasQuota reports whether it gets only a part of its cores' time. It would then save up its quota
// while it was paused, and so run faster in slices than it can.
func (l limits) hasQuota() bool { return l.coreTime() < float64(l.cpus) }

// tell adds to an environment the variables that give Go and the JVM the limits which, in a container, they would detect.
func (l limits) tell(list []string, spec place.StartSpec) []string {
	e := parseEnv(list)
	if l.memory > 0 {
		e["GOMEMLIMIT"] = cmp.Or(e["GOMEMLIMIT"], place.MemoryVars(l.memory)["GOMEMLIMIT"])
	}
	if l.memory > 0 && l.cgroup == "" { // a JVM reads its cgroup's limit by itself
		machine, _ := machineMemory()
		if options := heapOptions(l.memory, machine, jvmOptionsOf(spec.Run, spec.Built.Dir, e)); options != "" {
			e.addOption("JAVA_TOOL_OPTIONS", options)
		}
	}
	if l.asked > 0 && len(l.cores) == 0 {
		e["GOMAXPROCS"] = cmp.Or(e["GOMAXPROCS"], strconv.Itoa(l.cpus))
		e.addOption("JAVA_TOOL_OPTIONS", "-XX:ActiveProcessorCount="+strconv.Itoa(l.cpus))
	}
	return e.list()
}

func (l limits) settings() map[string]string {
	settings := map[string]string{"cpus": fmt.Sprint(l.coreTime())}
	var how []string
	if l.asked > 0 {
		if l.asked != l.coreTime() {
			settings["cpus"] += fmt.Sprintf(" (%g asked for)", l.asked)
		}
		if len(l.cores) > 0 {
			how = append(how, "affinity")
		} else {
			how = append(how, "telling the runtime its cores")
		}
	}
	if l.memory > 0 {
		settings["memory"] = number.Megabytes(l.memory)
		how = append(how, "a watch on memory")
	}
	if l.cgroup != "" {
		how = []string{"cgroup v2"}
	}
	if len(how) > 0 {
		settings["limits"] = strings.Join(how, " and ")
	}
	return settings
}

// watchMemory ends a tree that passes its memory.
func (in *instance) watchMemory() {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	wasOver := false
	for {
		select {
		case <-in.stopping:
			return
		case <-in.done:
			return
		case <-ticker.C:
		}
		bytes, over := in.supervisor.Tree.Exceeds(in.limits.memory)
		// Between a vfork and its exec, parent and child may show the same memory twice: look again.
		if over && (wasOver || len(in.supervisor.Tree.Pids()) == 1) {
			in.end(func() *result.Failure {
				return in.newFailure(result.FailedMemory, "used %.1f MB, passed its memory limit of %s, and was ended.",
					float64(bytes)/1e6, number.Megabytes(in.limits.memory))
			})
			return
		}
		wasOver = over
	}
}

// diedOfMemory is the failure of an instance that ended for lack of memory, and otherwise nil.
func (in *instance) diedOfMemory(exit process.Exit) *result.Failure {
	if in.limits.cgroup.KilledAtLimit() {
		return in.newFailure(result.FailedMemory, "passed its memory limit of %s, and was ended by the kernel.", number.Megabytes(in.limits.memory))
	}
	if !in.supervisor.Log.Contains("java.lang.OutOfMemoryError") {
		return nil
	}
	limit := ""
	if in.limits.memory > 0 {
		limit = ", under a memory limit of " + number.Megabytes(in.limits.memory)
	}
	return in.newFailure(result.FailedMemory, "%s after an OutOfMemoryError%s.", exit, limit)
}
