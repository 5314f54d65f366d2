// Package profile takes CPU profiles of processes that this tool has started. It needs no change to
// them and no privileges: it samples with perf events where those are allowed, and else with ptrace.
package profile

import (
	"bytes"
	"slices"
	"time"

	pprof "github.com/google/pprof/profile"

	"abreast/internal/profile/stack"
	"abreast/internal/result"
)

// Target is what to profile.
type Target struct {
	// Pids are processes below this one.
	Pids []int
	// Dir is where they were built, and the files under it are named from there.
	Dir string
	// Scratch is a folder that they may write to.
	Scratch string
}

// Profile says where some processes spent their CPU time.
type Profile struct {
	Stacks []Stack
	// Profiler names what took the samples.
	Profiler string
	// Overhead is CPU time that the processes spent on being profiled. It is in no stack.
	Overhead time.Duration
	// Missing says why a process has no stacks, and what would give it some. It is nil where all have.
	Missing error
}

// LacksSymbols reports whether over a third of the time went to stacks in which no function has a name.
func (p *Profile) LacksSymbols() bool {
	var unnamed, all time.Duration
	for _, s := range p.Stacks {
		if all += s.CPU; !slices.ContainsFunc(s.Frames, func(f stack.Frame) bool { return f.Function != result.FrameUnknown }) {
			unnamed += s.CPU
		}
	}
	return unnamed > all/3
}

// Stack is the CPU time of one call path, which has the leaf first.
type Stack struct {
	Frames []stack.Frame
	CPU    time.Duration
}

func synthetic(name string, cpu time.Duration) Stack {
	return Stack{[]stack.Frame{{Function: name}}, cpu}
}

// spread scales some stacks so that they add up to a CPU time. It returns nil if they have no weight.
func spread(stacks []Stack, cpu time.Duration) []Stack {
	sum := total(stacks)
	if sum <= 0 {
		return nil
	}
	for i := range stacks {
		stacks[i].CPU = time.Duration(float64(stacks[i].CPU) * float64(cpu) / float64(sum))
	}
	return stacks
}

func total(stacks []Stack) (sum time.Duration) {
	for _, s := range stacks {
		sum += s.CPU
	}
	return sum
}

// Encode writes the profile as result.Profile describes it, adding up to the CPU time that the whole
// subject used. All names pass through scrub.
func (p *Profile) Encode(cpu, length time.Duration, scrub func(string) string) ([]byte, error) {
	// The subject's CPU and that of its processes are read a moment apart, which is no unseen work.
	const slack = 0.005
	stacks := append([]Stack(nil), p.Stacks...)
	if unseen := cpu - total(stacks); float64(unseen) > slack*float64(cpu) {
		stacks = append(stacks, synthetic(result.FrameUnseen, unseen))
	}
	unit := &pprof.ValueType{Type: "cpu", Unit: "nanoseconds"}
	// A mapping that says it has its names keeps pprof from looking for the program.
	mapping := &pprof.Mapping{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}
	out := &pprof.Profile{SampleType: []*pprof.ValueType{unit}, PeriodType: unit, DurationNanos: int64(length), Mapping: []*pprof.Mapping{mapping}}
	functions, locations := map[[2]string]*pprof.Function{}, map[stack.Frame]*pprof.Location{}
	for _, s := range spread(stacks, cpu) {
		sample := &pprof.Sample{Value: []int64{int64(s.CPU)}}
		for _, frame := range s.Frames {
			key := [2]string{frame.Function, frame.File}
			if functions[key] == nil {
				functions[key] = &pprof.Function{ID: uint64(len(functions) + 1), Name: scrub(frame.Function), Filename: scrub(frame.File)}
				out.Function = append(out.Function, functions[key])
			}
			if locations[frame] == nil {
				locations[frame] = &pprof.Location{ID: uint64(len(locations) + 1), Mapping: mapping, Line: []pprof.Line{{Function: functions[key], Line: int64(frame.Line)}}}
				out.Location = append(out.Location, locations[frame])
			}
			sample.Location = append(sample.Location, locations[frame])
		}
		out.Sample = append(out.Sample, sample)
	}
	var data bytes.Buffer
	err := out.Compact().Write(&data)
	return data.Bytes(), err
}
