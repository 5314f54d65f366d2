//go:build !portable

package process

import (
	"bufio"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

func TestBothWaysToListATreeAgree(t *testing.T) {
	cmd := exec.Command("sh", "-c", `sleep 600 & sh -c 'sleep 600 & echo; wait' & wait`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		killGroup(cmd.Process.Pid)
		_ = cmd.Wait()
	}()
	_, _ = bufio.NewReader(out).ReadByte()
	listed, scanned := descendants(cmd.Process.Pid), below(cmd.Process.Pid, scanChildren())
	slices.Sort(listed)
	slices.Sort(scanned)
	if len(listed) != 3 || !slices.Equal(listed, scanned) {
		t.Errorf("listed %v, scanned %v", listed, scanned)
	}
}
