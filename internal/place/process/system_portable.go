//go:build !linux || portable

package process

import "time"

// Cores is empty, since no cores can be chosen here.
func Cores() []int { return nil }

// MoveTo does nothing here.
func MoveTo([]int) {}

func nap(d time.Duration) { time.Sleep(d) }
