package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"abreast/internal/result"
	"abreast/internal/wait"
)

// pod holds the fields that we read of a Pod.
type pod struct {
	Metadata struct {
		Name              string
		Labels            map[string]string
		DeletionTimestamp string
	}
	Spec   struct{ NodeName string }
	Status struct {
		Phase, Reason, Message, PodIP string
		Conditions                    []condition
		ContainerStatuses             []containerStatus
	}
}

type condition struct{ Type, Status, Reason, Message string }

type containerStatus struct {
	Name, Image      string
	State, LastState struct{ Waiting, Terminated *containerState }
}

type containerState struct {
	Reason, Message string
	ExitCode        int
}

func (p pod) ready() bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

// unschedulable is the scheduler's reason, if it has found no node.
func (p pod) unschedulable() string {
	for _, c := range p.Status.Conditions {
		if c.Type == "PodScheduled" && c.Reason == "Unschedulable" {
			return c.Message
		}
	}
	return ""
}

// trouble is what is wrong with a pod, as a clause. Its kind is empty if there is none.
type trouble struct {
	kind result.FailureKind
	what string
	pod  string
	// restarted is true where the log to show is that of an earlier container.
	restarted bool
	// transient is true where the kubelet tries again, and may well succeed.
	transient bool
}

var (
	// A pull also fails for a rate limit, the kubelet's own or a registry's, and for any fault of the
	// network. Such errors have many wordings, and a back-off need not say why, so the permanent errors are listed instead.
	permanentPull = regexp.MustCompile(`(?i)InvalidImageName|ErrImageNeverPull|not ?found|(manifest|name) unknown|does not exist|denied|unauthorized|forbidden|` +
		`no basic auth|no match(ing manifest)? for|no such host|x509|HTTP response to HTTPS`)
	// A node that starts many pods at once is slow to learn of their secrets, and its runtime to respond.
	transientStart = regexp.MustCompile(`failed to sync \w+ cache|context deadline exceeded|is reserved`)
)

func (p pod) trouble() trouble {
	found := func(kind result.FailureKind, format string, args ...any) trouble {
		return trouble{kind: kind, what: fmt.Sprintf(format, args...), pod: p.Metadata.Name}
	}
	if p.Status.Phase == "Failed" && p.Status.Reason != "" {
		return found(result.FailedDied, "lost its pod (%s: %s)", p.Status.Reason, p.Status.Message)
	}
	if p.Metadata.DeletionTimestamp != "" {
		return found(result.FailedDied, "lost its pod, which was deleted or evicted")
	}
	var transient trouble
	for _, c := range p.Status.ContainerStatuses {
		ended := c.State.Terminated
		if ended == nil {
			ended = c.LastState.Terminated
		}
		var t trouble
		switch waiting := c.State.Waiting; {
		case ended != nil && c.Name != mainContainer:
			t = found(result.FailedDied, "lost the sidecar that measures it (%s, exit status %d)", ended.Reason, ended.ExitCode)
		case ended != nil && ended.Reason == "OOMKilled":
			t = found(result.FailedMemory, "was killed for lack of memory (OOMKilled)")
		case ended != nil && ended.Reason == "StartError":
			t = found(result.FailedStart, "could not be started: %s", ended.Message)
		case ended != nil:
			t = found(result.FailedDied, "ended with exit status %d", ended.ExitCode)
		case waiting == nil:
			continue
		case strings.Contains(waiting.Reason, "Image") || waiting.Reason == "RegistryUnavailable":
			t = found(result.FailedImage, "has an image, %s, that the cluster cannot pull (%s): check its name, and that the nodes may read its registry", c.Image, waiting.Message)
			t.transient = !permanentPull.MatchString(waiting.Reason + " " + waiting.Message)
		case strings.HasSuffix(waiting.Reason, "Error"):
			t = found(result.FailedStart, "could not be started: %s", waiting.Message)
			t.transient = transientStart.MatchString(waiting.Message)
		default:
			continue
		}
		t.restarted = ended != nil && c.State.Terminated == nil && c.State.Waiting == nil
		if !t.transient {
			return t
		}
		transient = t
	}
	return transient
}

