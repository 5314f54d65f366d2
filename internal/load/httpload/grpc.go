package httpload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/load/httpload/http1"
	"abreast/internal/result"
	"abreast/internal/rpc"
	"abreast/internal/study"
)

// call is the gRPC part of a step. The body of the step's request is the message, as JSON.
type call struct {
	// method is nil if the step has no descriptors yet, as in a plan that Validate makes.
	method *rpc.Method
	// constant is the framed message, if that never varies.
	constant []byte
}

// compileCall sets s.call, and returns the gRPC step rewritten as a plain HTTP/2 request.
func (p *plan) compileCall(s *step, source study.Step) (_ study.Step, err error) {
	s.call = &call{}
	if source.Descriptors != nil {
		if s.call.method, source, err = source.Bind(); err != nil {
			return source, err
		}
		if s.streams = s.call.method.Streams(); s.streams {
			s.events = cmp.Or(s.events, study.AllEvents)
		}
	}
	headers := map[string]string{"content-type": "application/grpc", "te": "trailers", "grpc-timeout": fmt.Sprint(max(p.timeout.Milliseconds(), 1), "m")}
	if s.events > 0 { // the timeout is then for each event, and not for the call
		delete(headers, "grpc-timeout")
	}
	for name, value := range source.Headers {
		headers[strings.ToLower(name)] = value
	}
	source.Request, source.Headers, source.Body = "POST /"+source.GRPC, headers, cmp.Or(source.Body, "{}")
	if len(source.Expect.Status) == 0 {
		source.Expect.Status = []study.Status{study.GRPCStatus(0)}
	}
	return source, nil
}

// encodeOnce encodes a message that never varies.
func (c *call) encodeOnce(body text) (err error) {
	if json, fixed := body.constant(); fixed && c.method != nil {
		c.constant, err = c.method.Encode(nil, json)
	}
	return err
}

// message gives the framed form of a request's JSON. Unless it is stable, it lasts until scratch is used again.
func (c *call) message(json []byte, scratch *[]byte) (framed []byte, stable bool, err error) {
	if c.constant != nil {
		return c.constant, true, nil
	}
	*scratch, err = c.method.Encode((*scratch)[:0], json)
	return *scratch, false, err
}

// translation caches a step's last gRPC response and its JSON. Under load the next is often the same.
type translation struct{ framed, json []byte }

// readable gives a step's body as checks and comparisons see it. It lasts until t is used again.
func (s *step) readable(status int, body []byte, t *translation) (_ []byte, err error) {
	if s.call == nil || !study.Status(status).IsGRPC() {
		return body, nil
	}
	if t.json == nil || !bytes.Equal(body, t.framed) {
		t.framed = append(t.framed[:0], body...)
		t.json, err = s.call.method.Decode(t.json[:0], body)
	}
	return t.json, err
}

// readCallStatus looks at a gRPC response that has ended. The status of a gRPC step becomes the call's.
// A call that a plain HTTP/2 step made fails unless its status is OK.
func readCallStatus(u *user) {
	text, _, found := http1.Header(u.parser.Head, "grpc-status")
	code, err := strconv.ParseUint(view(text), 10, 16)
	switch {
	case !found && u.parser.Status != http.StatusOK:
	case !found:
		u.callFailure = errNoCallStatus
	case err != nil:
		u.callFailure = errors.New("the grpc-status is not a number")
	case u.step.call != nil:
		u.parser.Status = int(study.GRPCStatus(int(code)))
	case code >= uint64(len(result.GRPCStatuses)):
		u.callFailure = fmt.Errorf("grpc-status %d, expected 0", code)
	case code > 0:
		u.callFailure = fmt.Errorf("grpc-status %d (%s), expected 0", code, result.GRPCStatuses[code])
	}
}

var errNoCallStatus = errors.New("the gRPC response ended without a grpc-status")

// callMessage returns a response's grpc-message after a colon, or "" if it has none.
func callMessage(head []byte, hide func(string) string) string {
	text, _, _ := http1.Header(head, "grpc-message")
	if len(text) == 0 {
		return ""
	}
	message, err := url.PathUnescape(string(text))
	if err != nil {
		message = string(text)
	}
	return ": " + clip(hide(message), shownBody)
}

// withDescriptors returns a copy of the job in which each gRPC step without .proto files has descriptors
// from the server's reflection service. A method that cannot be called gives a *result.Failure.
func withDescriptors(ctx context.Context, job Job) (Job, error) {
	known := map[string][]byte{}
	job.Login, job.Flows = slices.Clone(job.Login), slices.Clone(job.Flows)
	for i := range job.Flows {
		job.Flows[i].Steps = slices.Clone(job.Flows[i].Steps)
	}
	for _, s := range job.steps() {
		if s.GRPC == "" || s.Descriptors != nil {
			continue
		}
		var err error
		service, _, _ := strings.Cut(s.GRPC, "/")
		if known[service] == nil {
			known[service], err = rpc.Reflect(service, func(method string, framed []byte) ([]byte, int, error) { return askRaw(ctx, job, s, method, framed) })
		}
		if s.Descriptors = known[service]; err == nil {
			_, _, err = s.Bind()
		}
		if err != nil {
			return job, cmp.Or[error](ctx.Err(), &result.Failure{Kind: result.FailedSetup, Message: fmt.Sprintf("%s cannot be called: %v", s.GRPC, err)})
		}
	}
	return job, nil
}

// askRaw makes one call with framed bytes, and with those of a step's headers that need no capture.
func askRaw(ctx context.Context, job Job, like *study.Step, method string, framed []byte) (response []byte, status int, err error) {
	step := study.Step{Request: "POST /" + method, Body: study.Literal(string(framed)), Headers: study.Merged(like.Headers)}
	maps.DeleteFunc(step.Headers, func(_, value string) bool {
		return strings.Contains(study.Expand(value, func(name string) (string, bool) { value, ok := job.Vars[name]; return value, ok }), "${")
	})
	step.Headers["content-type"], step.Headers["te"] = "application/grpc", "trailers"
	step.Capture, step.Expect.Headers = map[string]study.Capture{"status": {Header: "grpc-status"}}, map[string]string{"grpc-status": ""}
	job.Login, job.Data, job.HTTP2 = nil, nil, true
	sent, err := SendOnce(ctx, job, []study.Step{step})
	if err != nil {
		return nil, 0, err
	}
	if problem := sent.Responses[0].Problem; problem != "" {
		return nil, 0, errors.New(problem)
	}
	status, err = strconv.Atoi(sent.Captured["status"])
	return sent.Responses[0].Body, status, err
}
