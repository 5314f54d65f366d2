package check

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"abreast/internal/load"
	"abreast/internal/model"
	"abreast/internal/redact"
	"abreast/internal/result"
	"abreast/internal/study"
)

// Reference is what a subject responded to a cell's steps, on a fresh start with no load.
type Reference struct {
	Subject   string
	Cell      *model.Cell
	Responses []load.Response
	// Refused is the failure of the cell's setup or login.
	Refused *result.Failure
	// Differences are those from the baseline's responses, once Against has been called.
	Differences []result.Difference
}

func failed(r load.Response) bool { return r.Problem != "" }

// success is the response to the step at an index, or nil if there was none or it failed.
func (r *Reference) success(index int) *load.Response {
	if i := slices.IndexFunc(r.Responses, func(got load.Response) bool { return got.Index == index && !failed(got) }); i >= 0 {
		return &r.Responses[i]
	}
	return nil
}

func (r *Reference) rules() Rules { return Rules{Ignore: r.Cell.Ignore, Unordered: r.Cell.Unordered} }

// Waive drops the responses to the steps of these names, so that they can neither fail nor differ.
func (r *Reference) Waive(names []string) {
	steps := r.Cell.Requests.Steps()
	r.Responses = slices.DeleteFunc(r.Responses, func(got load.Response) bool { return slices.Contains(names, steps[got.Index].Name) })
}

// Wrong lists the responses that failed.
func Wrong(responses []load.Response, secrets *redact.Set) (wrong []result.Sample) {
	const looked, kept = 16 << 10, 300
	for _, got := range responses {
		if failed(got) {
			body := secrets.Scrub(string(got.Body[:min(len(got.Body), looked)])) // before a cut could split a secret
			body = strings.ToValidUTF8(body[:min(len(body), kept)], "")
			sample := result.Sample{Kind: got.Kind, Step: got.Step, Request: got.Request, Problem: got.Problem, Status: got.Status, Body: body}
			if seen := got.Failure; seen != nil {
				sample.Sent, sample.Location, sample.Log = seen.Sent, seen.Location, seen.Log
			}
			wrong = append(wrong, sample)
		}
	}
	return wrong
}

// Against finds the Differences from a baseline. Unless again is nil, it gives the baseline's
// responses on a second start, and values that differ between its two starts do not count.
func (r *Reference) Against(baseline *Reference, again func() *Reference, secrets *redact.Set) {
	steps := r.Cell.Requests.Steps()
	for _, got := range r.Responses {
		want := baseline.success(got.Index)
		if failed(got) || want == nil || isPartlyChecked(steps[got.Index], got.Body) {
			continue
		}
		found := compareResponses(want, &got, r.rules())
		if again != nil && slices.ContainsFunc(found, func(d Difference) bool { return !d.Added }) {
			if second := again().success(got.Index); second != nil {
				got.Body = withoutVolatile(want.Body, second.Body, got.Body)
				found = compareResponses(want, &got, r.rules())
			}
		}
		for _, d := range found {
			r.Differences = append(r.Differences, d.record(got.Request, baseline.Subject, secrets))
		}
	}
}

// UnderLoad looks for a subject that responds wrongly under load alone, and returns the first such difference.
func (r *Reference) UnderLoad(ctx context.Context, samples []load.Sample, measured *result.Load, secrets *redact.Set) ([]result.Difference, error) {
	steps := r.Cell.Requests.Steps()
	for index, step := range steps {
		e := Experiment{
			Rules: r.rules(), Before: r.success(index), Constant: r.Cell.Requests.Constant, Writes: slices.ContainsFunc(steps, model.MayWrite),
			Samples: slices.DeleteFunc(slices.Clone(samples), func(s load.Sample) bool { return s.Index != index }),
			Rate:    float64(measured.Iterations) / max(measured.Seconds, 1e-9),
		}
		e.Constant = e.Constant && (e.Before == nil || !isPartlyChecked(step, e.Before.Body))
		if found, err := e.Run(ctx); err != nil {
			return nil, err
		} else if found != nil {
			d := found.record(e.Samples[0].Request, r.Subject, secrets)
			d.UnderLoad = true
			return []result.Difference{d}, nil
		}
	}
	return nil, nil
}

// isPartlyChecked reports whether a step says what part of a text matters. Such a text, like a page
// of metrics, is not meant to be equal whole.
func isPartlyChecked(step study.Step, body []byte) bool {
	_, isJSON := parse(body)
	return !isJSON && len(step.Expect.Contains)+len(step.Expect.Matches) > 0
}

func compareResponses(want, got *load.Response, rules Rules) []Difference {
	if want.Status != got.Status {
		return []Difference{{Where: "status", Want: result.StatusName(want.Status), Got: result.StatusName(got.Status)}}
	}
	return Compare(want.Body, got.Body, rules)
}

// record converts a difference for the results folder. Its values are redacted before they are shortened,
// which could split a secret.
func (d Difference) record(request, against string, secrets *redact.Set) result.Difference {
	want, got := excerpts(secrets.Scrub(d.Want), secrets.Scrub(d.Got))
	if redact.Named(d.Where) {
		want, got = redact.Blank, redact.Blank
	}
	return result.Difference{Request: request, Against: against, Where: d.Where, Want: want, Got: got, Added: d.Added, Reordered: d.Reordered}
}

// isRefusal reports whether a response is that of a service which does not know the request yet.
func isRefusal(r load.Response) bool {
	overloaded := r.Status == http.StatusRequestTimeout || r.Status == http.StatusTooManyRequests
	return failed(r) && (r.Kind == "check" || r.Status/100 == 4 && !overloaded || r.Status == http.StatusNotImplemented || r.Status == result.GRPCUnimplemented)
}

// Lacking finds the revisions that are older than the first one to serve a cell, given their references
// oldest first. It returns how each refused the cell, by subject, and drops the refusals from its responses.
func Lacking(revisions []*Reference) map[string]string {
	first := slices.IndexFunc(revisions, func(r *Reference) bool {
		return r.Refused == nil && len(r.Responses) > 0 && !slices.ContainsFunc(r.Responses, failed)
	})
	lacks := map[string]string{}
	for _, old := range revisions[:max(first, 0)] {
		if i := slices.IndexFunc(old.Responses, failed); old.Refused != nil {
			lacks[old.Subject] = old.Refused.Message
		} else if i >= 0 && isRefusal(old.Responses[i]) {
			lacks[old.Subject] = old.Responses[i].Request + ": " + old.Responses[i].Problem
			old.Responses = slices.DeleteFunc(old.Responses, isRefusal)
		}
	}
	return lacks
}
