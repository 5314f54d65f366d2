package importer

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"abreast/internal/study"
)

type step struct {
	name, method string
	// origin is the scheme, host and port, and target the path and query.
	origin, target string
	headers        []pair
	body           string
	form           []pair
	multipart      []study.Field
	statuses       []string
	wholeBody      *string
	contains       []string
	matches        []string
	// json holds paths, each with its value: a string unless it reads as a number, true, false or null.
	json            []pair
	responseHeaders []pair
	captures        []capture
	think           wait
	follow          bool
	// document and redirected are true if a recording shows a page, or a redirect, as the response.
	document, redirected bool
}

type pair struct{ name, value string }

type capture struct {
	// from is the name in the plan, and name the one in the study.
	from string
	name string
	study.Capture
}

// wait is a time drawn evenly between two bounds.
type wait struct{ min, max time.Duration }

func (w wait) plus(other wait) wait { return wait{w.min + other.min, w.max + other.max} }

var (
	urlPattern   = regexp.MustCompile(`(?is)^(https?)://(?:([^/?#]*)@)?([^/?#]*)([^#]*)`)
	tokenPattern = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	verbPattern  = regexp.MustCompile(`^[A-Z]+(-[A-Z]+)?$`)
)

// setURL sets the step's origin and target, and returns any "user:password" of the URL.
func (s *step) setURL(text string) (user string, err error) {
	m := urlPattern.FindStringSubmatch(text)
	if m == nil {
		return "", errors.New("its URL does not start with http:// or https://")
	}
	if hasReference(m[3]) {
		return "", fmt.Errorf("its host %s holds a variable: write it out", template(m[3]))
	}
	scheme, host := strings.ToLower(m[1]), strings.ToLower(m[3])
	if parsed, err := url.Parse(scheme + "://" + host); err != nil || parsed.Hostname() == "" {
		return "", fmt.Errorf("%q is not a host and port", host)
	}
	s.origin = scheme + "://" + strings.TrimSuffix(host, ":"+study.DefaultPort(scheme))
	s.target = escapeTarget("/" + strings.TrimPrefix(m[4], "/"))
	return m[2], nil
}

func (s *step) addQuery(query string) {
	switch {
	case query == "":
	case strings.Contains(s.target, "?"):
		s.target += "&" + escapeTarget(query)
	default:
		s.target += "?" + escapeTarget(query)
	}
}

// label names a step in a note, without its query, which may hold secrets.
func (s *step) label() string {
	if s.name != "" {
		return `"` + s.name + `"`
	}
	path, _, _ := strings.Cut(s.target, "?")
	return s.method + " " + path
}

func (s *step) headerAt(name string) int {
	return slices.IndexFunc(s.headers, func(h pair) bool { return strings.EqualFold(h.name, name) })
}

func (s *step) header(name string) string {
	if at := s.headerAt(name); at >= 0 {
		return s.headers[at].value
	}
	return ""
}

func (s *step) dropHeader(name string) {
	if at := s.headerAt(name); at >= 0 {
		s.headers = slices.Delete(s.headers, at, at+1)
	}
}

func (s *step) defaultHeader(name, value string) {
	if s.headerAt(name) < 0 && value != "" {
		s.headers = append(s.headers, pair{name, value})
	}
}

// addHeader joins the values of a repeated header, and leaves to the engine those that frame a request.
func (d *draft) addHeader(s *step, name, value string) {
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	lower := strings.ToLower(name)
	switch at := s.headerAt(name); {
	case slices.Contains([]string{"content-length", "transfer-encoding", "connection", "keep-alive", "proxy-connection", "te"}, lower):
	case !tokenPattern.MatchString(name) || strings.ContainsFunc(value, func(r rune) bool { return r > 0 && r < ' ' && r != '\t' || r == 0x7f }):
		d.note("The header %q of %s is left out: HTTP does not allow its name or its value.", name, s.label())
	case at < 0:
		s.headers = append(s.headers, pair{name, value})
	case lower == "cookie":
		s.headers[at].value += "; " + value
	default:
		s.headers[at].value += ", " + value
	}
}

const formType = "application/x-www-form-urlencoded"

// setForm uses a body where the fields' names cannot be a form's keys.
func (s *step) setForm(fields []pair) {
	seen := map[string]bool{}
	for _, field := range fields {
		if seen[field.name] || field.name == "" || hasReference(field.name) {
			s.body = encodeForm(fields)
			s.defaultHeader("Content-Type", formType)
			return
		}
		seen[field.name] = true
	}
	s.form = fields
}

func encodeForm(fields []pair) string {
	parts := make([]string, len(fields))
	for i, field := range fields {
		parts[i] = escapeQuery(field.name) + "=" + escapeQuery(field.value)
	}
	return strings.Join(parts, "&")
}

func (d *draft) addPart(s *step, field study.Field) {
	if field.Name == "" || hasReference(field.Name+field.Type) {
		d.note("A part named %q of %s is left out: each part needs a fixed name.", field.Name, s.label())
		return
	}
	s.multipart = append(s.multipart, field)
}

func (s *step) captured(name string) bool {
	return slices.ContainsFunc(s.captures, func(c capture) bool { return c.name == name })
}

// uses lists the variables and functions in the step's texts.
func (s *step) uses() []string {
	texts := slices.Concat([]string{s.target, s.body}, s.contains)
	for _, p := range slices.Concat(s.headers, s.form, s.json, s.responseHeaders) {
		texts = append(texts, p.value)
	}
	for _, field := range s.multipart {
		texts = append(texts, field.Value)
	}
	if s.wholeBody != nil {
		texts = append(texts, *s.wholeBody)
	}
	var names []string
	for _, text := range texts {
		names = append(names, references(text)...)
	}
	return names
}
