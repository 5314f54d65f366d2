package build

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/study"
	"abreast/internal/toolchain"
)

// Variant is a subject with the toolchains that it runs on and is built with.
type Variant struct {
	Subject           *study.Subject
	Tools, BuildTools toolchain.Set
}

// Variants finds a subject's toolchains. With each_jdk it returns one variant for each release but the default JDK's.
func Variants(ctx context.Context, planned *study.Subject) ([]Variant, error) {
	tools, err := toolchain.Find(ctx, planned.Needs)
	if err != nil {
		return nil, err
	}
	buildTools, err := toolchain.Find(ctx, planned.BuildNeeds)
	if err != nil {
		return nil, err
	}
	if !planned.EachJDK {
		return []Variant{{planned, tools, buildTools}}, nil
	}
	var variants []Variant
	at := slices.IndexFunc(planned.Needs, func(n study.Need) bool { return n.Name == "jdk" })
	least, _ := strconv.Atoi(strings.Split(planned.Needs[at].Version, ".")[0])
	jdks := toolchain.JDKs(ctx)
	usual := 0
	if i := slices.IndexFunc(jdks, func(jdk toolchain.JDK) bool { return jdk.Home == tools.Vars["JAVA_HOME"] }); i >= 0 {
		usual = jdks[i].Major
	}
	seen := map[int]bool{usual: true}
	for _, jdk := range jdks {
		if jdk.Major < least || seen[jdk.Major] {
			continue
		}
		seen[jdk.Major] = true
		variant := *planned
		variant.Name += strconv.Itoa(jdk.Major)
		variant.Needs = slices.Clone(planned.Needs)
		variant.Needs[at] = study.Need{Name: "jdk", Version: strconv.Itoa(jdk.Major), Exact: true}
		if tools, err = toolchain.Find(ctx, variant.Needs); err == nil {
			variants = append(variants, Variant{&variant, tools, buildTools})
		}
	}
	if len(variants) == 0 {
		return nil, fmt.Errorf("it runs on each other JDK that meets %s, and there is only %d: install another to compare them", planned.Needs[at], usual)
	}
	return variants, nil
}
