package kube

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// node holds the fields that we read of a Node.
type node struct {
	Spec struct {
		Unschedulable bool
		Taints        []taint
	}
	Status struct {
		Capacity struct{ CPU, Memory string }
		NodeInfo struct{ KernelVersion, KubeletVersion string }
	}
}

type taint struct{ Effect string }

// closed is true of a node that takes none of our pods, such as one of the control plane.
func (n node) closed() bool {
	return n.Spec.Unschedulable || slices.ContainsFunc(n.Spec.Taints, func(t taint) bool { return t.Effect != "PreferNoSchedule" })
}

func (n node) cores() int {
	cores, _ := strconv.Atoi(n.Status.Capacity.CPU)
	return max(cores, 1)
}

func (n node) memory() int64 {
	digits := strings.TrimRight(n.Status.Capacity.Memory, "KMGTi")
	number, _ := strconv.ParseInt(digits, 10, 64)
	return number << map[string]int{"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40}[n.Status.Capacity.Memory[len(digits):]]
}

// nodes are those that may take our pods. There is at least one.
type nodes []node

func readNodes(ctx context.Context, k kubectl) (nodes, error) {
	var list struct{ Items nodes }
	if err := k.get(ctx, &list, "nodes", "--selector=kubernetes.io/os=linux,kubernetes.io/arch="+runtime.GOARCH); err != nil {
		return nil, err
	}
	if len(list.Items) == 0 {
		return nil, fmt.Errorf("the cluster has no node for linux/%s: run abreast on a machine like its nodes", runtime.GOARCH)
	}
	return list.Items.open(), nil
}

// open leaves out the closed ones. If all are, an autoscaler may yet add one like them.
func (all nodes) open() nodes {
	if open := slices.DeleteFunc(slices.Clone(all), node.closed); len(open) > 0 {
		return open
	}
	return all
}

// smallest gives the node whose cores and memory are assumed for a subject that has no limits.
func (all nodes) smallest() node {
	return slices.MinFunc(all, func(a, b node) int { return cmp.Or(a.cores()-b.cores(), cmp.Compare(a.memory(), b.memory())) })
}

func (all nodes) cores() (sum int) {
	for _, n := range all {
		sum += n.cores()
	}
	return sum
}

// forLoad is how many nodes the generators may take, so that half are left to the subjects.
func (all nodes) forLoad() int { return max(len(all)/2, 1) }
