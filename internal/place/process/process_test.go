package process

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOnlyOneProgramReplacesItsShell(t *testing.T) {
	for command, want := range map[string]bool{
		"./notes": true, `"$ABREAST" echo --port "${PORT}" 2>&1`: true, "java -Dx=1 -jar a.jar\n": true,
		"A=1 ./notes": false, "a && b": false, "a | b": false, "a &": false, "a\nb": false, "a; b": false,
		"exec ./notes": false, "exit 3": false, ". ./env": false, "(a)": false, "! a": false, ": x": false, "": false,
	} {
		if got := Shell(command)[2] != command; got != want {
			t.Errorf("%q became %q", command, Shell(command)[2])
		}
	}
}

func TestALineIsFoundHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat("noise\n", rapid.IntRange(0, 30000).Draw(t, "lines")) + "is up\r\nlast\n"
		var all bytes.Buffer
		l := &Log{output: &all}
		matched := l.Await(regexp.MustCompile(`^is up$`))
		for rest := []byte(text); len(rest) > 0; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
			l.take(rest[:max(n, len(rest)/8)])
			rest = rest[max(n, len(rest)/8):]
		}
		select {
		case <-matched:
		default:
			t.Fatal("the line was missed")
		}
		if all.String() != text || !strings.HasSuffix(text, l.Tail()+"\n") || len(l.Tail()) < min(len(text)-1, 4000) {
			t.Fatalf("the tail is %q", l.Tail())
		}
	})
}

func FuzzParseCounters(f *testing.F) {
	prologue := "\xca\xfe\xc0\xc0\x01" + strings.Repeat("\x00", 19) + "\x20\x00\x00\x00\x01\x00\x00\x00"
	f.Add([]byte(prologue + "\x20\x00\x00\x00\x14\x00\x00\x00\x00\x00\x00\x00J\x00\x00\x00\x18\x00\x00\x00abc\x00\x07\x00\x00\x00\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if counters := parseCounters(data); len(counters) > len(data)/20 {
			t.Errorf("%d counters in %d bytes", len(counters), len(data))
		}
	})
}
