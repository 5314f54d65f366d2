package httpload

import (
	"regexp"
	"slices"
	"time"

	"abreast/internal/redact"
)

const hidden = redact.Blank

// A constant of longConstant bytes may be a token from the environment or from a setup step.
const longConstant = 12

var userInURL = regexp.MustCompile(`(?i)^(\S+ +)?(https?://)[^/?#\s]*@`)

// withoutUser takes user:password out of a request that holds a full URL.
func withoutUser(request string) string { return userInURL.ReplaceAllString(request, "$1$2") }

// hider returns a function that blanks out what a user knows. Only the engine knows the values of
// each iteration, and it must hide them before it shortens a response.
func (p *plan) hider(u *user) func(string) string {
	var secrets redact.Set
	secrets.Add(p.secrets...)
	for name, value := range p.constants {
		if len(value) >= longConstant || redact.Holds(name, value) {
			secrets.Add(value)
		}
	}
	for name, column := range p.columns {
		if u.row != nil && redact.Holds(name, u.row[column]) {
			secrets.Add(u.row[column])
		}
	}
	for _, value := range u.captured {
		secrets.Add(string(value))
	}
	for _, c := range u.cookies {
		secrets.Add(string(c.value))
	}
	secrets.Add(freshCookies(u)...)
	replay := u.values
	for _, credential := range u.step.credentials {
		secrets.AddCredential(string(credential.append(nil, &replay)))
	}
	return secrets.Scrub
}

// freshCookies gives the values of the cookies that a user's last response sets, whatever site they are for.
func freshCookies(u *user) (values []string) {
	var fresh jar
	fresh.receive(u.parser.Head, &site{}, nil, time.Now().UnixNano())
	for _, c := range fresh {
		values = append(values, string(c.value))
	}
	return values
}

// Secrets returns the values that the users' logins captured, the latest captures that are named like
// secrets, and the users' cookies.
func (e *Engine) Secrets() []string {
	var secrets []string
	for u := range e.users {
		secrets = append(secrets, e.plan.secretsOf(u)...)
	}
	for _, l := range e.loops {
		secrets, l.retired = append(secrets, l.retired...), nil
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return s == "" })
}

func (p *plan) secretsOf(u *user) (secrets []string) {
	for _, login := range p.job.Login {
		for name := range login.Capture {
			secrets = append(secrets, string(u.captured[p.slots[name]]))
		}
	}
	for name, slot := range p.slots {
		if value := string(u.captured[slot]); redact.Holds(name, value) {
			secrets = append(secrets, value)
		}
	}
	for _, c := range u.cookies {
		secrets = append(secrets, string(c.value))
	}
	return secrets
}
