package k6load

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"abreast/internal/result"
)

// options is the part of a script's options that decides how it is run.
type options struct {
	VUs                 int
	NoSetup, NoTeardown bool
	TeardownTimeout     string
	Stages              []struct {
		Duration string
		Target   int
	}
	Scenarios  map[string]struct{ Executor string }
	Thresholds map[string]json.RawMessage
}

func (job Job) inspect(ctx context.Context) (*options, error) {
	out, err := job.output(ctx, "inspect")
	if err != nil {
		return nil, err
	}
	opts := options{TeardownTimeout: "60s"} // k6's default
	if err := json.Unmarshal(out, &opts); err != nil {
		return nil, fmt.Errorf("what k6 inspect printed is not JSON (%w): use k6 1.0 or later", err)
	}
	return &opts, nil
}

// lasting gives the arguments that make the script run for a length of time.
func (o *options) lasting(length time.Duration) []string {
	if length == 0 || len(o.Scenarios) > 0 {
		return nil
	}
	var total time.Duration
	lengths := make([]time.Duration, len(o.Stages))
	for i, stage := range o.Stages {
		lengths[i], _ = time.ParseDuration(stage.Duration) // k6 wrote it, from a time.Duration
		total += lengths[i]
	}
	if total == 0 {
		// k6 refuses less than a second.
		return []string{"--duration", max(length, time.Second).String()}
	}
	var args []string
	for i, stage := range o.Stages {
		scaled := time.Duration(float64(lengths[i]) * float64(length) / float64(total))
		args = append(args, "--stage", fmt.Sprintf("%dms:%d", scaled.Milliseconds(), stage.Target))
	}
	return args
}

func (o *options) hasRate() bool {
	for _, scenario := range o.Scenarios {
		if strings.HasSuffix(scenario.Executor, "-arrival-rate") {
			return true
		}
	}
	return false
}

// readThresholds reads the thresholds' outcomes from k6's summary, where true marks one that was crossed.
func readThresholds(path string, wanted bool) ([]result.ScriptThreshold, error) {
	if !wanted {
		return nil, nil
	}
	var summary struct {
		Metrics map[string]struct{ Thresholds map[string]bool }
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &summary)
	}
	if err != nil {
		return nil, fmt.Errorf("k6 left no summary of its thresholds (%w): unset K6_NO_SUMMARY and K6_SUMMARY_MODE", err)
	}
	var thresholds []result.ScriptThreshold
	for name, metric := range summary.Metrics {
		for text, crossed := range metric.Thresholds {
			thresholds = append(thresholds, result.ScriptThreshold{Text: withoutURLs(name) + ": " + text, Held: !crossed})
		}
	}
	slices.SortFunc(thresholds, func(a, b result.ScriptThreshold) int { return strings.Compare(a.Text, b.Text) })
	return thresholds, nil
}
