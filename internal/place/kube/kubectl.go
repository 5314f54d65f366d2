package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"abreast/internal/place/image"
	"abreast/internal/place/local"
)

// kubectl runs the user's kubectl, always with an explicit context.
type kubectl struct {
	host               *local.Place
	context, namespace string
}

func (k kubectl) args(args ...string) []string {
	all := []string{"--context=" + k.context}
	if k.namespace != "" {
		all = append(all, "--namespace="+k.namespace)
	}
	return append(all, args...)
}

func (k kubectl) command(ctx context.Context, args ...string) *exec.Cmd {
	return k.host.GeneratorProgram(ctx, "kubectl", k.args(args...)...)
}

// run gives kubectl some objects, if any, and returns its output.
func (k kubectl) run(ctx context.Context, objects []object, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := k.command(ctx, args...)
	cmd.Stderr = &stderr
	if objects != nil {
		input, err := json.Marshal(object{"apiVersion": "v1", "kind": "List", "items": objects})
		if err != nil {
			return nil, err
		}
		cmd.Stdin = bytes.NewReader(input)
	}
	out, err := cmd.Output()
	said := strings.Join(strings.Fields(stderr.String()), " ")
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("kubectl is not on PATH: install it from https://kubernetes.io/docs/tasks/tools")
	case err != nil && said != "":
		return nil, fmt.Errorf("kubectl %s: %.600s", args[0], said)
	case err != nil:
		return nil, fmt.Errorf("kubectl %s: %w", args[0], err)
	}
	return out, nil
}

func (k kubectl) create(ctx context.Context, objects ...object) error {
	_, err := k.run(ctx, objects, "create", "--validate=false", "--filename=-")
	return err
}

func (k kubectl) get(ctx context.Context, into any, args ...string) error {
	out, err := k.run(ctx, nil, append([]string{"get", "--output=json"}, args...)...)
	if err != nil {
		return err
	}
	return json.Unmarshal(out, into)
}

// permission is some verbs on a resource, which is written as kubectl does: deployments.apps/scale.
type permission struct{ resource, verbs string }

func permissions(ingress bool) []permission {
	all := []permission{
		{"nodes", "list"}, {"namespaces", "create get delete"},
		{"pods", "create get list watch"}, {"pods/exec", "create"}, {"pods/log", "get"},
		{"secrets", "create delete"}, {"services", "create delete"}, {"deployments.apps", "create get patch delete"},
	}
	if ingress {
		all = append(all, permission{"ingresses.networking.k8s.io", "create get delete"})
	}
	return all
}

// checkPermissions names every missing permission, before anything is made.
func (k kubectl) checkPermissions(ctx context.Context, needed []permission) error {
	var reviews []object
	var asked []string
	for _, p := range needed {
		full, subresource, _ := strings.Cut(p.resource, "/")
		resource, group, _ := strings.Cut(full, ".")
		for verb := range strings.FieldsSeq(p.verbs) {
			attributes := object{"verb": verb, "group": group, "resource": resource, "subresource": subresource}
			if resource != "nodes" && resource != "namespaces" {
				attributes["namespace"] = k.namespace
			}
			asked = append(asked, verb+" "+p.resource)
			reviews = append(reviews, object{
				"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": object{"resourceAttributes": attributes},
			})
		}
	}
	out, err := k.run(ctx, reviews, "create", "--validate=false", "--filename=-", "--request-timeout=30s", `--output=jsonpath={.status.allowed}{"\n"}`)
	if err != nil {
		return fmt.Errorf("the cluster of the context %s does not respond: %w", k.context, err)
	}
	allowed := strings.Fields(string(out))
	var lacking []string
	for i, what := range asked {
		if i >= len(allowed) || allowed[i] != "true" {
			lacking = append(lacking, what)
		}
	}
	if len(lacking) > 0 {
		return fmt.Errorf("the context %s lacks the permission to %s: ask the cluster's administrator for it", k.context, strings.Join(lacking, ", "))
	}
	return nil
}

// Clean deletes the namespaces that runs have left in a cluster, and returns their names.
func Clean(ctx context.Context, host *local.Place, kubeContext string) ([]string, error) {
	k := kubectl{host: host, context: kubeContext}
	out, err := k.run(ctx, nil, "get", "namespaces", "--selector="+image.Label+"="+image.Owner+","+runLabel, "--output=name")
	names := strings.Fields(string(out))
	if err != nil || len(names) == 0 {
		return nil, err
	}
	_, err = k.run(ctx, nil, append([]string{"delete", "--ignore-not-found", "--timeout=10m"}, names...)...)
	return names, err
}
