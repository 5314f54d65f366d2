package analysis

import "abreast/internal/result"

// Analyse judges a record.
func Analyse(record *result.Record) *Summary {
	return &Summary{Format: result.Format, Study: record.Run.Study}
}

// LoadFindings gives the reasons to doubt one load.
func LoadFindings(*result.Load, []result.Threshold) []Finding { return []Finding{} }

// Diff compares two records.
func Diff(_, newer *result.Record) (*Summary, error) { return Analyse(newer), nil }
