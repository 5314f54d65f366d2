package httpload

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	peer "github.com/coder/websocket"

	"abreast/internal/result"
	"abreast/internal/study"
	"abreast/internal/testserver/protocols"
)

func serveProtocols(t *testing.T, s *protocols.Server) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	s.Currency = "EUR"
	go s.Serve(ctx, listener)
	return "http://" + listener.Addr().String()
}

func callOf(method, body string) study.Step {
	return study.Step{Request: "gRPC shop.Prices/" + method, GRPC: "shop.Prices/" + method, Body: body}
}

func expecting(step study.Step, pairs ...string) study.Step {
	step.Expect.JSON = map[string]study.JSONValue{}
	for i := 0; i < len(pairs); i += 2 {
		step.Expect.JSON[pairs[i]] = study.JSONValue(pairs[i+1])
	}
	return step
}

// wantProblem sends a step once, and holds that it fails in a way.
func wantProblem(t *testing.T, job Job, step study.Step, failed result.Failed, problem string) {
	t.Helper()
	job.Flows = flowOf(step)
	load := measure(t, job, Burst{Iterations: 1})
	if wantCounts(t, load, 0, failed); !strings.Contains(load.Samples[0].Problem, problem) {
		t.Errorf("the problem is %q, want %q", load.Samples[0].Problem, problem)
	}
}

func TestGRPCCallsAreCheckedAsJSON(t *testing.T) {
	onBothLoops(t, func(t *testing.T, job Job) {
		server := new(protocols.Server)
		first := expecting(callOf("Get", `{"id": ${seq}, "tags": [{"short_name": "a"}]}`), "id", `"${seq}"`, "currency", `"EUR"`, "request_padding", "0", "caller", `"u${user}"`)
		first.Headers, first.Capture = map[string]string{"Caller": "u${user}"}, map[string]study.Capture{"id": {JSON: "id"}}
		missing := callOf("Get", `{"status": 5}`)
		missing.Expect.Status = []study.Status{study.GRPCStatus(5)}
		job.URL, job.Connections, job.Streams = serveProtocols(t, server), 3, 4
		job.Flows = flowOf(first, expecting(callOf("Get", `{"id": "${id}"}`), "id", `"${seq}"`), expecting(callOf("Get", `{"id": 7}`), "id", "7"), missing, callOf("Get", `{"status": 14}`))
		load := measure(t, job, Burst{Iterations: 50})
		wantCounts(t, load, 200, result.Failed{Status: 50})
		equal(t, "calls", server.Requests.Load(), 250)
		equal(t, "calls with a deadline", server.Deadlines.Load(), 250)
		equal(t, "statuses", fmt.Sprint(load.Statuses), "map[1000:150 1005:50 1014:50]")
		equal(t, "problem", load.Samples[0].Problem, "status UNAVAILABLE, expected OK: failed on purpose: 100%")
		equal(t, "opened", load.Connections.Opened, 3)

		wantProblem(t, job, expecting(callOf("Get", ""), "currency", `"USD"`), result.Failed{Check: 1}, `currency is "EUR"`)
		wantProblem(t, job, callOf("Get", `{"id": "${uuid}"}`), result.Failed{Check: 1}, "not a valid shop.Query in JSON: invalid value for int64 field id")
	})
}

