package pipeline

import (
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"redotap/offsets"
	"redotap/sink"
)

// Metrics counts what a pipeline does.
type Metrics struct {
	registry                *prometheus.Registry
	changes, later, retries prometheus.Counter
	scn, oldest             prometheus.Gauge
	leading                 atomic.Bool
}

// NewMetrics returns the metrics of the named pipeline.
func NewMetrics(pipeline string) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	with := promauto.With(prometheus.WrapRegistererWith(prometheus.Labels{"pipeline": pipeline}, m.registry))
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Namespace: "redotap", Name: name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Namespace: "redotap", Name: name, Help: help})
	}
	m.changes = counter("changes_total", "Changes and copied rows given to the sink.")
	m.later = counter("later_values_total", "Changes that took a later value because Oracle no longer had theirs.")
	m.retries = counter("retries_total", "Times that the pipeline resumed from its checkpoint after a fault.")
	m.scn = gauge("checkpoint_scn", "The SCN up to which commits are delivered.")
	m.oldest = gauge("oldest_needed_scn", "The SCN from which a restart needs the redo.")
	return m
}

func (m *Metrics) stored(batch *sink.Batch, checkpoint offsets.Checkpoint, later int64) {
	m.changes.Add(float64(len(batch.Changes)))
	if m.later.Add(float64(later)); batch.More {
		return
	}
	m.scn.Set(float64(batch.SCN))
	m.oldest.Set(float64(checkpoint.OldestNeeded()))
}

// Handler serves /metrics, /healthz, which says that the process is alive, and /readyz, which says that it leads.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !m.leading.Load() {
			http.Error(w, "not leading", http.StatusServiceUnavailable)
		}
	})
	return mux
}
