package dependency

import (
	"cmp"
	"context"
	"net/netip"
	"strings"
	"sync"
	"time"

	"abreast/internal/dial"
	"abreast/internal/place"
	"abreast/internal/result"
	"abreast/internal/wait"
)

// Watch follows one dependency through a window of load.
type Watch struct {
	*Running
	first place.Usage
	drops int64
	// afterTurn is a shared dependency's usage at the end of this subject's latest turn.
	afterTurn *place.Usage
	// idle and loaded are its probes before and during the load.
	idle, loaded []probeResult
}

// Watch begins a window.
func (d *Running) Watch(ctx context.Context) (*Watch, error) {
	w := &Watch{Running: d, drops: d.dropped()}
	if d.Builtin.Reset != nil {
		if err := d.Builtin.Reset(d.withoutFaults(ctx), d.Instance.Addr()); err != nil {
			return nil, Blame(d.Plan, err)
		}
	}
	for i := 0; i < 3 && d.probe != nil; i++ {
		w.idle = append(w.idle, d.probe.send(ctx))
	}
	w.first, _ = place.UsageOf(d.Instance)
	return w, nil
}

// Turn begins one of the subject's turns. What a shared dependency does between them is for other subjects.
func (w *Watch) Turn() (end func()) {
	if !w.Shared() {
		return func() {}
	}
	if w.afterTurn != nil {
		now, _ := place.UsageOf(w.Instance)
		w.first.CPU += now.CPU - w.afterTurn.CPU
	}
	return func() {
		now, _ := place.UsageOf(w.Instance)
		w.afterTurn = &now
	}
}

// Probe times the dependency from outside, until ctx ends.
func (w *Watch) Probe(ctx context.Context) {
	var probes sync.WaitGroup
	var mu sync.Mutex
	for pause := 20 * time.Millisecond; w.probe != nil && wait.Sleep(ctx, pause) == nil; pause = 100 * time.Millisecond {
		probes.Go(func() { // one that hangs must not hold up the next
			sent := w.probe.send(ctx)
			mu.Lock()
			defer mu.Unlock()
			w.loaded = append(w.loaded, sent)
		})
	}
	probes.Wait()
}

// Use is what the dependency has done since the window began.
func (w *Watch) Use(ctx context.Context) (result.DependencyUse, error) {
	use := result.DependencyUse{Name: w.Plan.Name, Builtin: w.Plan.Builtin, Dropped: max(w.dropped()-w.drops, 0), Probes: len(w.loaded)}
	if len(w.loaded) > 0 {
		use.IdleMillis, use.LoadedMillis = medianMillis(w.idle), medianMillis(w.loaded)
	}
	for _, p := range w.loaded {
		if p.failedBeside(w.idle[len(w.idle)-1]) {
			use.FailedProbes++
		}
	}
	if usage, ok := place.UsageOf(w.Instance); ok {
		use.CPUSeconds, use.Cores = (cmp.Or(w.afterTurn, &usage).CPU - w.first.CPU).Seconds(), usage.Cores
	}
	err := w.count(ctx, &use)
	return use, err
}

// dropped counts the connections that a dependency on this machine has dropped so far.
func (d *Running) dropped() int64 {
	if addr, err := netip.ParseAddrPort(strings.Replace(d.Instance.Addr(), "localhost", "127.0.0.1", 1)); err == nil && addr.Addr().IsLoopback() {
		return dial.Drops(int(addr.Port()))
	}
	return 0
}

// Calls counts the calls to a built-in dependency since the window began, even while it is down. It is nil
// for a dependency that is not built in.
func (d *Running) Calls(ctx context.Context) (*int64, error) {
	var use result.DependencyUse
	err := d.count(ctx, &use)
	return use.Calls, err
}

func (d *Running) count(ctx context.Context, into *result.DependencyUse) error {
	if d.Builtin.Count == nil {
		return nil
	}
	if err := d.Builtin.Count(d.withoutFaults(ctx), d.Instance.Addr(), d.Plan, into); err != nil {
		return Blame(d.Plan, err)
	}
	return nil
}
