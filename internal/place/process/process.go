// Package process runs a command under a supervisor, a small process of ours that outlives a crash
// and then ends the command's whole tree. It also measures and pauses that tree.
package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// The first arguments that make this tool's binary a supervisor.
const (
	superviseArg = "__supervise"
	helperArg    = "__helper"
)

// Grace is how long a tree has between SIGTERM and SIGKILL.
const Grace = 5 * time.Second

// Command is what a supervisor starts.
type Command struct {
	// Name is set for a command that comes before the main one, and runs beside it.
	Name string
	Args []string
	Dir  string
	// Env is the whole environment.
	Env []string
	// Cores are in force before the exec. With none, it runs where this process may.
	Cores []int
	// Cgroup is a cgroup v2 folder to start in, if any. The supervisor removes it at its end.
	Cgroup string
	// User is nil for this process's own.
	User *User
	// Cleanup is a shell command that the supervisor runs at its end, as it ran Args, once the tree is gone.
	Cleanup string
}

// User is a user and a group, by their ids.
type User struct{ ID, Group uint32 }

// order is a message to the supervisor.
type order struct {
	Start *Command
	// Stop is the grace period after which what is left is killed.
	Stop *time.Duration
	// Undo is a command that the supervisor runs if this process dies.
	Undo []string
}

// event is a message from the supervisor.
type event struct {
	Kind string
	// At is on the machine's monotonic clock.
	At    time.Duration
	Pid   int
	Exit  Exit
	Error string
}

const (
	eventStarted = "started"
	eventExited  = "exited" // the first of the commands has ended
	eventEmpty   = "empty"  // so has all that it started
)

// Exit is how a process ended.
type Exit struct {
	// Status is 128 plus the number of the signal, if there was one.
	Status int
	Signal string
	// Of is the Name of the command that ended.
	Of string
}

func (e Exit) String() string {
	if e.Of != "" {
		return fmt.Sprintf("lost its process %s, which %s", e.Of, Exit{Status: e.Status, Signal: e.Signal})
	}
	if e.Signal != "" {
		return fmt.Sprintf("was ended by %s (exit status %d)", e.Signal, e.Status)
	}
	return fmt.Sprintf("ended with exit status %d", e.Status)
}

// Supervisor is the handle of a supervisor, which runs one main command and any named commands beside it.
type Supervisor struct {
	// Log is the command's output, and Tree its processes.
	Log  *Log
	Tree *Tree

	cmd     *exec.Cmd
	orders  *os.File
	started chan event
	// exit and took may be read once exited is closed, and last once empty is closed.
	exited, empty chan struct{}
	exit, last    Exit
	took          time.Duration
	closed        sync.Once
}

