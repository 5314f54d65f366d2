package toolchain

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"abreast/internal/disk"
)

// program says how to find a toolchain that is one command.
type program struct {
	commands []string
	// versionArg makes it print its version. Default: --version.
	versionArg string
	// jar is the start of the name of a file in its lib folder that holds the version, which
	// spares the start of a JVM.
	jar  string
	cure string
}

var programs = map[string]program{
	"go":           {commands: []string{"go"}, versionArg: "version", cure: "install Go from https://go.dev/dl"},
	"jdk":          {cure: "install a JDK from https://adoptium.net, or point JAVA_HOME at one"},
	"maven":        {commands: []string{"mvn"}, jar: "maven-core-", cure: "install Maven from https://maven.apache.org"},
	"gradle":       {commands: []string{"gradle"}, jar: "gradle-launcher-", cure: "install Gradle from https://gradle.org/install"},
	"native-image": {commands: []string{"native-image"}, cure: "install GraalVM from https://www.graalvm.org/downloads, and point GRAALVM_HOME at it"},
	"upx":          {commands: []string{"upx", "upx-ucl"}, cure: "install UPX from https://upx.github.io, or the package upx-ucl"},
	"k6":           {commands: []string{"k6"}, versionArg: "version", cure: "install k6 from https://grafana.com/docs/k6/latest/set-up/install-k6"},
	"node":         {commands: []string{"node"}, cure: "install Node.js from https://nodejs.org"},
	"python":       {commands: []string{"python3", "python"}, cure: "install Python from https://www.python.org/downloads"},
	"cargo":        {commands: []string{"cargo"}, cure: "install Rust from https://rustup.rs"},
	"postgres":     {commands: []string{"postgres"}, cure: packages("postgresql", "postgresql")},
	"psql":         {commands: []string{"psql"}, cure: packages("postgresql-client", "postgresql")},
	"redis":        {commands: []string{"redis-server", "valkey-server"}, cure: packages("redis-server", "redis-server")},
}

// memo holds what was found, by name and by the variables that decide it.
var memo = struct {
	sync.Mutex
	found map[string][]install
}{found: map[string][]install{}}

// installs lists the copies of a toolchain, the preferred one first.
func installs(ctx context.Context, name string, versioned bool) []install {
	_, known := programs[name]
	key := fmt.Sprintf("%q", []any{name, fmt.Sprint(known || versioned),
		os.Getenv("PATH"), os.Getenv("JAVA_HOME"), os.Getenv("GRAALVM_HOME"), os.Getenv("HOME")})
	memo.Lock()
	defer memo.Unlock()
	found, ok := memo.found[key]
	if !ok {
		found = search(ctx, name, versioned)
		if ctx.Err() == nil {
			memo.found[key] = found
		}
	}
	return found
}

func search(ctx context.Context, name string, versioned bool) []install {
	if name == "jdk" {
		return jdkInstalls(ctx)
	}
	p, known := programs[name]
	if !known {
		p.commands = []string{name}
	}
	commands := p.commands
	if home := os.Getenv("GRAALVM_HOME"); name == "native-image" && home != "" {
		commands = []string{filepath.Join(home, "bin", name), name}
	}
	if name == "postgres" || name == "psql" {
		commands = postgresPrograms(name)
	}
	var all []install
	for _, command := range commands {
		path, err := exec.LookPath(command)
		if err != nil {
			continue
		}
		path, _ = filepath.Abs(path)
		found := install{program: path, label: "installed"}
		// A program that we know nothing of is run only if the study asks for its version.
		if (known || versioned) && !p.describe(ctx, name, &found) {
			continue
		}
		if len(all) == 0 || all[0].label != found.label {
			all = append(all, found)
		}
	}
	return all
}

var versionPattern = regexp.MustCompile(`\d+(?:\.\d+)+`)

// describe fills in a copy's version and variables. It reports false for one that does not run.
func (p program) describe(ctx context.Context, name string, found *install) bool {
	home := homeOf(found.program)
	var text string
	if p.jar != "" {
		if jars, _ := filepath.Glob(filepath.Join(home, "lib", p.jar+"[0-9]*.jar")); len(jars) == 1 {
			text = filepath.Base(jars[0])
		}
	}
	if !versionPattern.MatchString(text) {
		var err error
		if text, err = output(ctx, found.program, cmp.Or(p.versionArg, "--version")); err != nil {
			return false
		}
	}
	if found.version = versionPattern.FindString(text); found.version != "" {
		found.label = found.version
	}
	switch name {
	case "upx":
		found.vars = map[string]string{"UPX_BIN": found.program}
	case "native-image":
		// In a GraalVM, bin/native-image is a link to lib/svm/bin/native-image.
		home = strings.TrimSuffix(home, string(filepath.Separator)+filepath.Join("lib", "svm"))
		found.vars = map[string]string{"GRAALVM_HOME": home}
		found.path = filepath.Dir(found.program)
		if strings.Contains(strings.ToLower(text), "unofficial") {
			found.label += " (unofficial build)"
		}
	}
	return true
}

// homeOf is the folder above the one that really holds a program.
func homeOf(program string) string { return filepath.Dir(filepath.Dir(disk.RealPath(program))) }

func output(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = os.TempDir() // away from any project's file that would select another version
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	// A JVM first repeats the options that it took from the environment, which may hold numbers.
	return pickedUp.ReplaceAllString(string(out), ""), err
}

var pickedUp = regexp.MustCompile(`(?m)^(NOTE: )?Picked up .*$`)
