package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"abreast/internal/lists"
	"abreast/internal/study"
)

// api is an OpenAPI document on its way to one flow, which creates things, reads and changes them, and
// deletes them. The flow changes nothing that it did not create.
type api struct {
	*draft
	doc        *openapi3.T
	operations []*operation
	flow       *workload
	// done marks the operations that are in the flow, or left out.
	done map[*operation]bool
	// leftOut lists operations by the reason.
	leftOut map[string][]string
	// resources are in the order of their paths, and created in the order of the flow.
	resources, created []*resource
	session            session
}

// resource is a collection whose items have a path of their own, as /pets has /pets/{petId}.
type resource struct {
	// path has "{}" for each parameter, and parameter is the name of the one that follows it.
	path, parameter string
	// creator and lister are the POST and the GET of the collection, if it has them.
	creator, lister *operation
	// variable holds the id of the item that the flow created, and listed that of the first one in the list.
	variable, listed string
}

func (a *api) leaveOut(o *operation, why string) {
	a.done[o] = true
	a.leftOut[why] = append(a.leftOut[why], oneLine(o.String()))
}

// shape is a path without its parameters' names, which differ between operations.
func shape(path string) string {
	return strings.TrimSuffix(placeholder.ReplaceAllString(path, "{}"), "/")
}

// noun is the singular of the last word in the resource's path.
func (r *resource) noun() string {
	word := strings.ToLower(identifier(r.path[strings.LastIndex(r.path, "/")+1:], "_"))
	if stem, ok := strings.CutSuffix(word, "ies"); ok {
		return stem + "y"
	}
	if stem, ok := strings.CutSuffix(word, "lves"); ok {
		return stem + "lf"
	}
	if strings.HasSuffix(word, "sses") || strings.HasSuffix(word, "xes") || strings.HasSuffix(word, "ches") {
		return strings.TrimSuffix(word, "es")
	}
	return strings.TrimSuffix(word, "s")
}

// resourcesOf gives the resource before each parameter in a path.
func (a *api) resourcesOf(o *operation) []*resource {
	var found []*resource
	for _, at := range placeholder.FindAllStringIndex(o.path, -1) {
		path := shape(o.path[:at[0]])
		known := slices.IndexFunc(a.resources, func(r *resource) bool { return r.path == path })
		if known < 0 {
			r := &resource{path: path, parameter: o.path[at[0]+1 : at[1]-1], creator: a.find("POST", path), lister: a.find("GET", path)}
			known, a.resources = len(a.resources), append(a.resources, r)
		}
		found = append(found, a.resources[known])
	}
	return found
}

func (a *api) find(method, path string) *operation {
	for _, o := range a.operations {
		if o.method == method && len(o.path) >= len(path) && shape(o.path) == path {
			return o
		}
	}
	return nil
}

// resourceCalled finds the resource whose id a name such as petId stands for.
func (a *api) resourceCalled(name string) *resource {
	noun, isID := strings.CutSuffix(folded(name), "id")
	if at := slices.IndexFunc(a.resources, func(r *resource) bool { return isID && noun != "" && folded(r.noun()) == noun }); at >= 0 {
		return a.resources[at]
	}
	return nil
}

func (a *api) buildFlow() {
	for _, o := range a.operations {
		a.resourcesOf(o)
	}
	for _, r := range a.resources {
		a.create(r)
	}
	for _, methods := range [][]string{{"POST"}, {"GET", "HEAD"}, {"PUT", "PATCH"}} {
		for _, o := range a.operations {
			if !a.done[o] && slices.Contains(methods, o.method) {
				a.add(o)
			}
		}
	}
	// An item is deleted after all that hangs on it.
	deletes := slices.DeleteFunc(slices.Clone(a.operations), func(o *operation) bool { return a.done[o] })
	age := func(o *operation) int {
		if resources := a.resourcesOf(o); len(resources) > 0 {
			return slices.Index(a.created, resources[len(resources)-1])
		}
		return -1
	}
	slices.SortStableFunc(deletes, func(x, y *operation) int { return cmp.Or(age(y)-age(x), len(y.path)-len(x.path)) })
	for _, o := range deletes {
		a.add(o)
	}
	a.flow.dropUnusedCaptures()
}

