package study

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/rpc"
)

// Events is how many events of a stream a step reads, or AllEvents. It is 0 for a response that is no stream.
type Events int64

// AllEvents reads a stream to its end.
const AllEvents Events = -1

// Set reads the written form.
func (e *Events) Set(text string) error {
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	if strings.EqualFold(text, "all") {
		n = int64(AllEvents)
	} else if err != nil || n < 1 || n > MaxMessages {
		return fmt.Errorf("%q is not a number of events: write one from 1 to %d, or all", text, MaxMessages)
	}
	*e = Events(n)
	return nil
}

// hasLoad reports whether a step says what to send or to wait for.
func (step *Step) hasLoad() bool { return step.Request+step.GRPC+step.WebSocket != "" }

// shareProtocol gives a workload's WebSocket and .proto files to the steps that can use them.
func shareProtocol(w *Workload) {
	lists := [][]Step{w.Steps, w.Login, w.Setup}
	var all []*Step
	for i := range w.Mix {
		if lists = append(lists, w.Mix[i].Steps); len(w.Mix[i].Steps) == 0 {
			all = append(all, &w.Mix[i].Step)
		}
		for j := range w.Mix[i].Steps {
			if step := &w.Mix[i].Steps[j]; step.GRPC != "" && step.Proto == nil {
				step.Proto = w.Mix[i].Proto
			}
		}
	}
	for _, steps := range lists {
		for i := range steps {
			all = append(all, &steps[i])
		}
	}
	for _, step := range all {
		if !step.hasLoad() {
			step.WebSocket = w.WebSocket
		}
		if step.GRPC != "" && step.Proto == nil {
			step.Proto = w.Proto
		}
	}
}

// completeProtocol checks what a step has for gRPC or a WebSocket, and gives the line that stands for its request.
func (s *Study) completeProtocol(step *Step) (line string) {
	if count(step.Request != "", step.GRPC != "", step.WebSocket != "") > 1 {
		s.source.fail(step, "a step has only one of request, grpc and websocket: remove the others")
	}
	for i, status := range step.Expect.Status {
		if status.IsGRPC() && step.GRPC == "" {
			s.source.fail(&step.Expect.Status[i], "%s is a status of gRPC, and this step makes no gRPC call: write one of HTTP, like 200 or 2xx", status)
		} else if !status.IsGRPC() && step.GRPC+step.WebSocket != "" && !s.source.failedAt(&step.Expect.Status[i]) {
			s.source.fail(&step.Expect.Status[i], "only a request has an HTTP status: remove it, or for a gRPC call write one like OK or NOT_FOUND")
		}
	}
	switch {
	case step.GRPC != "":
		s.checkUnused(step, "a gRPC call has its message as JSON in body: remove it", "form", "multipart", "send")
		s.completeCall(step)
		return "gRPC " + step.GRPC
	case step.WebSocket != "":
		s.checkUnused(step, "a WebSocket's message goes in send: move it there", "body", "form", "multipart", "proto")
		if !strings.HasPrefix(step.WebSocket, "/") && !strings.HasPrefix(step.WebSocket, "${") {
			s.source.fail(&step.WebSocket, "write where a WebSocket opens as a path, like /chat; the address comes from each subject")
		}
		return "WebSocket " + step.WebSocket
	}
	s.checkUnused(step, "the workload has no websocket: add `websocket: /path`, or use body", "send")
	return step.Request
}

// completeCall finds a call's method in its .proto files, if it has any. Otherwise the server is asked, later.
func (s *Study) completeCall(step *Step) {
	name, ok := rpc.Name(step.GRPC)
	if !ok {
		s.source.fail(&step.GRPC, "write a gRPC method with its service, like shop.Prices/Get")
		return
	}
	step.GRPC = name
	var at any
	var problem error
	for i, path := range step.Proto {
		if s.source.protos[path] == nil {
			descriptors, err := rpc.Compile(s.path(path))
			if err != nil {
				s.source.fail(&step.Proto[i], "%s cannot be compiled: %v", path, err)
				return
			}
			s.source.protos[path] = descriptors
		}
		step.Descriptors = s.source.protos[path]
		if _, _, at, problem = step.bind(); !errors.Is(problem, rpc.ErrNoService) {
			break
		}
	}
	if problem != nil {
		if !s.source.given(at) { // a body that was left out lacks a required field
			at = &step.GRPC
		}
		s.source.fail(at, "%v", problem)
	}
}

