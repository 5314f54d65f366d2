package kube

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"strconv"
	"time"

	"abreast/internal/place"
	"abreast/internal/place/image"
	"abreast/internal/place/kube/agent"
	"abreast/internal/place/probe"
	"abreast/internal/result"
	"abreast/internal/study"
)

// Start makes a Deployment, scales it out, and returns once every replica can be reached.
func (p *Place) Start(ctx context.Context, spec place.StartSpec) (place.Instance, error) {
	if err := p.open(ctx); err != nil {
		return nil, err
	}
	if spec.Built.Image == "" {
		var err error
		if spec.Built.Image, err = p.imageOf(ctx, spec); err != nil {
			return nil, err
		}
	}
	p.mu.Lock()
	p.starts++
	d := &deployment{place: p, spec: spec, name: image.Slug(spec.Name) + "-" + strconv.Itoa(p.starts), done: make(chan struct{})}
	p.mu.Unlock()
	d.life, d.end = context.WithCancel(p.life)

	env := p.variables(d.name, spec, p.nodes.smallest(), os.LookupEnv)
	scratch, release, err := p.host.Workspace()
	if err != nil {
		return nil, err
	}
	d.release = release
	d.hookEnv = study.SetEnv(os.Environ(), env, map[string]string{"SCRATCH": scratch, "ABREAST": p.host.Self(), "NAMESPACE": p.namespace})
	if spec.Before != nil {
		if err := spec.Before(d.hookEnv); err != nil {
			release()
			return nil, err
		}
	}
	if err := d.start(ctx, env); err != nil {
		if ctx.Err() == nil { // else the namespace is about to go
			_ = d.Stop()
		}
		release()
		return nil, cmp.Or(ctx.Err(), err)
	}
	p.background.Go(d.watch)
	return d, nil
}

// variables gives a pod's environment. outer looks up the variables of this machine that the study's templates name.
func (m manifests) variables(name string, spec place.StartSpec, smallest node, outer func(string) (string, bool)) map[string]string {
	cpus := cmp.Or(int(math.Ceil(float64(spec.Limits.CPUs))), smallest.cores())
	vars := study.Merged(map[string]string{
		"PORT": strconv.Itoa(portOf(spec)), "HOST": "0.0.0.0", "SERVICE_HOST": m.serviceHost(name), "SCRATCH": scratchPath,
		"CPUS": strconv.Itoa(cpus), "MEMORY": strconv.FormatInt(smallest.memory(), 10),
	}, place.MemoryVars(int64(spec.Limits.Memory)), spec.Vars)
	return spec.WithEnv(vars, outer)
}

func (d *deployment) start(ctx context.Context, env map[string]string) error {
	p, timeout := d.place, probe.Timeout(d.spec.Ready)
	d.started = time.Now()
	if err := p.kubectl.create(ctx, p.start(d.name, d.spec, env)...); err != nil {
		return err
	}
	var t trouble
	if d.pods, t = p.watch.await(ctx, d.name, 1, timeout); t.kind != "" {
		return d.startFailure(ctx, t)
	}
	// The cluster sees readiness only each second, and the sidecar to the millisecond.
	d.startup = time.Since(d.started)
	if first, err := d.ask(d.pods[0], agent.UsagePath); err == nil && first.ReadyFor > 0 && d.spec.Ready.Run == "" {
		d.startup = min(d.startup, time.Since(d.started)-first.ReadyFor)
	}
	if replicas := d.spec.Limits.Replicas; replicas > 1 {
		asked := time.Now()
		if _, err := p.kubectl.run(ctx, nil, "patch", "deployment", d.name, "--type=merge", fmt.Sprintf(`--patch={"spec":{"replicas":%d}}`, replicas)); err != nil {
			return err
		}
		if d.pods, t = p.watch.await(ctx, d.name, replicas, timeout); t.kind != "" {
			return d.startFailure(ctx, t)
		}
		d.scaleTime = time.Since(asked)
	}
	reports, err := d.askAll(agent.UsagePath)
	if err != nil {
		return fmt.Errorf("the pods of %s cannot be reached from the generator pods: a network policy may block them (%w)", d.spec.Name, err)
	}
	for _, report := range reports {
		d.firstPids = append(d.firstPids, report.First)
	}
	return d.awaitRoutes(ctx, timeout)
}

func (d *deployment) startFailure(ctx context.Context, t trouble) *result.Failure {
	if t.kind == result.FailedDied {
		t.kind, t.what = result.FailedStart, t.what+" before it was ready"
	}
	// A quota or an admission policy refuses pods without making any.
	var deployed struct {
		Status struct{ Conditions []condition }
	}
	if d.place.kubectl.get(ctx, &deployed, "deployment", d.name) == nil {
		for _, c := range deployed.Status.Conditions {
			if c.Type == "ReplicaFailure" {
				t.kind, t.what = result.FailedRoom, "was refused a pod ("+c.Message+")"
			}
		}
	}
	return d.failureOf(t)
}
