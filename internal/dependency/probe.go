package dependency

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"abreast/internal/dial"
	"abreast/internal/result"
	"abreast/internal/study"
)

// probe is a harmless request whose latency shows how a user's dependency copes with the load.
type probe struct{ method, url string }

// probeOf gives the dependency's ready path, or else HEAD / if we started it and it speaks HTTP.
func probeOf(ctx context.Context, d *Running) *probe {
	url, ready := "http://"+d.Instance.Addr(), d.Plan.Ready
	switch {
	case d.Plan.Builtin != "", strings.HasPrefix(ready.Path, study.HealthCheck):
		return nil
	case ready.Path != "":
		return &probe{http.MethodGet, url + ready.Path}
	case d.Instance.Traits().External || ready != (study.Ready{Timeout: ready.Timeout}):
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if p := (&probe{http.MethodHead, url + "/"}); p.send(ctx).status != 0 {
		return p
	}
	return nil
}

var probeClient = &http.Client{
	Timeout:       2 * time.Second,
	Transport:     &http.Transport{DisableKeepAlives: true, DialContext: dial.Context},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// probeResult is how one probe went. Its status is 0 if no response came.
type probeResult struct {
	took   time.Duration
	status int
	// cutOff is true where the load ended first.
	cutOff bool
}

func (p *probe) send(ctx context.Context) (out probeResult) {
	began := time.Now()
	if request, err := http.NewRequestWithContext(ctx, p.method, p.url, nil); err == nil {
		if response, err := probeClient.Do(request); err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			out.status, _ = response.StatusCode, response.Body.Close()
		}
	}
	out.took, out.cutOff = time.Since(began), out.status == 0 && ctx.Err() != nil
	return out
}

// failedBeside reports whether a probe under load failed, given one from before the load. A connection that a
// full accept queue drops is tried again after a second, so a wait of that order is a failure too.
func (r probeResult) failedBeside(idle probeResult) bool {
	return r.took > idle.took+900*time.Millisecond || !r.cutOff && r.status != idle.status
}

func medianMillis(probes []probeResult) float64 {
	sorted := slices.SortedFunc(slices.Values(probes), func(a, b probeResult) int { return cmp.Compare(a.took, b.took) })
	return result.Millis(sorted[len(sorted)/2].took)
}
