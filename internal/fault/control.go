package fault

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"abreast/internal/dial"
	"abreast/internal/study"
)

// ControlVariable gives a process that is to inject faults the path of its control socket. That is a
// Unix socket, since the process's port refuses connections while it is down.
const ControlVariable = "ABREAST_FAULT_CONTROL"

const orderPath = "/_abreast/fault"

type order struct {
	Fault study.Fault `json:"fault"`
	Seed  uint64      `json:"seed"`
}

// ListenForOrders sets an injector's faults as a Control asks, until the injector is closed. Any other
// request on the socket goes to others.
func ListenForOrders(in *Injector, socket string, others http.Handler) error {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", others)
	mux.HandleFunc(orderPath, func(w http.ResponseWriter, r *http.Request) {
		var o order
		err := json.NewDecoder(r.Body).Decode(&o)
		if err == nil {
			err = in.Set(o.Fault, o.Seed)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		in.mu.Lock()
		accepted := in.accepted
		in.mu.Unlock()
		_ = json.NewEncoder(w).Encode(accepted) // a Control that has gone needs no reply
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(in.open, func() { _ = server.Close() })
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	return nil
}

// Control reaches an injector in another process, by the path of its socket.
type Control string

// Context returns a context whose connections all go to the control socket.
func (c Control) Context(ctx context.Context) context.Context {
	return dial.With(ctx, func(ctx context.Context, _, _ string) (net.Conn, error) { return dial.Direct(ctx, "unix", string(c)) })
}

var controlClient = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true, DialContext: dial.Context}}

// Set replaces the injector's fault. It returns the number of connections that it has accepted so far.
func (c Control) Set(ctx context.Context, f study.Fault, seed uint64) (accepted int64, err error) {
	body, err := json.Marshal(order{f, seed})
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(c.Context(ctx), http.MethodPut, "http://localhost"+orderPath, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	response, err := controlClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return 0, err
	}
	if response.StatusCode != http.StatusOK {
		return 0, errors.New(strings.TrimSpace(string(body)))
	}
	err = json.Unmarshal(body, &accepted)
	return accepted, err
}
