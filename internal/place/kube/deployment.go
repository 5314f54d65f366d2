package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"abreast/internal/number"
	"abreast/internal/place"
	"abreast/internal/place/kube/agent"
	"abreast/internal/place/process"
	"abreast/internal/result"
	"abreast/internal/wait"
)

const (
	// exitReportTimeout is how long the cluster may take to tell of a container's end.
	exitReportTimeout = 30 * time.Second
	// loggedPods and loggedLines bound what is kept of the replicas' output.
	loggedPods, loggedLines = 3, 200
)

// deployment is one start of a subject or a dependency, with all its replicas.
type deployment struct {
	place   *Place
	spec    place.StartSpec
	name    string
	hookEnv []string
	release func()
	life    context.Context
	end     context.CancelFunc

	pods []pod
	// firstPids gives the first process of each pod.
	firstPids          []int
	routes             []route
	started            time.Time
	startup, scaleTime time.Duration

	done    chan struct{}
	failure *result.Failure
	stopped sync.Once
	stopErr error
}

func (d *deployment) Traits() place.InstanceTraits { return place.InstanceTraits{} }
func (d *deployment) Addr() string                 { return d.routes[0].addr }
func (d *deployment) Startup() time.Duration       { return d.startup }
func (d *deployment) Pause() error                 { return errors.ErrUnsupported }
func (d *deployment) Resume() error                { return nil }
func (d *deployment) Writes() []string             { return nil }
func (d *deployment) Done() <-chan struct{}        { return d.done }

// ResetPeak ignores a sidecar that does not respond, since Usage reports that.
func (d *deployment) ResetPeak() { _, _ = d.askAll(agent.ResetPath) }

// watch ends the instance at the first trouble of any pod: a restarted replica is a cold one.
func (d *deployment) watch() {
	for wait.Sleep(d.life, pollInterval) == nil {
		now := d.place.watch.of(d.name)
		for _, was := range d.pods {
			t := trouble{kind: result.FailedDied, what: "lost its pod, which was deleted or evicted"}
			if i := slices.IndexFunc(now, func(p pod) bool { return p.Metadata.Name == was.Metadata.Name }); i >= 0 {
				t = now[i].trouble()
			}
			if t.kind != "" && d.life.Err() == nil {
				d.failure = d.failureOf(t)
				close(d.done)
				return
			}
		}
	}
}

func (d *deployment) failureOf(t trouble) *result.Failure {
	var log []byte
	if t.pod != "" {
		log = d.logOf(t.pod, t.restarted)
	}
	if t.kind == result.FailedDied && bytes.Contains(log, []byte("java.lang.OutOfMemoryError")) {
		t.kind, t.what = result.FailedMemory, t.what+" after an OutOfMemoryError"
	}
	if t.kind == result.FailedMemory && d.spec.Limits.Memory > 0 {
		t.what += ", under a memory limit of " + number.Megabytes(int64(d.spec.Limits.Memory))
	}
	failure := d.spec.Failure(t.kind, t.what+".")
	failure.Log = process.Tail(log)
	return failure
}

func (d *deployment) logOf(pod string, previous bool) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	log, _ := d.place.kubectl.run(ctx, nil, "logs", pod, "--container="+mainContainer, "--limit-bytes=1000000",
		"--tail="+strconv.Itoa(loggedLines), "--previous="+strconv.FormatBool(previous))
	return log
}

func (d *deployment) Failure() *result.Failure {
	select {
	case <-d.done:
		failure := *d.failure
		return &failure
	default:
		return nil
	}
}

func (d *deployment) ask(p pod, path string) (report agent.Report, err error) {
	response, err := d.place.client.Get("http://" + net.JoinHostPort(p.Status.PodIP, strconv.Itoa(agent.Port)) + path)
	if err != nil {
		return report, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&report)
	return report, err
}

func (d *deployment) askAll(path string) ([]agent.Report, error) {
	reports, errs := make([]agent.Report, len(d.pods)), make([]error, len(d.pods))
	var asks sync.WaitGroup
	for i, p := range d.pods {
		asks.Go(func() { reports[i], errs[i] = d.ask(p, path) })
	}
	asks.Wait()
	return reports, cmp.Or(errs...)
}