var (
	anyVariable = regexp.MustCompile(`\$\{[^}]*\}`)
	wholeNumber = regexp.MustCompile(`^-?\d+$`)
)

// Bind finds a gRPC step's method in its descriptors, and checks the names of the fields that it uses. It returns
// the step with its paths and values as the method's JSON has them.
func (step Step) Bind() (*rpc.Method, Step, error) {
	method, bound, _, err := step.bind()
	return method, bound, err
}

// bind is Bind, and also returns the key in source.nodes of the value that its error is about.
func (step *Step) bind() (method *rpc.Method, bound Step, at any, err error) {
	bound = *step
	if method, err = rpc.Find(step.Descriptors, step.GRPC); err != nil {
		return nil, bound, &step.GRPC, err
	}
	if step.Events != 0 && !method.Streams() {
		return nil, bound, &step.Events, errors.New("it responds with one message, and not with a stream: remove events")
	}
	body := cmp.Or(step.Body, "{}")
	if err = method.CheckRequest(anyVariable.ReplaceAllString(body, "1")); err == nil && !strings.Contains(body, "${") {
		_, err = method.Encode(nil, []byte(body))
	}
	at = &step.Body
	canonical := func(key any, path string) (string, bool) {
		path, isInt64, problem := method.ResponsePath(path)
		if err == nil {
			at, err = key, problem
		}
		return path, isInt64
	}
	bound.Expect.JSON, bound.Expect.Absent, bound.Capture = map[string]JSONValue{}, slices.Clone(step.Expect.Absent), maps.Clone(step.Capture)
	for _, given := range slices.Sorted(maps.Keys(step.Expect.JSON)) {
		path, isInt64 := canonical(entry{&step.Expect.JSON, given}, given)
		value := step.Expect.JSON[given]
		if isInt64 && wholeNumber.MatchString(string(value)) {
			value = `"` + value + `"`
		}
		bound.Expect.JSON[path] = value
	}
	for i, path := range step.Expect.Absent {
		bound.Expect.Absent[i], _ = canonical(&step.Expect.Absent[i], path)
	}
	for _, name := range slices.Sorted(maps.Keys(step.Capture)) {
		capture := step.Capture[name]
		capture.JSON, _ = canonical(entry{&step.Capture, name}, capture.JSON)
		bound.Capture[name] = capture
	}
	return method, bound, at, err
}

// checkProtocols settles whether a cell speaks HTTP/2, once its matrix has been applied.
func (s *Study) checkProtocols(c *Cell, w *Workload) {
	steps := slices.Concat(c.Setup, c.Login, c.AllSteps())
	calls := slices.ContainsFunc(steps, func(step Step) bool { return step.GRPC != "" })
	c.HTTP2 = c.HTTP2 || c.Streams > 0 || calls
	switch sockets := slices.ContainsFunc(steps, func(step Step) bool { return step.WebSocket != "" }); {
	case sockets && c.HTTP2:
		s.source.fail(&w.Name, "a WebSocket opens over HTTP/1.1, so %s cannot have grpc, http2 or streams too: split it", w.Name)
	case (sockets || c.Streams > 1) && c.KeepAlive != nil && !*c.KeepAlive:
		s.source.fail(&w.KeepAlive, "a WebSocket, or a connection with several streams, stays open: remove keepalive")
	case c.Connections*c.Streams > MaxConnections && !c.Spare:
		s.source.fail(&w.Streams, "%d connections with %d streams each are more than %d users: lower one", c.Connections, c.Streams, MaxConnections)
	case w.Proto != nil && !calls:
		s.source.fail(&w.Proto, "proto describes gRPC calls, and %s makes none: add `grpc: package.Service/Method`, or remove it", w.Name)
	}
	if c.Spare && c.Streams > 1 {
		c.Connections = max(c.Connections/c.Streams, DefaultConnections)
	}
}

// HealthCheck is the path of gRPC's health service. In a Ready's Path, the name of a service may follow it after a #.
const HealthCheck = "/grpc.health.v1.Health/Check"
