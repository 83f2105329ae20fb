// Package metrics counts, times and logs requests, and serves a server's metrics to Prometheus.
package metrics

import (
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tartandb/tartan/model"
)

// Namespace begins the name of each of Tartan's own metrics.
const Namespace = "tartan"

// succeeded is the code of a request that had no error.
const succeeded model.Code = "ok"

// Registry holds one server's metrics, starting with those of its requests, the Go runtime and the process.
type Registry struct {
	*prometheus.Registry
	logger    *slog.Logger
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec

	refusals, strangers *allowance // of lines in the audit log
}

// NewRegistry returns a registry that shares nothing with another.
func NewRegistry(logger *slog.Logger) *Registry {
	r := &Registry{
		Registry: prometheus.NewRegistry(),
		logger:   logger,
		refusals: newAllowance(refusalsPerSecond, refusalsAtOnce), strangers: newAllowance(refusalsPerSecond, refusalsAtOnce),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Namespace: Namespace, Name: "requests_total", Help: "Requests that have ended, by their outcome.",
		}, []string{"api", "call", "code"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: Namespace, Name: "request_duration_seconds", Help: "Time from the start of a request to its end.",
			Buckets: prometheus.ExponentialBucketsRange(10e-6, 100, 22),
		}, []string{"api", "call"}),
	}
	r.MustRegister(r.requests, r.durations, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return r
}

// Handler serves the metrics.
func (r *Registry) Handler() http.Handler { return promhttp.HandlerFor(r, promhttp.HandlerOpts{}) }

// Call records the requests of one route or RPC. Its series appear with its first request.
type Call struct {
	registry  *Registry
	api, name string

	first     sync.Once
	successes prometheus.Counter
	durations prometheus.Observer
}

// Call returns a recorder. Its labels must come from a fixed set, never from a request.
func (r *Registry) Call(api, name string) *Call { return &Call{registry: r, api: api, name: name} }

// Record counts and logs a request that has just ended with err, which may be nil.
func (c *Call) Record(start time.Time, err error) {
	code, took := succeeded, time.Since(start)
	if err != nil {
		code = model.CodeOf(err)
	}
	c.log(code, err, took)
	c.first.Do(func() {
		c.successes = c.registry.requests.WithLabelValues(c.api, c.name, string(succeeded))
		c.durations = c.registry.durations.WithLabelValues(c.api, c.name)
	})
	c.durations.Observe(took.Seconds())
	if err == nil {
		c.successes.Inc()
	} else {
		c.registry.requests.WithLabelValues(c.api, c.name, string(code)).Inc()
	}
}