func TestAWrongNameGetsTheRightOnes(t *testing.T) {
	url := serveProtocols(t, new(protocols.Server))
	for want, step := range map[string]study.Step{
		"shop.Prices has no method Got: it has Get, Watch and Upload":                       callOf("Got", ""),
		"there is no service shop.Cost: there is grpc.health.v1.Health and shop.Prices":     {GRPC: "shop.Cost/Get"},
		`shop.Query has no field "idd": it has id, status, size, count, waitMs, padding an`: callOf("Get", `{"idd": ${seq}}`),
		`shop.Tag has no field "name": it has shortName`:                                    callOf("Get", `{"tags": [{"name": "a"}]}`),
		`shop.Price has no field "curency": it has id, currency,`:                           expecting(callOf("Get", ""), "curency", "1"),
		`shop.Tag has no field "nom"`:                                                       expecting(callOf("Watch", ""), "..0.tags.0.nom", "1"),
		"only unary and server-streaming":                                                   callOf("Upload", ""),
	} {
		if _, err := Open(t.Context(), Job{URL: url, Connections: 1, Flows: flowOf(step)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v\nwant %s", err, want)
		}
	}
	_, err := SendOnce(t.Context(), Job{URL: serveProtocols(t, &protocols.Server{NoReflection: true})}, []study.Step{callOf("Get", "")})
	if err == nil || !strings.Contains(err.Error(), "no reflection service") {
		t.Error(err)
	}
}

func TestGRPCCountsSurviveGoAwayAndALimitOnStreams(t *testing.T) {
	onBothLoopsAlone(t, func(t *testing.T, job Job) {
		server := &protocols.Server{MaxAge: 30 * time.Millisecond, MaxStreams: 3}
		job.URL, job.Connections, job.Streams, job.Flows = serveProtocols(t, server), 2, 8, flowOf(callOf("Get", `{"waitMs": 1}`))
		load := measure(t, job, Burst{Iterations: 1500})
		wantCounts(t, load, 1500, result.Failed{})
		equal(t, "calls", server.Requests.Load(), 1500)
		if c := load.Connections; c.Closed < 4 || c.Opened < c.Closed || c.Opened > c.Closed+2 {
			t.Errorf("%+v", c)
		}
	})
}

func TestGRPCMessagesLargerThanAWindow(t *testing.T) {
	onBothLoopsAlone(t, func(t *testing.T, job Job) {
		job.URL, job.Streams, job.Timeout = serveProtocols(t, new(protocols.Server)), 3, time.Minute
		job.Flows = flowOf(expecting(callOf("Get", `{"id": ${seq}, "size": 5000000, "padding": "${random_text(300000)}"}`), "requestPadding", "300000", "id", `"${seq}"`))
		load := measure(t, job, Burst{Iterations: 4})
		wantCounts(t, load, 4, result.Failed{})
		equal(t, "megabytes", load.Bytes/1e6, 20)
	})
}

func TestStreamsOfEvents(t *testing.T) {
	withEvents := func(step study.Step, n study.Events) study.Step {
		step.Events = n
		return expecting(step, "currency", `"EUR"`)
	}
	for name, streamOf := range map[string]func(count int) study.Step{
		"server-sent": func(count int) study.Step { return get(fmt.Sprint("/events?first_ms=20&gap_ms=20&count=", count)) },
		"NDJSON": func(count int) study.Step {
			return get(fmt.Sprint("/events?lines&first_ms=20&gap_ms=20&count=", count))
		},
		"gRPC": func(count int) study.Step { return callOf("Watch", fmt.Sprintf(`{"waitMs": 20, "count": %d}`, count)) },
	} {
		t.Run(name, func(t *testing.T) {
			onBothLoops(t, func(t *testing.T, job Job) {
				server := new(protocols.Server)
				job.URL, job.Flows = serveProtocols(t, server), flowOf(withEvents(streamOf(3), study.AllEvents), withEvents(streamOf(0), 5))
				load := measure(t, job, Burst{Iterations: 2})
				wantCounts(t, load, 4, result.Failed{})
				equal(t, "streams", server.Requests.Load(), 4)
				equal(t, "first events and gaps", [2]int64{load.FirstEvent.Count(), load.EventGap.Count()}, [2]int64{4, 2 * (2 + 4)})
				if first, gap := load.FirstEvent.Min(), load.EventGap.Mean(); first < 20*time.Millisecond || gap < 10*time.Millisecond {
					t.Errorf("events that are 20 ms apart came after %s, and %s apart", first, gap)
				}
				wantProblem(t, job, withEvents(streamOf(2), 3), result.Failed{Check: 1}, "ended after 2 of 3 events")
				wantProblem(t, job, expecting(withEvents(streamOf(2), 2), "..1.currency", `"USD"`), result.Failed{Check: 1}, `currency is "EUR"`)
				job.Timeout = time.Second
				endless := streamOf(0)
				endless.Headers = map[string]string{"grpc-timeout": "1H"}
				wantProblem(t, job, endless, result.Failed{Check: 1}, "had not ended after 1s")
			})
		})
	}
}

func TestEveryEventIsHeldToAPathAndTheFirstIsCaptured(t *testing.T) {
	job := Job{Connections: 1, URL: serveProtocols(t, new(protocols.Server))}
	step := expecting(get("/events?count=3"), "n", "1")
	step.Events = study.AllEvents
	wantProblem(t, job, step, result.Failed{Check: 1}, "n is 2, expected 1")
	step.Expect, step.Capture = study.Expect{}, map[string]study.Capture{"first": {JSON: "n"}, "last": {JSON: "..2.n"}}
	sent, err := SendOnce(t.Context(), job, []study.Step{step})
	if err != nil || fmt.Sprint(sent.Captured) != "map[first:1 last:3]" {
		t.Error(sent, err)
	}
}

func TestOnlyACompressedStreamIsRefused(t *testing.T) {
	job := Job{Connections: 1, URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Content-Encoding", r.URL.Path[1:])
		fmt.Fprint(w, "data: 1\n\ndata: 2\n\n")
	})}
	job.Flows = flowOf(study.Step{Request: "GET /identity", Events: 2}, study.Step{Request: "GET /none", Events: 2})
	load := measure(t, job, Burst{Iterations: 1})
	wantCounts(t, load, 2, result.Failed{})
	equal(t, "encodings", len(load.Encodings), 0)
	wantProblem(t, job, study.Step{Request: "GET /gzip", Events: 2}, result.Failed{Protocol: 1}, "the stream is compressed")
}

