package dependency

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"abreast/internal/disk"
	"abreast/internal/place"
	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

// User is the subject for which a dependency starts. A database's init may be that subject's own.
type User struct {
	*study.Subject
	Built place.Built
	Tools toolchain.Set
	// Env holds the templates of its start's variables, and Matrix the start's part of the matrix.
	Env, Matrix map[string]string
	// SecondInit runs the init again into a separate template, to show which data differs between two runs of it.
	SecondInit bool
}

// File is one file of an init.
type File struct {
	// Name is for messages, and is relative to Dir if the file is inside it.
	Name, Dir string
	// Scratch is a folder for what the loading needs.
	Scratch string
	// Addr reaches the server from this machine.
	Addr string
	// Run runs a shell command in Dir on this machine, with a whole environment.
	Run func(command string, env []string) error
}

// Path is the file's absolute path.
func (f File) Path() string { return disk.Resolve(f.Dir, f.Name) }

// template is the data that an init made, or the init's error.
type template struct {
	// data is the folder of a stopped server. In a place that runs images, the instance stays up instead.
	data     string
	instance place.Instance
	release  func()
	err      error
}

func (t *template) close() (err error) {
	if t.instance != nil {
		err = t.instance.Stop()
	}
	if t.release != nil {
		t.release()
	}
	t.instance, t.release = nil, nil
	return err
}

// initJob makes one template.
type initJob struct {
	pool     *Pool
	plan     *study.Dependency
	database Database
	server   Server
	// vars are the matrix, and the variables of the dependencies that are up.
	vars map[string]string
	user User

	scratch string
	log     io.Writer
}

// template returns the template that a job makes. The job runs only if no job with the same key has run.
func (p *Pool) template(ctx context.Context, j *initJob) (*template, error) {
	key := j.key()
	if p.templates[key] == nil {
		t := &template{}
		if t.err = j.run(ctx, t); t.err != nil {
			_ = t.close() // the first error says more
		}
		if p.templates == nil {
			p.templates = map[string]*template{}
		}
		p.templates[key] = t
	}
	return p.templates[key], p.templates[key].err
}

// key holds all that may change what the init makes. Files count by their paths, which differ between
// revisions, and not by their contents, since one may include another.
func (j *initJob) key() string {
	init := j.plan.Init
	key := []any{j.plan.Name, j.plan.Image, j.server.Env}
	if init.Run != "" || len(init.Files) > 0 {
		key = append(key, j.user.SecondInit, j.user.AtRevision(j.plan.Dir), j.entries())
	}
	if init.Run != "" {
		key = append(key, j.commandDir(), j.user.Env, j.user.Matrix, j.user.Tools.Versions)
		if j.inOwnImage() || study.Mentions(fmt.Sprint(init.Run, j.user.Env), "SUBJECT") {
			key = append(key, j.user.Name)
		}
	}
	return fmt.Sprintf("%#v", key)
}

// entries are the paths and patterns of the init's files, in the subject's revision.
func (j *initJob) entries() (paths []string) {
	for _, entry := range j.plan.Init.Files {
		paths = append(paths, j.user.AtRevision(disk.Resolve(j.plan.Dir, entry)))
	}
	return paths
}

func (j *initJob) commandDir() string {
	if j.plan.Init.InDir || j.user.Built.Dir == "" {
		return j.user.AtRevision(j.plan.Dir)
	}
	return j.user.Built.Dir
}

// inOwnImage is true where the subject's tools are only in its image.
func (j *initJob) inOwnImage() bool {
	return j.server.InImage && !j.plan.Init.InDir && j.user.Image+j.user.Dockerfile != ""
}

func (j *initJob) run(ctx context.Context, t *template) (err error) {
	if j.scratch, t.release, err = j.pool.Place.Workspace(); err != nil {
		return err
	}
	j.log = j.pool.Log(j.plan.Name + ".init")
	spec, filled := Spec(j.plan), false
	spec.Port = 0
	if !j.server.InImage {
		t.data = filepath.Join(j.scratch, "template")
		spec.After = func(env []string) error {
			if !filled {
				return nil
			}
			return os.CopyFS(t.data, os.DirFS(dataFolder(env)))
		}
	}
	in, err := j.pool.startServer(ctx, j.plan, j.server, spec)
	if err != nil {
		return err
	}
	t.instance, j.server = in, in.server
	in.session.Close()
	if err := j.fill(ctx); err != nil {
		if failure := in.Failure(); failure != nil {
			return failure
		}
		return err
	}
	filled = true
	if j.server.InImage {
		return nil
	}
	t.instance = nil
	return in.Stop()
}

