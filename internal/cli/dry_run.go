package cli

import (
	"context"
	"slices"

	"abreast/internal/dependency"
	"abreast/internal/lists"
	"abreast/internal/place"
	"abreast/internal/place/kube"
	"abreast/internal/redact"
	"abreast/internal/study"
)

// printManifests prints what a plan would create in a cluster, with its secrets hidden.
func (a *app) printManifests(where *placeFlags, plan *study.Plan) error {
	plan = redact.Copy(redact.ForPlan(plan, a.args), plan)
	if err := where.check(plan); err != nil {
		return usageError(err)
	}
	return usageError(kube.Print(a.stdout, where.cluster, outline(plan)))
}

// outline lists what a plan starts, for a dry run: each form of each dependency, and each subject
// once for each of the plan's limits. It lacks what only a run knows, such as the addresses of dependencies.
func outline(plan *study.Plan) []place.StartSpec {
	var starts []place.StartSpec
	dependencies := slices.DeleteFunc(slices.Clone(plan.Dependencies), func(d *study.Dependency) bool { return len(d.Varies) > 0 })
	for _, cell := range slices.Concat(plan.Cells...) {
		if cell.After == "" {
			dependencies = lists.AppendNew(dependencies, plan.DependenciesOf(cell)...)
		}
	}
	for _, d := range dependencies {
		if d.Addr == "" {
			spec := dependency.Spec(d)
			if d.Builtin == study.BuiltinEcho {
				_ = builtinEcho.Describe(context.Background(), d, &spec) // it cannot fail
			}
			if database := builtinsFor("", nil)[d.Builtin].Database; database != nil {
				_ = database.Describe(dependency.Server{InImage: true}, &spec) // for an image, it cannot fail
			}
			starts = append(starts, spec)
		}
	}
	var seen []study.Limits
	for _, cell := range slices.Concat(plan.Cells...) {
		if slices.Contains(seen, cell.Limits) {
			continue
		}
		seen = append(seen, cell.Limits)
		for _, s := range plan.Subjects {
			if s.URL == "" {
				starts = append(starts, place.StartSpec{
					Name: s.Name, Built: place.Built{Image: s.Image}, Run: s.Run, Port: s.Port, Ready: s.Ready,
					Limits: cell.Limits, Vars: cell.Params.Map(), Env: study.Merged(s.Env, cell.Env),
				})
			}
		}
	}
	return starts
}
