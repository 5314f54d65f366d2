package cli

import (
	"github.com/spf13/pflag"

	"abreast/internal/place"
	"abreast/internal/place/local"
	"abreast/internal/study"
)

// placeFlags say where subjects run.
type placeFlags struct {
	on string
}

func (p *placeFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&p.on, "on", "local", "the `PLACE` where subjects run: local")
}

// name is the place's name in the record.
func (p *placeFlags) name() string {
	if p.on == "" {
		return "local"
	}
	return p.on
}

// open makes the place for a plan. The caller closes it.
func (p *placeFlags) open(plan *study.Plan, cache string) (place.Place, error) {
	if p.name() != "local" {
		return nil, usagef("--on %s: the only place is local", p.on)
	}
	unpinned := true
	for _, subject := range plan.Subjects {
		unpinned = unpinned && subject.URL != ""
	}
	where, err := local.New(local.Options{CacheDir: cache, Unpinned: unpinned})
	if err != nil {
		return nil, usageError(err)
	}
	return where, nil
}
