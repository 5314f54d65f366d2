package httpload

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/load/httpload/http1"
	"abreast/internal/redact"
	"abreast/internal/study"
)

const (
	formType = "application/x-www-form-urlencoded"
	boundary = "abreast-7d1f0c9a4be2486f93a5c6e8b2d04f71"
)

// request is a step's request, compiled to bytes and slots.
type request struct {
	// head lacks the Cookie header, the blank line, and the length of a body that varies.
	head, cookie, body text
	// whole is the entire request, if it is always the same while the user has no cookies.
	whole []byte
	// credentials are the values of headers that may hold secrets.
	credentials []text

	site site
	// host is the value of the Host header, unless that varies.
	host string

	safe       bool // it only reads
	bodiless   bool // the response has no body
	idempotent bool
	closes     bool
}

// render returns the request's bytes. Unless they are stable, they last until scratch is used again.
func (r *request) render(scratch *[2][]byte, v *values, cookies jar) (out []byte, stable bool) {
	if r.whole != nil && len(cookies) == 0 {
		return r.whole, true
	}
	out = r.head.append(scratch[0][:0], v)
	if len(r.cookie) > 0 || len(cookies) > 0 {
		path, _ := cutQuery(view(targetOf(out)))
		line := len(out)
		out = append(out, "Cookie: "...)
		value := len(out)
		if out = cookies.append(r.cookie.append(out, v), value, &r.site, path); len(out) == value {
			out = out[:line]
		} else {
			out = append(out, "\r\n"...)
		}
	}
	body, fixed := r.body.constant()
	if !fixed {
		body = r.body.in(&scratch[1], v)
		out = append(strconv.AppendInt(append(out, "Content-Length: "...), int64(len(body)), 10), "\r\n"...)
	}
	scratch[0] = append(append(out, "\r\n"...), body...)
	return scratch[0], false
}

// compileRequest compiles a step's request. Unless elsewhere is nil, it replaces the step's path and query.
func (p *plan) compileRequest(source *study.Step, elsewhere text) (*request, error) {
	method, link := p.splitRequest(source.Request)
	if !http1.IsToken(method) || method == http.MethodConnect {
		return nil, fmt.Errorf("%q is not a method that can be sent: write the request like GET /path", method)
	}
	r := &request{
		safe:       slices.Contains([]string{"GET", "HEAD", "OPTIONS", "TRACE"}, method),
		bodiless:   method == http.MethodHead,
		idempotent: slices.Contains([]string{"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"}, method),
	}
	path, user, err := p.compileTarget(link)
	if err != nil {
		return nil, err
	}
	if elsewhere != nil {
		path = elsewhere
	}
	headers := p.headersOf(source, user)
	var contentType string
	if r.body, contentType, err = p.compileBody(source, study.Expand(headers["content-type"].value, p.constant)); err != nil {
		return nil, err
	}
	if contentType != "" {
		headers["content-type"] = header{"Content-Type", study.Literal(contentType)}
	}
	r.head.add(method + " ")
	r.head.join(path)
	r.head.add(" HTTP/1.1\r\n")
	if err := p.compileHeaders(r, headers); err != nil {
		return nil, err
	}
	body, fixed := r.body.constant()
	if fixed && (len(body) > 0 || slices.Contains([]string{"POST", "PUT", "PATCH"}, method)) {
		r.head.add("Content-Length: " + strconv.Itoa(len(body)) + "\r\n")
	}
	_, fixedHead := r.head.constant()
	if _, fixedCookie := r.cookie.constant(); fixed && fixedHead && fixedCookie {
		r.whole, _ = r.render(new([2][]byte), nil, nil)
	}
	return r, nil
}

// splitRequest takes a path alone as a GET, and a method alone as one of "/".
func (p *plan) splitRequest(line string) (method, link string) {
	line = strings.TrimSpace(line)
	first, rest, _ := strings.Cut(line, " ")
	method = study.Expand(first, p.constant)
	if line == "" || strings.ContainsAny(method, "/?") || rest == "" && strings.Contains(first, "${") {
		return http.MethodGet, line
	}
	return strings.ToUpper(method), strings.TrimSpace(rest)
}

// compileTarget returns the path and query to send, and the user that the URL names.
func (p *plan) compileTarget(link string) (text, *url.Userinfo, error) {
	prefix, query, user := p.target.prefix, p.target.query, p.target.user
	if isURL(link) {
		o, rest, err := splitURL(link)
		if err != nil {
			return nil, nil, err
		}
		if o.scheme != p.target.scheme || o.name != p.target.name || o.port != p.target.port {
			return nil, nil, fmt.Errorf("%s is not the server under load: write a path alone", o.host)
		}
		link, prefix, query, user = rest, "", "", cmp.Or(o.user, user)
	}
	link, _, _ = strings.Cut(link, "#")
	name, _, _ := strings.Cut(strings.TrimPrefix(link, "${"), "}")
	name = strings.TrimSpace(name)
	slot, captured := p.slots[name]
	captured = captured && strings.HasPrefix(link, "${")
	switch {
	case captured: // a link from the server has the prefix already
		prefix = ""
	case link == "" || link == "/" || link[0] == '?' || strings.HasPrefix(link, "/?"):
		link, prefix = study.Literal(cmp.Or(prefix, "/"))+strings.TrimPrefix(link, "/"), ""
	case link[0] != '/' && (!strings.HasPrefix(link, "${") || !p.mayBePath(name)):
		link = "/" + link
	}
	var path text
	path.add(view(asTyped(nil, strings.TrimSuffix(prefix, "/"))))
	rest, err := p.compile(link, asTyped, inTarget)
	if captured && err == nil {
		p.followLink(&rest[0], slot)
	}
	path.join(rest)
	if query != "" {
		separator := "?"
		if slices.ContainsFunc(path, func(p piece) bool { return bytes.IndexByte(p.literal, '?') >= 0 }) {
			separator = "&"
		}
		if separator == "?" && len(rest) > 0 && rest[0].fill != nil { // a link may bring a query of its own
			separator, path = "", append(path, piece{fill: appendSeparator})
		}
		path.add(separator + view(asTyped(nil, query)))
	}
	return path, user, err
}

