package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	httptransport "github.com/go-kit/kit/transport/http"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const maxBodyBytes = 1 << 20

var errMalformed = errors.New("malformed request")

type request struct {
	S string `json:"s"`
}

type response[T any] struct {
	V T `json:"v"`
}

type failure struct {
	Error string `json:"error"`
}

func routes(s service, metrics prometheus.Gatherer) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /uppercase", serve(s.Uppercase))
	mux.Handle("POST /count", serve(s.Count))
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{DisableCompression: true}))
	return mux
}

// serve makes a Go kit endpoint of one method of the service, and puts it on HTTP.
func serve[T any](method func(string) (T, error)) http.Handler {
	endpoint := func(_ context.Context, req any) (any, error) {
		v, err := method(req.(*request).S)
		return response[T]{v}, err
	}
	return httptransport.NewServer(endpoint, decodeRequest, httptransport.EncodeJSONResponse,
		httptransport.ServerErrorEncoder(encodeError))
}

func decodeRequest(_ context.Context, r *http.Request) (any, error) {
	// A json.Decoder would let text after the value pass.
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBodyBytes))
	var req *request
	if err != nil || json.Unmarshal(body, &req) != nil || req == nil {
		return nil, errMalformed
	}
	return req, nil
}

func encodeError(_ context.Context, err error, w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	_ = json.NewEncoder(w).Encode(failure{err.Error()}) // an error means that the client has gone
}
