//go:build unix

package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"abreast/internal/disk"
)

// RunHelper makes this process a supervisor if args, those after the program's name, ask for one.
// A main or TestMain calls it first, and exits if it was handled.
func RunHelper(args []string) (handled bool, exit int) {
	switch {
	case len(args) == 2 && args[0] == superviseArg:
		supervise(args[1])
		return true, 0
	case len(args) >= 3 && args[0] == helperArg:
		return true, superviseHelper(args[1], args[2:])
	}
	return false, 0
}

// keeper is a supervisor's hold on its tree.
type keeper struct {
	tree  *Tree
	empty chan struct{}
	// commands holds the names of those that were started, by id.
	commands map[int]string
	mu       sync.Mutex
}

func newKeeper() *keeper {
	// The command is tied to the thread that starts it, so that thread must last.
	runtime.LockOSThread()
	becomeSupervisor()
	return &keeper{tree: &Tree{root: os.Getpid()}, empty: make(chan struct{}), commands: map[int]string{}}
}

func inherited(fd int) *os.File {
	unix.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "inherited")
}

func supervise(scratch string) {
	orders, events, log := json.NewDecoder(inherited(3)), json.NewEncoder(inherited(4)), inherited(5)
	k := newKeeper()
	// Only the end of the orders ends a supervisor. Signals are caught rather than ignored, since
	// the command would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGPIPE)
	var reporting sync.Mutex
	report := func(e event) {
		reporting.Lock()
		defer reporting.Unlock()
		_ = events.Encode(e)
	}
	var command *Command
	var undo []string
	for {
		var o order
		if orders.Decode(&o) != nil {
			break
		}
		switch {
		case o.Start != nil:
			report(k.start(*o.Start, []*os.File{os.Stdin, log, log}))
			if o.Start.Name == "" {
				_ = log.Close()
			}
			if command == nil {
				go k.reap(report)
			}
			command = o.Start
		case o.Stop != nil && command == nil:
			_ = log.Close()
			report(event{Kind: eventEmpty})
		case o.Stop != nil:
			_ = log.Close()
			go k.stop(*o.Stop)
		default:
			undo = o.Undo
		}
	}
	if command != nil {
		k.kill()
		command.cleanUp()
		if command.Cgroup != "" {
			_ = os.Remove(command.Cgroup)
		}
	}
	if len(undo) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
		defer cancel()
		_ = exec.CommandContext(ctx, undo[0], undo[1:]...).Run()
	}
	if scratch != "" {
		_ = disk.RemoveAll(scratch)
	}
}

func superviseHelper(cores string, args []string) int {
	lifeline := inherited(3)
	k := newKeeper()
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM)
	command := Command{Args: args, Env: os.Environ()}
	_ = json.Unmarshal([]byte(cores), &command.Cores)
	started := k.start(command, []*os.File{os.Stdin, os.Stdout, os.Stderr})
	if started.Error != "" {
		fmt.Fprintln(os.Stderr, started.Error)
		return 127
	}
	closeAll(os.Stdin, os.Stdout) // so that the ends of those pipes are the command's alone
	events, cut := make(chan event, 2), make(chan struct{})
	go k.reap(func(e event) { events <- e })
	go func() {
		_, _ = lifeline.Read(make([]byte, 1))
		close(cut)
	}()
	defer k.kill()
	for {
		select {
		case s := <-signals:
			_ = unix.Kill(started.Pid, s.(syscall.Signal))
		case e := <-events:
			return e.Exit.Status
		case <-cut:
			return 128 + int(unix.SIGKILL)
		}
	}
}

func (k *keeper) start(c Command, files []*os.File) event {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := event{Kind: eventStarted}
	attr := &syscall.ProcAttr{Dir: c.Dir, Env: c.Env, Sys: &syscall.SysProcAttr{Setpgid: true, Credential: c.credential()}}
	for _, file := range files {
		attr.Files = append(attr.Files, file.Fd())
	}
	restore, err := confine(c, attr.Sys)
	if err == nil {
		e.At = monotonic()
		e.Pid, err = syscall.ForkExec(c.Args[0], c.Args, attr)
		k.commands[e.Pid] = c.Name
		restore()
	}
	if err != nil {
		e.Error = fmt.Sprintf("cannot run %s: %v", c.Args[0], err)
		if _, statErr := os.Stat(c.Dir); c.Dir != "" && statErr != nil {
			e.Error = fmt.Sprintf("the folder %s does not exist", c.Dir)
		}
	}
	return e
}

func (c Command) credential() *syscall.Credential {
	if c.User == nil {
		return nil
	}
	return &syscall.Credential{Uid: c.User.ID, Gid: c.User.Group}
}

func (c Command) cleanUp() {
	if c.Cleanup == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), Grace)
	defer cancel()
	cmd := exec.CommandContext(ctx, shellPath, "-c", c.Cleanup)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.Dir, c.Env, &syscall.SysProcAttr{Credential: c.credential()}
	_ = cmd.Run() // it may find nothing to do, and nobody is left to tell
}

// reap collects children, the adopted ones too, until there are none.
func (k *keeper) reap(report func(event)) {
	var last Exit
	told := false
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			break
		}
		last = Exit{Status: status.ExitStatus()}
		if status.Signaled() {
			last = Exit{Status: 128 + int(status.Signal()), Signal: unix.SignalName(status.Signal())}
		}
		k.mu.Lock()
		name, ours := k.commands[pid]
		k.mu.Unlock()
		if ours && !told {
			told = true
			report(event{Kind: eventExited, At: monotonic(), Exit: Exit{Status: last.Status, Signal: last.Signal, Of: name}})
		}
	}
	// Where orphans are not adopted, they have to be looked for.
	for !adopts && len(k.tree.Pids()) > 0 {
		time.Sleep(100 * time.Millisecond)
	}
	report(event{Kind: eventEmpty, Exit: last})
	close(k.empty)
}

func (k *keeper) stop(grace time.Duration) {
	if grace > 0 {
		pids := k.tree.Pids()
		signalAll(pids, unix.SIGTERM)
		signalAll(pids, unix.SIGCONT)
		select {
		case <-k.empty:
		case <-time.After(grace):
		}
	}
	k.kill()
}

// kill goes on until the tree is empty, since a process may fork as it is listed.
func (k *keeper) kill() {
	for deadline := time.Now().Add(killPatience); time.Now().Before(deadline); {
		signalAll(k.tree.Pids(), unix.SIGKILL)
		select {
		case <-k.empty:
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func signalAll(pids []int, s syscall.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, s) // it may have ended since it was listed
	}
}

func suspend(pids []int) { signalAll(pids, unix.SIGSTOP) }

func resume(pids []int) { signalAll(pids, unix.SIGCONT) }

func killGroup(leader int) {
	if leader > 1 {
		_ = unix.Kill(-leader, unix.SIGKILL)
	}
}

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func monotonic() time.Duration { return readClock(unix.CLOCK_MONOTONIC) }

func readClock(id int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(id, &now)
	return time.Duration(now.Nano())
}

// logPipe is a blocking pipe. Go's poller would be woken by each write to one of its own.
func logPipe() (read, write *os.File, capacity int, err error) {
	var fds [2]int
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(fds[:]); err != nil {
		return nil, nil, 0, err
	}
	return inherited(fds[0]), inherited(fds[1]), growPipe(fds[0]), nil
}
