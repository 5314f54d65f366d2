package k6load

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"abreast/internal/result"
)

// tally adds up k6's samples as they come, in memory that does not grow with them.
type tally struct {
	load           result.Load
	passed, failed int64
	trends         map[string]*trend
	series         series
	// first and last bound the iterations and their requests.
	first, last time.Time
	dropped     int64
	// stop is called, unless nil, once the load has lasted for limit.
	limit time.Duration
	stop  func()
}

type trend struct {
	sum, count float64
	isTime     bool
}

func newTally() *tally {
	return &tally{trends: map[string]*trend{}, load: result.Load{Figures: result.Figures{Statuses: map[int]int64{}}}}
}

// unused lists k6's own metrics that a load has no place for.
var unused = []string{"http_reqs", "http_req_failed", "http_req_blocked", "http_req_sending", "http_req_waiting", "http_req_receiving", "data_sent", "group_duration"}

// read takes one line of k6's JSON output. Other lines, such as those of the summary, are passed over.
func (t *tally) read(line []byte) {
	// Most lines are of no use, and their start tells.
	if rest, ok := bytes.CutPrefix(line, []byte(`{"metric":"`)); ok {
		if name, _, _ := bytes.Cut(rest, []byte(`"`)); slices.Contains(unused, string(name)) {
			return
		}
	}
	sample := gjson.ParseBytes(line)
	name, data := sample.Get("metric").Str, sample.Get("data")
	switch sample.Get("type").Str {
	case "Metric":
		own := strings.HasPrefix(name, "http_req_") || name == "iteration_duration" || slices.Contains(unused, name)
		if data.Get("type").Str == "trend" && !own {
			t.trends[name] = &trend{isTime: data.Get("contains").Str == "time"}
		}
	case "Point":
		tags := data.Get("tags")
		if group := tags.Get("group").Str + "::"; !strings.HasPrefix(group, "::setup::") && !strings.HasPrefix(group, "::teardown::") {
			t.point(name, data, tags)
		}
	}
}

func (t *tally) point(name string, data, tags gjson.Result) {
	value := data.Get("value").Num
	took := time.Duration(value * float64(time.Millisecond))
	switch name {
	case "http_req_duration":
		t.request(t.cover(data, took), took, tags)
	case "http_req_connecting":
		if took > 0 {
			t.load.Connect.Record(took)
			t.load.Connections.Opened++
		}
	case "http_req_tls_handshaking":
		if took > 0 {
			t.load.TLS.Record(took)
		}
	case "iteration_duration":
		t.cover(data, took)
	case "iterations":
		t.load.Iterations += int64(value)
	case "dropped_iterations":
		t.dropped += int64(value)
	case "data_received":
		t.load.Bytes += int64(value)
	case "vus":
		t.load.Connections.Planned = max(t.load.Connections.Planned, int(value))
		if at := data.Get("time").Time(); !t.first.IsZero() {
			t.series.at(at).Connections = int(value)
			t.watch(at)
		}
	case "checks":
		if value != 0 {
			t.passed++
		} else {
			t.failed++
			t.sample(result.Sample{Kind: "check", Problem: fmt.Sprintf("the check %.200q failed", withoutURLs(tags.Get("check").Str))})
		}
	default:
		if custom := t.trends[name]; custom != nil {
			custom.sum += value
			custom.count++
		}
	}
}

// cover widens the load's time to hold a sample, and returns the sample's end.
func (t *tally) cover(data gjson.Result, took time.Duration) time.Time {
	end := data.Get("time").Time()
	if start := end.Add(-took); t.first.IsZero() || start.Before(t.first) {
		t.first = start
	}
	if end.After(t.last) {
		t.last = end
	}
	t.watch(end)
	return end
}

func (t *tally) watch(now time.Time) {
	if t.stop != nil && now.Sub(t.first) >= t.limit {
		t.stop()
	}
}

func (t *tally) request(end time.Time, took time.Duration, tags gjson.Result) {
	status, code := int(tags.Get("status").Int()), int(tags.Get("error_code").Int())
	right := status >= 200 && status < 400 // k6's own rule, for a script that turned the tag off
	if expected := tags.Get("expected_response"); expected.Exists() {
		right = expected.Bool()
	}
	if status > 0 {
		t.load.Statuses[status]++
	}
	stretch := t.series.at(end)
	if right {
		t.load.OK++
		stretch.OK++
	} else {
		kind, counter, problem := t.classify(status, code)
		*counter++
		stretch.Failed++
		t.sample(result.Sample{Kind: kind, Request: tags.Get("method").Str, Problem: problem})
		if kind == "connect" {
			return
		}
	}
	t.load.Latency.Record(took)
	stretch.latency.Record(took)
}

// classify goes by k6's error codes, since its error texts hold URLs.
func (t *tally) classify(status, code int) (kind string, counter *int64, problem string) {
	failed, coded := &t.load.Failed, fmt.Sprintf(" (k6's error code %d)", code)
	switch {
	case code == 1050:
		return "timeout", &failed.Timeout, "no answer in time" + coded
	case code/100 == 11 || code/10 == 121 || code/100 == 13:
		return "connect", &failed.Connect, "no connection" + coded
	case code/100 == 16 || code/100 == 17:
		return "protocol", &failed.Protocol, "an answer that could not be read" + coded
	case status > 0:
		return "status", &failed.Status, fmt.Sprintf("status %d, which the script does not expect", status)
	}
	return "io", &failed.IO, "the request failed" + coded
}

func (t *tally) sample(s result.Sample) {
	s.Request = strings.TrimSpace(s.Request + " (k6)")
	if len(t.load.Samples) < result.MaxSamples && !slices.Contains(t.load.Samples, s) {
		t.load.Samples = append(t.load.Samples, s)
	}
}

// addExceptions counts an iteration that threw as a failed check. k6 itself counts it as nothing.
func (t *tally) addExceptions(count int64, first string) {
	if t.failed += count; count > 0 {
		t.sample(result.Sample{Kind: "check", Problem: "an iteration threw " + first})
	}
}

func (t *tally) finish(cpu time.Duration, cores int, paced bool) *result.Load {
	load := &t.load
	load.Seconds = t.last.Sub(t.first).Seconds()
	load.Connections.Planned = max(load.Connections.Planned, 1) // k6 counts its users once a second
	load.Series = t.series.points(t.first, t.last, load.Connections.Planned)
	available := load.Seconds * float64(cores)
	load.Generator = result.Generator{CPUSeconds: cpu.Seconds(), Loops: cores, Cores: cores, IdleSeconds: max(available-cpu.Seconds(), 0)}
	if planned := load.Iterations + t.dropped; paced && load.Seconds > 0 {
		load.Pace = &result.Pace{Rate: float64(planned) / load.Seconds, Planned: planned, Started: load.Iterations, Waited: t.dropped}
	}
	return load
}

func (t *tally) script() *result.Script {
	script := &result.Script{ChecksPassed: t.passed, ChecksFailed: t.failed}
	for _, name := range slices.Sorted(maps.Keys(t.trends)) {
		if custom := t.trends[name]; custom.count > 0 {
			script.Trends = append(script.Trends, result.Trend{Name: name, Mean: custom.sum / custom.count, Time: custom.isTime})
		}
	}
	return script
}
