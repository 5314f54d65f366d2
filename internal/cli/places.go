package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"abreast/internal/place"
	"abreast/internal/place/container"
	"abreast/internal/place/external"
	"abreast/internal/place/kube"
	"abreast/internal/place/local"
	"abreast/internal/study"
)

// The places.
const (
	onLocal      = "local"
	onContainer  = "container"
	onKubernetes = "kubernetes"
)

// placeFlags say where subjects run.
type placeFlags struct {
	on      string
	cluster kube.Options
	dryRun  bool
	// clusterFlags holds the flags that are only for a cluster.
	clusterFlags *pflag.FlagSet
}

func (p *placeFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&p.on, "on", onLocal, "where subjects run: `local|container|kubernetes`")
	c := pflag.NewFlagSet("cluster", pflag.ContinueOnError)
	c.SortFlags, p.clusterFlags = false, c
	c.StringVar(&p.cluster.Context, "context", "", "kubernetes: the `NAME` of kubectl's context")
	c.StringVar(&p.cluster.Registry, "registry", "", "kubernetes: the `REGISTRY` to push images to")
	c.IntVar(&p.cluster.Generators, "generators", 1, "kubernetes: make load from `N` pods")
	c.StringSliceVar(&p.cluster.Through, "through", []string{kube.Service}, "kubernetes: the route of the load: `service|ingress|outside`, or service,ingress for both")
	c.StringVar(&p.cluster.IngressClass, "ingress-class", "", "kubernetes: the ingress `CLASS` (default: the cluster's)")
	c.StringVar(&p.cluster.IngressAddr, "ingress-addr", "", "kubernetes: the ingress's `HOST[:PORT]` (default: the one it publishes)")
	c.BoolVar(&p.dryRun, "dry-run", false, "kubernetes: print the manifests, and do nothing")
	flags.AddFlagSet(c)
}

// name is the place's name in the record.
func (p *placeFlags) name() string { return cmp.Or(p.on, onLocal) }

// check refuses a call or a plan that does not suit the place.
func (p *placeFlags) check(plan *study.Plan) (err error) {
	on := p.name()
	if !slices.Contains([]string{onLocal, onContainer, onKubernetes}, on) {
		return fmt.Errorf("--on %s: write local, container or kubernetes", on)
	}
	if p.clusterFlags != nil && on != onKubernetes {
		p.clusterFlags.VisitAll(func(f *pflag.Flag) {
			if f.Changed {
				err = fmt.Errorf("--%s is for a cluster: add --on kubernetes", f.Name)
			}
		})
	}
	for _, cell := range slices.Concat(plan.Cells...) {
		if cell.Limits.Replicas > 1 && on != onKubernetes {
			err = fmt.Errorf("the workload %s asks for %d replicas, which needs a cluster: add --on kubernetes", cell.Name, cell.Limits.Replicas)
		}
		if cell.K6 != "" && on == onKubernetes {
			err = fmt.Errorf("the workload %s is a k6 script, which cannot be run in a cluster: leave it out with --workloads", cell.Name)
		}
	}
	if on != onLocal {
		for _, s := range plan.Subjects {
			if key := s.LocalOnly(); key != "" && (s.URL == "" || on == onKubernetes) {
				err = fmt.Errorf("the subject %s has `%s`, which needs --on local: use that, or leave it out with --subjects", s.Name, key)
			}
		}
		return err
	}
	for _, s := range plan.Subjects {
		if s.Run == "" && s.URL == "" {
			err = fmt.Errorf("the subject %s has an image but no run command: add --on container, or leave it out with --subjects", s.Name)
		}
	}
	for _, d := range plan.Dependencies {
		if d.Run == "" && d.Image != "" && !d.IsDatabase() {
			err = fmt.Errorf("the dependency %s has an image but no run command: add --on container", d.Name)
		}
	}
	return err
}

// open makes the place for a plan. The caller closes it.
func (p *placeFlags) open(ctx context.Context, plan *study.Plan, cache string) (place.Place, error) {
	if err := p.check(plan); err != nil {
		return nil, usageError(err)
	}
	startsHere := p.name() != onKubernetes && slices.ContainsFunc(plan.Subjects, func(s *study.Subject) bool { return s.URL == "" })
	host, err := local.New(local.Options{CacheDir: cache, Unpinned: !startsHere})
	if err != nil {
		return nil, usageError(err)
	}
	var where place.Place = host
	switch p.name() {
	case onContainer:
		where, err = container.New(ctx, host)
	case onKubernetes:
		where, err = kube.New(ctx, host, p.cluster)
	}
	if err != nil {
		return nil, usageError(errors.Join(err, host.Close()))
	}
	return external.Place{Place: where}, nil
}
