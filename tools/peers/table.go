//go:build linux

package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"gonum.org/v1/gonum/stat"

	"abreast/internal/number"
	"abreast/internal/stats"
	"abreast/tools/internal/page"
)

// runs are one client's outcomes, one for each round.
type runs []outcome

func (r runs) each(value func(outcome) float64) (values []float64) {
	for _, o := range r {
		values = append(values, value(o))
	}
	return values
}

func (r runs) efficiency() string {
	return number.Digits(stat.GeometricMean(r.each(outcome.perCPUSecond), nil))
}

func (r runs) throughput() string {
	return number.Digits(stat.GeometricMean(r.each(func(o outcome) float64 { return float64(o.requests) / o.wall.Seconds() }), nil))
}

// ratio is of requests for each CPU-second, with a Student t interval on the rounds' log ratios.
func ratio(ours, theirs runs) string {
	logs := make(stats.Sample, len(ours))
	for i := range ours {
		logs[i] = math.Log(ours[i].perCPUSecond() / theirs[i].perCPUSecond())
	}
	estimate := logs.Estimate(0)
	mean, half := estimate.Mean, estimate.HalfWidth(stats.Alpha)
	return fmt.Sprintf("**%.2f** (%.2f to %.2f)", math.Exp(mean), math.Exp(mean-half), math.Exp(mean+half))
}

// pairedRow is some labels, then the count of pairs, each side's efficiency and their ratio.
func pairedRow(ours, theirs runs, labels ...string) string {
	return page.Row(append(labels, strconv.Itoa(len(ours)), ours.efficiency(), theirs.efficiency(), ratio(ours, theirs))...)
}

func table(heads ...string) string {
	return page.Row(heads...) + strings.Repeat("| ---: ", len(heads)) + "|\n"
}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

// setting says when, where and with what a table was measured.
func (b *bench) setting(ctx context.Context, peers []string) string {
	processor := runtime.GOARCH
	if info, _ := cpu.Info(); len(info) > 0 { // what cannot be read is left unsaid
		processor = info[0].ModelName
	}
	kernel, _ := host.KernelVersion()
	versions := []string{runtime.Version()}
	for _, name := range append([]string{"nginx"}, peers...) {
		versions = append(versions, strings.TrimSpace(name+" "+b.version(ctx, name)))
	}
	return fmt.Sprintf("Measured on %s: %s, %d cores, Linux %s; %s.",
		time.Now().Format(time.DateOnly), processor, runtime.NumCPU(), versionNumber.FindString(kernel), strings.Join(versions, ", "))
}

// version asks the program, then its Go build, then Debian's list of packages.
func (b *bench) version(ctx context.Context, name string) string {
	path := b.programs[name]
	if flag := map[string]string{"nginx": "-v", "wrk": "-v", "h2load": "--version", "k6": "version"}[name]; flag != "" {
		said, _ := exec.CommandContext(ctx, path, flag).CombinedOutput() // wrk exits with 1
		return string(versionNumber.Find(said))
	}
	if info, err := buildinfo.ReadFile(path); err == nil && versionNumber.MatchString(info.Main.Version) {
		return versionNumber.FindString(info.Main.Version)
	}
	said, _ := exec.CommandContext(ctx, "dpkg-query", "--show", name).Output()
	return string(versionNumber.Find(said))
}
