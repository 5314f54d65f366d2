package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/tidwall/gjson"

	"abreast/internal/lists"
	"abreast/internal/study"
)

const (
	jsonType      = "application/json"
	multipartType = "multipart/form-data"
)

// payload is an operation's body before it is encoded.
type payload struct {
	mediaType string
	schema    *openapi3.SchemaRef
	value     any
	// patterned names its made-up values that must match a pattern.
	patterned []string
}

func (p payload) fields() []field { return fieldsOf(p.value, p.schema) }

func sampleContent(content openapi3.Content, m *sampler) payload {
	mediaType, media := chooseMedia(content)
	p := payload{mediaType: mediaType, schema: media.Schema, value: exampleOf(media.Example, media.Examples)}
	// An example of JSON is often typed as a string.
	if text, ok := p.value.(string); ok && strings.Contains(mediaType, "json") && gjson.Valid(text) && gjson.Parse(text).IsObject() {
		p.value = fromDocument(gjson.Parse(text).Value())
	}
	if p.value == nil && mediaType != "" {
		p.value = m.sample("", media.Schema, 0)
		p.patterned = m.patterned
	}
	return p
}

// body is a new sample of what the operation takes.
func (o *operation) body() payload {
	if o.RequestBody == nil || o.RequestBody.Value == nil {
		return payload{}
	}
	return sampleContent(o.RequestBody.Value.Content, &sampler{})
}

// response is a sample of what the operation returns.
func (o *operation) response() payload {
	return sampleContent(o.success().Content, &sampler{whole: true})
}

// jsonPathOf is the path of a capture.
func jsonPathOf(names []string) string {
	escaped := make([]string, len(names))
	for i, name := range names {
		escaped[i] = gjson.Escape(name)
	}
	return strings.Join(escaped, ".")
}

// request makes the operation's step. The values stand for its path's parameters, in order.
func (a *api) request(o *operation, values []string, body payload) (*step, error) {
	s := &step{name: oneLine(o.String()), method: o.method, origin: a.origin}
	s.target = o.base + escapeTarget(placeholder.ReplaceAllStringFunc(o.path, func(string) string {
		value := mapLiteral(values[0], url.PathEscape)
		values = values[1:]
		return value
	}))
	s.target, _, _ = strings.Cut(s.target, "#") // documents tell twin paths apart by a fragment
	for _, p := range o.parameters {
		if p.Required && p.In != openapi3.ParameterInPath {
			a.addParameter(s, p)
		}
	}
	if err := a.setBody(s, body); err != nil {
		return nil, err
	}
	if len(body.patterned) > 0 {
		a.note("%s has no example of %s, which must match a pattern: write one in.", o, lists.And(body.patterned))
	}
	if responses := o.Responses.Map(); !hasStatus(responses, "2") && hasStatus(responses, "3") {
		s.statuses = []string{"3xx"}
	}
	if err := a.authorize(s, o); err != nil {
		return nil, err
	}
	return s, nil
}

func hasStatus(responses map[string]*openapi3.ResponseRef, class string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(responses)), func(status string) bool { return strings.HasPrefix(status, class) })
}

// exampleOfParameter is nil if the document gives no value.
func exampleOfParameter(p *openapi3.Parameter) any {
	if p == nil {
		return nil
	}
	if example := exampleOf(p.Example, p.Examples); example != nil {
		return example
	}
	return given(flatten(p.Schema))
}

func (a *api) addParameter(s *step, p *openapi3.Parameter) {
	name, value := unmarked(p.Name), exampleOfParameter(p)
	switch r := a.resourceCalled(name); {
	case r != nil && a.create(r):
		value = reference(r.variable)
	case value == nil && p.In == openapi3.ParameterInHeader && a.hide(name, "-", "header") != "-":
		value = a.secret(name, "header "+name, "the header "+name)
	case value == nil:
		value = (&sampler{}).sample(name, p.Schema, 0)
	}
	exploded := p.Explode == nil && (p.Style == "" || p.Style == "form") || p.Explode != nil && *p.Explode
	fields := formFields(name, value)
	if p.Style == "deepObject" {
		for i := range fields {
			fields[i].name = name + "[" + fields[i].name + "]"
		}
	} else if _, isList := value.([]any); isList && (!exploded || p.In != openapi3.ParameterInQuery) {
		fields = []pair{{name, joinValues(fields, map[string]string{"spaceDelimited": " ", "pipeDelimited": "|"}[p.Style])}}
	}
	switch p.In {
	case openapi3.ParameterInQuery:
		s.addQuery(encodeForm(fields))
	case openapi3.ParameterInCookie:
		a.addHeader(s, "Cookie", name+"="+joinValues(fields, ""))
	case openapi3.ParameterInHeader:
		a.addHeader(s, name, joinValues(fields, ""))
	}
}

// joinValues joins the fields' values, with a comma if the separator is empty.
func joinValues(fields []pair, separator string) string {
	values := make([]string, len(fields))
	for i, f := range fields {
		values[i] = f.value
	}
	return strings.Join(values, cmp.Or(separator, ","))
}

// formFields spells a value as OpenAPI's exploded form style does.
func formFields(name string, value any) []pair {
	var fields []pair
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			fields = append(fields, pair{name, bareText(item)})
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if items, ok := v[key].([]any); ok {
				fields = append(fields, formFields(key, items)...)
			} else {
				fields = append(fields, pair{key, bareText(v[key])})
			}
		}
	default:
		fields = append(fields, pair{name, bareText(value)})
	}
	return fields
}

func (a *api) setBody(s *step, body payload) error {
	_, isObject := body.value.(map[string]any)
	text, isText := body.value.(string)
	schema := flatten(body.schema)
	switch mediaType := body.mediaType; {
	case mediaType == "":
	case isUpload(schema):
		return errors.New("they upload a file, which the document does not hold")
	case strings.Contains(mediaType, "json") || mediaType == "*/*":
		if s.body = "{}"; body.value != nil {
			s.body = jsonText(body.value)
		}
		if !strings.Contains(mediaType, "*") && (mediaType != jsonType || !isObject) {
			s.defaultHeader("Content-Type", mediaType)
		}
	case strings.HasPrefix(mediaType, formType) && isObject:
		s.setForm(formFields("", body.value))
	case strings.HasPrefix(mediaType, multipartType) && isObject:
		for _, property := range schema.Properties {
			if part := flatten(property); isUpload(part) || isUpload(flatten(part.Items)) {
				return errors.New("they upload a file, which the document does not hold")
			}
		}
		for _, f := range formFields("", body.value) {
			a.addPart(s, study.Field{Name: f.name, Value: f.value})
		}
	case isText && !strings.HasPrefix(mediaType, "multipart/"):
		s.body = text
		s.defaultHeader("Content-Type", mediaType)
	default:
		return fmt.Errorf("the document has no example of their %s body", mediaType)
	}
	return nil
}
