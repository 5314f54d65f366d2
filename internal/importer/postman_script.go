package importer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"abreast/internal/lists"
	"abreast/internal/study"
)

// postmanScript is read for the variables that it sets and the statuses that it tests. It is never run.
type postmanScript struct {
	statements []js.IStmt
	// shared marks the script of a folder or of the collection, which goes with many requests.
	shared bool
}

func (c *collection) parseScript(item postmanItem, lines []string) (postmanScript, bool) {
	tree, err := js.Parse(parse.NewInputString(strings.Join(lines, "\n")), js.Options{Inline: true})
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n") // the rest quotes the script, which may hold secrets
		c.note("A script of %q is left out, since it is not valid JavaScript: %s.", oneLine(string(item.Name)), unmarked(cause))
		return postmanScript{}, false
	}
	return postmanScript{tree.List, item.Request == nil}, true
}

// scriptReader goes through one script for one request.
type scriptReader struct {
	*collection
	step *step
	// responded says that the script follows the response.
	responded, shared bool
	// guards counts the conditions around the statement at hand.
	guards int
	locals map[string]term
}

func (c *collection) runScript(script postmanScript, s *step, responded bool) {
	r := &scriptReader{collection: c, step: s, responded: responded, shared: script.shared, locals: map[string]term{}}
	r.read(script.statements...)
}

func (r *scriptReader) read(statements ...js.IStmt) {
	for _, statement := range statements {
		switch s := statement.(type) {
		case nil, *js.EmptyStmt, *js.Comment, *js.DirectivePrologueStmt, *js.FuncDecl:
		case *js.BlockStmt:
			r.read(s.List...)
		case *js.TryStmt:
			r.read(s.Body)
		case *js.VarDecl:
			for _, element := range s.List {
				r.bind(element.Binding, r.evaluate(element.Default))
			}
		case *js.IfStmt:
			r.guards++
			r.read(s.Body)
			r.guards--
		case *js.ExprStmt:
			r.perform(s.Value)
		case *js.ReturnStmt:
			r.perform(s.Value)
		default:
			r.leaveOut("a loop or a branch")
		}
	}
}

func (r *scriptReader) leaveOut(what string) {
	whose := r.step.label()
	if r.shared {
		whose = "a folder or the collection"
	}
	r.note("A script of %s has %s, which is left out.", whose, what)
}

func (r *scriptReader) bind(binding js.IBinding, value term) {
	switch b := binding.(type) {
	case *js.Var:
		r.locals[string(b.Name())] = value
	case *js.BindingObject:
		for _, item := range b.List {
			if item.Key != nil && item.Key.Computed == nil {
				r.bind(item.Value.Binding, value.member(strings.Trim(string(item.Key.Literal.Data), `"'`)))
			}
		}
	}
}

// perform reads an expression statement, for its side effects.
func (r *scriptReader) perform(expression js.IExpr) {
	switch e := expression.(type) {
	case nil:
	case *js.BinaryExpr:
		if target, ok := e.X.(*js.Var); ok && e.Op == js.EqToken {
			r.bind(target, r.evaluate(e.Y))
		} else if target, ok := e.X.(*js.IndexExpr); ok && r.evaluate(target.X).is("tests") {
			r.test(r.evaluate(e.Y))
		} else if e.Op == js.AndToken {
			r.read(&js.IfStmt{Body: &js.ExprStmt{Value: e.Y}})
		} else {
			r.forget(e.X)
		}
	case *js.UnaryExpr:
		if e.Op == js.AwaitToken {
			r.perform(e.X)
		} else {
			r.forget(e.X)
		}
	case *js.CallExpr:
		r.call(e)
	default:
		r.test(r.evaluate(e))
	}
}

// forget is for a local variable that is changed in a way that is not followed, as by +=.
func (r *scriptReader) forget(target js.IExpr) {
	if local, ok := target.(*js.Var); ok {
		r.bind(local, term{})
	}
}

func (r *scriptReader) call(e *js.CallExpr) {
	callee, args := r.evaluate(e.X), e.Args.List
	switch {
	case callee.is("pm.test") && len(args) == 2:
		switch body := args[1].Value.(type) {
		case *js.FuncDecl:
			r.read(&body.Body)
		case *js.ArrowFunc:
			r.read(&body.Body)
		}
	case callee.kind == globalTerm && variableSetter.MatchString(callee.text) && len(args) == 2:
		r.set(r.evaluate(args[0].Value), r.evaluate(args[1].Value))
	case callee.kind == globalTerm && harmlessCall.MatchString(callee.text):
	case callee.kind == globalTerm && !strings.HasPrefix(callee.text, "pm.response.to."):
		r.leaveOut("a call of " + callee.text)
	default:
		r.test(r.evaluate(e))
	}
}

// test keeps a test of the status, unless it holds only under a condition.
func (r *scriptReader) test(claim term) {
	if claim = claim.settled(); claim.kind == statusTestTerm && r.guards == 0 && r.responded {
		r.step.statuses = strings.Fields(claim.text)
	} else {
		r.untested = lists.AppendNew(r.untested, r.step.label())
	}
}

func (r *scriptReader) set(name, value term) {
	if name.kind != textTerm || hasReference(name.text) {
		r.leaveOut("a variable whose name is computed")
		return
	}
	_, hasValue := r.values[name.text]
	from := study.Capture{JSON: value.text}
	switch value.kind {
	case headerTerm:
		from = study.Capture{Header: value.text}
	case bodyTerm:
		from = study.Capture{Regex: `(?s)^(.*)$`}
	}
	fails := slices.ContainsFunc(r.step.statuses, func(status string) bool { return status[0] > '3' })
	switch {
	case value.kind == textTerm && r.guards > 0 && hasValue:
		r.leaveOut("a condition around setting " + name.text)
	case value.kind == textTerm:
		if r.assign(name.text, steady(value.text)); steady(value.text) != value.text {
			r.note("What a script takes from the clock or by chance becomes ${%s}, which is unique to an iteration.", study.VarSeq)
		}
	case r.guards > 0 && (r.shared || fails):
		// A capture that finds nothing fails its request, so it cannot go where the value may well be absent.
		r.leaveOut("a condition around setting " + name.text)
	case r.responded && (value.kind == jsonTerm && value.text != "" || value.kind == headerTerm || value.kind == bodyTerm):
		variable := r.captureName(name.text)
		r.step.captures = append(slices.DeleteFunc(r.step.captures, func(c capture) bool { return c.name == variable }), capture{name.text, variable, from})
		r.values[name.text] = value.prefix + reference(variable)
	default:
		delete(r.values, name.text)
		r.leaveOut("a computed value for " + name.text)
	}
}

// captureName keeps apart variables whose names differ only in what a study does not allow.
func (r *scriptReader) captureName(from string) string {
	return unique(variableName(from), "_", func(name string) bool {
		return name == "base" || r.asksFor(name) || slices.ContainsFunc(append(slices.Clip(r.flow.steps), r.step), func(s *step) bool {
			return slices.ContainsFunc(s.captures, func(c capture) bool { return c.name == name && c.from != from })
		})
	})
}

// statusCodes joins terms that all are statuses of HTTP.
func statusCodes(terms []term) term {
	var codes []string
	for _, t := range terms {
		for code := range strings.FieldsSeq(t.text) {
			if n, err := strconv.Atoi(code); t.kind != textTerm && t.kind != listTerm || err != nil || n < 200 || n > 599 {
				return term{}
			}
			codes = append(codes, code)
		}
	}
	if len(codes) == 0 {
		return term{}
	}
	return term{kind: statusTestTerm, text: strings.Join(codes, " ")}
}
