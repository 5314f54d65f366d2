// Package chart draws SVG that needs no script and no network. Every chart is as wide as a phone,
// so that a page can set several side by side and none has to shrink.
package chart

import (
	_ "embed" // for the style sheet
	"fmt"
	"html"
	"strconv"
	"strings"

	"abreast/internal/report/printable"
)

// Style is the style sheet that charts need. A page that holds charts includes it once.
//
//go:embed chart.css
var Style string

// Colors is the number of series colours, which Style calls s0, s1 and so on. They are Okabe and
// Ito's, and each has a marker of its own, so no chart rests on colour alone.
const Colors = 8

// Sizes are in SVG units.
const (
	width     = 360.0
	narrowest = 4.0  // of the characters of the 11-unit font
	bold      = 1.15 // how much wider bold type is
	lineStep  = 15.0
)

// Chart is anything that this package can draw.
type Chart interface {
	// Name says what the chart shows, for those who can't see it.
	Name() string
	draw(c *canvas)
}

// Inline draws a chart for a page that includes Style.
func Inline(chart Chart) string { return render(chart, "") }

// File draws a chart as a file of its own.
func File(chart Chart) []byte {
	return []byte(render(chart, "<style>"+Style+`</style><rect class="paper" width="100%" height="100%" rx="6"/>`) + "\n")
}

func render(chart Chart, prelude string) string {
	var c canvas
	chart.draw(&c)
	const pad = 8
	w, h := num(width+2*pad), num(c.y+2*pad)
	return `<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" aria-label="` + escape(chart.Name()) +
		`" width="` + w + `" height="` + h + `" viewBox="0 0 ` + w + " " + h + `">` + prelude +
		`<g transform="translate(` + num(pad) + " " + num(pad) + `)">` + c.String() + "</g></svg>"
}

// canvas collects shapes, from the top down. y is the first free line.
type canvas struct {
	strings.Builder
	y float64
}

func num(v float64) string {
	return strings.TrimSuffix(strconv.FormatFloat(v, 'f', 1, 64), ".0")
}

func escape(text string) string { return html.EscapeString(printable.Line(text)) }

// textWidth is about what a text takes in DejaVu Sans, the widest font that a reader is likely to have.
func textWidth(text string) float64 {
	sum := 0.0
	for _, r := range printable.Line(text) {
		switch {
		case strings.ContainsRune(" ijlftr.,:;'!|/()[]-I", r):
			sum += narrowest
		case r > 0x52F || strings.ContainsRune("mwMW%@", r):
			sum += 11.3
		case r >= 'a' && r <= 'z':
			sum += 6.7
		case r >= '0' && r <= '9':
			sum += 7
		default:
			sum += 9
		}
	}
	return sum
}

// clip shortens a text to fit a width. It keeps both ends, where names tend to differ.
func clip(text string, room float64) string {
	if textWidth(text) <= room+0.01 {
		return text
	}
	runes := []rune(text)
	for keep := min(len(runes), int(room/narrowest)) - 1; keep > 0; keep-- {
		if short := string(runes[:(keep+1)/2]) + "…" + string(runes[len(runes)-keep/2:]); textWidth(short) <= room {
			return short
		}
	}
	return "…"
}

func (c *canvas) text(class string, x, y float64, text string) {
	fmt.Fprintf(c, `<text class="%s" x="%s" y="%s">%s</text>`, class, num(x), num(y), escape(text))
}

func (c *canvas) line(class string, x1, y1, x2, y2 float64) {
	fmt.Fprintf(c, `<path class="%s" d="M%s %sL%s %s"/>`, class, num(x1), num(y1), num(x2), num(y2))
}

func (c *canvas) rect(class string, x, y, w, h float64) {
	fmt.Fprintf(c, `<rect class="%s" x="%s" y="%s" width="%s" height="%s"/>`, class, num(x), num(y), num(w), num(h))
}

// heading writes the title and, under it, the note.
func (c *canvas) heading(title, note string) {
	c.text("title", 0, c.y+12, clip(title, width/bold*11/13))
	c.y += lineStep + 3
	if note != "" {
		c.text("soft", 0, c.y+10, clip(note, width))
		c.y += lineStep
	}
	c.y += 4
}

// markers are paths from a point, one for each colour.
var markers = [Colors]string{
	"m-3.4 0a3.4 3.4 0 1 0 6.8 0a3.4 3.4 0 1 0-6.8 0",
	"m-3-3h6v6h-6z",
	"m0-4.2l4 7.2h-8z",
	"m0-4.4l4.4 4.4l-4.4 4.4l-4.4-4.4z",
	"m0 4.2l4-7.2h-8z",
	"m-1.3-4h2.6v2.7h2.7v2.6h-2.7v2.7h-2.6v-2.7h-2.7v-2.6h2.7z",
	"m4.2 0l-7.2 4v-8z",
	"m-4.2 0l7.2 4v-8z",
}

// ColorClass is the class that gives a series its colour.
func ColorClass(series int) string { return "s" + strconv.Itoa(series%Colors) }

// marker is hollow for a number that can't be trusted. Past the last colour, shapes shift by one.
func (c *canvas) marker(series int, x, y float64, hollow bool) {
	class := "mark "
	if hollow {
		class = "mark hollow "
	}
	fmt.Fprintf(c, `<path class="%s" d="M%s %s%s"/>`, class+ColorClass(series), num(x), num(y), markers[(series+series/Colors)%Colors])
}

// Key draws the marker of a series alone, to stand before its name in a page.
func Key(series int) string {
	var c canvas
	c.marker(series, 5, 5, false)
	return `<svg class="chart key" aria-hidden="true" viewBox="0 0 10 10">` + c.String() + "</svg>"
}
