package local

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"abreast/internal/place"
)

// jvmSettings gives a JVM's collector and largest heap, and is nil for any other process. It reads
// the counters that HotSpot keeps in a file, which does not disturb it.
func jvmSettings(pid int, started time.Time) map[string]string {
	for _, temp := range []string{"/tmp", os.TempDir()} {
		files, _ := filepath.Glob(filepath.Join(temp, "hsperfdata_*", strconv.Itoa(pid)))
		for _, file := range files {
			// An older file is that of a killed JVM which had the same id.
			if info, err := os.Stat(file); err != nil || info.ModTime().Before(started.Add(-2*time.Second)) {
				continue
			}
			data, _ := os.ReadFile(file)
			return heapSettings(parseCounters(data))
		}
	}
	return nil
}

// collectors gives each collector by a word in the name of its policy or of its first phase.
var collectors = [][2]string{
	{"Shenandoah", "Shenandoah"}, {"GarbageFirst", "G1"}, {"G1", "G1"}, {"ParScav", "Parallel"},
	{"Copy", "Serial"}, {"ZGC", "ZGC"}, {"Z concurrent", "ZGC"},
}

func heapSettings(counters map[string]string) map[string]string {
	names := counters["sun.gc.policy.name"] + counters["sun.gc.collector.0.name"] + counters["sun.gc.collector.2.name"]
	for _, c := range collectors {
		if !strings.Contains(names, c[0]) {
			continue
		}
		young, old := atoi(counters["sun.gc.generation.0.maxCapacity"]), atoi(counters["sun.gc.generation.1.maxCapacity"])
		heap := max(young, old) // either generation may take all of a heap of regions
		if c[1] == "Serial" || c[1] == "Parallel" {
			heap = young + old
		}
		return map[string]string{"collector": c[1], "heap": place.Megabytes(heap)}
	}
	return nil
}

// parseCounters reads an hsperfdata file, version 2.
func parseCounters(data []byte) map[string]string {
	const prologue, entryHeader = 32, 20
	if len(data) < prologue || binary.BigEndian.Uint32(data) != 0xcafec0c0 {
		return nil
	}
	var order binary.ByteOrder = binary.BigEndian
	if data[4] == 1 {
		order = binary.LittleEndian
	}
	from := func(b []byte, offset uint32) []byte { return b[min(uint64(offset), uint64(len(b))):] }
	text := func(b []byte) string {
		before, _, _ := bytes.Cut(b, []byte{0})
		return string(before)
	}
	counters := map[string]string{}
	for rest := from(data, order.Uint32(data[24:])); len(rest) >= entryHeader; {
		length := order.Uint32(rest)
		if length < entryHeader || uint64(length) > uint64(len(rest)) {
			break
		}
		entry := rest[:length]
		name, value := text(from(entry, order.Uint32(entry[4:]))), from(entry, order.Uint32(entry[16:]))
		switch kind := entry[12]; {
		case kind == 'B':
			counters[name] = text(value)
		case kind == 'J' && len(value) >= 8:
			counters[name] = fmt.Sprint(int64(order.Uint64(value)))
		}
		rest = rest[length:]
	}
	return counters
}
