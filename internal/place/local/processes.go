package local

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"abreast/internal/place"
	"abreast/internal/place/probe"
	"abreast/internal/place/process"
	"abreast/internal/study"
)

// companion is a further process of a subject. It runs under the subject's own supervisor and limits.
type companion struct {
	*study.Process
	port port
	pid  int
}

// reserveCompanions gives each further process a port, and adds the variables that name it.
func (in *instance) reserveCompanions(vars map[string]string) error {
	for _, planned := range in.spec.Processes {
		own, err := reservePort(0)
		if err != nil {
			return in.startFailure("could not be started: %v.", err)
		}
		in.companions = append(in.companions, &companion{Process: planned, port: own})
		port, prefix := strconv.Itoa(own.number), planned.Prefix()
		addr := net.JoinHostPort(loopback, port)
		vars[prefix+"_HOST"], vars[prefix+"_PORT"], vars[prefix+"_ADDR"], vars[prefix+"_URL"] = loopback, port, addr, "http://"+addr
	}
	return nil
}

// startCompanions starts the further processes in order, with the main command's settings. Each waits until the one before it is ready.
func (in *instance) startCompanions(ctx context.Context, main process.Command, vars map[string]string) error {
	for _, c := range in.companions {
		command := main
		command.Name, command.Args = c.Name, process.Shell(c.Run)
		command.Env = in.commandEnv(in.environment(study.Merged(vars, map[string]string{"PORT": strconv.Itoa(c.port.number)})))
		var err error
		if c.pid, err = in.run(command); err != nil {
			return err
		}
		if c.Ready == "" {
			continue
		}
		path := c.Ready
		if path == study.ReadyAtPort {
			path = ""
		}
		if err := in.await(ctx, func(ctx context.Context) error {
			if _, err := probe.Await(ctx, addrsOf(c.port), path); err != nil {
				return fmt.Errorf("for its process %s, %w", c.Name, err)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return in.failedWhileStarting()
}

// run starts one command. The first begins the start-up time, and the watch for the subject's end.
func (in *instance) run(command process.Command) (pid int, err error) {
	var at time.Time
	if pid, at, err = in.supervisor.Start(command); err != nil {
		return 0, in.startFailure("could not be started: %v.", err)
	}
	if in.started.IsZero() {
		in.started = at
		go in.watchExit()
		if in.limits.memory > 0 && in.limits.cgroup == "" {
			go in.watchMemory()
		}
	}
	return pid, nil
}

// nameProcesses calls each process by the part of the subject that it belongs to, and adds each part's memory.
func (in *instance) nameProcesses(counters *place.Counters) {
	parts := map[int]string{}
	for _, c := range in.companions {
		for _, pid := range process.TreeOf(c.pid, nil).Pids() {
			parts[pid] = c.Name
		}
	}
	members := map[string][]int{}
	for _, pid := range in.supervisor.Tree.Pids() {
		name := cmp.Or(parts[pid], study.MainProcess)
		members[name] = append(members[name], pid)
		if own, counted := counters.Processes[strconv.Itoa(pid)]; counted {
			own.Name = name
			counters.Processes[strconv.Itoa(pid)] = own
		}
	}
	counters.Bytes = map[string]int64{}
	for name, pids := range members {
		counters.Bytes[name] = process.TreeListedBy(func() []int { return pids }).Usage().Bytes
	}
}
