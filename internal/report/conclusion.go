package report

import (
	"encoding/json"
	"io"

	"abreast/internal/report/doc"
)

// Conclusion is the report of a command that takes several runs to answer one question.
type Conclusion struct {
	// name is the command's, and value what its JSON holds.
	name   string
	value  any
	blocks []doc.Block
}

// Write prints the conclusion as JSON, or as text for a terminal of some width, which is 0 where it is unknown.
func (c Conclusion) Write(w io.Writer, asJSON bool, width int, color bool) error {
	if asJSON {
		return writeIndented(w, c.value)
	}
	_, err := io.WriteString(w, doc.Text(c.blocks, textWidth(width), color))
	return err
}

// Files gives the conclusion as JSON and as Markdown, by the files' names.
func (c Conclusion) Files() (map[string][]byte, error) {
	data, err := json.MarshalIndent(c.value, "", "  ")
	return map[string][]byte{c.name + ".json": append(data, '\n'), c.name + ".md": []byte(doc.Markdown(c.blocks, nil))}, err
}
