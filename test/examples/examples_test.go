//go:build linux

// Package examples_test runs the examples of the docs, in a project that has the files that they name.
package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"abreast/internal/needtest"
	"abreast/internal/study"
)

const root = "../.."

// elsewhere are the examples that cannot run here, by how they begin, with the reason.
var elsewhere = map[string]string{
	"test/run":                           "it runs this test",
	"systemd-run":                        "it needs systemd; test/cluster delegates a cgroup by hand",
	"abreast run logging --on container": "it needs an engine; test/cluster runs Podman in its guest",
}

// shortened puts the least load after each call's own flags, and keeps a run away from any cluster.
// An installation of packages is only simulated.
const shortened = `
sudo() { [ "$1" = apt-get ] && "$@" --simulate; }
abreast() {
	case $* in
	*--on\ kubernetes*) command abreast "$@" --dry-run ;;
	run* | compare*) command abreast "$@" --rounds 1 --warmup 0 --duration 300ms --schedule blocks ;;
	size*) command abreast "$@" --rounds 1 --warmup 0 --duration 100ms ;;
	bisect*) command abreast "$@" --rounds 2 --warmup 0 --duration 100ms --schedule blocks ;;
	load*) command abreast "$@" -d 300ms ;;
	*) command abreast "$@" ;;
	esac
}
`

var (
	ofBuiltin = regexp.MustCompile(`^abreast (?:run|image) (strings|logging|relay|expenses|users|chain|rpc)\b`)
	// The one round of a shortened run cannot have a budget.
	budget = regexp.MustCompile(` --budget \S+`)
	// So short a load may break a threshold or miss a rate, which is status 1. It must not answer wrongly.
	wrongAnswers = regexp.MustCompile(`failed-requests|unequal-answers|unequal-calls|lost-messages`)
)

func TestTheExamplesOfTheDocsRun(t *testing.T) {
	needtest.FullRun(t, "it builds services")
	p, ran := newProject(t), 0
	for _, page := range pages(t) {
		t.Run(strings.TrimPrefix(page, root+"/"), func(t *testing.T) {
			dir := p.checkout(t)
			for _, e := range examplesOf(t, page) {
				if why := reasonToLeave(e.script); why != "" {
					t.Logf("not run, since %s: %s", why, e.script)
					continue
				}
				p.run(t, dir, e)
				ran++
			}
		})
	}
	if ran == 0 {
		t.Error("no example was found")
	}
}

func reasonToLeave(script string) string {
	for start, why := range elsewhere {
		if strings.HasPrefix(script, start) {
			return why
		}
	}
	return ""
}

func (p *project) run(t *testing.T, dir string, e example) {
	if strings.HasPrefix(e.script, toolPrefix) {
		runTool(t, e.script)
		return
	}
	file := filepath.Join(dir, study.FileName)
	if e.study != "" {
		must(t, os.WriteFile(file, []byte(p.addresses.Replace(e.study)), 0o600))
	}
	script := strings.Replace(e.script, "go run ./cmd/abreast", "abreast", 1)
	if strings.HasPrefix(script, "sudo apt-get") {
		needtest.Program(t, "apt-get")
	}
	script = budget.ReplaceAllString(script, "")
	if strings.HasPrefix(script, "abreast init") {
		must(t, os.RemoveAll(file))
	}
	// The other subjects take minutes to start in every cell, and test/commands verifies each of them.
	if m := ofBuiltin.FindStringSubmatch(script); m != nil && !strings.Contains(script, "--subjects") {
		s, err := study.Load(filepath.Join(root, "studies", m[1], study.FileName))
		must(t, err)
		script += " --subjects " + s.Subjects[0].Name
	}
	cmd := exec.Command("sh", "-ec", shortened+p.addresses.Replace(script))
	cmd.Dir, cmd.Env = dir, p.env
	out, err := cmd.CombinedOutput()
	status := cmd.ProcessState.ExitCode()
	// The one round of a shortened run gives a gate nothing to judge, which is status 4.
	expected := strings.HasPrefix(script, "abreast ") && (status == 1 || status == 4 && strings.Contains(string(out), "could check nothing"))
	if err != nil && !expected || wrongAnswers.Match(out) {
		t.Errorf("%s: %v\n%s", script, err, out)
	}
}
