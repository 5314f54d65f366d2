package report

import (
	"io"

	"abreast/internal/report/doc"
)

func writeHTML(w io.Writer, in Input) error {
	v := newView(in)
	_, err := io.WriteString(w, doc.HTML(v.title(), v.page()))
	return err
}
