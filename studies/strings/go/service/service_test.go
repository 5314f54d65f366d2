package service

import (
	"slices"
	"testing"
	"unicode/utf8"
)

func TestKnownSums(t *testing.T) {
	s := New(Settings{WorkFactor: 10}, "test")
	for _, tc := range []struct {
		answer      Answer
		hash, score uint32
	}{
		{s.Generated("7"), 2951479431, 4049120572},
		{s.Generated("128"), 2900396599, 1469761045},
		{s.Generated("2048"), 1867658447, 1385379882},
		{s.Generated("8192"), 305726917, 2490813333},
		{s.Strings("a😀b"), 3024268676, 2376617155},
		{s.Strings("straße"), 2285851341, 617461329},
	} {
		got, ok := tc.answer.Body.(*result)
		if !ok {
			t.Fatalf("got %v, want a result", tc.answer)
		}
		if got.Hash != tc.hash || got.WorkScore != tc.score {
			t.Errorf("%.10s: got %d and %d, want %d and %d", got.Input, got.Hash, got.WorkScore, tc.hash, tc.score)
		}
	}
}

func TestSizeBounds(t *testing.T) {
	s := New(Settings{WorkFactor: 1}, "test")
	for size, want := range map[string]int{"1": 200, "65536": 200, "0": 400, "-1": 400, "65537": 400, "ten": 400} {
		if got := s.Generated(size).Status; got != want {
			t.Errorf("size %s: got status %d, want %d", size, got, want)
		}
	}
}

func TestReadSettings(t *testing.T) {
	env := map[string]string{"PORT": "9000"}
	getenv := func(name string) string { return env[name] }
	want := Settings{Addr: "127.0.0.1:9000", WorkFactor: 1}
	if got, err := ReadSettings(getenv); err != nil || got != want {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}
	env["WORK_FACTOR"] = "0"
	if _, err := ReadSettings(getenv); err == nil {
		t.Error("a work factor of 0 was accepted")
	}
}

func FuzzReverse(f *testing.F) {
	for _, seed := range []string{"", "Helidon", "a😀b", "straße", "日本語"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if !utf8.ValidString(s) {
			t.Skip()
		}
		want := []rune(s)
		slices.Reverse(want)
		if got := string(reverse(s)); got != string(want) {
			t.Errorf("reverse(%q) = %q, want %q", s, got, string(want))
		}
	})
}
