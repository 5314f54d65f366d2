// Package needtest lets a test ask for a toolchain: without it the test is skipped, but in CI it fails.
package needtest

import (
	"os"
	"os/exec"
	"testing"
)

// FullRun skips a test under -short, which is for the tests that are quick and cannot fail on a busy machine.
func FullRun(tb testing.TB, why string) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("not under -short, since " + why)
	}
}

// Program returns the path of a program that the test needs.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, name+" is not on PATH")
	}
	return path
}

// Daemon is Program for a server that may lie in /usr/sbin, which Debian puts only on root's PATH.
func Daemon(tb testing.TB, name string) string {
	tb.Helper()
	if path, err := exec.LookPath("/usr/sbin/" + name); err == nil {
		return path
	}
	return Program(tb, name)
}

// Missing ends a test that lacks something that it needs.
func Missing(tb testing.TB, why string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatal(why)
	}
	tb.Skip(why)
}