func sending(path, message string) study.Step {
	return study.Step{Request: "WebSocket " + path, WebSocket: path, Body: message}
}

func TestWebSocketRoundTrips(t *testing.T) {
	for _, path := range []string{"/socket", "/socket?noise", "/socket?ping"} {
		t.Run(path, func(t *testing.T) {
			onBothLoopsAlone(t, func(t *testing.T, job Job) {
				server, big := new(protocols.Server), strings.Repeat("\xff\x00", 100_000)
				binary := sending(path, big)
				binary.Expect.Body = &big
				job.URL, job.Connections = serveProtocols(t, server), 3
				job.Flows = flowOf(expecting(sending(path, `{"say": "${seq}"}`), "say", `"${seq}"`), binary)
				load := measure(t, job, Burst{Iterations: 30})
				wantCounts(t, load, 60, result.Failed{})
				equal(t, "messages", server.Requests.Load(), 60)
				equal(t, "opened", load.Connections.Opened, 3)
				equal(t, "pongs", server.Pongs.Load() == 60, strings.HasSuffix(path, "ping"))
			})
		})
	}
}

func TestWebSocketAfterALoginAndWithPushedMessages(t *testing.T) {
	onBothLoops(t, func(t *testing.T, job Job) {
		job.URL = serveProtocols(t, new(protocols.Server))
		login, pushed := get("/count"), expecting(sending("/socket?push_ms=5&token=t0", ""), "tick", "true")
		login.Capture, pushed.Headers, pushed.Events = map[string]study.Capture{"n": {Regex: `\d+`}}, map[string]string{"Authorization": "t${n}"}, 4
		job.Login, job.Flows = []study.Step{login}, flowOf(pushed)
		load := measure(t, job, Burst{Iterations: 3})
		wantCounts(t, load, 3, result.Failed{})
		equal(t, "gaps", load.EventGap.Count(), 9)

		job.Login, job.Timeout = nil, 500*time.Millisecond
		wantProblem(t, job, sending("/socket?token=t", "hi"), result.Failed{Connect: 1}, "got status 401, expected 101")
		wantProblem(t, job, expecting(sending("/socket", `{"a": 1}`), "a", "2"), result.Failed{Check: 1}, "no message matched within 500ms; in the last, a is 1, expected 2")
		wantProblem(t, job, sending("/socket", ""), result.Failed{Timeout: 1}, "no response")

		// The second message may come in the same read as the first, before the step that waits for it.
		sent, err := SendOnce(t.Context(), job, []study.Step{sending("/socket?noise", "hi"), sending("/socket?noise", "")})
		if err != nil || string(sent.Responses[0].Body)+string(sent.Responses[1].Body) != `{"noise": true}hi` {
			t.Error(sent, err)
		}
	})
}

