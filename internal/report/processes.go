package report

import (
	"maps"
	"slices"

	"abreast/internal/number"
	"abreast/internal/report/doc"
	"abreast/internal/result"
	"abreast/internal/stats"
)

// processTable shows apart the processes of the subjects that have several. It is nil where none has.
func (v *view) processTable(w *workload) []doc.Block {
	table := doc.Table{Columns: []doc.Column{
		{Cell: plainCell("subject"), Label: true}, {Cell: plainCell("process"), Label: true}, {Cell: plainCell("CPU per request")}, {Cell: plainCell("memory")},
	}}
	for _, params := range w.cells {
		for _, subject := range w.subjects {
			cpu, memory := map[string]stats.Sample{}, map[string]stats.Sample{}
			for _, t := range v.trials[trialKey{w.Name, params.String(), subject}] {
				whole, known := result.MetricNamed("cpu_per_request").OfTrial(t)
				if !known || t.Counters == nil || t.Counters.CPUSeconds == 0 {
					continue
				}
				for name, bytes := range t.Counters.ProcessBytes {
					cpu[name] = append(cpu[name], whole*t.Counters.Processes[name]/t.Counters.CPUSeconds)
					memory[name] = append(memory[name], float64(bytes))
				}
			}
			for _, name := range slices.Sorted(maps.Keys(cpu)) {
				table.Rows = append(table.Rows, doc.Row{Group: params.String(), Cells: []doc.Cell{
					plainCell(subject), plainCell(name), plainCell(number.Format(cpu[name].Mean(), "µs")), plainCell(number.Format(memory[name].Mean(), "bytes")),
				}})
			}
		}
	}
	if table.Rows == nil {
		return nil
	}
	return []doc.Block{doc.Line{}, table}
}
