package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"abreast/internal/study"
)

// requestFlags say what to send and what counts as a success, for the commands that have no study file.
type requestFlags struct {
	connections, threads  countFlag
	rate                  amountFlag
	timeout               secondsFlag
	method, body, ca      string
	cert, key, serverName string
	follow                bool
	headers               []string
	statuses, stages      []string
	thresholds            []string
	contains, values      []string
	wholeBody             string
	insecure, http2       bool
	noKeepAlive           bool
	streams               countFlag
	events                string
	protos                []string
	set                   *pflag.FlagSet
}

func (r *requestFlags) register(flags *pflag.FlagSet) {
	r.set = flags
	flags.VarP(&r.connections, "connections", "c", fmt.Sprintf("keep `N` connections open (default %d)", study.DefaultConnections))
	flags.VarP(&r.threads, "threads", "t", "send from `N` threads (default: one for each core)")
	flags.VarP(&r.rate, "rate", "R", "send `N` requests a second in all (default: as fast as responses come)")
	flags.StringSliceVar(&r.stages, "stages", nil, "ramp the connections from 0 through `STAGES` of level and length, such as 50:10s,50:1m")
	flags.StringVarP(&r.method, "method", "m", "", "the request's `METHOD` (default GET, or POST with a body)")
	flags.StringArrayVarP(&r.headers, "header", "H", nil, "send a `'Name: value'` header; may be repeated")
	flags.StringVar(&r.body, "body", "", "send `TEXT|@FILE` as the body, exactly as it is")
	flags.Var(&r.timeout, "timeout", fmt.Sprintf("wait this `DURATION` for a connection or a response (default %s)", study.DefaultTimeout))
	flags.StringSliceVar(&r.statuses, "expect-status", nil, "the expected `STATUSES`, such as 200,3xx (default 2xx)")
	flags.StringVar(&r.wholeBody, "expect-body", "", "the response's whole body must be this `TEXT`")
	flags.StringArrayVar(&r.contains, "expect-contains", nil, "the response's body must hold this `TEXT`; may be repeated")
	flags.StringArrayVar(&r.values, "expect-json", nil, "the response must have this `PATH=VALUE`, such as items.0.id=7; may be repeated")
	flags.StringArrayVar(&r.thresholds, "threshold", nil, "fail unless this `BOUND` holds, such as 'p99 < 50ms'; may be repeated")
	flags.BoolVar(&r.noKeepAlive, "no-keepalive", false, "open a connection for each request")
	flags.BoolVar(&r.http2, "http2", false, "speak HTTP/2: over TLS to an https URL, else h2c")
	flags.Var(&r.streams, "streams", "have `N` requests in flight on each connection, over HTTP/2 (default 1)")
	flags.StringArrayVar(&r.protos, "proto", nil, "take a gRPC method from this .proto `FILE` (default: ask the server); may be repeated")
	flags.StringVar(&r.events, "events", "", "read each response as a stream of `N|all` events, lines or messages")
	flags.BoolVarP(&r.insecure, "insecure", "k", false, "accept any TLS certificate")
	flags.StringVar(&r.ca, "ca", "", "trust the authorities in this PEM `FILE`")
	flags.StringVar(&r.cert, "cert", "", "present the client certificate in this PEM `FILE`")
	flags.StringVar(&r.key, "key", "", "that certificate's private key, if it is in a PEM `FILE` of its own")
	flags.StringVar(&r.serverName, "server-name", "", "ask TLS for this `NAME` (default: the URL's host)")
	flags.BoolVar(&r.follow, "follow", false, "follow redirects within the server, and check the last response")
}

// workload gives the flags as a workload for study.New. No text of theirs is a template. The protocol
// is "grpc" or "ws" where the path is that of a method or a WebSocket.
func (r *requestFlags) workload(protocol, path string) (*study.Workload, error) {
	w := &study.Workload{
		Name: "request", Connections: int(r.connections), Streams: int(r.streams), Threads: int(r.threads), Rate: float64(r.rate), Timeout: study.Duration(r.timeout),
		Insecure: r.insecure, HTTP2: r.http2, CA: r.ca, Cert: r.cert, Key: r.key, ServerName: r.serverName,
	}
	if r.follow {
		w.Follow = &r.follow
	}
	if r.noKeepAlive {
		w.KeepAlive = new(false)
	}
	if err := cmp.Or(r.fillRequest(&w.Step, path), r.fillProtocol(&w.Step, protocol, path), r.fillExpect(&w.Expect), r.fillShape(w)); err != nil {
		return nil, usageError(err)
	}
	return w, nil
}

