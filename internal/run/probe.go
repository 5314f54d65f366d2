package run

import (
	"context"
	"io"
	"net/http"
	"time"

	"abreast/internal/dial"
	"abreast/internal/study"
)

// probe is a harmless request, by whose time a user's dependency is watched from outside.
type probe struct{ method, url string }

// probeOf gives the dependency's ready path, or else HEAD / if we started it and it speaks HTTP.
func probeOf(ctx context.Context, d *dependency) *probe {
	switch {
	case d.Builtin != "":
		return nil
	case d.Ready.Path != "":
		return &probe{http.MethodGet, d.url() + d.Ready.Path}
	case d.instance == nil || d.Ready != (study.Ready{Timeout: d.Ready.Timeout}):
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if p := (&probe{http.MethodHead, d.url() + "/"}); p.send(ctx) == nil {
		return p
	}
	return nil
}

var probeClient = &http.Client{
	Timeout:       2 * time.Second,
	Transport:     &http.Transport{DisableKeepAlives: true, DialContext: dial.Context},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (p *probe) send(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, p.method, p.url, nil)
	if err != nil {
		return err
	}
	answer, err := probeClient.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	_, err = io.Copy(io.Discard, answer.Body)
	return err
}

// time is how long the answer took, or how long it was waited for.
func (p *probe) time(ctx context.Context) time.Duration {
	began := time.Now()
	_ = p.send(ctx)
	return time.Since(began)
}
