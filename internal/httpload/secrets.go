package httpload

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	hidden = "[hidden]"
	// A value under shortestSecret bytes, such as the id 7, is in too many texts by chance to be hidden.
	shortestSecret = 4
	// A constant of longConstant bytes may be a token from the environment or from a setup step.
	longConstant = 12
)

var (
	secretName = regexp.MustCompile(`(?i)auth|cookie|token|secret|passw|pwd|key|session|credential`)
	userInURL  = regexp.MustCompile(`(?i)^(\S+ +)?(https?://)[^/?#\s]*@`)
)

// withoutUser takes user:password out of a request that holds a full URL.
func withoutUser(request string) string { return userInURL.ReplaceAllString(request, "$1$2") }

// hider returns a function that blanks out what a user knows and a report must not show.
func (p *plan) hider(u *user) func(string) string {
	var forms []string
	for _, secret := range p.secretsOf(u) {
		if len(secret) >= shortestSecret {
			quoted := string(inJSONString(nil, secret))
			forms = append(forms, secret, quoted, strings.ReplaceAll(quoted, "/", `\/`), string(inComponent(nil, secret)), url.QueryEscape(secret))
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, hidden)
	}
	return strings.NewReplacer(pairs...).Replace
}

func (p *plan) secretsOf(u *user) []string {
	secrets := slices.Clone(p.secrets)
	for name, value := range p.constants {
		if len(value) >= longConstant || secretName.MatchString(name) {
			secrets = append(secrets, value)
		}
	}
	for name, column := range p.columns {
		if u.row != nil && secretName.MatchString(name) {
			secrets = append(secrets, u.row[column])
		}
	}
	for _, value := range u.captured {
		secrets = append(secrets, string(value))
	}
	cookies := slices.Clone(u.cookies)
	var fresh jar
	fresh.update(u.parser.Head)
	for _, c := range append(cookies, fresh...) {
		secrets = append(secrets, string(c.value))
	}
	replay := u.values
	for _, credential := range u.step.credentials {
		value := string(credential.append(nil, &replay))
		_, afterScheme, _ := strings.Cut(value, " ")
		secrets = append(secrets, value, afterScheme)
		for pair := range strings.SplitSeq(value, ";") {
			_, cookieValue, _ := strings.Cut(pair, "=")
			secrets = append(secrets, cookieValue)
		}
	}
	return secrets
}

// Secrets returns the values that the users' logins captured, and their cookies.
func (e *Engine) Secrets() ([]string, error) {
	var secrets []string
	for u := range e.users {
		for _, login := range e.plan.job.Login {
			for name := range login.Capture {
				secrets = append(secrets, string(u.captured[e.plan.slots[name]]))
			}
		}
		for _, c := range u.cookies {
			secrets = append(secrets, string(c.value))
		}
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return len(s) < shortestSecret }), nil
}
