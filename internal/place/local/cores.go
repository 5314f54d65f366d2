package local

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"abreast/internal/place/cgroup"
	"abreast/internal/place/process"
)

// cpuQuota is the cores' time that this process's cgroup may use, as in a container, or 0 for all.
var cpuQuota = sync.OnceValue(func() float64 { return cgroup.OwnQuota("/").CPUs })

// allowedCores is computed once, since this process later changes its own affinity. Under a quota the process
// moves to the chosen cores at once, and all that it starts inherits them.
var allowedCores = sync.OnceValue(func() []int {
	all := process.Cores()
	chosen := withinQuota(all, cpuQuota(), siblingsOf, busyCores)
	if len(chosen) < len(all) {
		process.MoveTo(chosen)
	}
	return chosen
})

// withinQuota chooses as many cores as a quota can keep busy, so that neither the generator nor a subject
// is ever throttled for the other's work. The host's cores serve other containers too, so it takes the
// idlest physical cores, at random among equals, and a second thread of one only if it has to.
func withinQuota(all []int, quota float64, physical func(core int) string, busy func() map[int]float64) []int {
	n := max(int(quota), 1)
	if quota == 0 || n >= len(all) {
		return all
	}
	chosen, used := slices.Clone(all), busy()
	rand.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	names, thread, load, threads := map[int]string{}, map[int]int{}, map[string]float64{}, map[string]int{}
	for _, core := range chosen {
		name := physical(core)
		names[core], thread[core] = name, threads[name]
		threads[name]++
		load[name] += used[core]
	}
	slices.SortStableFunc(chosen, func(a, b int) int {
		return cmp.Or(cmp.Compare(thread[a], thread[b]), cmp.Compare(load[names[a]], load[names[b]]))
	})
	return slices.Sorted(slices.Values(chosen[:n]))
}

// busyCores watches the cores for a moment, and gives the seconds that each has worked.
func busyCores() map[int]float64 {
	busy := map[int]float64{}
	add := func(sign float64) {
		all, _ := cpu.Times(true)
		for _, t := range all {
			busy[coreOf(t)] += sign * busySeconds(t)
		}
	}
	add(-1)
	time.Sleep(100 * time.Millisecond)
	add(1)
	for core, seconds := range busy {
		busy[core] = math.Round(seconds*100) / 100 // whole ticks, so that idle cores are equal
	}
	return busy
}

// cores is how the machine is shared. subject and generator are empty where nothing is pinned.
type cores struct {
	all, subject, generator []int
	// sharedCore is true where the two sides are threads of one physical core.
	sharedCore bool
}

// count is the number of cores in a set, where the empty set stands for all.
func (c cores) count(set []int) int {
	if len(set) == 0 {
		return cmp.Or(len(c.all), runtime.NumCPU())
	}
	return len(set)
}

// splitCores gives the generator about a quarter of the physical cores: the first ones, which also
// take most interrupts. physical names the physical core of a logical one.
func splitCores(all []int, physical func(core int) string) cores {
	split := cores{all: all}
	if len(all) < 2 {
		return split
	}
	var groups [][]int
	index := map[string]int{}
	for _, core := range all {
		name := physical(core)
		if _, seen := index[name]; !seen {
			index[name] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[name]] = append(groups[index[name]], core)
	}
	if len(groups) == 1 {
		groups, split.sharedCore = slices.Collect(slices.Chunk(all, 1)), true
	}
	n := max(1, (len(groups)+2)/4)
	split.generator, split.subject = slices.Concat(groups[:n]...), slices.Concat(groups[n:]...)
	return split
}

func siblingsOf(core int) string {
	return cmp.Or(readText(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", core)), fmt.Sprint(core))
}

// subjectsUp counts the subjects of this process, which has one affinity however many places it has.
var subjectsUp struct {
	sync.Mutex
	n int
}

// pinToGenerator moves this process to the generator's cores, until every caller has called unpin.
func (p *Place) pinToGenerator() (unpin func()) {
	if len(p.cores.generator) == 0 {
		return func() {}
	}
	subjectsUp.Lock()
	defer subjectsUp.Unlock()
	if subjectsUp.n++; subjectsUp.n == 1 {
		process.MoveTo(p.cores.generator)
	}
	return sync.OnceFunc(func() {
		subjectsUp.Lock()
		defer subjectsUp.Unlock()
		if subjectsUp.n--; subjectsUp.n == 0 {
			process.MoveTo(p.cores.all)
		}
	})
}
