// Package native names the machine code of a process from the symbols of its ELF files.
package native

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"runtime"
	"sort"
	"strings"

	"abreast/internal/profile/stack"
	"abreast/internal/result"
)

// Space is the executable part of a process's address space.
type Space struct {
	files    *Files
	memory   stack.Memory
	mappings []mapping
	named    map[uint64][]stack.Frame
}

type mapping struct {
	start, end, offset uint64
	// path is empty for code that was made at run time.
	path string
}

// NewSpace takes the text of /proc/PID/maps.
func NewSpace(files *Files, memory stack.Memory, maps string) *Space {
	s := &Space{files: files, memory: memory, named: map[uint64][]stack.Frame{}}
	for line := range strings.Lines(maps) {
		var m mapping
		var mode string
		if _, err := fmt.Sscanf(line, "%x-%x %s %x", &m.start, &m.end, &mode, &m.offset); err != nil || !strings.Contains(mode, "x") {
			continue
		}
		if at := strings.IndexAny(line, "/["); at >= 0 {
			m.path = strings.TrimSpace(line[at:])
		}
		s.mappings = append(s.mappings, m)
	}
	return s
}

// find returns nil for an address that holds no code.
func (s *Space) find(address uint64) *mapping {
	i := sort.Search(len(s.mappings), func(i int) bool { return s.mappings[i].end > address })
	if i == len(s.mappings) || s.mappings[i].start > address {
		return nil
	}
	return &s.mappings[i]
}

// IsCode reports whether an address is executable.
func (s *Space) IsCode(address uint64) bool { return s.find(address) != nil }

// Exports gives the addresses of all that is exported by the first program or library that exports a
// name. It is nil if none does. Only the files for which worth is true are opened.
func (s *Space) Exports(name string, worth func(path string) bool) func(name string) uint64 {
	for _, m := range s.mappings {
		if !worth(m.path) {
			continue
		}
		if f := s.files.open(m.path); f.exports()[name] != 0 {
			return func(name string) uint64 {
				if address := f.exports()[name]; address != 0 {
					return address + f.bias(&m)
				}
				return 0
			}
		}
	}
	return nil
}

var sharedLibrary = regexp.MustCompile(result.SharedLibrary)

// Name gives the calls that are under way at an address, the innermost inlined one first.
func (s *Space) Name(address uint64) []stack.Frame {
	frames, known := s.named[address]
	if known {
		return frames
	}
	unknown := stack.Frame{Function: result.FrameUnknown}
	if m := s.find(address); m != nil {
		f := s.files.open(m.path)
		frames, unknown.File = f.name(address-f.bias(m)), m.path
		// A symbol table names no source file, and a function without one would pass for the service's own.
		if len(frames) == 1 && frames[0].File == "" && sharedLibrary.MatchString(m.path) {
			frames[0].File = m.path
		}
	}
	if frames == nil {
		frames = []stack.Frame{unknown}
	}
	s.named[address] = frames
	return frames
}

// Calls reports whether the instruction before a return address called the function that holds ip. A
// function that makes no frame is left out of the chain of frame pointers, which so skips its caller.
func (s *Space) Calls(returnTo, ip uint64) bool {
	from, to := s.find(returnTo), s.find(ip)
	if from == nil || to == nil {
		return false
	}
	target, isCall := callTarget(runtime.GOARCH, s.memory.Bytes(returnTo-6, 6), returnTo)
	if !isCall || from != to { // a call into a library goes through a table
		return isCall
	}
	outermost := func(address uint64) string { frames := s.Name(address); return frames[len(frames)-1].Function }
	return outermost(target) == outermost(ip) && outermost(ip) != result.FrameUnknown
}

// callTarget decodes the six bytes before a return address. The target is 0 for a call through a table.
func callTarget(arch string, code []byte, returnTo uint64) (target uint64, isCall bool) {
	last := binary.LittleEndian.Uint32(code[2:])
	switch {
	case arch == "arm64" && last>>26 == 0b100101: // BL
		return returnTo - 4 + uint64(int32(last<<6)>>4), true
	case arch == "amd64" && code[1] == 0xe8: // CALL rel32
		return returnTo + uint64(int32(last)), true
	}
	return 0, arch == "amd64" && code[0] == 0xff && code[1] == 0x15 // CALL [RIP+rel32]
}
