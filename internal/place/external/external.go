// Package external is the place of what is already running: a subject given by URL, or a dependency
// given by its address. Nothing of such a server can be paused or measured.
package external

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"time"

	"abreast/internal/dial"
	"abreast/internal/place"
	"abreast/internal/result"
	"abreast/internal/study"
)

// Place takes the subjects and dependencies that have a URL, and leaves all else to the place within.
type Place struct{ place.Place }

// Build has nothing to do for a URL.
func (p Place) Build(ctx context.Context, spec place.BuildSpec) (place.Built, error) {
	if spec.Subject.URL != "" {
		return place.Built{}, nil
	}
	return p.Place.Build(ctx, spec)
}

// Start runs the hook before a start, and sees that the server accepts a connection.
func (p Place) Start(ctx context.Context, spec place.StartSpec) (place.Instance, error) {
	if spec.URL == "" {
		return p.Place.Start(ctx, spec)
	}
	u, err := url.Parse(spec.URL)
	if err != nil {
		return nil, err
	}
	host, port := u.Hostname(), cmp.Or(u.Port(), study.DefaultPort(u.Scheme))
	in := &instance{url: spec.URL, addr: net.JoinHostPort(host, port), after: spec.After}
	if spec.Socket != "" {
		in.via = dial.Socket(spec.Socket)
	}
	if spec.Before != nil || spec.After != nil {
		// The same hooks run for the other subjects too: without a scratch folder, `rm -r "$SCRATCH"/*` would start from the root.
		if in.scratch, err = os.MkdirTemp("", "abreast-scratch-"); err != nil {
			return nil, err
		}
		self, _ := os.Executable() // without it, only a hook that uses it fails
		vars := study.Merged(spec.Vars, map[string]string{"URL": spec.URL, "HOST": host, "PORT": port, "SCRATCH": in.scratch, "ABREAST": self})
		in.env = study.SetEnv(os.Environ(), spec.WithEnv(vars, os.LookupEnv))
	}
	if spec.Before != nil {
		err = spec.Before(in.env)
	}
	if err == nil {
		err = checkReachable(ctx, spec, cmp.Or(in.via, in.addr))
	}
	if err != nil {
		_ = in.Stop() // the first error says more
		return nil, cmp.Or(ctx.Err(), err)
	}
	return in, nil
}

// checkReachable connects to a dependency as the subjects would, and to a subject from this machine.
func checkReachable(ctx context.Context, spec place.StartSpec, addr string) error {
	connect, cure := dial.Of(ctx), "Start it, or fix its addr, which is a host:port."
	if !spec.Dependency {
		connect, cure = dial.Direct, "Start it first, or give the command that starts it."
	}
	network, addr := dial.Split(addr)
	conn, err := connect(ctx, network, addr)
	if err != nil {
		return spec.Failure(result.FailedStart, fmt.Sprintf("cannot be reached (%v). %s", err, cure))
	}
	return conn.Close()
}

type instance struct {
	url, via, addr, scratch string
	env                     []string
	after                   func(env []string) error
}

func (in *instance) Traits() place.InstanceTraits               { return place.InstanceTraits{External: true} }
func (in *instance) Addr() string                               { return in.addr }
func (in *instance) Route(string) (url, via string)             { return in.url, in.via }
func (in *instance) Startup() time.Duration                     { return 0 }
func (in *instance) Pause() error                               { return nil }
func (in *instance) Resume() error                              { return nil }
func (in *instance) Usage() (place.Usage, bool)                 { return place.Usage{}, false }
func (in *instance) ResetPeak()                                 {}
func (in *instance) Settings(context.Context) map[string]string { return nil }
func (in *instance) Counters() place.Counters                   { return place.Counters{} }
func (in *instance) Compiling() time.Duration                   { return 0 }
func (in *instance) Writes() []string                           { return nil }
func (in *instance) Done() <-chan struct{}                      { return nil }
func (in *instance) Failure() *result.Failure                   { return nil }

// Stop runs the hook after a stop, and leaves the server running.
func (in *instance) Stop() error {
	defer os.RemoveAll(in.scratch)
	after := in.after
	if in.after = nil; after == nil {
		return nil
	}
	return after(in.env)
}
