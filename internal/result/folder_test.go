package result

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func written(t *testing.T, format int) string {
	dir := t.TempDir()
	f, err := Create(dir)
	must(t, err)
	must(t, f.Save(&Record{Run: Run{Format: format}}))
	must(t, f.Append(Trial{Subject: "a", Params: Params{{"v", "1.10"}, {"n", "7"}}}, Trial{Subject: "b"}))
	must(t, f.Close())
	return dir
}

func TestATrialThatIsTornAnywhereCostsOnlyItself(t *testing.T) {
	dir := written(t, Format)
	path := filepath.Join(dir, TrialsFile)
	whole, _ := os.ReadFile(path)
	for cut := strings.IndexByte(string(whole), '\n') + 2; cut < len(whole); cut += 7 {
		must(t, os.WriteFile(path, whole[:cut], 0o600))
		f, record, err := Reopen(dir)
		must(t, err)
		if len(record.Trials) != 1 || !record.Torn {
			t.Fatalf("cut at %d: %+v", cut, record)
		}
		must(t, f.Append(Trial{Subject: "c"}))
		must(t, f.Close())
		record, err = Read(dir)
		must(t, err)
		if len(record.Trials) != 2 || record.Torn || record.Trials[0].Params.String() != "v=1.10 n=7" {
			t.Fatalf("cut at %d, then appended: %+v", cut, record)
		}
	}
}

func TestDamageBeforeTheLastLineIsNamed(t *testing.T) {
	dir := written(t, Format)
	must(t, os.WriteFile(filepath.Join(dir, TrialsFile), []byte("{}\n{oops\n{}\n"), 0o600))
	_, err := Read(dir)
	wantError(t, err, "trials.jsonl:2")
}

func TestNothingIsOverwritten(t *testing.T) {
	_, err := Create(written(t, Format))
	wantError(t, err, "already holds results")

	other := t.TempDir()
	must(t, os.WriteFile(filepath.Join(other, "report.md"), nil, 0o600))
	_, err = Create(other)
	wantError(t, err, "is not empty")
}

func TestOneRunAtATime(t *testing.T) {
	dir := t.TempDir()
	f, err := Create(dir)
	must(t, err)
	defer f.Close()
	_, err = Create(dir)
	wantError(t, err, "another run is writing")
	_, _, err = Reopen(dir)
	wantError(t, err, "another run is writing")
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	_, err := Read(written(t, Format+1))
	wantError(t, err, "format 2")
}
