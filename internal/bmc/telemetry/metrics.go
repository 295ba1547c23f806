// Package telemetry tells operators what the BMC does, as Prometheus metrics
// and as lines in the log.
package telemetry

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/vino-bmc/vino-bmc/internal/activity"
)

// buckets span a read from a snapshot to the download of an image.
var buckets = []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300}

// Metrics are those of one BMC. No label holds a machine, a user or anything
// else that a client chooses, so the number of series is bounded.
type Metrics struct {
	registry *prometheus.Registry

	requests, calls, faults       *prometheus.CounterVec
	ipmiRequests                  *prometheus.CounterVec
	ipmiDuration                  *prometheus.HistogramVec
	requestDuration, callDuration *prometheus.HistogramVec
}

// NewMetrics returns metrics in a registry of their own.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	return &Metrics{
		registry: registry,

		requests:        counter("vino_bmc_http_requests_total", "Requests, by status; 0 is no answer.", "method", "route", "code"),
		requestDuration: histogram("vino_bmc_http_request_duration_seconds", "Time taken to answer a request.", "method", "route"),
		ipmiRequests:    counter("vino_bmc_ipmi_requests_total", "IPMI requests, by completion code and by how their work ended.", "command", "code", "outcome"),
		ipmiDuration:    histogram("vino_bmc_ipmi_request_duration_seconds", "Time taken by an IPMI request's work, which may outlast its answer.", "command"),
		calls:           counter("vino_bmc_hypervisor_calls_total", "Calls to the hypervisor.", "call", "outcome"),
		callDuration:    histogram("vino_bmc_hypervisor_call_duration_seconds", "Time taken by a call to the hypervisor.", "call"),
		faults:          counter("vino_bmc_faults_injected_total", "Faults that rules injected.", "effect"),
	}
}

// Handler serves the metrics to anyone who reaches it.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}

// CountFault counts an injected fault.
func (m *Metrics) CountFault(effect string) { m.faults.WithLabelValues(effect).Inc() }

// Observe counts a request.
func (m *Metrics) Observe(r activity.Record) {
	method, route := cmp.Or(r.KnownVerb, "other"), cmp.Or(r.Route, "other")
	if r.KnownVerb == activity.VerbIPMI {
		m.ipmiRequests.WithLabelValues(route, fmt.Sprintf("%02X", r.Status), string(r.Outcome)).Inc()
		m.ipmiDuration.WithLabelValues(route).Observe(r.Duration.Seconds())
		return
	}
	m.requests.WithLabelValues(method, route, strconv.Itoa(r.Status)).Inc()
	m.requestDuration.WithLabelValues(method, route).Observe(r.Duration.Seconds())
}
