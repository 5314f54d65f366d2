package native

import (
	"bytes"
	"cmp"
	"debug/elf"
	"debug/gosym"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/ianlancetaylor/demangle"

	"abreast/internal/profile/stack"
)

// Files keeps the symbols that have been read, since every round starts the same programs. The zero value is ready.
type Files struct {
	byKey map[fileKey]*file
}

type fileKey struct {
	path     string
	size     int64
	modified time.Time
}

// mostFiles bounds the memory that symbols take.
const mostFiles = 128

// file is a program or a library. Each of its tables is read when it is first needed, and is empty if it cannot be.
type file struct {
	segments []elf.ProgHeader
	exports  func() map[string]uint64
	symbols  func() []elf.Symbol
	goTable  func() *gosym.Table
	debug    func() *debugInfo
}

func (fs *Files) open(path string) *file {
	key := fileKey{path: path}
	if info, err := os.Stat(path); err == nil {
		key.size, key.modified = info.Size(), info.ModTime()
	}
	if f := fs.byKey[key]; f != nil {
		return f
	}
	if fs.byKey == nil || len(fs.byKey) >= mostFiles {
		fs.byKey = map[fileKey]*file{}
	}
	named := cmp.Or(lazily(path, func(f *elf.File) string { return linkedDebugFile(path, f) })(), path)
	fs.byKey[key] = &file{
		segments: lazily(path, codeSegments)(), exports: lazily(path, readExports), goTable: lazily(path, readGoTable),
		symbols: lazily(named, readSymbols), debug: lazily(named, readDebugInfo),
	}
	return fs.byKey[key]
}

func lazily[T any](path string, read func(*elf.File) T) func() T {
	return sync.OnceValue(func() (table T) {
		f, err := elf.Open(path)
		if err != nil {
			return table
		}
		defer f.Close()
		return read(f)
	})
}

// linkedDebugFile is the file beside a stripped program that holds its symbols, as `native-image -g` and
// `objcopy --add-gnu-debuglink` leave it. It is empty if there is none, or if that is of another build.
func linkedDebugFile(path string, f *elf.File) string {
	section := f.Section(".gnu_debuglink")
	if section == nil {
		return ""
	}
	link, _ := section.Data() // a name, a zero and padding, and the file's checksum
	name, rest, _ := bytes.Cut(link, []byte{0})
	linked, err := os.Open(filepath.Join(filepath.Dir(path), filepath.Base(string(name))))
	if err != nil {
		return ""
	}
	defer linked.Close()
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, linked); err != nil || len(rest) < crc32.Size || f.ByteOrder.Uint32(rest[len(rest)-crc32.Size:]) != sum.Sum32() {
		return ""
	}
	return linked.Name()
}

func codeSegments(f *elf.File) (segments []elf.ProgHeader) {
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			segments = append(segments, p.ProgHeader)
		}
	}
	return segments
}

// bias is what a mapping of the file adds to the addresses in its tables.
func (f *file) bias(m *mapping) uint64 {
	for _, p := range f.segments {
		if m.offset < p.Off+p.Filesz && p.Off < m.offset+m.end-m.start {
			return (m.start - m.offset) - (p.Vaddr - p.Off)
		}
	}
	return 0
}

func readExports(f *elf.File) map[string]uint64 {
	symbols, _ := f.DynamicSymbols()
	exports := map[string]uint64{}
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF {
			exports[s.Name] = s.Value
		}
	}
	return exports
}

// readSymbols lists the functions by address. Of several names for one, the shortest comes last, and is used.
func readSymbols(f *elf.File) []elf.Symbol {
	symbols, _ := f.Symbols()
	exported, _ := f.DynamicSymbols()
	symbols = slices.DeleteFunc(append(symbols, exported...), func(s elf.Symbol) bool {
		return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0
	})
	slices.SortFunc(symbols, func(a, b elf.Symbol) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(len(b.Name), len(a.Name)), cmp.Compare(a.Name, b.Name))
	})
	return symbols
}

// readGoTable reads the table of functions and lines that even a stripped Go program has.
func readGoTable(f *elf.File) *gosym.Table {
	lines, text := cmp.Or(f.Section(".gopclntab"), f.Section(".data.rel.ro.gopclntab")), f.Section(".text")
	if lines == nil || text == nil {
		return nil
	}
	data, _ := lines.Data()
	table, _ := gosym.NewTable(nil, gosym.NewLineTable(data, goTextStart(f, data, text.Addr)))
	return table
}

// goTextStart finds where Go's own code begins, which in a program with cgo is after some of the C linker's.
// The runtime's description of its module says so, and starts with the address of the table of lines.
func goTextStart(f *elf.File, table []byte, text uint64) uint64 {
	const namesInHeader, textInModule = 4 * stack.Word, 22 * stack.Word
	lines, module := cmp.Or(f.Section(".gopclntab"), f.Section(".data.rel.ro.gopclntab")), cmp.Or(f.Section(".go.module"), f.Section(".noptrdata"))
	if module == nil || len(table) < namesInHeader+stack.Word {
		return text
	}
	data, _ := module.Data()
	names := lines.Addr + f.ByteOrder.Uint64(table[namesInHeader:])
	for ; len(data) >= textInModule+stack.Word; data = data[stack.Word:] {
		if f.ByteOrder.Uint64(data) == lines.Addr && f.ByteOrder.Uint64(data[stack.Word:]) == names {
			return f.ByteOrder.Uint64(data[textInModule:])
		}
	}
	return text
}

// name asks the fullest table that knows an address: only DWARF tells of inlined calls.
func (f *file) name(address uint64) []stack.Frame {
	if frames := f.debug().name(address); frames != nil {
		return frames
	}
	if table := f.goTable(); table != nil {
		if path, line, function := table.PCToLine(address); function != nil {
			// The line of an inlined call may be in another file, which is not the function's.
			if own, first, _ := table.PCToLine(function.Entry); own != path {
				path, line = own, first
			}
			return []stack.Frame{{Function: function.Name, File: path, Line: line}}
		}
	}
	symbols := f.symbols()
	i := sort.Search(len(symbols), func(i int) bool { return symbols[i].Value > address }) - 1
	if i < 0 || address >= symbols[i].Value+symbols[i].Size {
		return nil
	}
	return []stack.Frame{{Function: demangled(symbols[i].Name)}}
}

// demangled gives a method of a native image, which is mangled as java.lang.String::hashCode, the name that it has on a JVM.
func demangled(name string) string {
	name = demangle.Filter(name, demangle.NoParams, demangle.NoTemplateParams, demangle.NoClones)
	if class, method, ok := strings.Cut(name, "::"); ok && strings.Contains(class, ".") {
		return class + "." + method
	}
	return name
}
