package httpload

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"abreast/internal/httpload/http1"
)

// maxCookies bounds a jar, against a server that names a new cookie in every answer.
const maxCookies = 64

// jar holds one user's cookies. There is only one server, so Domain and Secure do not count.
type jar []cookie

type cookie struct{ name, value, path []byte }

// update takes in an answer's Set-Cookie headers.
func (j *jar) update(head []byte) {
	for line, rest, found := http1.Header(head, "set-cookie"); found; line, rest, found = http1.Header(rest, "set-cookie") {
		pair, attributes, _ := bytes.Cut(line, []byte(";"))
		if name, value, ok := cutPair(pair); ok && len(name) > 0 {
			path, expired := readAttributes(attributes)
			j.set(name, value, path, expired)
		}
	}
}

func cutPair(pair []byte) (name, value []byte, ok bool) {
	name, value, ok = bytes.Cut(pair, []byte("="))
	return bytes.TrimSpace(name), bytes.TrimSpace(value), ok
}

// readAttributes gives the path without a final slash, so that "/" and no path at all are both empty.
func readAttributes(attributes []byte) (path []byte, expired bool) {
	var maxAge, expires []byte
	for len(attributes) > 0 {
		var pair []byte
		pair, attributes, _ = bytes.Cut(attributes, []byte(";"))
		switch name, value, _ := cutPair(pair); {
		case http1.Is(name, "path") && bytes.HasPrefix(value, []byte("/")):
			path = bytes.TrimSuffix(value, []byte("/"))
		case http1.Is(name, "max-age") && isInteger(value):
			maxAge = value
		case http1.Is(name, "expires"):
			expires = value
		}
	}
	if len(maxAge) > 0 {
		return path, maxAge[0] == '-' || len(bytes.TrimLeft(maxAge, "0")) == 0
	}
	if len(expires) == 0 {
		return path, false
	}
	at, dated := cookieDate(view(expires))
	return path, dated && at.Before(time.Now())
}

func isInteger(text []byte) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	return len(digits) > 0 && len(bytes.TrimLeft(digits, "0123456789")) == 0
}

// cookieDate tells a date's parts by their shapes, as in RFC 6265, section 5.1.1, since servers
// write them in many layouts. The zone is always UTC.
func cookieDate(text string) (at time.Time, ok bool) {
	var month time.Month
	day, year, timed := 0, -1, false
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != ':' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		switch {
		case part[0]-'0' > 9:
			month = cmp.Or(month, monthNamed(part))
		case strings.Contains(part, ":"):
			if clock, err := time.Parse("15:4:5", part); err == nil && !timed {
				at, timed = clock, true
			}
		case day == 0 && len(part) <= 2:
			day, _ = strconv.Atoi(part)
		case year < 0:
			year, _ = strconv.Atoi(part)
		}
	}
	ok = timed && month > 0 && day > 0 && year >= 0
	if year < 70 {
		year += 2000
	} else if year < 100 {
		year += 1900
	}
	return time.Date(year, month, day, at.Hour(), at.Minute(), at.Second(), 0, time.UTC), ok
}

// monthNamed goes by the first three letters, and is 0 for no month.
func monthNamed(word string) time.Month {
	for month := time.January; month <= time.December && len(word) >= 3; month++ {
		if strings.EqualFold(word[:3], month.String()[:3]) {
			return month
		}
	}
	return 0
}

func (j *jar) set(name, value, path []byte, expired bool) {
	at := slices.IndexFunc(*j, func(c cookie) bool { return bytes.Equal(c.name, name) && bytes.Equal(c.path, path) })
	switch {
	case expired && at >= 0:
		*j = slices.Delete(*j, at, at+1)
	case expired:
	case at >= 0:
		(*j)[at].value = inHeader((*j)[at].value[:0], view(value))
	default:
		if len(*j) == maxCookies {
			*j = slices.Delete(*j, 0, 1)
		}
		*j = append(*j, cookie{inHeader(nil, view(name)), inHeader(nil, view(value)), bytes.Clone(path)})
	}
}

// append adds the cookies for a path to a Cookie header whose value starts at out[start].
func (j jar) append(out []byte, start int, path []byte) []byte {
	for i := range j {
		c := &j[i]
		if rest, ok := bytes.CutPrefix(path, c.path); !ok || len(rest) > 0 && rest[0] != '/' {
			continue
		}
		if len(out) > start {
			out = append(out, "; "...)
		}
		out = append(append(append(out, c.name...), '='), c.value...)
	}
	return out
}
