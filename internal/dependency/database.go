package dependency

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"time"

	"abreast/internal/place"
	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/toolchain"
	"abreast/internal/wait"
)

// Database is a built-in dependency that holds data. One server of it, the template, is filled by the
// study's init. Each start of a subject then gets a server of its own, with a copy of the template's data.
type Database interface {
	// Describe completes the start of a server. On this machine it keeps its data in $SCRATCH/data,
	// which exists already for a copy. In an image, a copy fetches its data from the Server's Source.
	Describe(s Server, spec *place.StartSpec) error
	// Vars are the variables that subjects get beside the address, without the dependency's prefix.
	Vars(s Server) map[string]string
	// Connect tries once to open a session. Its error is ErrStarting while the server is not yet ready.
	Connect(ctx context.Context, s Server) (Session, error)
	// Prepare makes a new template ready for its init, Load runs one of the init's files, and Seal
	// makes the template ready to be copied.
	Prepare(ctx context.Context, s Server) error
	Load(ctx context.Context, s Server, file File) error
	Seal(ctx context.Context, s Server) error
}

// ErrStarting marks the error of a server that will be ready later.
var ErrStarting = errors.New("it is still starting")

// Server is one start of a Database.
type Server struct {
	// Env is the dependency's own, with its variables filled in.
	Env map[string]string
	// Addr is empty before the start.
	Addr string
	// Copy is false for the template.
	Copy bool
	// InImage is true in a place that runs images. Source is then the template's address, for a copy.
	InImage bool
	Source  string
}

// Session is our own connection to a server. It stays open, so that counting costs the server no new one.
type Session interface {
	// Calls counts the calls that other clients have made since the server started.
	Calls(ctx context.Context) (int64, error)
	Close()
}

// dataFolder is where a server on this machine keeps its data, given its environment.
func dataFolder(env []string) string { return filepath.Join(place.Scratch(env), "data") }

// startDatabase starts a copy of the template that a subject's init makes.
func (p *Pool) startDatabase(ctx context.Context, d *Running, vars map[string]string, user User) error {
	server := Server{InImage: p.Place.Traits().RunsImages, Env: place.StartSpec{Env: d.Plan.Env}.WithEnv(vars, p.Lookup)}
	maps.DeleteFunc(server.Env, func(name, _ string) bool { _, own := d.Plan.Env[name]; return !own })
	t, err := p.template(ctx, &initJob{pool: p, plan: d.Plan, database: d.Builtin.Database, server: server, vars: vars, user: user})
	if err != nil {
		return err
	}
	spec := Spec(d.Plan)
	server.Copy = true
	if server.InImage {
		server.Source = t.instance.Addr()
	} else {
		spec.Before = func(env []string) error { return os.CopyFS(dataFolder(env), os.DirFS(t.data)) }
	}
	in, err := p.startServer(ctx, d.Plan, server, spec)
	if err != nil {
		return err
	}
	var before int64
	d.Instance, d.vars = in, func(addr string) map[string]string {
		reached := in.server
		reached.Addr = addr
		return d.Builtin.Database.Vars(reached)
	}
	d.Builtin.Reset = func(ctx context.Context, _ string) (err error) {
		before, err = in.calls(ctx)
		return err
	}
	d.Builtin.Count = func(ctx context.Context, _ string, _ *study.Dependency, into *result.DependencyUse) error {
		now, err := in.calls(ctx)
		if err == nil && now < before {
			err = errors.New("its statistics were reset during the load, so its calls cannot be counted: keep the subject from resetting them")
		}
		into.Calls = new(now - before)
		return err
	}
	return nil
}

// serverInstance is a server that is ready, with our session.
type serverInstance struct {
	place.Instance
	server  Server
	session Session
}

func (in *serverInstance) calls(ctx context.Context) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return in.session.Calls(ctx)
}

func (in *serverInstance) Stop() error {
	in.session.Close()
	return in.Instance.Stop()
}

// startServer starts a server, and waits until it takes a session, which is some time after its port accepts.
func (p *Pool) startServer(ctx context.Context, d *study.Dependency, server Server, spec place.StartSpec) (_ *serverInstance, err error) {
	database := p.Builtins[d.Builtin].Database
	spec.Env, spec.Vars, spec.Log = nil, server.Env, p.Log(d.Name+".dependency")
	if !server.InImage {
		spec.Built = place.Built{Dir: "/"} // the study's folder may be closed to the server's user
		if spec.Tools, err = toolchain.Find(ctx, p.Builtins.Needs(d, p.Place.Traits())); err != nil {
			return nil, err
		}
	}
	if err := database.Describe(server, &spec); err != nil {
		return nil, err
	}
	instance, err := p.Place.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	server.Addr = instance.Addr()
	waiting, cancel := context.WithTimeout(ctx, cmp.Or(d.Ready.Timeout.D(), time.Minute))
	defer cancel()
	place.CancelOnEnd(waiting, cancel, instance)
	for {
		session, err := database.Connect(waiting, server)
		if err == nil {
			return &serverInstance{Instance: instance, server: server, session: session}, nil
		}
		if !errors.Is(err, ErrStarting) || wait.Sleep(waiting, 5*time.Millisecond) != nil {
			if failure := instance.Failure(); failure != nil {
				err = failure
			}
			_ = instance.Stop() // the first error says more
			return nil, err
		}
	}
}
