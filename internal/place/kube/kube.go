// Package kube runs subjects, dependencies and generators as pods, through the user's kubectl, in a
// namespace that it makes and removes.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"abreast/internal/place"
	"abreast/internal/place/image"
	"abreast/internal/place/kube/agent"
	"abreast/internal/place/local"
	"abreast/internal/result"
	"abreast/internal/wait"
)

// The routes by which load reaches a subject.
const (
	Service = "service" // from pods, to its ClusterIP
	Ingress = "ingress" // from pods, through the ingress
	Outside = "outside" // from this machine, through the ingress
)

const maxGenerators = 200

// Options say which cluster to use, and how.
type Options struct {
	Context, Registry string
	// Generators is the number of pods that make load.
	Generators int
	// Through holds one route, or both Service and Ingress.
	Through []string
	// IngressClass is empty for the cluster's default, and IngressAddr for the address that it publishes.
	IngressClass, IngressAddr string
}

func (o Options) check() error {
	switch routes := strings.Join(o.Through, ","); {
	case !slices.Contains([]string{Service, Ingress, Outside, Service + "," + Ingress, Ingress + "," + Service}, routes):
		return fmt.Errorf("--through %s: write service, ingress, outside, or service,ingress for both", routes)
	case o.Generators < 1 || o.Generators > maxGenerators:
		return fmt.Errorf("--generators is %d: it must be from 1 to %d", o.Generators, maxGenerators)
	case o.outside() && o.Generators > 1:
		return errors.New("--through outside makes the load on this machine, so leave out --generators")
	case o.Registry == "":
		return errors.New("--on kubernetes needs --registry: one that you may push to and the nodes may pull from")
	}
	return image.CheckRegistry(o.Registry)
}

func (o Options) outside() bool { return slices.Contains(o.Through, Outside) }

func (o Options) needsIngress() bool { return o.outside() || slices.Contains(o.Through, Ingress) }

// Place is a namespace of a cluster.
type Place struct {
	manifests
	host    *local.Place
	kubectl kubectl
	nodes   nodes

	workspace string
	release   func()
	// life ends when the place is closed.
	life context.Context
	end  context.CancelFunc
	// background is what runs until then.
	background sync.WaitGroup

	mu sync.Mutex
	// opened is true once the namespace may exist, and openErr says why it cannot be used.
	opened  bool
	openErr error
	tunnel  *agent.Tunnel
	client  *http.Client
	watch   podWatch
	starts  int
	// pushed gives the image of each dependency that has one.
	pushed map[string]string
}

var _ place.Place = (*Place)(nil)

// New checks that the cluster can be used, and makes nothing in it yet. The place closes host when it is closed.
func New(ctx context.Context, host *local.Place, options Options) (*Place, error) {
	if options.Context == "" {
		return nil, errors.New("--on kubernetes needs --context, so that it never loads a cluster by accident: see kubectl config get-contexts")
	}
	if err := options.check(); err != nil {
		return nil, err
	}
	if runtime.GOOS != "linux" {
		return nil, errors.New("--on kubernetes copies abreast's own binary into pods, so it must be run on Linux")
	}
	namespace := "abreast-" + local.RandomName()[:8]
	p := &Place{
		manifests: manifests{Options: options, namespace: namespace}, host: host,
		kubectl: kubectl{host: host, context: options.Context, namespace: namespace}, pushed: map[string]string{},
	}
	if err := p.kubectl.checkPermissions(ctx, permissions(options.needsIngress())); err != nil {
		return nil, err
	}
	var err error
	if p.nodes, err = readNodes(ctx, p.kubectl); err != nil {
		return nil, err
	}
	p.loadNodes = p.nodes.forLoad()
	undo := append([]string{"kubectl"}, p.kubectl.args("delete", "namespace", namespace, "--wait=false")...)
	if p.workspace, p.release, err = host.Workspace(undo...); err != nil {
		return nil, err
	}
	p.life, p.end = context.WithCancel(context.WithoutCancel(ctx))
	p.watch.replace(nil)
	p.client = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DialContext: p.Dial}}
	return p, nil
}

// Environment describes the cluster's smallest node.
func (p *Place) Environment() result.Environment {
	from := fmt.Sprintf("%d generator pod(s)", p.Options.Generators)
	if p.outside() {
		from = "outside"
	}
	route := strings.NewReplacer(Service, "a Service", Ingress, "an Ingress", Outside, "an Ingress").Replace(strings.Join(p.Through, " and "))
	node := p.nodes.smallest()
	e := result.Environment{
		OS: "linux", Arch: runtime.GOARCH, Kernel: node.Status.NodeInfo.KernelVersion, Cores: node.cores(), MemoryBytes: node.memory(),
		Notes: []string{fmt.Sprintf("The subjects ran on Kubernetes %s with %d node(s), of which the smallest is described here. "+
			"The load came from %s, through %s. Start-up includes scheduling a pod, and memory and CPU are summed over all pods.",
			node.Status.NodeInfo.KubeletVersion, len(p.nodes), from, route)},
	}
	if len(p.nodes) == 1 && !p.outside() {
		e.Notes = append(e.Notes, "There is only one node, so the subjects and the generators compete for it.")
	}
	return e
}

