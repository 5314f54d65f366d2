package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rivo/uniseg"

	"abreast/internal/analysis"
	"abreast/internal/report/printable"
	"abreast/internal/result"
)

var update = flag.Bool("update", false, "write the golden files anew")

func written(t testing.TB, format string, in Input) string {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, format, in); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestGolden(t *testing.T) {
	for file, format := range map[string]string{
		"small.txt": "text", "full.txt": "text", "troubled.txt": "text", "shapes.txt": "text", "bound.txt": "text",
		"small.md": "markdown", "troubled.md": "markdown",
	} {
		got := written(t, format, samples()[strings.TrimSuffix(file, filepath.Ext(file))])
		path := filepath.Join("testdata", file)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s differs; if it should, run go test ./internal/report -run Golden -update:\n%s", path, diff)
		}
	}
}

var notANumber = regexp.MustCompile(`NaN|Inf\b|%!`)

// onlyFigures holds the formats of other tools that have no place for a finding, and leave out what one voids.
var onlyFigures = map[string]bool{"bencher": true, "github-benchmark": true}

func TestEveryFormatOfEverySample(t *testing.T) {
	for name, in := range samples() {
		for _, format := range Formats {
			got := written(t, format, in)
			if found := notANumber.FindString(got); found != "" {
				t.Errorf("%s as %s holds %q", name, format, found)
			}
			if lines := strings.ReplaceAll(got, "\n", ""); format != "json" && printable.Line(lines) != lines {
				t.Errorf("%s as %s holds a control character", name, format)
			}
			for _, f := range in.Summary.Findings {
				if !onlyFigures[format] && (format != "csv" && !strings.Contains(got, f.Code)) {
					t.Errorf("%s as %s loses the finding %s", name, format, f.Code)
				}
			}
		}
	}
}

func TestTextSaysWhatHappened(t *testing.T) {
	for name, want := range map[string]string{
		"interrupted": "interrupted in round 3 of 6", "no-trials": "No trial was finished, so there is no verdict",
		"one-subject": "nothing to compare", "one-round": "One round gives no interval", "two-rounds": "2 rounds", "drifting": paired,
		"diff": "all: go 1.26", "diff-without-record": "not-side-by-side", "diff-with-one-side": "go (old)",
	} {
		if got := written(t, "text", samples()[name]); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", name, want, got)
		}
	}
}

func TestTextFitsItsWidth(t *testing.T) {
	colors := regexp.MustCompile("\x1b\\[[0-9;]+m")
	for name, in := range samples() {
		for in.Width = 40; in.Width <= 120; in.Width += 20 {
			in.Color = false
			plain := written(t, "text", in)
			for line := range strings.Lines(plain) {
				if uniseg.StringWidth(line) > min(in.Width, 100) {
					t.Errorf("%s passes %d columns: %s", name, in.Width, line)
				}
			}
			in.Color = true
			if colored := written(t, "text", in); colored == plain || colors.ReplaceAllString(colored, "") != plain {
				t.Errorf("%s in colour is not the same text with colours", name)
			}
		}
	}
}

// A resumed run measures again the trials that belonged with a lost one.
func TestATrialThatWasRunAgainLeavesNoTrace(t *testing.T) {
	resumed := smallRecord()
	first := makeRecord([]madeUp{{"go", 0.01, 14, 6}}, 1, resumed.Run.Workloads...)
	resumed.Trials = append(first.Trials, resumed.Trials...)
	for _, format := range Formats {
		if written(t, format, inputOf(resumed)) != written(t, format, samples()["small"]) {
			t.Errorf("%s shows the trial that was replaced", format)
		}
	}
}

// The subject that answers wrongly is the fastest by far.
func TestVoidFigureIsNoWin(t *testing.T) {
	in := samples()["troubled"]
	for format, part := range map[string]*regexp.Regexp{
		"text":     regexp.MustCompile(`(?m)^ +fasthttp \[\d\].*$`),
		"markdown": regexp.MustCompile(`(?m)^\| fasthttp \\\[\d.*$`),
		"html":     regexp.MustCompile(`(?m)fasthttp <a class="warn".*$`),
		"csv":      regexp.MustCompile(`(?m)^fasthttp,flow,.*$`),
	} {
		rows := part.FindAllString(written(t, format, in), -1)
		if len(rows) == 0 {
			t.Errorf("%s has no marked row", format)
		}
		for _, row := range rows {
			if strings.Contains(row, "✓") || strings.Contains(row, "better") || !strings.ContainsAny(row, "(") && !strings.Contains(row, ",true,failed-requests") {
				t.Errorf("%s does not show as void: %s", format, row)
			}
		}
	}
}

