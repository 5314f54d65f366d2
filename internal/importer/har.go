package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"abreast/internal/study"
)

// harEntry is the part of HAR 1.2 that a study can use.
type harEntry struct {
	Started string `json:"startedDateTime"`
	// Time is in milliseconds.
	Time float64
	// Kind is Chrome's own field.
	Kind    string `json:"_resourceType"`
	Request struct {
		Method, URL string
		Headers     []harField
		PostData    struct {
			MimeType, Text, Encoding string
			Params                   []harField
		}
	}
	Response struct {
		Status  int
		Content struct{ MimeType string }
		Headers []harField
	}
}

type harField struct{ Name, Value, FileName string }

// noticeablePause is the shortest gap between requests that a note mentions.
const noticeablePause = time.Second

func (d *draft) readHAR(text string) error {
	d.source = "a HAR file"
	entries, err := parseHAR(text)
	if err != nil {
		return err
	}
	d.sortEntries(entries)
	var usable []*step
	steps := make([]*step, len(entries))
	for i, entry := range entries {
		if steps[i], err = d.harStep(entry); err != nil {
			path, _, _ := strings.Cut(entry.Request.URL, "?")
			d.note("Request %d (%.80s) is left out: %v.", i+1, oneLine(path[strings.LastIndex(path, "@")+1:]), err)
			continue
		}
		usable = append(usable, steps[i])
	}
	if len(usable) == 0 {
		return fmt.Errorf("it holds no HTTP request that can be sent again: record with the browser's network panel open. %s", some(d.notes, "\n  "))
	}
	own, page := ownOrigin(usable)
	// A recording with one server leaves nothing to choose.
	if d.origin = cmp.Or(own, usable[0].origin); own == "" && page != "" && slices.ContainsFunc(steps, func(s *step) bool { return s == nil || s.origin != d.origin }) {
		return fmt.Errorf("none of its usable requests goes to the site of its page, %s: in the browser's network panel, filter by the server to load, and save only those", page)
	}
	others := map[string][]string{}
	w := &workload{name: "session"}
	cookiesSet := map[string]bool{}
	for i, s := range steps {
		switch {
		case s == nil:
		case s.origin != d.origin:
			others[s.origin] = append(others[s.origin], s.label())
		default:
			leaveCookiesToJar(s, entries[i], cookiesSet)
			w.steps = append(w.steps, s)
		}
	}
	d.noteOtherServers(others)
	if len(w.steps) > maxSteps {
		return fmt.Errorf("it holds %d requests, and the limit is %d: save a shorter recording", len(w.steps), maxSteps)
	}
	if paused := pauses(entries); paused > 0 {
		d.note("The recording's pauses (%s in all) are left out: give a step `think` to keep one.", paused.Round(time.Second))
	}
	if len(w.steps) > 1 {
		d.note("Ids and tokens are sent as recorded, one request after another: use `capture` for those that a response gives.")
	}
	d.workloads = []*workload{w}
	return nil
}

func parseHAR(text string) ([]harEntry, error) {
	var har struct{ Log *struct{ Entries []harEntry } }
	if err := decodeJSON(text, "a HAR file", &har); err != nil {
		return nil, err
	}
	if har.Log == nil {
		return nil, errors.New(`this JSON has no "log", "openapi" or "item", so it is not a HAR file, an OpenAPI document or a Postman collection: for a recording, use "Save all as HAR" in a browser's network panel`)
	}
	return har.Log.Entries, nil
}

// sortEntries puts requests in the order of their starts, which the format does not promise.
func (d *draft) sortEntries(entries []harEntry) {
	if at := slices.IndexFunc(entries, func(e harEntry) bool { return e.start().IsZero() }); at < 0 {
		slices.SortStableFunc(entries, func(a, b harEntry) int { return a.start().Compare(b.start()) })
	} else if len(entries) > 1 {
		d.note("The startedDateTime of request %d is not an ISO 8601 time, so the requests keep the file's order.", at+1)
	}
}

// start is zero for a time that cannot be read.
func (e harEntry) start() time.Time {
	for _, zone := range []string{"Z07:00", "Z0700", ""} {
		if started, err := time.Parse("2006-01-02T15:04:05"+zone, strings.Replace(e.Started, " ", "T", 1)); err == nil {
			return started
		}
	}
	return time.Time{}
}