// open makes the namespace, the generators and the tunnel, at the first call.
func (p *Place) open(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.opened {
		p.opened = true
		if err := p.populate(ctx); err != nil {
			p.openErr = cmp.Or(ctx.Err(), fmt.Errorf("the cluster cannot be used: %w", err))
		}
	}
	return p.openErr
}

func (p *Place) populate(ctx context.Context) (err error) {
	tool := image.Spec{Run: `"$ABREAST" ` + agent.Arg + " " + agent.Idle, Self: p.host.Self()}
	if p.toolImage, err = p.makeAndPush(ctx, "tool", tool); err != nil {
		return err
	}
	if err := p.kubectl.create(ctx, p.ownNamespace()); err != nil {
		return err
	}
	p.background.Go(func() { p.watch.follow(p.life, p.kubectl) })
	for _, pod := range p.generators() {
		// A new namespace takes no pod until a controller has made its service account.
		for tries := 0; ; tries++ {
			if err = p.kubectl.create(ctx, pod); err == nil {
				break
			}
			if !strings.Contains(err.Error(), "serviceaccount") || tries > 60 || wait.Sleep(ctx, 500*time.Millisecond) != nil {
				return err
			}
		}
	}
	if _, t := p.watch.await(ctx, generatorApp, p.Options.Generators, time.Minute); t.kind != "" {
		return errors.New("the generator " + t.what)
	}
	gateway := p.execIn(p.life, 0, agent.Arg, agent.Gateway)
	to, err1 := gateway.StdinPipe()
	from, err2 := gateway.StdoutPipe()
	if err := cmp.Or(err1, err2, gateway.Start()); err != nil {
		return err
	}
	p.background.Go(func() {
		<-p.life.Done()
		_ = gateway.Wait()
	})
	p.tunnel, err = agent.NewTunnel(from, to)
	return err
}

func (p *Place) execIn(ctx context.Context, generator int, args ...string) *exec.Cmd {
	return p.kubectl.command(ctx, append([]string{"exec", "--stdin", generatorName(generator), "--", image.Self}, args...)...)
}

// Traits declares that pods cannot be paused, and take a while to be scheduled, routed to and removed.
func (p *Place) Traits() place.Traits {
	return place.Traits{StartTime: 15 * time.Second, RunsImages: true, Remote: true}
}

// Workspace makes a folder of this machine.
func (p *Place) Workspace(undo ...string) (dir string, release func(), err error) {
	return p.host.Workspace(undo...)
}

// Dial connects to an address as a pod would.
func (p *Place) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if err := p.open(ctx); err != nil {
		return nil, err
	}
	return p.tunnel.Dial(ctx, network, addr)
}

// Generators returns a command for each generator pod, or one on this machine for load from outside.
func (p *Place) Generators(ctx context.Context, args ...string) ([]*exec.Cmd, error) {
	if p.outside() {
		return p.host.Generators(ctx, args...)
	}
	if err := p.open(ctx); err != nil {
		return nil, err
	}
	commands := make([]*exec.Cmd, p.Options.Generators)
	for i := range commands {
		// An interrupt goes to the generator over its input, so that it can still send what it has measured.
		commands[i] = p.execIn(p.life, i, args...)
	}
	return commands, nil
}

// GeneratorProgram runs a program on this machine.
func (p *Place) GeneratorProgram(ctx context.Context, program string, args ...string) *exec.Cmd {
	return p.host.GeneratorProgram(ctx, program, args...)
}

// Hook runs a command on this machine.
func (p *Place) Hook(ctx context.Context, spec place.HookSpec) error { return p.host.Hook(ctx, spec) }

// Machine is not known for a cluster.
func (p *Place) Machine() (place.MachineTime, bool) { return place.MachineTime{}, false }

// FreeMemory is not known for a cluster.
func (p *Place) FreeMemory() int64 { return 0 }

// Close deletes the namespace, and waits until it is gone.
func (p *Place) Close() error {
	p.end()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.background.Wait()
	var err error
	if p.opened {
		if _, err = p.kubectl.run(context.Background(), nil, "delete", "namespace", p.namespace, "--ignore-not-found", "--wait=false"); err == nil {
			err = p.awaitDeletion()
		}
		if err != nil {
			err = fmt.Errorf("the namespace %s may be left: remove it with abreast clean --context %s (%w)", p.namespace, p.Context, err)
		}
	}
	p.release()
	return errors.Join(err, p.host.Close())
}

func (p *Place) awaitDeletion() error {
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
		out, err := p.kubectl.run(context.Background(), nil, "get", "namespace", p.namespace, "--ignore-not-found", "--output=name")
		if err != nil || len(out) == 0 {
			return err
		}
	}
	return errors.New("it is still being deleted")
}
