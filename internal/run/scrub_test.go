package run

import (
	"testing"

	"abreast/internal/result"
)

func TestASampleOfAnUnnamedCheckShowsNoKey(t *testing.T) {
	const request, want = "GET /me?api_key=abcdefgh&full=1", "GET /me?api_key=[hidden]&full=1"
	sample := result.Sample{Step: request, Request: request}
	if new(Runner).scrubSample(&sample); sample.Step != want || sample.Request != want {
		t.Errorf("got %+v", sample)
	}
}
