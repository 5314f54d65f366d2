package main

import (
	"strconv"
	"time"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// observed is a service middleware that measures and logs each call. It uses Prometheus's client
// as the Java side does: Go kit's wrapper around it would build a map of labels for every sample.
type observed struct {
	next     service
	requests *prometheus.CounterVec
	latency  *prometheus.SummaryVec
	logger   log.Logger // nil when requests are not logged
}

func observe(next service, registry prometheus.Registerer, logger log.Logger) service {
	metrics, labels := promauto.With(registry), []string{"method", "error"}
	return &observed{
		next:   next,
		logger: logger,
		requests: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "string_service_requests_total",
			Help: "Requests served.",
		}, labels),
		latency: metrics.NewSummaryVec(prometheus.SummaryOpts{
			Name: "string_service_latency_seconds",
			Help: "Time taken by requests.",
		}, labels),
	}
}

func (o *observed) Uppercase(s string) (string, error) {
	return call(o, "uppercase", s, o.next.Uppercase)
}

func (o *observed) Count(s string) (int, error) {
	return call(o, "count", s, o.next.Count)
}

func call[T any](o *observed, method, input string, work func(string) (T, error)) (T, error) {
	begin := time.Now()
	output, err := work(input)
	took := time.Since(begin)

	failed := strconv.FormatBool(err != nil)
	o.requests.WithLabelValues(method, failed).Inc()
	o.latency.WithLabelValues(method, failed).Observe(took.Seconds())
	if o.logger != nil {
		shown, reason := any(output), ""
		if err != nil {
			shown, reason = "", err.Error()
		}
		// A log that cannot be written is no reason to fail the request.
		_ = o.logger.Log("method", method, "input", input, "output", shown, "error", reason, "took_ns", took.Nanoseconds())
	}
	return output, err
}
