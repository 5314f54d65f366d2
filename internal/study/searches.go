package study

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Search turns a plan's workloads into capacity searches, in which each rate is tried for the given time.
// The thresholds, if there are any, replace each workload's own. A workload that another names in `after`
// stays as it is, and Kafka drains and k6 scripts are left out.
func (p *Plan) Search(thresholds []Threshold, try time.Duration) error {
	all := slices.Concat(p.Cells...)
	isReused := func(name string) bool { return slices.ContainsFunc(all, func(c *Cell) bool { return c.After == name }) }
	if p.Cells = slices.DeleteFunc(p.Cells, func(cells []*Cell) bool { return cells[0].Mix == nil && !isReused(cells[0].Name) }); len(p.Cells) == 0 {
		return errors.New("only a workload of requests has a rate to size for: choose one with --workloads")
	}
	var noErrors Threshold
	if err := noErrors.Set("errors < 1%"); err != nil {
		return err
	}
	for _, c := range slices.Concat(p.Cells...) {
		if isReused(c.Name) {
			continue
		}
		c.dropPhases()
		if len(thresholds) > 0 {
			c.Thresholds = thresholds
		}
		if len(c.Thresholds) == 0 {
			return fmt.Errorf("the workload %s has no thresholds that the rate must hold: add one, as in --threshold 'p99 < 100ms'", c.Name)
		}
		if i := slices.IndexFunc(c.Thresholds, func(t Threshold) bool { return t.Step != "" && !slices.Contains(c.StepNames(), t.Step) }); i >= 0 {
			return fmt.Errorf("--threshold: %s has no step %q: %s", c.Name, c.Thresholds[i].Step, Suggest(c.Thresholds[i].Step, c.StepNames()))
		}
		if !slices.ContainsFunc(c.Thresholds, func(t Threshold) bool { return t.Metric == noErrors.Metric && t.Step == "" }) {
			c.Thresholds = append(slices.Clip(c.Thresholds), noErrors)
		}
		if c.Duration == 0 || c.AnyDuration {
			c.Duration = Duration(try)
		}
		if c.Cold {
			c.Warmup = Warmup{Max: DefaultWarmupMax}
		}
		if c.Capacity == nil {
			c.Capacity = &Capacity{}
		}
		c.Rate, c.Iterations, c.Stages, c.Until, c.Cold, c.AnyDuration = 0, 0, nil, "", false, false
	}
	p.Judge, p.Gate = []string{"throughput"}, nil
	return nil
}
