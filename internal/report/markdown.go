package report

import (
	"fmt"
	"io"

	"abreast/internal/report/chart"
	"abreast/internal/report/doc"
)

func writeMarkdown(w io.Writer, in Input) error {
	_, err := io.WriteString(w, doc.Markdown(newView(in).page(), nil))
	return err
}

// markdownFiles gives report.md and its charts. Those are numbered, so no user's text gets into a path.
func markdownFiles(blocks []doc.Block) map[string][]byte {
	files := map[string][]byte{}
	text := doc.Markdown(blocks, func(c chart.Chart) string {
		path := fmt.Sprintf("charts/%03d.svg", len(files)+1)
		files[path] = chart.File(c)
		return path
	})
	files["report.md"] = []byte(text)
	return files
}
