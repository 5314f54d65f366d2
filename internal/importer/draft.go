package importer

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"abreast/internal/study"
)

// draft is a study in the making, whatever it is made from.
type draft struct {
	// dir holds the files that the input names.
	dir string
	// source says what was converted, such as "a JMeter plan".
	source    string
	origin    string
	workloads []*workload
	notes     []string
	files     []File
	variables []Variable
	// secrets gives the variable that stands for a value.
	secrets map[string]string
}

type workload struct {
	name                string
	setup, login, steps []*step
	data                string
	cookies             *bool
	connections         int
	rate                float64
	stages              []study.Stage
	duration, timeout   time.Duration
	iterations          int64
	noWarmup            bool
	noKeepAlive         bool
	http2, insecure     bool
	ca                  string
}

func (w *workload) all() []*step { return slices.Concat(w.setup, w.login, w.steps) }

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
	json          []pair
	answerHeaders []pair
	captures      []capture
	think         wait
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

// note records something that was left out or changed, once.
func (d *draft) note(format string, args ...any) {
	if text := oneLine(template(fmt.Sprintf(format, args...))); !slices.Contains(d.notes, text) {
		d.notes = append(d.notes, text)
	}
}

// attach copies a file that the input names into the study's folder, and returns its name there.
func (d *draft) attach(path string) (string, error) {
	content, err := d.readFile(path, study.MaxUploadBytes)
	if err != nil {
		return "", err
	}
	return d.addFile(filepath.Base(path), content), nil
}

func (d *draft) readFile(path string, limit int64) ([]byte, error) {
	if hasReference(path) {
		return nil, fmt.Errorf("the file name %s holds a variable: write it out", template(path))
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(d.dir, strings.ReplaceAll(path, `\`, "/"))
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("the file %s does not exist", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > limit:
		return nil, fmt.Errorf("%s is not a plain file of at most %d MiB", path, limit>>20)
	}
	return os.ReadFile(path)
}

func (d *draft) addFile(name string, content []byte) string {
	extension := filepath.Ext(name)
	name = unique(strings.TrimSuffix(name, extension), "-", func(stem string) bool {
		return stem+extension == study.FileName || slices.ContainsFunc(d.files, func(f File) bool {
			return f.Name == stem+extension && !slices.Equal(f.Content, content)
		})
	}) + extension
	if !slices.ContainsFunc(d.files, func(f File) bool { return f.Name == name }) {
		d.files = append(d.files, File{name, content})
	}
	return name
}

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
	s.origin = scheme + "://" + strings.TrimSuffix(host, map[string]string{"http": ":80", "https": ":443"}[scheme])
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
	s.dropHeader("Content-Type") // the engine adds it, with its own boundary
	if field.Name == "" || hasReference(field.Name+field.Type) || slices.ContainsFunc(s.multipart, func(f study.Field) bool { return f.Name == field.Name }) {
		d.note("A part named %q of %s is left out: each part needs a fixed name of its own.", field.Name, s.label())
		return
	}
	s.multipart = append(s.multipart, field)
}

// busiest returns the origin of the most requests, and the first among equals.
func busiest(origins []string) string {
	counts := map[string]int{}
	for _, origin := range origins {
		counts[origin]++
	}
	if len(origins) == 0 {
		return ""
	}
	return slices.MaxFunc(origins, func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
}

func (d *draft) result() (*Result, error) {
	requests := 0
	for _, w := range d.workloads {
		for _, s := range w.all() {
			d.hideSecrets(s)
			requests++
		}
	}
	d.dropUnusedVariables()
	text, err := d.write()
	if err != nil {
		return nil, err
	}
	if len(text) > study.MaxFileBytes {
		return nil, fmt.Errorf("its study would be larger than the limit of %d MiB: convert fewer or smaller requests", study.MaxFileBytes>>20)
	}
	return &Result{
		Files:     append([]File{{study.FileName, text}}, d.files...),
		Summary:   fmt.Sprintf("%s to %s", count(requests, "request"), d.origin),
		Notes:     d.notes,
		Variables: d.variables,
	}, nil
}
