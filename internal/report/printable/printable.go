// Package printable keeps control characters in users' text out of reports.
package printable

import (
	"strings"
	"unicode"
)

// Line makes a text safe for one line of a terminal or a file. White space becomes a space, and any
// other control character, or one that reverses the text's direction, becomes U+FFFD.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= ' ' && r <= '~':
			return r
		case r == '\t' || r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == 0xFFFE || r == 0xFFFF:
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
