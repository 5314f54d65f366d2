//go:build slow && linux

// Package cluster tests the places that change a whole machine, in an emulated guest: Kubernetes,
// Podman and cgroup v2. It takes root and Debian 12, and starts and stops the guest itself.
package cluster

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"abreast/internal/result"
	"abreast/internal/testserver"
)

// registry is that of cluster.sh.
const registry = "10.200.0.1:5000"

// state is the cluster's folder, and bin holds abreast and the test server.
var state, bin string

func TestMain(m *testing.M) {
	status, err := withCluster(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func withCluster(m *testing.M) (status int, err error) {
	if bin, err = os.MkdirTemp("", "abreast-cluster-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(bin)
	if _, err := testserver.BuildAbreast(bin, "-ldflags=-s -w"); err != nil { // the guest unpacks slowly
		return 0, err
	}
	if _, err := testserver.Build(bin); err != nil {
		return 0, err
	}
	// To work on these tests, start a cluster by hand and name its folder.
	if state = os.Getenv("ABREAST_TEST_CLUSTER"); state == "" {
		state = filepath.Join(bin, "cluster")
		defer func() { _ = show(exec.Command("./cluster.sh", "down", state)) }()
		if err := show(exec.Command("./cluster.sh", "up", state)); err != nil {
			return 0, err
		}
	}
	return m.Run(), nil
}

func show(cmd *exec.Cmd) error {
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	return cmd.Run()
}

// inside is a command in the cluster's network, from which no package can be fetched.
func inside(args ...string) *exec.Cmd {
	return exec.Command("./cluster.sh", append([]string{"exec", state}, args...)...)
}

// outcome runs a command, checks its exit status and that its output holds some texts, and returns that output.
func outcome(t *testing.T, cmd *exec.Cmd, status int, texts ...string) string {
	t.Helper()
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%s: %s, want %d\n%s", cmd, cmd.ProcessState, status, out)
	}
	for _, text := range texts {
		if !bytes.Contains(out, []byte(text)) {
			t.Errorf("the output lacks %q:\n%s", text, out)
		}
	}
	return string(out)
}

// writeStudy makes a folder with a study and the test server.
func writeStudy(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "study.yaml"), strings.ReplaceAll(text, "REGISTRY", registry))
	outcome(t, exec.Command("cp", filepath.Join(bin, "testserver"), dir), 0)
	return dir
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func readRecord(t *testing.T, dir string) *result.Record {
	t.Helper()
	record, err := result.Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !holds(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatal("it never came true that " + what)
		}
	}
}
