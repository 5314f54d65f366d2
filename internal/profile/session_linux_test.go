//go:build linux && (amd64 || arm64)

package profile

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"abreast/internal/needtest"
	"abreast/internal/profile/stack"
)

// start runs a shell command in testdata, with the options of a profiled subject, until it says that it is ready.
func start(t *testing.T, command string) (*exec.Cmd, Target) {
	t.Helper()
	scratch := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir, _ = filepath.Abs("testdata")
	cmd.Env = append(os.Environ(), "OUT="+scratch)
	for name, option := range Options(filepath.Join(scratch, `a "cache"`), scratch) {
		cmd.Env = append(cmd.Env, name+"="+option)
	}
	var log strings.Builder
	cmd.Stderr = &log
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
		t.Fatalf("it said %q, and ended with %v: %s", line, cmd.Wait(), &log)
	}
	return cmd, Target{Pids: []int{cmd.Process.Pid}, Dir: cmd.Dir, Scratch: scratch}
}

// sampleFor profiles in turns, with a pause between them, until the process has used some CPU time.
func sampleFor(t *testing.T, profiler *Profiler, target Target, cpu time.Duration) (*Profile, error) {
	t.Helper()
	session, _ := profiler.Begin(t.Context(), target)
	for session.processes[0].whole.spent < cpu {
		stop := session.Watch()
		time.Sleep(50 * time.Millisecond)
		stop()
		if tracer := statusField(readProc(target.Pids[0], target.Pids[0], "status"), "TracerPid"); tracer != "0" {
			t.Fatalf("between turns it is traced by %q", tracer)
		}
		_, _ = unix.Kill(target.Pids[0], unix.SIGSTOP), unix.Kill(target.Pids[0], unix.SIGCONT)
	}
	return session.End(t.Context())
}

// installedJavas lists every JDK that can be found, since each release moves some of what is read.
func installedJavas() []string {
	javas, _ := filepath.Glob("/usr/lib/jvm/*/bin/java")
	for i := range javas {
		javas[i], _ = filepath.EvalSymlinks(javas[i])
	}
	slices.Sort(javas)
	return slices.Compact(javas)
}

func TestEveryRuntimeIsProfiledInProportion(t *testing.T) {
	needtest.FullRun(t, "it samples real programs")
	type program struct{ name, needs, command, prefix, file string }
	programs := []program{
		{"go", "go", "go build -o $OUT/burn burn.go && exec $OUT/burn", "main.", "burn.go"},
		{"stripped go", "go", "go build -gcflags=-l -ldflags='-s -w' -o $OUT/burn burn.go && exec $OUT/burn", "main.", "burn.go"},
		{"c", "gcc", "gcc -O1 -g -o $OUT/burn burn.c && exec $OUT/burn", "", "burn.c"},
		{"c with its symbols apart", "objcopy", "gcc -O1 -g -o $OUT/burn burn.c && cd $OUT && objcopy --only-keep-debug burn burn.debug && " +
			"objcopy --strip-all --add-gnu-debuglink=burn.debug burn && exec ./burn", "", "burn.c"},
		{"node", "node", "exec node burn.js", "", "burn.js"},
		{"python", "python3", "exec python3 burn.py", "burn.", "burn.py"},
		{"interpreted java", "java", "exec java -Xint -Dwarmup=0 -cp $CLASSES Burn", "Burn.", "Burn.java"},
	}
	for _, path := range slices.Concat(installedJavas(), filepath.SplitList(os.Getenv("ABREAST_TEST_RUNTIMES"))) {
		if filepath.Base(path) == "java" {
			programs = append(programs, program{path, path, "exec " + path + " -cp $CLASSES Burn", "Burn.", "Burn.java"})
		} else {
			programs = append(programs, program{path, path, "exec " + path + " burn.py", "burn.", "burn.py"})
		}
	}
	t.Setenv("CLASSES", t.TempDir())
	if out, err := exec.Command(needtest.Program(t, "javac"), "--release", "17", "-d", os.Getenv("CLASSES"), "testdata/Burn.java").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, p := range programs {
		t.Run(p.name, func(t *testing.T) {
			needtest.Program(t, p.needs)
			_, target := start(t, p.command)
			for _, refused := range []bool{false, true} {
				taken, err := sampleFor(t, &Profiler{NoPerfEvents: refused}, target, 500*time.Millisecond)
				if err != nil {
					t.Fatal(err)
				}
				checkBurn(t, taken, p.prefix, p.file)
				if taken.Profiler != "perf events" {
					break
				}
			}
		})
	}
}

