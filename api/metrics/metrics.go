// Package metrics counts, times and logs requests, and serves a server's metrics to Prometheus.
package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"github.com/puzpuzpuz/xsync/v4"

	"github.com/tartandb/tartan/model"
)

// Namespace begins the name of each of Tartan's own metrics.
const Namespace = "tartan"

// succeeded is the code of a request that had no error.
const succeeded model.Code = "ok"

// Registry holds one server's metrics, starting with those of its requests, the Go runtime and the process.
type Registry struct {
	*prometheus.Registry
	Tables    *Tables
	logger    *slog.Logger
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec

	refusals, strangers, slow *allowance // of lines in the log
}

// NewRegistry returns a registry that shares nothing with another.
func NewRegistry(logger *slog.Logger) *Registry {
	r := &Registry{
		Registry: prometheus.NewRegistry(),
		logger:   logger,
		refusals: newAllowance(refusalsPerSecond, refusalsAtOnce), strangers: newAllowance(refusalsPerSecond, refusalsAtOnce),
		slow:   newAllowance(slowPerSecond, slowAtOnce),
		Tables: &Tables{named: xsync.NewMap[string, *tableCounts]()},
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Namespace: Namespace, Name: "requests_total", Help: "Requests that have ended, by their outcome.",
		}, []string{"api", "call", "code"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: Namespace, Name: "request_duration_seconds", Help: "Time from the start of a request to its end.",
			Buckets: prometheus.ExponentialBucketsRange(10e-6, 100, 22),
		}, []string{"api", "call"}),
	}
	r.MustRegister(r.requests, r.durations, r.Tables, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return r
}

// Handler serves the metrics, less those of the tables that the caller in the request's context may not use.
func (r *Registry) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		visible := func() ([]*dto.MetricFamily, error) { return r.gatherFor(request.Context()) }
		promhttp.HandlerFor(prometheus.GathererFunc(visible), promhttp.HandlerOpts{}).ServeHTTP(w, request)
	})
}

func (r *Registry) gatherFor(ctx context.Context) ([]*dto.MetricFamily, error) {
	hidden := func(label *dto.LabelPair) bool {
		return label.GetName() == TableLabel && !model.MayUse(ctx, label.GetValue())
	}
	families, err := r.Gather()
	for _, family := range families {
		family.Metric = slices.DeleteFunc(family.Metric, func(m *dto.Metric) bool { return slices.ContainsFunc(m.Label, hidden) })
	}
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool { return len(family.Metric) == 0 }), err
}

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