// podWatch keeps the state of a namespace's pods.
type podWatch struct {
	mu   sync.Mutex
	pods map[string]pod
}

const pollInterval = 50 * time.Millisecond

// follow watches until ctx ends. A cluster ends a watch now and then, so it begins again.
func (w *podWatch) follow(ctx context.Context, k kubectl) {
	for ctx.Err() == nil {
		var list struct{ Items []pod }
		if k.get(ctx, &list, "pods") == nil { // a new watch does not tell of what was deleted before it
			w.replace(list.Items)
		}
		cmd := k.command(ctx, "get", "pods", "--watch", "--output-watch-events", "--output=json")
		if out, err := cmd.StdoutPipe(); err == nil && cmd.Start() == nil {
			w.read(json.NewDecoder(out))
			_ = cmd.Cancel()
			_ = cmd.Wait()
		}
		_ = wait.Sleep(ctx, time.Second)
	}
}

func (w *podWatch) replace(pods []pod) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pods = map[string]pod{}
	for _, p := range pods {
		w.pods[p.Metadata.Name] = p
	}
}

func (w *podWatch) read(events *json.Decoder) {
	for {
		var event struct {
			Type   string
			Object pod
		}
		if events.Decode(&event) != nil {
			return
		}
		w.mu.Lock()
		if event.Type == "DELETED" {
			delete(w.pods, event.Object.Metadata.Name)
		} else {
			w.pods[event.Object.Metadata.Name] = event.Object
		}
		w.mu.Unlock()
	}
}

// of lists the pods of one start, by name.
func (w *podWatch) of(app string) []pod {
	w.mu.Lock()
	defer w.mu.Unlock()
	var pods []pod
	for _, p := range w.pods {
		if p.Metadata.Labels[appLabel] == app {
			pods = append(pods, p)
		}
	}
	slices.SortFunc(pods, func(a, b pod) int { return strings.Compare(a.Metadata.Name, b.Metadata.Name) })
	return pods
}

// pullAllowance is added to a ready timeout, for the scheduler and the pull of an image.
const pullAllowance = 3 * time.Minute

// await waits until n pods are ready. The timeout restarts each time that a pod gets ready, so it suits any n. An
// unschedulable pod is given half the timeout, in which the last start's pods may leave or a node may be added.
func (w *podWatch) await(ctx context.Context, app string, n int, timeout time.Duration) ([]pod, trouble) {
	began := time.Now()
	transient := map[string]trouble{} // each pod's first trouble, which gives the cause of its back-off
	for gained, most := began, 0; ; {
		pods := w.of(app)
		ready := slices.DeleteFunc(slices.Clone(pods), func(p pod) bool { return !p.ready() })
		if len(ready) > most {
			gained, most = time.Now(), len(ready)
		}
		waited := time.Since(gained)
		for _, p := range pods {
			if t := p.trouble(); t.kind != "" && !t.transient {
				return nil, t
			} else if transient[t.pod].kind != t.kind {
				transient[t.pod] = t
			}
			if why := p.unschedulable(); why != "" && waited > timeout/2 {
				return nil, trouble{kind: result.FailedRoom, what: "has a pod that cannot be scheduled (" + why + "): ask for fewer replicas, cpus or memory"}
			}
		}
		if len(ready) >= n {
			return ready, trouble{}
		}
		if waited > timeout+pullAllowance || len(pods) < n && waited > timeout || wait.Sleep(ctx, pollInterval) != nil {
			t := trouble{kind: result.FailedStart, what: fmt.Sprintf("had %d of %d pods ready after %s", len(ready), n, time.Since(began).Round(time.Second))}
			if i := slices.IndexFunc(pods, func(p pod) bool { return !p.ready() }); i >= 0 {
				if t.pod = pods[i].Metadata.Name; pods[i].trouble().transient {
					t = transient[t.pod]
				}
			}
			return nil, t
		}
	}
}
