package importer

import (
	"regexp"
	"slices"
	"strings"

	"abreast/internal/study"
)

var (
	// templateBlank is what one of JMeter's own templates has in place of a value.
	templateBlank = regexp.MustCompile(`^\[=\w+\]$`)
	functionCall  = regexp.MustCompile(`(?s)^__(\w+)(?:\((.*)\))?$`)
	// innermost is a ${…} with no other inside.
	innermost = regexp.MustCompile(`\\?\$\{((?:[^${}]|\$[^{}])*)\}`)
)

// define reads user defined variables, which hold for the whole plan wherever they stand.
func (p *plan) define(e *element) {
	for _, argument := range e.arguments() {
		name, value := strings.TrimSpace(argument.get("Argument.name")), p.expand(argument.get("Argument.value"))
		if templateBlank.MatchString(value) {
			p.note("The variable %s is a template's blank, %s, and is taken as empty: fill in the request.", name, value)
			value = ""
		}
		if slices.ContainsFunc(references(value), func(used string) bool { return !p.asksFor(used) }) {
			p.note("The variable %s is evaluated once in JMeter; here it is evaluated at each use.", name)
		}
		p.constants[name] = p.hide(name, value, "plan's variable")
	}
}

// expand writes out constants and properties, and turns other variables and functions into references.
func (p *plan) expand(text string) string {
	const opening = "\x01" // stands for a literal "${" meanwhile; XML cannot hold it
	for depth := 0; depth < 10 && len(text) < study.MaxFileBytes && innermost.MatchString(text); depth++ {
		text = innermost.ReplaceAllStringFunc(text, func(found string) string {
			if found[0] == '\\' {
				return opening + found[3:]
			}
			return strings.ReplaceAll(p.value(found[2:len(found)-1]), "${", opening)
		})
	}
	return strings.ReplaceAll(text, opening, "${")
}

func (p *plan) value(name string) string {
	name = strings.TrimSpace(name)
	if known, ok := p.known[name]; ok {
		return reference(known)
	}
	if constant, ok := p.constants[name]; ok {
		return constant
	}
	holds, variable := "the plan's variable "+name+", which no converted part sets before it is used", name
	if m := functionCall.FindStringSubmatch(name); m != nil {
		args := strings.Split(m[2], ",")
		if value, ok := p.function(m[1], append(args, "", "")); ok {
			return value
		}
		// Its arguments may be secrets.
		holds, variable = "a value for the function __"+m[1]+", which is not converted", m[1]
	}
	if p.unset[name] == "" {
		p.unset[name] = p.environment(p.newVariable(variable), holds)
	}
	return p.unset[name]
}

// function gives what stands for a call, whose args are padded to at least three.
func (p *plan) function(name string, args []string) (string, bool) {
	first, second := strings.TrimSpace(args[0]), strings.TrimSpace(args[1])
	call := func(function string, args ...string) (string, bool) {
		inside := function + "(" + strings.Join(args, ",") + ")"
		_, err := study.ParseTemplate("${" + inside + "}")
		return reference(inside), err == nil
	}
	switch name {
	case "P", "property":
		value := second
		if name == "property" {
			value = strings.TrimSpace(args[2])
		}
		if value == "" {
			return p.value(first), true
		}
		p.note("The property %s has its default value.", first)
		return p.hide(first, value, "plan's property"), true
	case "UUID":
		return reference(study.VarUUID), true
	case "threadNum":
		return reference(study.VarUser), true
	case "time":
		return reference(study.VarNow), first == ""
	case "counter":
		p.note("__counter becomes ${seq}, which is unique to an iteration but has gaps.")
		return reference(study.VarSeq), true
	case "Random":
		return call(study.FuncRandom, first, second)
	case "RandomString":
		if second != "" {
			p.note("__RandomString gives letters and digits, not its own choice of characters.")
		}
		return call(study.FuncRandomText, first)
	}
	return "", false
}
