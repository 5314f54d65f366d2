package chart

import "fmt"

// Bars compares values by length, from zero.
type Bars struct {
	Title, Note string
	Bars        []Bar
}

// Bar is one value, with its interval if High is above Low.
type Bar struct {
	Label string
	// Text is the value as people read it.
	Text             string
	Color            int
	Value, Low, High float64
	// Void is true for a number that can't be trusted.
	Void bool
}

// Name is the title and every value.
func (b Bars) Name() string {
	name := b.Title + ":"
	for _, bar := range b.Bars {
		name += " " + bar.Label + " " + bar.Text + ";"
	}
	return name[:len(name)-1]
}

func (b Bars) draw(c *canvas) {
	c.heading(b.Title, b.Note)
	var left, texts float64
	var values extent
	for _, bar := range b.Bars {
		left = max(left, min(textWidth(bar.Label), 120)+8)
		texts = max(texts, textWidth(bar.Text)+8)
		values.add(max(bar.Value, min(bar.High, bar.Value*1.25)))
	}
	s := scale{high: max(values.high, 1e-12)}
	x := func(v float64) float64 { return left + s.share(v)*(width-left-texts) }
	top := c.y
	for _, bar := range b.Bars {
		class, end := "bar ", x(bar.Value)
		if bar.Void {
			class = "bar hollow void "
		}
		c.text("label", 0, c.y+14, clip(bar.Label, 120))
		c.rect(class+ColorClass(bar.Color), left, c.y+3, max(end-left, 1), 14)
		if bar.High > bar.Low {
			end = x(bar.High)
			tip := "m0-3v6"
			if bar.High > s.high {
				tip = "m-4-3l4 3l-4 3" // an arrow, since it runs on past the scale
			}
			fmt.Fprintf(c, `<path class="error" d="M%s %sv6m0-3H%s%s"/>`, num(x(bar.Low)), num(c.y+7), num(end), tip)
		}
		c.text("label", end+6, c.y+14, bar.Text)
		c.y += 21
	}
	c.line("axis", left, top, left, c.y)
}
