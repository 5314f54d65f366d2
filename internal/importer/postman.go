package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"abreast/internal/redact"
	"abreast/internal/study"
)

// isPostman reports whether a JSON text is one of Postman's files, even a damaged one.
func isPostman(text string) bool {
	for _, path := range []string{"item", "info._postman_id", "collection.info", "requests", "_postman_variable_scope"} {
		if gjson.Get(text, path).Exists() {
			return true
		}
	}
	return strings.Contains(gjson.Get(text, "info.schema").String(), "postman")
}

// collection is a Postman collection on its way to one flow, which sends its requests in order.
type collection struct {
	*draft
	flow *workload
	// values gives each variable's text at this point of the flow, and may refer to further variables.
	values map[string]string
	// overridden marks the variables of the environment, which go before those of the collection.
	overridden map[string]bool
	// untested names the requests whose scripts test more than a status.
	untested []string
	dropped  []string
	// expansions counts the bytes that variables have been replaced with, since they may nest.
	expansions int
}

// inherited is what a request takes from the folders around it.
type inherited struct {
	auth                     postmanAuth
	before, after            []postmanScript
	keepsBodyOfRead, follows bool
}

func (d *draft) readPostman(text string) error {
	d.source = "a Postman collection"
	root, err := parseCollection(text)
	if err != nil {
		return err
	}
	c := &collection{draft: d, flow: &workload{name: d.workloadName(cmp.Or(string(root.Info.Name), "collection"))}, values: map[string]string{}, overridden: map[string]bool{}}
	if err := c.readEnvironment(); err != nil {
		return err
	}
	root.Name = cmp.Or(root.Info.Name, "the collection")
	if err := c.readItem(*root, inherited{follows: true}); err != nil {
		return err
	}
	if len(c.flow.steps) == 0 && len(c.dropped) == 0 {
		return errors.New("the collection holds no request: add one in Postman, and export it again")
	} else if len(c.flow.steps) == 0 {
		return fmt.Errorf("none of its requests can be converted:\n  %s", some(c.dropped, "\n  "))
	}
	c.keepOneServer()
	c.flow.dropUnusedCaptures()
	c.liftLogin()
	c.flow.shareFollow()
	if len(c.untested) > 0 {
		d.note("Of the scripts' tests, only those of the status are kept; a study compares the subjects' responses instead. There are others in %s.", some(c.untested, ", "))
	}
	d.workloads = []*workload{c.flow}
	return nil
}

func parseCollection(text string) (*postmanItem, error) {
	if len(text) > maxDocumentBytes {
		return nil, fmt.Errorf("it is larger than %d MiB: export fewer requests", maxDocumentBytes>>20)
	}
	var file struct {
		postmanItem
		// Collection is how Postman's own API wraps one.
		Collection *postmanItem
		Requests   []any
		Scope      string `json:"_postman_variable_scope"`
	}
	switch err := decodeJSON(text, "a Postman collection", &file); {
	case err != nil:
		return nil, err
	case file.Scope != "":
		return nil, errors.New("this is a Postman environment: give the collection, and keep this file beside it")
	case file.Requests != nil:
		return nil, errors.New("this collection is in Postman's format 1: import it there, and export it as v2.1")
	}
	return cmp.Or(file.Collection, &file.postmanItem), nil
}

func (c *collection) readItem(item postmanItem, from inherited) error {
	c.define(item.Variable, false)
	if item.Auth.kind != "" {
		from.auth = item.Auth
	}
	if keeps := item.Behavior.DisableBodyPruning; keeps != nil {
		from.keepsBodyOfRead = *keeps
	}
	if follows := item.Behavior.FollowRedirects; follows != nil {
		from.follows = *follows
	}
	if strict := item.Behavior.StrictSSL; strict != nil && !*strict {
		c.flow.insecure = true
	}
	for _, event := range item.Event {
		if script, ok := c.parseScript(item, event.Script.Exec); ok && !event.Disabled && event.Listen == "prerequest" {
			from.before = append(slices.Clip(from.before), script)
		} else if ok && !event.Disabled {
			from.after = append(slices.Clip(from.after), script)
		}
	}
	if item.Request != nil {
		c.readRequest(item, from)
	}
	for _, inner := range item.Item {
		if err := c.readItem(inner, from); err != nil {
			return err
		}
	}
	switch {
	case len(c.flow.steps)+len(c.dropped) > maxSteps:
		return fmt.Errorf("it holds over %d requests, which is the limit: export one folder", maxSteps)
	case c.expansions > maxExpansions:
		return fmt.Errorf("its variables refer to each other without end, or fill over %d MiB: check their values", maxExpansions>>20)
	}
	return nil
}

