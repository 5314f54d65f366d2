//go:build linux && slow

package commands_test

import "testing"

func TestEveryNativeImageKeepsItsContract(t *testing.T) { verifyBuiltins(t, true) }