func TestAWebSocketThatIsReadToItsEndMustCloseNormally(t *testing.T) {
	onBothLoops(t, func(t *testing.T, job Job) {
		until := func(end string) study.Step {
			step := sending("/socket?push_ms=5&count=3"+end, "")
			step.Events = study.AllEvents
			return step
		}
		job.URL, job.Flows = serveProtocols(t, new(protocols.Server)), flowOf(until("&code=1000"))
		wantCounts(t, measure(t, job, Burst{Iterations: 2}), 2, result.Failed{})
		wantProblem(t, job, until("&code=1011"), result.Failed{IO: 1}, "the code 1011")
		wantProblem(t, job, until(""), result.Failed{IO: 1}, "before the end")
	})
}

func TestAMessageThatWasPassedOverIsNoResponse(t *testing.T) {
	job := Job{Connections: 1, URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if conn, err := peer.Accept(w, r, nil); err == nil {
			_ = conn.Write(r.Context(), peer.MessageText, []byte("price"))
			_ = conn.Write(r.Context(), peer.MessageText, []byte("heartbeat"))
			_ = conn.Close(peer.StatusNormalClosure, "")
		}
	})}
	step := sending("/", "")
	step.Events, step.Expect.Contains = study.AllEvents, []string{"price"}
	sent, err := SendOnce(t.Context(), job, []study.Step{step})
	if err != nil || len(sent.Responses[0].Body) > 0 {
		t.Error(sent, err)
	}
}

func serveHTTP2(t *testing.T, secure bool, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP2(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	if server.EnableHTTP2 = true; secure {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server.URL
}

func TestStreamsShareTheirConnectionsAndOutliveEachOthersFailures(t *testing.T) {
	for _, secure := range []bool{false, true} {
		t.Run(fmt.Sprint("TLS ", secure), func(t *testing.T) {
			onBothLoops(t, func(t *testing.T, job Job) {
				var requests atomic.Int64
				all := make(chan struct{})
				job.URL = serveHTTP2(t, secure, func(w http.ResponseWriter, r *http.Request) {
					switch n := requests.Add(1); {
					case n == 12:
						close(all)
					case n < 12: // none is served until every stream is open
						<-all
					case n == 20:
						panic(http.ErrAbortHandler)
					case n == 30:
						<-r.Context().Done()
					}
					fmt.Fprint(w, r.URL.Path)
				})
				job.Connections, job.Streams, job.Threads, job.TLS.Insecure, job.Timeout = 3, 4, 2, true, 2*time.Second
				job.Flows = flowOf(study.Step{Request: "GET /${user}/${seq}", Expect: study.Expect{Body: new("/${user}/${seq}")}})
				load := measure(t, job, Burst{Iterations: 200})
				wantCounts(t, load, 198, result.Failed{IO: 1, Timeout: 1})
				equal(t, "requests", requests.Load(), 200)
				equal(t, "opened", load.Connections.Opened, 3)
			})
		})
	}
}

func TestHTTP2ToAnotherServerSaysSo(t *testing.T) {
	onBothLoops(t, func(t *testing.T, job Job) {
		job.URL, job.HTTP2 = serve(t, func(http.ResponseWriter, *http.Request) {}), true
		wantProblem(t, job, get("/"), result.Failed{Connect: 1}, "does not speak HTTP/2")
	})
}

func TestAnEndlessStreamTakesLittleMemory(t *testing.T) {
	const count = 1_000_000
	events := strings.Repeat("data: "+strings.Repeat("x", 200)+"\n\n", 1000)
	step := study.Step{Request: "GET /", Events: count}
	engine := mustOpen(t, Job{Connections: 1, Flows: flowOf(step), URL: serveRaw(t, func(conn net.Conn, _ int64) bool {
		for chunk, going := []byte(events), say(conn, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"); going; {
			_, err := conn.Write(chunk)
			going = err == nil
		}
		return false
	}).url})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	mustRun(t, engine, Burst{Iterations: 1})
	runtime.ReadMemStats(&after)
	equal(t, "gaps", mustTake(t, engine).EventGap.Count(), count-1)
	if grown := after.TotalAlloc - before.TotalAlloc; grown > 8*maxSampledBytes { // the response is a sample until it proves too long
		t.Errorf("200 MB of events took %d MB", grown>>20)
	}
}