func (c *collection) readRequest(item postmanItem, from inherited) {
	s := &step{method: strings.ToUpper(cmp.Or(string(item.Request.Method), "GET")), follow: from.follows}
	// Steps of one name would be counted as one.
	s.name = unique(cmp.Or(oneLine(string(item.Name)), "request"), " ", func(name string) bool {
		return slices.ContainsFunc(c.flow.steps, func(other *step) bool { return other.name == name })
	})
	for _, script := range from.before {
		c.runScript(script, s, false)
	}
	if err := c.fillStep(s, item.Request, from); err != nil {
		reason := sentence("The request %s is left out: %v.", s.label(), err)
		c.dropped = append(c.dropped, reason)
		c.note("%s", reason)
		return
	}
	for _, script := range from.after {
		c.runScript(script, s, true)
	}
	c.flow.steps = append(c.flow.steps, s)
}

// keepOneServer keeps the requests to the server that gets the most, and prefers one on this machine.
func (c *collection) keepOneServer() {
	var origins []string
	for _, s := range c.flow.steps {
		if s.origin != "" {
			origins = append(origins, s.origin)
		}
	}
	own := cmp.Or(busiest(slices.DeleteFunc(slices.Clone(origins), func(origin string) bool { return !isLoopback(origin) })), busiest(origins))
	c.useIfLocal(own)
	others := map[string][]string{}
	lost := map[string]bool{}
	c.flow.steps = slices.DeleteFunc(c.flow.steps, func(s *step) bool {
		if s.origin == own || s.origin == "" {
			return false
		}
		others[s.origin] = append(others[s.origin], s.label())
		for _, captured := range s.captures {
			lost[captured.name] = true
		}
		return true
	})
	c.noteOtherServers(others)
	// What only another server gave must come from the environment, until a step that is kept captures it.
	for _, s := range c.flow.steps {
		for _, name := range s.uses() {
			if lost[name] {
				s.replace(reference(name), c.unknown(name))
			}
		}
		for _, captured := range s.captures {
			delete(lost, captured.name)
		}
	}
	// A variable that starts a URL may hold a path after the host.
	if names := references(own); len(names) == 1 && own == reference(names[0]) {
		c.flow.vars = []pair{{"base", "/"}}
		c.note("The variable for its server has no value here. If that has a path, write it as `base` under `vars`, as in /api/.")
		for _, s := range c.flow.steps {
			if s.origin == own {
				s.target = reference("base") + strings.TrimPrefix(s.target, "/")
			}
		}
	}
}

// shareFollow moves `follow` from the steps to the workload, if every step has it.
func (w *workload) shareFollow() {
	if w.follow = !slices.ContainsFunc(w.all(), func(s *step) bool { return !s.follow }); w.follow {
		for _, s := range w.all() {
			s.follow = false
		}
	}
}

// replace changes a text in all that the step sends.
func (s *step) replace(old, with string) {
	s.target, s.body = strings.ReplaceAll(s.target, old, with), strings.ReplaceAll(s.body, old, with)
	for _, pairs := range [][]pair{s.headers, s.form} {
		for i := range pairs {
			pairs[i].value = strings.ReplaceAll(pairs[i].value, old, with)
		}
	}
	for i := range s.multipart {
		s.multipart[i].Value = strings.ReplaceAll(s.multipart[i].Value, old, with)
	}
}

var passwordField = regexp.MustCompile(`(?i)passw(or)?d`)

// liftLogin takes out of the flow what a load must not repeat: a fixed user is registered once, and
// each connection logs in once. A collection that makes up its users, or logs out, stays whole.
func (c *collection) liftLogin() {
	w := c.flow
	captures := map[string]int{}
	logsOut := false
	for _, s := range w.steps {
		logsOut = logsOut || logoutWords.MatchString(folded(s.target))
		for _, captured := range s.captures {
			captures[captured.name]++
		}
	}
	var rest []*step
	for _, s := range w.steps {
		path, _, _ := strings.Cut(s.target, "?")
		fixed := !slices.ContainsFunc(s.uses(), func(name string) bool { return !c.asksFor(name) && name != "base" })
		succeeds := s.method == "POST" && !slices.ContainsFunc(s.statuses, func(status string) bool { return status[0] > '3' })
		alone := !slices.ContainsFunc(s.captures, func(c capture) bool { return captures[c.name] > 1 })
		switch {
		case !fixed || !succeeds:
			rest = append(rest, s)
		case registerWords.MatchString(folded(path)) && passwordField.MatchString(s.body+encodeForm(s.form)) && !c.deletesCaptureOf(s):
			w.setup = append(w.setup, s)
		case alone && !logsOut && slices.ContainsFunc(s.captures, func(c capture) bool { return redact.Named(c.name) }):
			w.login = append(w.login, s)
		default:
			rest = append(rest, s)
			if !loginWords.MatchString(folded(path)) && s.body != "" {
				c.note("A POST sends the same values in each iteration: put ${%s} into those that the server takes only once.", study.VarSeq)
			}
		}
	}
	if len(rest) == 0 {
		w.setup, w.login = nil, nil
		return
	}
	w.steps = rest
}

// deletesCaptureOf reports whether the flow deletes what a step created, which it then must create each time.
func (c *collection) deletesCaptureOf(creator *step) bool {
	return slices.ContainsFunc(c.flow.steps, func(s *step) bool {
		return s.method == "DELETE" && slices.ContainsFunc(references(s.target), creator.captured)
	})
}
