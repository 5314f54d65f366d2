package local

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"abreast/internal/disk"
)

// HotSpot's defaults for sizing its heap. smallHeap is in bytes.
const (
	maxRAMPercentage     = 25
	minRAMPercentage     = 50
	initialRAMPercentage = 1.5625
	smallHeap            = 96 << 20 * 13 / 10
)

// unseenRAMPercentage bounds the heap of a JVM whose own percentage, if it has one, could not be found.
const unseenRAMPercentage = 75

var (
	ramPercentage = regexp.MustCompile(`-XX:(Max|Min)RAMPercentage=["']?([\d.]+)`)
	comment       = regexp.MustCompile(`(?m)^\s*#.*`)
)

// heapOptions make a JVM that sees the machine's memory size its heap as if it saw only the limit.
// own is the text that may hold the user's JVM options, which come later and so take precedence.
//
// The default percentages are scaled down. A percentage of the user's would be taken of the machine's
// memory, so the heap that it stands for is given as a bound, which -Xmx overrides.
func heapOptions(limit, machine int64, own string) string {
	if limit >= machine || strings.Contains(own, "-XX:MaxRAM=") {
		return ""
	}
	percent := map[string]float64{"Max": unseenRAMPercentage, "Min": minRAMPercentage}
	for _, m := range ramPercentage.FindAllStringSubmatch(own, -1) {
		percent[m[1]], _ = strconv.ParseFloat(m[2], 64)
	}
	bound := float64(limit) * percent["Min"] / 100
	if bound >= smallHeap {
		bound = max(float64(limit)*percent["Max"]/100, smallHeap)
	}
	scale := float64(limit) / float64(machine)
	// The JVM rounds a heap up to its alignment, so a percentage is rounded down.
	down := func(percentage float64) float64 { return max(percentage*scale-1e-10, 0) }
	return fmt.Sprintf("-XX:MaxRAMPercentage=%.10f -XX:MinRAMPercentage=%.10f -XX:InitialRAMPercentage=%.10f -XX:ErgoHeapSizeLimit=%d",
		down(maxRAMPercentage), down(minRAMPercentage), down(initialRAMPercentage), int64(bound))
}

// jvmOptionsOf is the text from which a command's JVM may take options, the strongest last: the JVM's own
// variables, the scripts and argument files that the command names, and the command, with variables filled in.
func jvmOptionsOf(command, dir string, e env) string {
	const largestScript = 64 << 10
	expand := func(text string) string {
		return os.Expand(text, func(name string) string {
			name, fallback, _ := strings.Cut(name, ":-")
			return cmp.Or(e[name], fallback)
		})
	}
	texts := []string{e["JAVA_TOOL_OPTIONS"], e["JDK_JAVA_OPTIONS"]}
	for word := range strings.FieldsSeq(expand(command)) {
		path := disk.Resolve(dir, strings.Trim(word, `@"';`))
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && info.Size() <= largestScript {
			texts = append(texts, expand(comment.ReplaceAllString(readText(path), "")))
		}
	}
	return strings.Join(append(texts, expand(command), e["_JAVA_OPTIONS"]), "\n")
}
