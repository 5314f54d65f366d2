//go:build !linux || portable

package process

import "time"

// Cores is empty, since no cores can be chosen here.
func Cores() []int { return nil }

// MoveTo does nothing here.
func MoveTo([]int) {}

// Nap sleeps.
func Nap(d time.Duration) { time.Sleep(d) }
