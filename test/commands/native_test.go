//go:build linux && slow

package commands_test

import "testing"

func TestSlowEveryNativeImageKeepsItsContract(t *testing.T) { verifyBuiltins(t, true) }
