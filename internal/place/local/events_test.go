package local

import (
	"os"
	"testing"
)

func TestAKillIsBlamedOnTheLimitOnlyIfThatWasReached(t *testing.T) {
	for events, want := range map[string]bool{
		"max 9\noom 1\noom_kill 2\n": true,
		"max 0\noom 0\noom_kill 1\n": false,
		"max 9\noom 1\noom_kill 0\n": false,
	} {
		c := cgroup(t.TempDir())
		if err := os.WriteFile(c.file("memory.events"), []byte(events), 0o600); err != nil {
			t.Fatal(err)
		}
		if c.killedAtLimit() != want {
			t.Errorf("%q: want %v", events, want)
		}
	}
}