// create adds the step that creates an item, once, and reports whether the flow has the item's id.
func (a *api) create(r *resource) bool {
	if r.creator == nil || a.done[r.creator] {
		return r.variable != ""
	}
	if s := a.add(r.creator); s != nil {
		from, name := a.idOfCreated(r)
		r.variable = a.capture(s, r.noun()+"_"+strings.TrimPrefix(folded(name), folded(r.noun())), from)
		a.flow.ignore = lists.AppendNew(a.flow.ignore, name)
		a.created = append(a.created, r)
	}
	return r.variable != ""
}

// capture adds a capture under a name that no other has, and returns that name.
func (a *api) capture(s *step, name string, from study.Capture) string {
	name = unique(variableName(name), "_", func(candidate string) bool {
		return slices.ContainsFunc(append(a.flow.all(), s), func(other *step) bool { return other.captured(candidate) })
	})
	s.captures = append(s.captures, capture{name: name, Capture: from})
	return name
}

// idNames are the folded names under which a response may hold the value of the resource's parameter.
func (r *resource) idNames() []string {
	name := folded(r.parameter)
	return []string{name, strings.TrimPrefix(name, folded(r.noun())), folded(r.noun()) + name, "id", "uuid"}
}

// idOfCreated says where the creator's response has the new id, and under what name.
func (a *api) idOfCreated(r *resource) (study.Capture, string) {
	response := r.creator.success()
	for _, name := range slices.Sorted(maps.Keys(response.Links)) {
		if link := response.Links[name]; link != nil && link.Value != nil {
			expression, _ := link.Value.Parameters[r.parameter].(string)
			if pointer, ok := strings.CutPrefix(unmarked(expression), "$response.body#/"); ok && pointer != "" {
				path := strings.Split(pointer, "/")
				return study.Capture{JSON: jsonPathOf(path)}, cmp.Or(identifier(path[len(path)-1], "_"), "id")
			}
		}
	}
	if f, ok := findField(r.creator.response().fields(), r.idNames()...); ok && folded(f.name) != "" {
		return study.Capture{JSON: jsonPathOf(f.path)}, f.name
	}
	for name := range response.Headers {
		if strings.EqualFold(name, "Location") {
			return study.Capture{Header: "Location", Regex: `([^/]+)/?$`}, "id"
		}
	}
	a.note("The document does not say where %s returns the new %s, so it is taken from the field `id`: check that capture.", r.creator, r.parameter)
	return study.Capture{JSON: "id"}, "id"
}

// add puts an operation in the flow, after those that it needs. It returns nil if it is left out.
func (a *api) add(o *operation) *step {
	a.done[o] = true
	body := o.body()
	reads := o.method == "GET" || o.method == "HEAD"
	resources := a.resourcesOf(o)
	own := len(resources) > 0 && a.create(resources[len(resources)-1])
	switch {
	case touchesSession(o, body):
		a.leaveOut(o, "they would change or end a login")
		return nil
	case !reads && !own && (o.method != "POST" || len(resources) > 0 || body.mediaType == ""):
		a.leaveOut(o, "they would change what the flow did not create")
		return nil
	}
	values, ok := a.pathValues(o, resources)
	if !ok {
		a.leaveOut(o, "nothing gives a value for a parameter in their path (add an `example`)")
		return nil
	}
	if !reads {
		a.vary(body)
	}
	s, err := a.request(o, values, body)
	if err != nil {
		a.leaveOut(o, err.Error())
		return nil
	}
	if own && (o.method == "PUT" || o.method == "PATCH") && strings.HasSuffix(shape(o.path), "{}") {
		resources[len(resources)-1].followRename(o, s)
	}
	a.flow.steps = append(a.flow.steps, s)
	a.ignoreTimes(o)
	return s
}