// Usage sums over the replicas. If one has lost its process, it waits for the cluster to say why, so
// that the trial which killed it is the one that fails.
func (d *deployment) Usage() (place.Usage, bool) {
	if d.Failure() != nil {
		return place.Usage{}, false
	}
	reports, err := d.askAll(agent.UsagePath)
	if err != nil {
		return place.Usage{}, false
	}
	sum := place.Usage{ScaleTime: d.scaleTime}
	for i, r := range reports {
		if r.First != d.firstPids[i] || r.Bytes == 0 {
			select {
			case <-d.done:
			case <-d.life.Done():
			case <-time.After(exitReportTimeout):
			}
			return place.Usage{}, false
		}
		sum.CPU, sum.ReplicaCPU = sum.CPU+r.CPU, append(sum.ReplicaCPU, r.CPU)
		sum.Bytes, sum.PeakBytes = sum.Bytes+r.Bytes, sum.PeakBytes+r.PeakBytes
		sum.Descriptors += r.Descriptors
		sum.Throttling.Periods += r.Throttling.Periods
		sum.Throttling.Throttled += r.Throttling.Throttled
		sum.Cores += cmp.Or(float64(d.spec.Limits.CPUs), float64(r.Cores))
	}
	sum.Cores = min(sum.Cores, float64(d.place.nodes.cores()))
	return sum, true
}

func (d *deployment) Compiling() time.Duration {
	reports, _ := d.askAll(agent.UsagePath + "?compiling")
	var sum time.Duration
	for _, r := range reports {
		sum += r.Compiling
	}
	return sum
}

func (d *deployment) Counters() (sum place.Counters) {
	reports, _ := d.askAll(agent.UsagePath + "?counters")
	for i, r := range reports {
		sum.Add(strconv.Itoa(i)+"/", r.Counters)
	}
	return sum
}

func (d *deployment) Settings(context.Context) map[string]string {
	limits := d.spec.Limits
	settings := map[string]string{"replicas": strconv.Itoa(len(d.pods)), "nodes": d.nodesUsed()}
	if limits.CPUs > 0 {
		settings["cpus"], settings["limits"] = fmt.Sprint(float64(limits.CPUs)), "Kubernetes, for each pod"
	}
	if limits.Memory > 0 {
		settings["memory"], settings["limits"] = number.Megabytes(int64(limits.Memory)), "Kubernetes, for each pod"
	}
	report, _ := d.ask(d.pods[0], agent.SettingsPath)
	maps.Copy(settings, report.Settings)
	return settings
}

// nodesUsed says on how many nodes the pods ran, and whether generators ran there too.
func (d *deployment) nodesUsed() string {
	used := map[string]bool{}
	for _, p := range d.pods {
		used[p.Spec.NodeName] = true
	}
	count := strconv.Itoa(len(used))
	if !d.place.outside() && slices.ContainsFunc(d.place.watch.of(generatorApp), func(p pod) bool { return used[p.Spec.NodeName] }) {
		return count + " (shared with generators)"
	}
	return count
}

// Stop keeps the end of some replicas' output, deletes the objects, and waits until the pods have gone.
func (d *deployment) Stop() error {
	d.stopped.Do(func() {
		defer d.release()
		d.end()
		if d.spec.Log != nil {
			for _, p := range d.pods[:min(len(d.pods), loggedPods)] {
				fmt.Fprintf(d.spec.Log, "--- the end of the pod %s\n%s", p.Metadata.Name, d.logOf(p.Metadata.Name, false))
			}
		}
		args := []string{"delete", "--ignore-not-found", "--wait=false", "deployment/" + d.name, "service/" + d.name, "secret/" + d.name}
		if d.place.hasIngress(d.spec) {
			args = append(args, "ingress/"+d.name)
		}
		_, d.stopErr = d.place.kubectl.run(context.Background(), nil, args...)
		for deadline := time.Now().Add(3 * time.Minute); d.stopErr == nil && len(d.place.watch.of(d.name)) > 0; {
			if d.stopErr = wait.Sleep(d.place.life, pollInterval); time.Now().After(deadline) {
				d.stopErr = fmt.Errorf("the pods of %s do not stop", d.spec.Name)
			}
		}
		if d.spec.After != nil {
			d.stopErr = cmp.Or(d.spec.After(d.hookEnv), d.stopErr)
		}
	})
	return d.stopErr
}
