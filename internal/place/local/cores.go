package local

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"abreast/internal/place/process"
)

// allowedCores is asked once, since this process later moves itself.
var allowedCores = sync.OnceValue(process.Cores)

// cores is how the machine is shared. subject and generator are empty where nothing is pinned.
type cores struct {
	all, subject, generator []int
	// sharedCore is true where the two sides are threads of one physical core.
	sharedCore bool
}

// count is the number of cores in a set, where the empty set stands for all.
func (c cores) count(set []int) int {
	if len(set) == 0 {
		return runtime.NumCPU()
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
	list, err := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", core))
	if err != nil {
		return fmt.Sprint(core)
	}
	return strings.TrimSpace(string(list))
}

// subjectsUp counts the subjects of this process, which has one affinity however many places it has.
var subjectsUp struct {
	sync.Mutex
	n int
}

// stepAside moves this process to the generator's cores, until all who asked have called back.
func (p *Place) stepAside() (back func()) {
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
