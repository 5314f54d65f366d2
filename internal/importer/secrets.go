package importer

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/redact"
)

var (
	formField = regexp.MustCompile(`(^|[?&;])([\w.\[\]%-]+)=([^&;\x00]+)`)
	jsonField = regexp.MustCompile(`"([\w.-]+)"(\s*:\s*)("(?:[^"\\\x00]|\\.)+")`)
)

// environment refers to a variable of the environment, which the study then asks for.
func (d *draft) environment(name, holds string) string {
	if !d.asksFor(name) {
		d.variables = append(d.variables, Variable{name, sentence("%s", holds)})
	}
	return reference(name)
}

func (d *draft) asksFor(name string) bool {
	return slices.ContainsFunc(d.variables, func(v Variable) bool { return v.Name == name })
}

// newVariable makes a name that the shell allows, and that is not one of the shell's own.
func (d *draft) newVariable(name string) string {
	name = strings.ToUpper(identifier(name, "_"))
	if name == "" || name[0] <= '9' || slices.Contains([]string{"PWD", "PATH", "HOME", "USER", "HOST", "PORT", "LANG", "SHELL"}, name) {
		name = strings.TrimSuffix("VALUE_"+name, "_")
	}
	return unique(name, "_", d.asksFor)
}

// secret puts a variable in place of a value. Equal values share one.
func (d *draft) secret(name, value, holds string) string {
	if d.secrets[value] == "" {
		if d.secrets == nil {
			d.secrets = map[string]string{}
		}
		d.secrets[value] = d.environment(d.newVariable(name), holds)
	}
	return d.secrets[value]
}

// hide replaces a value whose name marks it as a secret, unless it already comes from a variable.
func (d *draft) hide(name, value, kind string) string {
	if value == "" || hasReference(value) || !redact.Holds(name, value) {
		return value
	}
	return d.secret(name, value, "the "+kind+" "+name)
}

func (d *draft) hideSecrets(s *step) {
	for i, h := range s.headers {
		switch strings.ToLower(h.name) {
		case "referer":
			s.headers[i].value = d.hideInForm(h.value, "parameter")
		case "cookie":
			s.headers[i].value = d.hideCookies(h.value)
		default:
			s.headers[i].value = d.hide(h.name, h.value, "header")
		}
	}
	for i, field := range s.form {
		s.form[i].value = d.hide(field.name, field.value, "field")
	}
	for i, field := range s.multipart {
		s.multipart[i].Value = d.hide(field.Name, field.Value, "field")
	}
	s.target = d.hideInForm(s.target, "parameter")
	if start := strings.TrimSpace(s.body); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		s.body = d.hideInJSON(s.body)
	} else if strings.HasPrefix(s.header("Content-Type"), formType) {
		s.body = d.hideInForm(s.body, "field")
	}
}

// hideCookies hides the whole header, or each fixed cookie where others come from variables.
func (d *draft) hideCookies(header string) string {
	if !hasReference(header) {
		return d.hide("Cookie", header, "header")
	}
	cookies := strings.Split(header, ";")
	for i, cookie := range cookies {
		if name, value, _ := strings.Cut(cookie, "="); value != "" && !hasReference(cookie) {
			cookies[i] = name + "=" + d.secret("COOKIE_"+name, value, "the cookie "+name)
		}
	}
	return strings.Join(cookies, ";")
}

func (d *draft) hideInForm(text, kind string) string {
	return formField.ReplaceAllStringFunc(text, func(field string) string {
		m := formField.FindStringSubmatch(field)
		if hidden := d.hide(unescapeQuery(m[2]), unescapeQuery(m[3]), kind); hasReference(hidden) {
			return m[1] + m[2] + "=" + hidden
		}
		return field
	})
}

func (d *draft) hideInJSON(text string) string {
	return jsonField.ReplaceAllStringFunc(text, func(field string) string {
		m := jsonField.FindStringSubmatch(field)
		var value string
		if json.Unmarshal([]byte(m[3]), &value) != nil || hasReference(value) {
			return field
		}
		if hidden := d.hide(m[1], value, "field"); hasReference(hidden) {
			return `"` + m[1] + `"` + m[2] + `"` + hidden + `"`
		}
		return field
	})
}

func (d *draft) dropUnusedVariables() {
	var used []string
	for _, w := range d.workloads {
		used = append(used, w.uses()...)
	}
	d.variables = slices.DeleteFunc(d.variables, func(v Variable) bool { return !slices.Contains(used, v.Name) })
}
