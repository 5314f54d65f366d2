package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"abreast/internal/dial"
	"abreast/internal/place/kube/agent"
	"abreast/internal/wait"
)

// route is one path by which load reaches a deployment. via is the ingress's address, and empty for a Service.
type route struct{ through, addr, via string }

func (d *deployment) Route(through string) (url, via string) {
	r := d.routes[max(slices.IndexFunc(d.routes, func(r route) bool { return r.through == through }), 0)]
	return "http://" + r.addr, r.via
}

func (d *deployment) awaitRoutes(ctx context.Context, timeout time.Duration) error {
	names := d.place.Through
	if d.spec.Dependency {
		names = []string{Service}
	}
	for _, through := range names {
		if err := d.awaitRoute(ctx, through, timeout); err != nil {
			return err
		}
	}
	return nil
}

// awaitRoute waits until every replica has responded on a route that the load will take. A Service
// and an ingress learn of a pod some time after it is ready, and connections stay where they land.
func (d *deployment) awaitRoute(ctx context.Context, through string, timeout time.Duration) error {
	p := d.place
	waiting, cancel := context.WithTimeout(ctx, timeout+time.Duration(len(d.pods))*time.Second)
	defer cancel()
	host, connect := p.serviceHost(d.name), dial.Func(p.Dial)
	r := route{through: through, addr: net.JoinHostPort(host, strconv.Itoa(portOf(d.spec)))}
	target := net.JoinHostPort(host, strconv.Itoa(agent.Port))
	if through != Service {
		var err error
		if r.via, err = d.ingressAddr(waiting); err != nil {
			return err
		}
		host, target, r.addr = p.ingressHost(d.name), r.via, p.ingressHost(d.name)+":80"
	}
	if through == Outside {
		connect = dial.Direct
	}
	d.routes = append(d.routes, r)
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, network, _ string) (net.Conn, error) { return connect(ctx, network, target) },
	}}
	last := errors.New("the other pods never responded")
	for seen := map[string]bool{}; len(seen) < len(d.pods); {
		name, err := respondingPod(waiting, &client, host)
		if waiting.Err() != nil {
			return fmt.Errorf("only %d of the %d pods of %s were reached through %s: %w", len(seen), len(d.pods), d.spec.Name, target, last)
		}
		if err == nil {
			seen[name] = true
			continue
		}
		last = err
		_ = wait.Sleep(waiting, 200*time.Millisecond)
	}
	return nil
}

func respondingPod(ctx context.Context, client *http.Client, host string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+host+agent.NamePath, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 512))
	name, ok := strings.CutPrefix(string(body), agent.NamePath+" ")
	if !ok {
		return "", errors.New("the last response was " + response.Status)
	}
	return name, nil
}

func (d *deployment) ingressAddr(ctx context.Context) (string, error) {
	addr := d.place.IngressAddr
	for addr == "" {
		var ingress struct {
			Status struct {
				LoadBalancer struct {
					Ingress []struct{ IP, Hostname string }
				}
			}
		}
		err := d.place.kubectl.get(ctx, &ingress, "ingress", d.name)
		if published := ingress.Status.LoadBalancer.Ingress; err == nil && len(published) > 0 {
			addr = cmp.Or(published[0].IP, published[0].Hostname)
		} else if wait.Sleep(ctx, 500*time.Millisecond) != nil {
			return "", errors.New("no ingress controller published an address: name its class with --ingress-class, or its address with --ingress-addr")
		}
	}
	if _, _, err := net.SplitHostPort(addr); err != nil {
		addr = net.JoinHostPort(addr, "80")
	}
	return addr, nil
}
