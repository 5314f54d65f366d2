package main

import (
	"fmt"
	"log"
	"slices"
	"strings"
)

// table is a Markdown table.
type table struct{ lines []string }

func newTable(heads ...string) *table {
	return &table{[]string{line(heads), line(slices.Repeat([]string{"---"}, len(heads)))}}
}

// add also logs the row, so that an experiment cut short still shows what it measured.
func (t *table) add(cells ...string) {
	t.lines = append(t.lines, line(cells))
	log.Print(line(cells))
}

func line(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }

func (t *table) String() string { return strings.Join(t.lines, "\n") + "\n" }

func outOf(n, all int) string { return fmt.Sprintf("%d of %d", n, all) }

// median is 0 for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
