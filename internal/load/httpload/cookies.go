package httpload

import (
	"bytes"
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"abreast/internal/load/httpload/http1"
)

// maxCookies bounds a jar, against a server that names a new cookie in every response.
const maxCookies = 64

// jar holds one user's cookies by RFC 6265, in the order in which they are sent.
type jar []cookie

type cookie struct {
	name, value, path, domain []byte
	// subdomains is set for a cookie with a Domain attribute.
	subdomains, secure bool
	expires            int64 // in Unix nanoseconds
}

func (j jar) clone() (own jar) {
	for _, c := range j {
		c.name, c.value, c.path, c.domain = bytes.Clone(c.name), bytes.Clone(c.value), bytes.Clone(c.path), bytes.Clone(c.domain)
		own = append(own, c)
	}
	return own
}

// site is where a request goes, as far as cookies care.
type site struct {
	// host is that of the Host header. It is empty if that varies, and then matches every cookie.
	host string
	// secure is true for TLS, and as in browsers for loopback. numeric is true for an IP address.
	secure, numeric bool
}

func newSite(hostHeader text, t *target) site {
	address, _ := netip.ParseAddr(t.name)
	s := site{secure: t.tls != nil || address.IsLoopback() || strings.HasSuffix("."+t.name, ".localhost")}
	if host, fixed := hostHeader.constant(); fixed {
		s.host = strings.ToLower(strings.TrimSuffix((&url.URL{Host: string(host)}).Hostname(), "."))
		_, err := netip.ParseAddr(s.host)
		s.numeric = err == nil
	}
	return s
}

// within reports whether the site's host is a domain, or if subdomains count, lies under it.
func (s *site) within(domain string, subdomains bool) bool {
	if s.host == domain || s.host == "" || domain == "" {
		return true
	}
	dot := len(s.host) - len(domain) - 1
	return subdomains && dot >= -1 && strings.EqualFold(s.host[dot+1:], domain) && (dot < 0 || s.host[dot] == '.' && !s.numeric)
}

// receive takes in the Set-Cookie headers of the response to a request for target.
func (j *jar) receive(head []byte, from *site, target []byte, now int64) {
	for line, rest, found := http1.Header(head, "set-cookie"); found; line, rest, found = http1.Header(rest, "set-cookie") {
		pair, attributes, _ := bytes.Cut(line, []byte(";"))
		c, ok := readAttributes(attributes, now), false
		if c.name, c.value, ok = cutPair(pair); !ok || len(c.name) == 0 || !from.within(view(c.domain), true) {
			continue
		}
		if c.path == nil { // it is the request's directory
			path, _, _ := bytes.Cut(target, []byte("?"))
			c.path = path[:min(max(bytes.LastIndexByte(path, '/'), 1), len(path))]
		}
		domain := from.host
		if c.subdomains = len(c.domain) > 0; c.subdomains {
			domain = view(c.domain)
		}
		j.set(c, domain, now)
	}
}

func cutPair(pair []byte) (name, value []byte, ok bool) {
	name, value, ok = bytes.Cut(pair, []byte("="))
	return bytes.TrimSpace(name), bytes.TrimSpace(value), ok
}

// readAttributes gives a cookie with no name and no value. Of two attributes of one name, the last counts.
func readAttributes(attributes []byte, now int64) cookie {
	const longest = 100 * 365 * 24 * time.Hour // which Unix nanoseconds can still hold
	c, aged := cookie{expires: now + int64(longest)}, false
	for len(attributes) > 0 {
		var pair []byte
		pair, attributes, _ = bytes.Cut(attributes, []byte(";"))
		switch name, value, _ := cutPair(pair); {
		case http1.Is(name, "path"):
			if c.path = nil; bytes.HasPrefix(value, []byte("/")) {
				c.path = value
			}
		case http1.Is(name, "domain") && len(value) > 0:
			c.domain = bytes.TrimPrefix(value, []byte("."))
		case http1.Is(name, "secure"):
			c.secure = true
		case http1.Is(name, "max-age") && isInteger(value):
			seconds, _ := strconv.ParseInt(view(value), 10, 64) // out of range, it is the nearest
			c.expires, aged = now+min(max(seconds, 0), int64(longest/time.Second))*int64(time.Second), true
		case http1.Is(name, "expires") && !aged:
			if at, dated := cookieDate(view(value)); dated {
				c.expires = now + int64(min(max(at.Sub(time.Unix(0, now)), 0), longest))
			}
		}
	}
	return c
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

// set stores a copy of a cookie. An expired cookie instead removes the one with its name, path and domain.
func (j *jar) set(c cookie, domain string, now int64) {
	at := slices.IndexFunc(*j, func(old cookie) bool {
		return bytes.Equal(old.name, c.name) && bytes.Equal(old.path, c.path) && strings.EqualFold(view(old.domain), domain)
	})
	switch {
	case c.expires <= now && at >= 0:
		*j = slices.Delete(*j, at, at+1)
	case c.expires <= now:
	case at >= 0:
		old := &(*j)[at]
		old.value, old.subdomains, old.secure, old.expires = inHeader(old.value[:0], view(c.value)), c.subdomains, c.secure, c.expires
	default:
		if len(*j) == maxCookies { // the oldest with the longest path goes, which is the least likely to be a session's
			*j = slices.Delete(*j, 0, 1)
		}
		for at = 0; at < len(*j) && len((*j)[at].path) >= len(c.path); {
			at++
		}
		*j = slices.Insert(*j, at, cookie{
			name: inHeader(nil, view(c.name)), value: inHeader(nil, view(c.value)), path: bytes.Clone(c.path),
			domain: []byte(strings.ToLower(domain)), subdomains: c.subdomains, secure: c.secure, expires: c.expires,
		})
	}
}

// expire drops the cookies whose time has come.
func (j *jar) expire(now int64) {
	for i := len(*j) - 1; i >= 0; i-- {
		if (*j)[i].expires <= now {
			*j = slices.Delete(*j, i, i+1)
		}
	}
}

// append adds the cookies for a site and a path to a Cookie header whose value starts at out[start].
func (j jar) append(out []byte, start int, to *site, path string) []byte {
	for i := range j {
		c := &j[i]
		rest, onPath := strings.CutPrefix(path, view(c.path))
		onPath = onPath && (rest == "" || rest[0] == '/' || c.path[len(c.path)-1] == '/')
		if !onPath || c.secure && !to.secure || !to.within(view(c.domain), c.subdomains) {
			continue
		}
		if len(out) > start {
			out = append(out, "; "...)
		}
		out = append(append(append(out, c.name...), '='), c.value...)
	}
	return out
}
