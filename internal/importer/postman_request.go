package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/study"
)

var (
	pathVariable = regexp.MustCompile(`/:[^/?#.]+`)
	// serverPart is all of a URL that comes before its path.
	serverPart = regexp.MustCompile(`^([^/?#]*://)?[^/?#]*`)
	// jsonComment matches strings too, so that what is in them is passed over.
	jsonComment = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|//[^\n]*|(?s:/\*.*?\*/)`)
)

// rawTypes are the types that Postman sends for the languages of a raw body.
var rawTypes = map[string]string{"json": jsonType, "xml": "application/xml", "html": "text/html", "javascript": "application/javascript"}

func (c *collection) fillStep(s *step, r *postmanRequest, from inherited) error {
	switch {
	case !verbPattern.MatchString(s.method):
		return errors.New("its method is not one that HTTP allows")
	case r.Proxy != nil && !r.Proxy.Disabled:
		return errors.New("it goes through a proxy, which a study cannot")
	case r.Certificate != nil:
		c.note("The client certificate of %s is left out.", s.label())
	}
	if err := c.setAddress(s, r.URL); err != nil {
		return err
	}
	for _, h := range r.Header {
		if !h.off() && h.Key != "" {
			c.addHeader(s, c.expand(string(h.Key)), c.expand(h.text()))
		}
	}
	if r.Auth.kind != "" {
		from.auth = r.Auth
	}
	if err := c.authorize(s, from.auth); err != nil {
		return err
	}
	if r.Body.Disabled || !from.keepsBodyOfRead && slices.Contains([]string{"GET", "HEAD", "COPY", "PURGE", "UNLOCK"}, s.method) {
		return nil
	}
	return c.setBody(s, r.Body)
}

// setAddress keeps a server that has no value here as a reference in the step's origin, to tell it from others.
// A captured link has no origin, since the engine sends it to the subject.
func (c *collection) setAddress(s *step, u postmanURL) error {
	address := c.expand(pathVariable.ReplaceAllStringFunc(u.String(), func(found string) string {
		if at := slices.IndexFunc(u.Variable, func(v postmanPair) bool { return string(cmp.Or(v.Key, v.ID)) == found[2:] }); at >= 0 {
			return "/" + cmp.Or(u.Variable[at].text(), "{{"+found[2:]+"}}")
		}
		return found
	}))
	address, _, _ = strings.Cut(address, "#")
	server := serverPart.FindString(address)
	switch names := references(server); {
	case address == "":
		return errors.New("it has no URL")
	case len(names) > 0 && strings.HasPrefix(address, mark) && slices.ContainsFunc(c.flow.steps, func(s *step) bool { return s.captured(names[0]) }):
		s.target = escapeTarget(address)
		return nil
	case len(names) > 0:
		// In {{base}}users the variable ends in a slash.
		if end := len(reference(names[0])); strings.HasPrefix(server, mark) && len(names) == 1 && !strings.ContainsAny(server[end:], ".:") {
			server = server[:end]
		}
		at := strings.LastIndex(server, "@")
		if at >= 0 && !hasReference(server[at:]) {
			return errors.New("its URL holds a login: move that to its authorization")
		}
		s.origin, s.target = server[at+1:], escapeTarget("/"+strings.TrimPrefix(address[len(server):], "/"))
		return nil
	case !strings.Contains(server, "://"):
		address = "http://" + address
	}
	user, err := s.setURL(address)
	if user != "" {
		s.defaultHeader("Authorization", c.basicLogin(user))
	}
	return err
}

func (c *collection) authorize(s *step, auth postmanAuth) error {
	// secret never lets a value into the study, whatever its name.
	secret := func(setting, name, holds string) string {
		value := c.expand(auth.settings[setting])
		if hasReference(value) {
			return value
		}
		return c.secret(name, cmp.Or(value, "no "+name), holds)
	}
	name, value, inQuery := "Authorization", "", false
	switch auth.kind {
	case "", "noauth":
		return nil
	case "bearer":
		value = "Bearer " + secret("token", "TOKEN", "the bearer token")
	case "basic":
		value = c.basicLogin(c.expand(auth.settings["username"] + ":" + auth.settings["password"]))
	case "apikey":
		name, inQuery = c.expand(cmp.Or(auth.settings["key"], "key")), auth.settings["in"] == "query"
		value = secret("value", name, "the API key "+name)
	case "oauth2":
		value = secret("accessToken", "ACCESS_TOKEN", "an OAuth 2.0 access token")
		if inQuery = auth.settings["addTokenTo"] == "queryParams"; inQuery {
			name = "access_token"
		} else {
			value = cmp.Or(strings.TrimSpace(auth.settings["headerPrefix"]), "Bearer") + " " + value
		}
	default:
		return fmt.Errorf("its authorization, %.20q, is computed for each request, which a study cannot do", auth.kind)
	}
	if inQuery {
		s.addQuery(encodeForm([]pair{{name, value}}))
	} else {
		s.dropHeader(name)
		c.addHeader(s, name, value)
	}
	return nil
}

func (c *collection) setBody(s *step, body postmanBody) error {
	switch body.Mode {
	case "raw":
		raw, language := string(body.Raw), body.Options.Raw.Language
		if language == "json" {
			raw = jsonComment.ReplaceAllStringFunc(raw, func(found string) string {
				if found[0] == '"' {
					return found
				}
				return ""
			})
		}
		if s.body = c.expand(raw); s.body != "" {
			s.defaultHeader("Content-Type", cmp.Or(rawTypes[language], "text/plain"))
		}
	case "graphql":
		variables := cmp.Or(strings.TrimSpace(c.expand(string(body.GraphQL.Variables))), "{}")
		s.body = jsonText(map[string]any{"query": c.expand(string(body.GraphQL.Query)), "variables": unquoted(variables)})
	case "urlencoded":
		var fields []pair
		for _, f := range body.URLEncoded {
			if !f.off() {
				fields = append(fields, pair{c.expand(string(f.Key)), c.expand(f.text())})
			}
		}
		s.setForm(fields)
	case "formdata":
		s.dropHeader("Content-Type") // the engine adds it, with its own boundary
		return c.setParts(s, body.FormData)
	case "file":
		return errors.New("its body is a file, which the collection does not hold")
	}
	return nil
}

func (c *collection) setParts(s *step, parts []postmanPair) error {
	for _, part := range parts {
		if part.off() {
			continue
		}
		f := study.Field{Name: c.expand(string(part.Key)), Type: oneLine(string(part.ContentType))}
		if part.Type != "file" {
			f.Value = c.expand(part.text())
			c.addPart(s, f)
			continue
		}
		for _, source := range part.Src {
			// A collection may be a stranger's, and must not have any file of this machine sent.
			var err error
			if f.File, err = c.attach(source[strings.LastIndexAny(source, `/\`)+1:]); err != nil {
				return fmt.Errorf("its upload is looked for beside the collection, and %w", err)
			}
			c.addPart(s, f)
		}
	}
	return nil
}