func (j *initJob) fill(ctx context.Context) error {
	if err := j.database.Prepare(ctx, j.server); err != nil {
		return err
	}
	here, closeTunnel, err := j.localAddr(ctx)
	if err != nil {
		return err
	}
	defer closeTunnel()
	if j.plan.Init.Run != "" {
		fmt.Fprintf(j.log, "--- init for %s\n", j.user.Name)
		if err := j.runCommand(ctx, here); err != nil {
			return err
		}
	}
	for _, entry := range j.entries() {
		paths, err := j.plan.InitFiles(entry) // a revision may have none yet
		if err != nil {
			return err
		}
		for _, path := range paths {
			if err := j.load(ctx, path, here); err != nil {
				return err
			}
		}
	}
	return j.database.Seal(ctx, j.server)
}

// localAddr gives an address of this machine that leads to the template, on the study's port if it has one.
func (j *initJob) localAddr(ctx context.Context) (addr string, stop func(), err error) {
	if j.plan.Port == 0 && isLoopback(j.server.Addr) {
		return j.server.Addr, func() {}, nil
	}
	return tunnel(ctx, j.plan.Port, j.server.Addr)
}

func (j *initJob) load(ctx context.Context, path, here string) error {
	file := File{Name: path, Dir: j.user.AtRevision(j.plan.Dir), Scratch: j.scratch, Addr: here}
	if name, err := filepath.Rel(file.Dir, path); err == nil && filepath.IsLocal(name) {
		file.Name = name
	}
	title := fmt.Sprintf("The init of %s for %s", j.plan.Name, j.user.Name)
	file.Run = func(command string, env []string) error {
		return j.pool.Place.Hook(ctx, place.HookSpec{Name: "init", Title: title, Run: command, Dir: file.Dir, Env: env, Log: j.log})
	}
	err := j.database.Load(ctx, j.server, file)
	if failure, ok := errors.AsType[*result.Failure](err); ok {
		return &result.Failure{Message: fmt.Sprintf("%s failed in %s.", title, file.Name), Log: cmp.Or(failure.Log, failure.Message)}
	} else if err != nil {
		return &result.Failure{Message: fmt.Sprintf("%s failed: %v.", title, err)}
	}
	return nil
}

// runCommand runs the init's command as the subject itself would be run.
func (j *initJob) runCommand(ctx context.Context, here string) error {
	server := j.server
	if !j.inOwnImage() || isLoopback(server.Addr) {
		server.Addr = here
	}
	spec := place.StartSpec{Env: j.user.Env, Vars: study.Merged(
		j.vars, addressVars(j.plan, server.Addr, j.database.Vars(server)), map[string]string{"SUBJECT": j.user.Name},
	)}
	title := fmt.Sprintf("The init command of %s for %s", j.plan.Name, j.user.Name)
	if j.inOwnImage() {
		return j.runInImage(ctx, title, spec)
	}
	// A service's settings are often read whole by its migrations, so they get every variable of a start.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	_ = listener.Close()
	self, _ := os.Executable() // without it, only a command that uses it fails
	machine := j.pool.Place.Environment()
	vars := study.Merged(map[string]string{
		"HOST": host, "PORT": port, "SCRATCH": j.scratch, "ABREAST": self,
		"CPUS": strconv.Itoa(machine.Cores), "MEMORY": strconv.FormatInt(machine.MemoryBytes, 10),
	}, spec.Vars)
	err = j.pool.Place.Hook(ctx, place.HookSpec{
		Name: "init", Title: title, Run: j.plan.Init.Run, Dir: j.commandDir(), Log: j.log,
		Env: study.SetEnv(j.user.Tools.Apply(os.Environ()), spec.WithEnv(vars, os.LookupEnv)),
	})
	if failure, ok := errors.AsType[*result.Failure](err); ok && !j.plan.Init.InDir && disk.RealPath(j.user.Dir) != disk.RealPath(j.user.AtRevision(j.plan.Dir)) {
		failure.Message += " It runs in the subject's folder, unless the dependency has a `dir`."
	}
	return err
}

// runInImage starts the subject's image with the init's command. A place only starts what stays up,
// so the command is followed by a wait, and counts as ready once it has succeeded.
func (j *initJob) runInImage(ctx context.Context, title string, spec place.StartSpec) error {
	spec.Name, spec.Dependency, spec.Built, spec.Log = j.plan.Name+"-init", true, j.user.Built, j.log
	spec.Run = "(\n" + j.plan.Init.Run + "\n) || exit\n" + `: >"$SCRATCH/done"; trap exit TERM; sleep 3600 & wait`
	spec.Ready = study.Ready{Run: `test -e "$SCRATCH/done"`, Timeout: study.Duration(10 * time.Minute)}
	instance, err := j.pool.Place.Start(ctx, spec)
	if failure, ok := errors.AsType[*result.Failure](err); ok {
		return &result.Failure{Message: title + " failed in the subject's image. " + failure.Message, Log: failure.Log}
	} else if err != nil {
		return err
	}
	return instance.Stop()
}