func appendSeparator(out []byte, _ *values) []byte {
	if bytes.IndexByte(out, '?') >= 0 {
		return append(out, '&')
	}
	return append(out, '?')
}

// mayBePath is false for the built-in values, which are plain words and numbers.
func (p *plan) mayBePath(name string) bool {
	_, constant := p.constants[name]
	_, column := p.columns[name]
	return constant || column || strings.HasPrefix(name, study.FuncPick)
}

type header struct{ name, value string }

// headersOf gives a request's headers by lower-case name. The step's own replace the engine's.
func (p *plan) headersOf(source *study.Step, user *url.Userinfo) map[string]header {
	headers := map[string]header{"host": {"Host", study.Literal(p.target.host)}}
	if p.job.NoKeepAlive {
		headers["connection"] = header{"Connection", "close"}
	}
	if user != nil {
		password, _ := user.Password()
		headers["authorization"] = header{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))}
		p.secrets = append(p.secrets, password)
	}
	for _, name := range slices.Sorted(maps.Keys(source.Headers)) {
		headers[strings.ToLower(name)] = header{name, source.Headers[name]}
	}
	delete(headers, "content-length")
	return headers
}

func (p *plan) compileHeaders(r *request, headers map[string]header) error {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(headers)), func(key string) bool { return key == "host" })
	for _, key := range append([]string{"host"}, others...) {
		h := headers[key]
		h.value = strings.TrimSpace(h.value)
		switch {
		case !http1.IsToken(h.name):
			return fmt.Errorf("%q cannot be the name of a header", h.name)
		case strings.ContainsAny(h.value, "\r\n\x00"):
			return fmt.Errorf("the header %s must be on one line", h.name)
		case key == "transfer-encoding":
			return errors.New("a body is always sent with its length: remove the header Transfer-Encoding")
		case key == "host":
			h.name = "Host"
		case key == "connection":
			r.closes = p.job.NoKeepAlive || strings.Contains(strings.ToLower(h.value), "close")
		}
		value, err := p.compile(h.value, inHeader, always(inHeader))
		if err != nil {
			return fmt.Errorf("header %s: %w", h.name, err)
		}
		if redact.SecretHeader(key) {
			r.credentials = append(r.credentials, value)
		}
		if key == "host" {
			r.site = newSite(value, p.target)
			if host, fixed := value.constant(); fixed {
				r.host = string(host)
			}
		}
		if key == "cookie" {
			r.cookie = value
			continue
		}
		r.head.add(h.name + ": ")
		r.head.join(value)
		r.head.add("\r\n")
	}
	return nil
}

// compileBody also returns the Content-Type to send, unless the given one stands.
func (p *plan) compileBody(source *study.Step, given string) (body text, contentType string, err error) {
	switch {
	case len(source.Form) > 0 && len(source.Multipart) > 0, source.Body != "" && len(source.Form)+len(source.Multipart) > 0:
		return nil, "", errors.New("a step has only one of body, form and multipart")
	case len(source.Multipart) > 0:
		media, _, _ := mime.ParseMediaType(given)
		if !strings.HasPrefix(media, "multipart/") {
			media = "multipart/form-data"
		}
		body, err = p.compileMultipart(source.Multipart)
		return body, media + "; boundary=" + boundary, err
	case len(source.Form) > 0:
		contentType = formType
		body, err = p.compileForm(source.Form)
	case strings.Contains(strings.ToLower(given), formType):
		body, err = p.compile(source.Body, verbatim, always(inComponent))
	case source.GRPC != "" || strings.Contains(strings.ToLower(given), "json") || looksLikeJSON([]byte(study.Expand(source.Body, p.constant))):
		contentType = "application/json"
		body, err = p.compile(source.Body, verbatim, inJSON)
	default:
		body, err = p.plain(source.Body)
	}
	if given != "" {
		contentType = ""
	}
	return body, contentType, err
}

func (p *plan) compileForm(fields []study.Field) (body text, err error) {
	for i, field := range fields {
		if i > 0 {
			body.add("&")
		}
		body.add(view(inComponent(nil, field.Name)) + "=" + view(inComponent(nil, view(field.Content))))
		value, err := p.compile(field.Value, inComponent, always(inComponent))
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		body.join(value)
	}
	return body, nil
}

var inDisposition = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A")

func (p *plan) compileMultipart(fields []study.Field) (body text, err error) {
	for _, field := range fields {
		body.add("--" + boundary + "\r\nContent-Disposition: form-data; name=\"" + inDisposition.Replace(field.Name) + `"`)
		if field.File != "" {
			body.add(`; filename="` + inDisposition.Replace(filepath.Base(field.File)) + `"`)
			field.Type = cmp.Or(field.Type, "application/octet-stream")
		}
		if field.Type != "" {
			body.add("\r\nContent-Type: " + view(inHeader(nil, field.Type)))
		}
		body.add("\r\n\r\n")
		body.add(view(field.Content))
		place := always(verbatim)
		if strings.Contains(strings.ToLower(field.Type), "json") {
			place = inJSON
		}
		value, err := p.compile(field.Value, verbatim, place)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		body.join(value)
		body.add("\r\n")
	}
	body.add("--" + boundary + "--\r\n")
	return body, nil
}