// checkBurn holds a profile to what the programs in testdata do.
func checkBurn(t *testing.T, taken *Profile, prefix, file string) {
	t.Helper()
	self := map[string]float64{}
	for _, s := range taken.Stacks {
		if leaf := s.Frames[0]; len(s.Frames) > 1 && s.Frames[1].Function == prefix+"work" && filepath.Base(leaf.File) == file && leaf.Line > 0 {
			self[leaf.Function] += s.CPU.Seconds()
		}
	}
	sum := self[prefix+"one"] + self[prefix+"two"] + self[prefix+"three"]
	t.Logf("%s: %.3f of %s: %v", taken.Profiler, sum, total(taken.Stacks), self)
	if sum < 0.7*total(taken.Stacks).Seconds() {
		t.Fatalf("%s: the three functions, called by work, have %.3f s of %s: %v", taken.Profiler, sum, total(taken.Stacks), taken.Stacks[:min(len(taken.Stacks), 20)])
	}
	for i, name := range []string{"one", "two", "three"} {
		if share, want := self[prefix+name]/sum, float64(i+1)/6; math.Abs(share-want) > 0.125 {
			t.Errorf("%s: %s has %.2f of their time, want %.2f", taken.Profiler, name, share, want)
		}
	}
}

func TestAnIntrinsicCountsForItsCaller(t *testing.T) {
	needtest.FullRun(t, "it starts a JVM")
	for _, java := range append(installedJavas(), needtest.Program(t, "java")) {
		t.Run(java, func(t *testing.T) {
			_, target := start(t, "exec "+java+" -Xbatch -XX:-TieredCompilation -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Checksum::* Checksum.java")
			taken, err := sampleFor(t, &Profiler{}, target, 300*time.Millisecond)
			if err != nil {
				t.Fatal(err)
			}
			charged := slices.DeleteFunc(slices.Clone(taken.Stacks), func(s Stack) bool {
				return !slices.ContainsFunc(s.Frames, func(f stack.Frame) bool { return f.Function == "Checksum.sum" })
			})
			if total(charged) < total(taken.Stacks)/2 {
				t.Errorf("Checksum.sum has %s of %s", total(charged), total(taken.Stacks))
			}
		})
	}
}

func TestNodeWithoutTheScriptIsLeftAlone(t *testing.T) {
	needtest.FullRun(t, "it starts Node")
	needtest.Program(t, "node")
	cmd, target := start(t, "NODE_OPTIONS= exec node burn.js")
	_, err := sampleFor(t, &Profiler{}, target, 50*time.Millisecond)
	if !strings.Contains(fmt.Sprint(err), "NODE_OPTIONS") || cmd.Process.Signal(unix.Signal(0)) != nil {
		t.Errorf("got %v, want advice and a process that lives", err)
	}
}

func TestTracingLosesNoSignalAndNoExit(t *testing.T) {
	const signals = 300
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `trap 'echo got' USR1; echo ready; while :; do :; done`)
	pipe, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	out := bufio.NewScanner(pipe)
	out.Scan()
	session, _ := (&Profiler{NoPerfEvents: true}).Begin(t.Context(), Target{Pids: []int{cmd.Process.Pid}})
	stop := session.Watch()
	for range signals { // a signal that is lost leaves this waiting
		if err := cmd.Process.Signal(unix.SIGUSR1); err != nil || !out.Scan() {
			t.Fatalf("the shell has ended: %v", err)
		}
	}
	stop()
	_ = cmd.Process.Kill()
	if exit, ok := errors.AsType[*exec.ExitError](cmd.Wait()); !ok || exit.String() != "signal: killed" {
		t.Errorf("its end was %v", exit)
	}
	session.Watch()() // sampling what has died does no harm
	if taken, err := session.End(t.Context()); err == nil && slices.ContainsFunc(taken.Stacks, func(s Stack) bool { return len(s.Frames) == 0 }) {
		t.Error("a stack has no frame")
	}
}

func FuzzParseSample(f *testing.F) {
	f.Add([]byte("\x09\x00\x00\x00\x01\x00\x60\x00" + strings.Repeat("\x02\x00\x00\x00\x00\x00\x00\x00", 12)))
	f.Fuzz(func(t *testing.T, record []byte) {
		if _, s := parseSample(record); s != nil && len(s.Stack)+stack.Word*len(s.Callers) > stack.Word*len(record) {
			t.Errorf("%d bytes gave %+v", len(record), s)
		}
	})
}