// followRename captures an item's key again after a change, where the key is a word such as a slug.
func (r *resource) followRename(change *operation, s *step) {
	if f, ok := findField(change.response().fields(), r.idNames()...); ok && !strings.HasSuffix(folded(f.name), "id") {
		s.captures = append(s.captures, capture{name: r.variable, Capture: study.Capture{JSON: jsonPathOf(f.path)}})
	}
}

// pathValues prefers what the flow created, then the user who logged in, an example, and a list's first item.
func (a *api) pathValues(o *operation, resources []*resource) (values []string, ok bool) {
	for i, found := range placeholder.FindAllString(o.path, -1) {
		r, name := resources[i], found[1:len(found)-1]
		example := exampleOfParameter(o.parameter(openapi3.ParameterInPath, name))
		switch variable := a.session.userField(r, name); {
		case a.create(r):
			values = append(values, reference(r.variable))
		case variable != "":
			values = append(values, reference(variable))
		case example != nil:
			values = append(values, joinValues(formFields(name, example), ""))
		case a.list(r):
			values = append(values, reference(r.listed))
		default:
			return nil, false
		}
	}
	return values, true
}

// list captures the id of the first item in a collection, and reports whether it can.
func (a *api) list(r *resource) bool {
	if r.lister == nil || r.listed != "" {
		return r.listed != ""
	}
	if !a.done[r.lister] {
		a.add(r.lister)
	}
	at := slices.IndexFunc(a.flow.steps, func(s *step) bool { return s.name == oneLine(r.lister.String()) })
	candidates := map[string]any{"": r.lister.response().value}
	if envelope, ok := candidates[""].(map[string]any); ok {
		candidates = envelope
	}
	for _, name := range slices.Sorted(maps.Keys(candidates)) {
		if items, _ := candidates[name].([]any); at >= 0 && len(items) > 0 {
			if f, ok := findField(fieldsOf(items[0], nil), r.idNames()...); ok {
				path := strings.TrimPrefix(jsonPathOf(append([]string{name, "0"}, f.path...)), ".")
				r.listed = a.capture(a.flow.steps[at], "first_"+r.noun(), study.Capture{JSON: path})
				a.note("{%s} is that of the first item of %s, so that list must not be empty.", r.parameter, r.lister)
				return true
			}
		}
	}
	return false
}

// uniqueNames are the fields that a server often holds to be unique.
var uniqueNames = []string{"name", "title", "slug", "username", "login", "sku"}

// randomWord is long enough that no two are alike in a run.
var randomWord = reference(study.FuncRandomText + "(10)")

// vary fits a body for being sent many times: its ids are those of the flow, and its names differ each time.
func (a *api) vary(body payload) {
	for _, f := range body.fields() {
		text, isText := f.in[f.name].(string)
		name := folded(f.name)
		switch r := a.resourceCalled(f.name); {
		case r != nil && a.create(r) && isText:
			f.in[f.name] = reference(r.variable)
		case r != nil && r.variable != "":
			f.in[f.name] = unquoted(reference(r.variable))
		case name == "id" && len(f.path) == 1 && !slices.Contains(flatten(body.schema).Required, f.name):
			delete(f.in, f.name)
		case !isText || len(f.schema.Enum) > 0 || f.schema.Pattern != "":
		case name == "email":
			f.in[f.name] = reference(study.VarUUID) + "@example.com"
		case slices.Contains(uniqueNames, name) && f.schema.Format == "" && (f.schema.MaxLength == nil || *f.schema.MaxLength >= uint64(len(text)+10)):
			f.in[f.name] = text + randomWord
			a.note("Names and titles end in random letters, since a server may refuse the same one twice.")
		}
	}
}

// ignoreTimes lets subjects differ in the times that an operation returns.
func (a *api) ignoreTimes(o *operation) {
	for _, f := range o.response().fields() {
		if f.schema.Format == "date-time" && f.name == identifier(f.name, "_") && f.name != "" {
			a.flow.ignore = lists.AppendNew(a.flow.ignore, f.name)
		}
	}
}
