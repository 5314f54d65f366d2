package run

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"time"

	"abreast/internal/result"
	"abreast/internal/study"
)

// join stands in for the start of a subject given by URL. Its hooks are those of the other subjects,
// so they get a scratch folder too: without one, `rm -r "$SCRATCH"/*` would start from the root.
func (v *service) join(ctx context.Context, vars, templates map[string]string, before, after func(env []string) error) error {
	u, err := url.Parse(v.url)
	if err != nil {
		return err
	}
	var scratch string
	if v.runner.Plan.Hooks != (study.Hooks{}) {
		if scratch, err = os.MkdirTemp("", "abreast-scratch-"); err != nil {
			return err
		}
	}
	self, _ := os.Executable() // without it, only a hook that uses it fails
	host, port := u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	vars = study.Merged(vars, map[string]string{"URL": v.url, "HOST": host, "PORT": port, "SCRATCH": scratch, "ABREAST": self})
	env, known := os.Environ(), study.Merged(v.runner.Plan.Outside, vars)
	for name, value := range vars {
		env = append(env, name+"="+value)
	}
	for name, template := range templates {
		env = append(env, name+"="+study.Expand(template, func(name string) (string, bool) { value, ok := known[name]; return value, ok }))
	}
	v.leave = func() error {
		defer os.RemoveAll(scratch)
		return after(env)
	}
	if err := before(env); err != nil {
		return err
	}
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return firstError(ctx.Err(), &result.Failure{Kind: result.FailedStart, Message: fmt.Sprintf(
			"The subject %s cannot be reached (%v). Start it first, or give the command that starts it.", v.subject.Name, err)})
	}
	return conn.Close()
}
