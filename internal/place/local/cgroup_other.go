//go:build !linux

package local

func isDelegated(string) bool { return false }
