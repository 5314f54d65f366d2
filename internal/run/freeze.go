package run

import (
	"context"
	"errors"
	"sync"
	"time"

	"abreast/internal/wait"
)

// errFrozen ends a measurement during which the machine stood still, so that it is made again.
var errFrozen = errors.New("the machine froze")

const (
	// shortestFreeze is longer than a busy machine makes a process wait.
	shortestFreeze = time.Second
	// mostFreezes is how often one batch is measured again. After that its trials are kept as they are.
	mostFreezes = 3
)

// freezeWatch notices when this process could not run, as when the machine was suspended.
type freezeWatch struct {
	mu    sync.Mutex
	awake time.Time
	count int
}

// watchFreezes keeps watch until ctx ends.
func watchFreezes(ctx context.Context) *freezeWatch {
	w := &freezeWatch{awake: time.Now()}
	go func() {
		for wait.Sleep(ctx, shortestFreeze/5) == nil {
			w.freezes()
		}
	}()
	return w
}

// freezes is the number of freezes so far.
func (w *freezeWatch) freezes() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.awake) > shortestFreeze+shortestFreeze/5 {
		w.count++
	}
	w.awake = time.Now()
	return w.count
}
