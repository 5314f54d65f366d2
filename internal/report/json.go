package report

import (
	"encoding/json"
	"io"
)

func writeJSON(w io.Writer, in Input) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(in.Summary)
}
