package main

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"
)

// startHog runs one thread for each core, which spins and rests by turns, each for a random 50 ms
// to 1 s, as a build or a neighbour on a shared host does. The function returned stops it.
func startHog(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	turn := func() time.Duration { return 50*time.Millisecond + rand.N(950*time.Millisecond) }
	var threads sync.WaitGroup
	for range runtime.NumCPU() {
		threads.Go(func() {
			for ctx.Err() == nil {
				for end := time.Now().Add(turn()); time.Now().Before(end); { //nolint:revive // spinning is its job
				}
				time.Sleep(turn())
			}
		})
	}
	return func() { cancel(); threads.Wait() }
}
