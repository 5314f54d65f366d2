package build

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"abreast/internal/disk"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

func hashOf(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:12])
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return string(sum.Sum(nil)), err
}

// compilerVars change what a compiler makes or how long it takes, though no study names them.
var compilerVars = []string{
	"GOFLAGS", "GOEXPERIMENT", "GOAMD64", "GOARM64", "GOOS", "GOARCH", "CGO_ENABLED",
	"CC", "CXX", "CFLAGS", "CPPFLAGS", "CXXFLAGS", "LDFLAGS", "CGO_CFLAGS", "CGO_CPPFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS",
	"RUSTFLAGS", "NODE_ENV", "MAVEN_ARGS", "MAVEN_OPTS", "GRADLE_OPTS",
}

var (
	usesGo     = regexp.MustCompile(`(^|[\s;&(])go\s`)
	usesCargo  = regexp.MustCompile(`\bcargo\s`)
	usesMaven  = regexp.MustCompile(`\bmvnw?(\s|$)`)
	usesGradle = regexp.MustCompile(`\bgradlew?(\s|$)`)
	usesNode   = regexp.MustCompile(`\b(node|np[mx]|pnpm|yarn|bun|tsx?|tsc)(\s|$)`)
	usesJDK    = regexp.MustCompile(`\b(mvnw?|gradlew?|javac)(\s|$)`)
	variable   = regexp.MustCompile(`\$\{?(\w+)`)
)

// startVars differ for each run of a command, and so are no part of a key.
var startVars = []string{"PORT", "HOST", "SCRATCH", "CPUS", "MEMORY", "ABREAST", "PWD", "OLDPWD", "PATH"}

// settings hashes the inputs of a command other than its sources: the platform, the toolchains and the variables.
func (j *job) settings(ctx context.Context, command string, tools toolchain.Set, env map[string]string) string {
	versions := map[string]string{}
	// A new compiler means a new build, even where the study does not list it as a need.
	for name, uses := range map[string]*regexp.Regexp{"go": usesGo, "cargo": usesCargo, "jdk": usesJDK} {
		if uses.MatchString(command) {
			found, _ := toolchain.Find(ctx, []study.Need{{Name: name}})
			versions[name] = found.Versions[name]
		}
	}
	maps.Copy(versions, tools.Versions)
	if j.compilesGo() {
		// These may come from `go env -w`, and the version from go.mod.
		versions["go env"] = j.goEnv(ctx, "GOVERSION", "GOFLAGS", "GOEXPERIMENT", "GOAMD64", "GOARM64", "CGO_ENABLED", "CC", "CGO_CFLAGS")
	}

	names := slices.Clone(compilerVars)
	if versions["native-image"] != "" {
		names = append(names, "NATIVE_IMAGE_OPTIONS")
	}
	for _, text := range append(values(env), command) {
		for _, m := range variable.FindAllStringSubmatch(text, -1) {
			names = append(names, m[1])
		}
	}
	outer := map[string]string{}
	for _, name := range names {
		if _, chosen := tools.Vars[name]; !chosen && !slices.Contains(startVars, name) && os.Getenv(name) != "" {
			outer[name] = os.Getenv(name)
		}
	}
	return hashOf(runtime.GOOS, runtime.GOARCH, fmt.Sprintf("%q %q %q", versions, env, outer))
}

// goEnv asks Go for settings. Without Go it returns nothing, and the build fails by itself.
func (j *job) goEnv(ctx context.Context, names ...string) string {
	cmd := exec.CommandContext(ctx, "go", append([]string{"env"}, names...)...)
	cmd.Dir = j.dir
	out, _ := cmd.Output()
	return string(out)
}

func values(env map[string]string) []string { return slices.Sorted(maps.Values(env)) }

var (
	commandWord = regexp.MustCompile(`>* *[^\s"'=:;&|<>(),]+`)
	// writtenFile is what a service changes as it runs.
	writtenFile = regexp.MustCompile(`^ *>|\.(db|sqlite3?|log|pid|out)$`)
)

// NamedFiles lists, as they are written, the words of a command that are files which it reads.
func NamedFiles(dir, command string) []string {
	var named []string
	for _, word := range commandWord.FindAllString(command, -1) {
		name := strings.TrimSpace(word)
		if info, err := os.Stat(disk.Resolve(dir, name)); err == nil && info.Mode().IsRegular() && !writtenFile.MatchString(word) {
			named = append(named, name)
		}
	}
	return named
}