func TestLeadersThatCannotBeToldApartAreNotCalledEqual(t *testing.T) {
	record := makeRecord([]madeUp{{"a", 1, 14, 6}, {"b", 1, 14, 6}, {"slow", 0.01, 14, 6}}, 4, closed("get"))
	for _, trial := range record.Trials {
		if trial.Subject == "b" && trial.Round%2 == 0 {
			trial.Load.OK *= 2
		}
	}
	text := written(t, "text", inputOf(record))
	if !regexp.MustCompile(`One of (a and b|b and a) is the fastest\.`).MatchString(text) {
		t.Error(text)
	}
}

func TestCellsWithOtherLeadersHaveNoFastestInCommon(t *testing.T) {
	record := makeRecord([]madeUp{{"a", 1, 14, 6}, {"b", 1, 14, 6}, {"c", 1, 14, 6}, {"d", 1, 14, 6}}, 4, closed("warm"), closed("cold"))
	for _, trial := range record.Trials {
		if (trial.Subject < "c") == (trial.Workload == "warm") {
			trial.Load.OK *= 2
		}
	}
	text := strings.Join(strings.Fields(written(t, "text", inputOf(record))), " ")
	if !regexp.MustCompile(`Which is the fastest depends on the load: one of [ab] and [ab] in warm, and one of [cd] and [cd] in cold\.`).MatchString(text) {
		t.Error(text)
	}
}

func TestFilesLinkToTheirCharts(t *testing.T) {
	link := regexp.MustCompile(`\]\((charts/\d+\.svg)\)`)
	for _, name := range []string{"small", "full", "shapes", "markup", "one-subject"} {
		in := samples()[name]
		files, err := Files(in)
		if err != nil {
			t.Fatal(err)
		}
		links := link.FindAllSubmatch(files["report.md"], -1)
		if len(links) == 0 || len(links) != len(files)-3 || len(links) != bytes.Count(files["report.html"], []byte("<figure>")) {
			t.Errorf("%s: %d links, %d files", name, len(links), len(files))
		}
		for _, found := range links {
			if err := checkSVG(files[string(found[1])]); err != nil {
				t.Errorf("%s: %s: %v", name, found[1], err)
			}
		}
		if string(files["summary.json"]) != written(t, "json", in) || string(files["report.html"]) != written(t, "html", in) {
			t.Errorf("%s: a file is unlike its format", name)
		}
		if link.MatchString(written(t, "markdown", in)) {
			t.Errorf("%s: Markdown by itself links to a chart", name)
		}
	}
}

func checkSVG(data []byte) error {
	if !bytes.HasPrefix(data, []byte("<svg ")) {
		return errors.New("not an SVG file")
	}
	for decoder := xml.NewDecoder(bytes.NewReader(data)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if start, ok := token.(xml.StartElement); ok && !slices.Contains([]string{"svg", "style", "g", "rect", "path", "text"}, start.Name.Local) {
			return fmt.Errorf("holds the element %s", start.Name.Local)
		}
	}
}

func TestAShareNearItsTopShowsTheWiderSide(t *testing.T) {
	if got := spread(&analysis.Result{Unit: "share", Value: 0.98, Low: new(0.88), High: new(1.0)}); got != "±10.0" {
		t.Errorf("got %s", got)
	}
}

func TestUnknownFormat(t *testing.T) {
	if err := Write(io.Discard, "pdf", samples()["small"]); err == nil || !strings.Contains(err.Error(), "benchstat") {
		t.Errorf("got %v, want an error that lists the formats", err)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestWriteErrorIsReturned(t *testing.T) {
	for _, format := range Formats {
		if err := Write(fullDisk{}, format, samples()["small"]); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

// BenchmarkReports takes a results folder to every report: it reads the record, analyses it, and
// writes the folder's files and each format. Time and allocated bytes should grow no faster than the matrix.
func BenchmarkReports(b *testing.B) {
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprintf("matrix=%dx", times), func(b *testing.B) {
			dir := saved(b, fullRecord(times))
			b.ReportAllocs()
			for b.Loop() {
				record, err := result.Read(dir)
				if err != nil {
					b.Fatal(err)
				}
				in := inputOf(record)
				if _, err := Files(in); err != nil {
					b.Fatal(err)
				}
				for _, format := range Formats {
					if err := Write(io.Discard, format, in); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}

// saved writes a record to a new results folder.
func saved(t testing.TB, record *result.Record) string {
	t.Helper()
	folder, err := result.Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(folder.Save(record), folder.Append(record.Trials...), folder.Close()); err != nil {
		t.Fatal(err)
	}
	return folder.Dir
}