// New starts a supervisor, which waits for its command. self is this tool's binary. The folder
// scratch, unless empty, is removed at the supervisor's end, however that comes.
func New(self, scratch string, output io.Writer) (*Supervisor, error) {
	ordersR, ordersW, err1 := os.Pipe()
	eventsR, eventsW, err2 := os.Pipe()
	logR, logW, capacity, err3 := logPipe()
	cmd := exec.Command(self, superviseArg, scratch)
	cmd.ExtraFiles = []*os.File{ordersR, eventsW, logW}
	cmd.SysProcAttr = ownSession()
	err := errors.Join(err1, err2, err3)
	if err == nil {
		err = cmd.Start()
	}
	closeAll(ordersR, eventsW, logW)
	if err != nil {
		closeAll(ordersW, eventsR, logR)
		return nil, fmt.Errorf("cannot start a supervisor: %w", err)
	}
	s := &Supervisor{
		Log: newLog(logR, capacity, output), Tree: &Tree{root: cmd.Process.Pid}, cmd: cmd, orders: ordersW,
		started: make(chan event, 1), exited: make(chan struct{}), empty: make(chan struct{}),
	}
	go s.listen(eventsR)
	return s, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func (s *Supervisor) listen(events *os.File) {
	defer events.Close()
	defer close(s.empty)
	defer close(s.started)
	markExited := sync.OnceFunc(func() { close(s.exited) })
	defer markExited()
	var start event
	s.exit = Exit{Status: 137, Signal: "the loss of its supervisor"}
	s.last = s.exit
	for decoder := json.NewDecoder(events); ; {
		var e event
		if decoder.Decode(&e) != nil {
			killGroup(start.Pid) // somebody has killed the supervisor
			return
		}
		switch e.Kind {
		case eventStarted:
			start = e
			s.started <- e
		case eventExited:
			s.exit, s.took = e.Exit, e.At-start.At
			markExited()
		case eventEmpty:
			s.last = e.Exit
			return
		}
	}
}

func (s *Supervisor) send(o order) {
	// If the supervisor is gone, listen sees that.
	_ = json.NewEncoder(s.orders).Encode(o)
}

// Start starts a command, and returns its id and the moment just before its exec.
func (s *Supervisor) Start(c Command) (int, time.Time, error) {
	s.send(order{Start: &c})
	e, ok := <-s.started
	switch {
	case !ok:
		return 0, time.Time{}, errors.New("the supervisor ended before it started the command")
	case e.Error != "":
		return 0, time.Time{}, errors.New(e.Error)
	}
	return e.Pid, time.Now().Add(e.At - monotonic()), nil
}

// OnCrash gives a command that undoes what killing the tree cannot, such as a container. The
// supervisor runs it if this process dies without calling Close.
func (s *Supervisor) OnCrash(args ...string) { s.send(order{Undo: args}) }

// Exit waits for the command's end, and says how it ended.
func (s *Supervisor) Exit() Exit {
	<-s.exited
	return s.exit
}

// LastExit waits until the whole tree has ended, and says how its last process did.
func (s *Supervisor) LastExit() Exit {
	<-s.empty
	return s.last
}

// Stop resumes the tree, sends it SIGTERM, and kills what is left after the grace period.
// It returns once the tree is gone and its output is written.
func (s *Supervisor) Stop(grace time.Duration) error {
	s.send(order{Stop: &grace})
	defer s.Log.finish()
	select {
	case <-s.empty:
		return nil
	case <-time.After(grace + killPatience):
		return fmt.Errorf("processes %v cannot be killed", s.Tree.Pids())
	}
}

// killPatience is how long we try to kill a process that is stuck in the kernel, or is another user's.
const killPatience = 20 * time.Second

// Close kills what is left, ends the supervisor and removes the scratch folder.
func (s *Supervisor) Close() {
	s.closed.Do(func() {
		s.send(order{Undo: []string{}})
		s.Tree.Close()
		_ = s.orders.Close()
		_ = s.cmd.Wait()
		s.Log.finish()
	})
}

// Outcome is how a command that was run to its end went.
type Outcome struct {
	Exit     Exit
	Took     time.Duration
	TimedOut bool
	// Tail is the end of its output.
	Tail string
}

// OK reports whether the command succeeded.
func (o Outcome) OK() bool { return !o.TimedOut && o.Exit.Status == 0 }

// Run runs the command to its end or its timeout, stops all that it left, and closes the supervisor.
func (s *Supervisor) Run(ctx context.Context, c Command, timeout time.Duration) (Outcome, error) {
	defer s.Close()
	if _, _, err := s.Start(c); err != nil {
		return Outcome{}, err
	}
	var outcome Outcome
	select {
	case <-s.exited:
		outcome.Exit, outcome.Took = s.exit, s.took
	case <-time.After(timeout):
		outcome.TimedOut = true
	case <-ctx.Done():
	}
	err := s.Stop(Grace)
	outcome.Tail = s.Log.Tail()
	if ctx.Err() != nil {
		return outcome, ctx.Err()
	}
	return outcome, err
}
