package revision

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"abreast/internal/needtest"
	"abreast/internal/study"
)

func TestARevisionBorrowsWhatIsInstalledAboveItsFolder(t *testing.T) {
	needtest.Program(t, "git")
	top := t.TempDir()
	setUp := exec.Command("sh", "-ec", `mkdir -p apps/a node_modules/dep; touch apps/a/server.js; git init -q; git add apps
		git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm first`)
	setUp.Dir = top
	if out, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	dir := filepath.Join(top, "apps", "a")
	plan := &study.Plan{Study: study.Study{Subjects: []*study.Subject{{Name: "a", Dir: dir}}}}
	if _, err := Apply(t.Context(), plan, []string{"HEAD", WorkingTree}, t.TempDir()); err != nil {
		t.Fatal(err)
	}
	copied := plan.Subjects[0].Dir
	if _, err := os.Stat(filepath.Join(copied, "../../node_modules/dep")); err != nil || copied == dir {
		t.Errorf("in %s: %v", copied, err)
	}
}