func (d *draft) harStep(entry harEntry) (*step, error) {
	request, status := entry.Request, entry.Response.Status
	s := &step{method: strings.ToUpper(request.Method)}
	switch {
	case !verbPattern.MatchString(s.method) || !isText(request.URL):
		return nil, errors.New("its method or its URL is not one that HTTP allows")
	case status == 101:
		return nil, errors.New("it opens a WebSocket")
	case !isText(request.PostData.Text) || request.PostData.Encoding != "":
		return nil, errors.New("its body is not text")
	}
	user, err := s.setURL(request.URL)
	if err != nil {
		return nil, err
	}
	if status < 200 || status > 599 {
		return nil, errors.New("it got no response when it was recorded")
	}
	for _, h := range request.Headers {
		switch lower := strings.ToLower(h.Name); {
		case strings.HasPrefix(lower, ":") || lower == "host":
		case lower == "content-length" && h.Value != "0" && request.PostData.Text == "" && len(request.PostData.Params) == 0:
			return nil, errors.New("the recording lacks its body")
		case lower == "if-none-match" || lower == "if-modified-since":
			d.note("If-None-Match and If-Modified-Since are left out, so the server responds as it would to a client with an empty cache.")
		default:
			d.addHeader(s, h.Name, strings.ReplaceAll(h.Value, mark, "\n"))
		}
	}
	if user != "" {
		s.defaultHeader("Authorization", d.basicLogin(user))
	}
	if status >= 300 && status != 304 {
		s.statuses = []string{strconv.Itoa(status)}
	}
	s.redirected = status/100 == 3 && status != 304
	s.document = entry.Kind == "document" || entry.Kind == "" && s.method == "GET" && strings.HasPrefix(entry.Response.Content.MimeType, "text/html")
	d.harBody(s, entry)
	return s, nil
}

func (d *draft) harBody(s *step, entry harEntry) {
	post := entry.Request.PostData
	multipart := strings.HasPrefix(post.MimeType, "multipart/form-data")
	if post.Text != "" && (!multipart || len(post.Params) == 0) {
		s.body = post.Text
		s.dropHeader("Content-Type")
		for _, h := range append(entry.Request.Headers, harField{Name: "Content-Type", Value: post.MimeType}) {
			if strings.EqualFold(h.Name, "Content-Type") {
				s.defaultHeader("Content-Type", oneLine(h.Value))
			}
		}
		return
	}
	if multipart {
		s.dropHeader("Content-Type") // the engine adds it, with its own boundary
	} else if len(post.Params) > 0 && post.MimeType != formType {
		s.defaultHeader("Content-Type", oneLine(post.MimeType))
	}
	var fields []pair
	for _, param := range post.Params {
		switch {
		case param.FileName != "" || param.Value == "(binary)" || !isText(param.Name+param.Value):
			d.note("The upload %q of %s is left out, since a recording lacks the file: add it under `multipart`.", oneLine(param.Name), s.label())
		case multipart:
			d.addPart(s, study.Field{Name: param.Name, Value: param.Value})
		default:
			fields = append(fields, pair{param.Name, param.Value})
		}
	}
	s.setForm(fields)
}

// leaveCookiesToJar drops the cookies that an earlier response set, since each user gets its own.
func leaveCookiesToJar(s *step, entry harEntry, set map[string]bool) {
	if at := s.headerAt("Cookie"); at >= 0 {
		kept := slices.DeleteFunc(strings.Split(s.headers[at].value, ";"), func(cookie string) bool { return set[cookieName(cookie)] })
		if s.headers[at].value = strings.TrimSpace(strings.Join(kept, ";")); len(kept) == 0 {
			s.dropHeader("Cookie")
		}
	}
	for _, h := range entry.Response.Headers {
		if strings.EqualFold(h.Name, "Set-Cookie") {
			for cookie := range strings.Lines(h.Value) {
				set[cookieName(cookie)] = true
			}
		}
	}
}

func cookieName(cookie string) string {
	name, _, _ := strings.Cut(cookie, "=")
	return strings.TrimSpace(name)
}

// pauses sums the noticeable gaps in which no request was in flight.
func pauses(entries []harEntry) (total time.Duration) {
	var busyUntil time.Time
	for _, entry := range entries {
		start := entry.start()
		if gap := start.Sub(busyUntil); !busyUntil.IsZero() && gap >= noticeablePause {
			total += gap
		}
		if end := start.Add(time.Duration(entry.Time * float64(time.Millisecond))); !start.IsZero() && end.After(busyUntil) {
			busyUntil = end
		}
	}
	return total
}
