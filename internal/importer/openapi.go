package importer

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// operation is one method on one path of a document.
type operation struct {
	*openapi3.Operation
	method, path string
	// base is the path of the operation's server.
	base string
	// parameters include those of the path.
	parameters []*openapi3.Parameter
}

func (o *operation) String() string { return o.method + " " + o.path }

func (d *draft) readOpenAPI(text string) error {
	d.source = "an OpenAPI document"
	doc, err := d.loadOpenAPI(text)
	if err != nil {
		return err
	}
	origin, base := chooseServer(doc.Servers)
	d.useIfLocal(origin)
	a := &api{draft: d, doc: doc, flow: &workload{name: "api"}, done: map[*operation]bool{}, leftOut: map[string][]string{}}
	for _, path := range slices.Sorted(maps.Keys(doc.Paths.Map())) {
		a.readPath(unmarked(path), doc.Paths.Value(path), origin, base)
	}
	if len(a.operations) > maxSteps {
		return fmt.Errorf("it has %d operations, and the limit is %d: keep the paths that matter", len(a.operations), maxSteps)
	}
	if len(doc.Webhooks) > 0 {
		d.note("Its webhooks are left out: the server sends those.")
	}
	a.logIn()
	a.buildFlow()
	var reasons []string
	for _, why := range slices.Sorted(maps.Keys(a.leftOut)) {
		reasons = append(reasons, fmt.Sprintf("Left out, since %s: %s.", why, strings.Join(a.leftOut[why], ", ")))
		d.note("%s", reasons[len(reasons)-1])
	}
	switch {
	case len(a.flow.steps) == 0 && len(reasons) == 0:
		return errors.New("it has no operation to send: list some under `paths`")
	case len(a.flow.steps) == 0:
		return fmt.Errorf("none of its operations can be converted:\n  %s", some(reasons, "\n  "))
	}
	d.workloads = []*workload{a.flow}
	return nil
}

// chooseServer prefers a server on this machine to the first. A relative URL has no origin.
func chooseServer(servers openapi3.Servers) (origin, base string) {
	for i, server := range servers {
		if server == nil {
			continue
		}
		address := placeholder.ReplaceAllStringFunc(server.URL, func(found string) string {
			if variable := server.Variables[found[1:len(found)-1]]; variable != nil {
				return variable.Default
			}
			return ""
		})
		address = strings.TrimSpace(unmarked(address))
		if bareHost.MatchString(address) {
			address = "http://" + strings.TrimPrefix(address, "//")
		}
		s := &step{target: escapeTarget("/" + strings.TrimLeft(address, "./"))}
		if _, err := s.setURL(address); err != nil && strings.Contains(address, "://") {
			s.target = ""
		}
		if i == 0 || isLoopback(s.origin) && !isLoopback(origin) {
			path, _, _ := strings.Cut(s.target, "?")
			origin, base = s.origin, strings.TrimRight(path, "/")
		}
	}
	return origin, base
}

var (
	placeholder = regexp.MustCompile(`\{[^{}/]*\}`)
	// bareHost is a server that was typed without its scheme.
	bareHost = regexp.MustCompile(`^(//|localhost\b|[\w-]+(\.[\w-]+)+(:\d+)?(/|$))`)
)

func (a *api) readPath(path string, item *openapi3.PathItem, origin, base string) {
	if item == nil {
		return
	}
	operations := item.Operations()
	for _, method := range slices.Sorted(maps.Keys(operations)) {
		o := &operation{Operation: operations[method], method: method, path: "/" + strings.TrimPrefix(path, "/"), base: base}
		for _, p := range slices.Concat(o.Parameters, item.Parameters) {
			if p != nil && p.Value != nil && o.parameter(p.Value.In, p.Value.Name) == nil {
				o.parameters = append(o.parameters, p.Value)
			}
		}
		servers, own := item.Servers, origin
		if o.Servers != nil && len(*o.Servers) > 0 {
			servers = *o.Servers
		}
		if len(servers) > 0 {
			own, o.base = chooseServer(servers)
		}
		switch {
		case own != origin && own != "" && origin != "":
			a.leaveOut(o, "a study loads one server, and they go to "+own)
		case !slices.Contains([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}, method):
			a.leaveOut(o, "their method does no work of the service")
		case o.Deprecated:
			a.leaveOut(o, "they are deprecated")
		default:
			a.operations = append(a.operations, o)
		}
	}
}

func (o *operation) parameter(in, name string) *openapi3.Parameter {
	if at := slices.IndexFunc(o.parameters, func(p *openapi3.Parameter) bool { return p.In == in && p.Name == name }); at >= 0 {
		return o.parameters[at]
	}
	return nil
}

// success is the operation's first response in the 2xx range, or an empty one.
func (o *operation) success() *openapi3.Response {
	responses := o.Responses.Map()
	for _, status := range slices.Sorted(maps.Keys(responses)) {
		if r := responses[status]; r != nil && r.Value != nil && (strings.HasPrefix(status, "2") || status == "default" && len(responses) == 1) {
			return r.Value
		}
	}
	return &openapi3.Response{}
}

// chooseMedia prefers JSON, then a form, then parts. The type is empty if there is no content.
func chooseMedia(content openapi3.Content) (string, *openapi3.MediaType) {
	types := slices.Sorted(maps.Keys(content))
	for _, wanted := range []string{jsonType, "json", "*/*", formType, multipartType, ""} {
		for _, name := range types {
			if strings.Contains(name, wanted) && content[name] != nil {
				return oneLine(name), content[name]
			}
		}
	}
	return "", &openapi3.MediaType{}
}
