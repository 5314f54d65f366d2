package toolchain

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/disk"
)

// JDK is an installed Java development kit.
type JDK struct {
	Home string
	// Major is the release, such as 25.
	Major int
	// Version is as in a Set, such as "25.0.3 (Temurin)".
	Version string
}

// JDKs lists the installed JDKs, the oldest first.
func JDKs(ctx context.Context) []JDK {
	var all []JDK
	for _, found := range installs(ctx, "jdk", true) {
		all = append(all, JDK{Home: found.vars["JAVA_HOME"], Major: numbers(found.version)[0], Version: found.label})
	}
	slices.SortStableFunc(all, func(a, b JDK) int { return a.Major - b.Major })
	return all
}

// jdkFolders are where installers put JDKs. "~" is the user's home.
var jdkFolders = []string{
	"/usr/lib/jvm/*", "/usr/lib64/jvm/*", "/usr/java/*", "/opt/java/*",
	"~/.sdkman/candidates/java/*", "~/.jdks/*", "~/.asdf/installs/java/*", "~/.local/share/mise/installs/java/*",
	"/Library/Java/JavaVirtualMachines/*/Contents/Home", "~/Library/Java/JavaVirtualMachines/*/Contents/Home",
	"/opt/homebrew/opt/openjdk*/libexec/openjdk.jdk/Contents/Home", "/usr/local/opt/openjdk*/libexec/openjdk.jdk/Contents/Home",
}

// jdkInstalls lists the default JDKs, and then the others from the lowest release up.
func jdkInstalls(ctx context.Context) []install {
	var all []install
	add := func(home string) {
		found, ok := readJDK(home)
		if ok && !slices.ContainsFunc(all, func(other install) bool { return other.program == found.program }) {
			all = append(all, found)
		}
	}
	add(os.Getenv("JAVA_HOME"))
	add(defaultJavaHome(ctx))
	defaults := len(all)
	user, _ := os.UserHomeDir()
	for _, pattern := range jdkFolders {
		homes, _ := filepath.Glob(strings.Replace(pattern, "~", user, 1))
		for _, home := range homes {
			add(home)
		}
	}
	add(os.Getenv("GRAALVM_HOME"))
	slices.SortStableFunc(all[defaults:], func(a, b install) int { return numbers(a.version)[0] - numbers(b.version)[0] })
	return all
}

var javaHomePattern = regexp.MustCompile(`java\.home = (.+)`)

func defaultJavaHome(ctx context.Context) string {
	java, err := exec.LookPath("java")
	if err != nil {
		return ""
	}
	if _, ok := readJDK(homeOf(java)); ok {
		return homeOf(java)
	}
	// It is a shim, as on macOS and with version managers, so ask it.
	text, _ := output(ctx, java, "-XshowSettings:properties", "-version")
	if m := javaHomePattern.FindStringSubmatch(text); m != nil {
		return strings.TrimSpace(m[1])
	}
	return ""
}

var (
	releasePattern     = regexp.MustCompile(`(?m)^(\w+)="(.*)"`)
	javaVersionPattern = regexp.MustCompile(`^(?:1\.)?(\d+(?:\.\d+)*)`)
	vendors            = strings.NewReplacer("Eclipse Adoptium", "Temurin", " Corporation", "", ", Inc.", "", " Inc.", "")
)

// readJDK reads a JDK's release file. A runtime without a compiler is not a JDK.
func readJDK(home string) (install, bool) {
	if home == "" {
		return install{}, false
	}
	home, err := filepath.EvalSymlinks(home)
	if err != nil {
		return install{}, false
	}
	home, _ = filepath.Abs(home)
	bin := filepath.Join(home, "bin")
	if _, err := exec.LookPath(filepath.Join(bin, "javac")); err != nil {
		return install{}, false
	}
	release := map[string]string{}
	for _, m := range releasePattern.FindAllStringSubmatch(disk.Text(home, "release"), -1) {
		release[m[1]] = m[2]
	}
	m := javaVersionPattern.FindStringSubmatch(release["JAVA_VERSION"])
	if m == nil {
		return install{}, false
	}
	label := release["JAVA_VERSION"]
	if vendor := release["IMPLEMENTOR"]; vendor != "" && vendor != "N/A" { // what a build with no vendor says
		label += " (" + vendors.Replace(vendor) + ")"
	}
	return install{
		program: filepath.Join(bin, "java"), version: m[1], label: label,
		vars: map[string]string{"JAVA_HOME": home}, path: bin,
	}, true
}