func (r *requestFlags) fillRequest(step *study.Step, path string) error {
	body, err := readBody(r.body)
	if err != nil {
		return fmt.Errorf("--body: %w", err)
	}
	method := strings.ToUpper(r.method)
	switch {
	case strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "":
		return fmt.Errorf("-m: %q is not a method such as GET or POST", r.method)
	case method == "" && r.body != "":
		method = "POST"
	}
	step.Request = cmp.Or(method, "GET") + " " + study.Literal("/"+strings.TrimPrefix(path, "/"))
	step.Body = study.Literal(body)
	for _, header := range r.headers {
		name, value, found := strings.Cut(header, ":")
		if !found || name == "" || strings.ContainsAny(name, " \t\r\n") || strings.ContainsAny(value, "\r\n") {
			return fmt.Errorf("-H: %q is not a header: write it like -H 'Name: value', on one line", headerStart(header))
		}
		addHeader(step, name, study.Literal(strings.TrimSpace(value)))
	}
	return nil
}

func (r *requestFlags) fillProtocol(step *study.Step, protocol, path string) error {
	if step.Proto = r.protos; r.events != "" {
		if err := step.Events.Set(r.events); err != nil {
			return fmt.Errorf("--events: %w", err)
		}
	}
	switch {
	case protocol == "":
	case r.method != "":
		return errors.New("-m is for HTTP requests: leave it out")
	case protocol == "ws":
		step.Request, step.WebSocket, step.Body, step.Send = "", study.Literal("/"+strings.TrimPrefix(path, "/")), "", step.Body
	case strings.Trim(path, "/") == "":
		return errors.New("a gRPC call needs its method: write it like grpc://localhost:50051/shop.Prices/Get")
	default:
		step.Request, step.GRPC = "", path
	}
	return nil
}

// headerStart is the first word of a malformed header, without the value that may follow.
func headerStart(header string) string {
	if i := strings.IndexAny(header, ":= \t\r\n"); i >= 0 && i < len(header)-1 {
		return header[:i+1] + "…"
	}
	return header
}

// addHeader joins the values of a repeated header, as HTTP defines them.
func addHeader(step *study.Step, name, value string) {
	if step.Headers == nil {
		step.Headers = map[string]string{}
	}
	for known, earlier := range step.Headers {
		if strings.EqualFold(known, name) {
			switch name = known; strings.ToLower(name) {
			case "host", "content-type", "authorization":
			case "cookie":
				value = earlier + "; " + value
			default:
				value = earlier + ", " + value
			}
		}
	}
	step.Headers[name] = value
}

func readBody(flag string) (string, error) {
	path, isFile := strings.CutPrefix(flag, "@")
	if !isFile {
		return flag, nil
	}
	body, err := study.ReadFile(path, study.MaxUploadBytes)
	return string(body), err
}

func (r *requestFlags) fillExpect(expect *study.Expect) error {
	expect.Status = make([]study.Status, len(r.statuses))
	for i, text := range r.statuses {
		if err := expect.Status[i].Set(text); err != nil {
			return fmt.Errorf("--expect-status: %w", err)
		}
	}
	if r.set.Changed("expect-body") {
		expect.Body = new(study.Literal(r.wholeBody))
	}
	for _, text := range r.contains {
		expect.Contains = append(expect.Contains, study.Literal(text))
	}
	for _, text := range r.values {
		path, value, found := cutPath(text)
		if !found || path == "" {
			return fmt.Errorf("--expect-json: %q has no path and value: write it like items.0.id=7", text)
		}
		if !json.Valid([]byte(value)) {
			quoted, _ := json.Marshal(value) // a string always has a JSON form
			value = string(quoted)
		}
		if value = strings.TrimSpace(value); value[0] == '"' {
			value = study.Literal(value)
		}
		if expect.JSON == nil {
			expect.JSON = map[string]study.JSONValue{}
		}
		expect.JSON[path] = study.JSONValue(value)
	}
	return nil
}

// cutPath cuts at the first = outside the brackets of a query such as #(id==7).
func cutPath(text string) (path, value string, found bool) {
	depth := 0
	for i, c := range text {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == '=' && depth == 0:
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

func (r *requestFlags) fillShape(w *study.Workload) (err error) {
	for _, text := range r.stages {
		to, over, _ := strings.Cut(strings.TrimSpace(text), ":")
		level, err := parseAmount(to)
		var length secondsFlag
		if err != nil || level != math.Trunc(level) || length.Set(over) != nil {
			return fmt.Errorf("--stages: %q is not a stage: write its connections and its length, like 50:10s", text)
		}
		w.Stages = append(w.Stages, study.Stage{To: int(level), Over: study.Duration(length)})
	}
	if len(w.Stages) > 0 && (w.Connections > 0 || w.Rate > 0) {
		return errors.New("--stages sets the connections, and has no fixed rate: leave out -c and -R")
	}
	if w.Thresholds, err = parseThresholds(r.thresholds); err != nil {
		return err
	}
	if slices.ContainsFunc(w.Thresholds, func(t study.Threshold) bool { return t.Step != "" }) {
		return errors.New("--threshold: there is one request, so name no step: write it like 'p99 < 50ms'")
	}
	return nil
}
