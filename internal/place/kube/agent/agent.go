// Package agent is what this tool does inside a cluster: it waits in a generator's pod, measures a
// subject's processes from a sidecar, and carries connections from outside over "kubectl exec".
package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"abreast/internal/place"
	"abreast/internal/place/cgroup"
	"abreast/internal/place/probe"
	"abreast/internal/place/process"
)

// Arg is the first argument of the agent's commands, which follow it.
const (
	Arg     = "__pod"
	Idle    = "idle"
	Gateway = "gateway"
	// Sidecar is followed by the subject's port and its ready path.
	Sidecar = "sidecar"
)

// Port is the sidecar's, and the rest are its paths.
const (
	Port = 19876
	// NamePath gives the pod's name, and is the only one that an ingress routes. In an exact path,
	// ingress-nginx allows only letters, digits, "/", "_" and "-".
	NamePath     = "/_abreast-pod"
	UsagePath    = "/usage"
	ResetPath    = "/reset"
	SettingsPath = "/settings"
)

// Report is a sidecar's reply.
type Report struct {
	process.Usage
	Compiling  time.Duration
	Counters   place.Counters `json:",omitzero"`
	Throttling place.Throttling
	// First is the id of the subject's first process, which changes when it is restarted. It is 0 for none.
	First int
	// ReadyFor is how long ago the subject first responded, and 0 until it has.
	ReadyFor time.Duration
	// Cores counts the node's cores.
	Cores int
	// Settings are given only at SettingsPath.
	Settings map[string]string
}

// RunHelper runs the agent if args, those after the program's name, ask for it.
func RunHelper(args []string) (handled bool, exit int) {
	if len(args) < 2 || args[0] != Arg {
		return false, 0
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	failed := make(chan error, 1)
	switch {
	case args[1] == Idle:
	case args[1] == Gateway:
		go func() { failed <- Serve(os.Stdin, os.Stdout) }()
	case args[1] == Sidecar && len(args) == 4:
		go func() {
			server := http.Server{
				Addr: ":" + strconv.Itoa(Port), ReadHeaderTimeout: time.Minute,
				Handler: NewSidecar(ctx, process.TreeListedBy(neighbours), net.JoinHostPort("127.0.0.1", args[2]), args[3]),
			}
			failed <- server.ListenAndServe()
		}()
	default:
		return false, 0
	}
	select {
	case <-ctx.Done():
	case err := <-failed:
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return true, 1
		}
	}
	return true, 0
}

// neighbours are the processes of a pod that shares them, but for its pause process and this one.
func neighbours() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != 1 && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// NewSidecar measures a tree, whose server is to be ready at an address and a path.
func NewSidecar(ctx context.Context, tree *process.Tree, addr, path string) http.Handler {
	var readyAt atomic.Pointer[time.Time]
	go func() {
		if _, err := probe.Await(ctx, []string{addr}, path); err == nil {
			readyAt.Store(new(time.Now()))
		}
	}()
	mux := http.NewServeMux()
	mux.HandleFunc(NamePath, func(w http.ResponseWriter, _ *http.Request) {
		name, _ := os.Hostname()
		fmt.Fprint(w, NamePath, " ", name)
	})
	report := func(w http.ResponseWriter, r *http.Request) {
		reply := Report{Cores: runtime.NumCPU()}
		switch r.URL.Path {
		case ResetPath:
			tree.ResetPeak()
		case SettingsPath:
			reply.Settings = tree.JVMSettings()
		}
		if reply.Usage = tree.Usage(); r.URL.Query().Has("compiling") {
			reply.Compiling = tree.Compiling()
		}
		if r.URL.Query().Has("counters") {
			reply.Counters = tree.Counters()
		}
		if pids := tree.Pids(); len(pids) > 0 {
			reply.First, reply.Throttling = pids[0], cgroup.RootOf(pids[0]).Throttling()
		}
		if at := readyAt.Load(); at != nil {
			reply.ReadyFor = time.Since(*at)
		}
		_ = json.NewEncoder(w).Encode(reply)
	}
	for _, path := range []string{UsagePath, ResetPath, SettingsPath} {
		mux.HandleFunc(path, report)
	}
	return mux
}
