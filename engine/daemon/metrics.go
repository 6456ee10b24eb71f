package daemon

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tautcm/taut/engine/internal/sched"
)

// metrics counts what happens. No label holds a title or a value.
type metrics struct {
	events        *prometheus.CounterVec
	repairs       prometheus.Counter
	repairLatency prometheus.Histogram
	compiles      *prometheus.HistogramVec
}

func newMetrics() *metrics {
	return &metrics{
		events: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "taut_resource_events_total", Help: "Changes, refreshes, failures and other events, by resource type.",
		}, []string{"event", "type"}),
		repairs: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "taut_repairs_total", Help: "Changes that undid drift.",
		}),
		repairLatency: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "taut_repair_duration_seconds", Help: "Time from noticing drift to having repaired it.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 18),
		}),
		compiles: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "taut_compile_duration_seconds", Help: "Time taken to compile or read a catalog.",
			Buckets: prometheus.ExponentialBuckets(0.002, 2, 16),
		}, []string{"result"}),
	}
}

func (m *metrics) countEvent(event sched.Event) {
	m.events.WithLabelValues(string(event.Kind), event.Declaration.TypeName()).Inc()
	if event.Kind == sched.Changed && event.Corrective {
		m.repairs.Inc()
		m.repairLatency.Observe(event.Latency.Seconds())
	}
}

func (m *metrics) countCompile(start time.Time, err error) {
	result := "ok"
	if err != nil {
		result = "failed"
	}
	m.compiles.WithLabelValues(result).Observe(time.Since(start).Seconds())
}

func (m *metrics) handler(d *daemon) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.events, m.repairs, m.repairLatency, m.compiles, stateCollector{d},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// stateCollector reads the daemon's state at each scrape.
type stateCollector struct{ *daemon }

// Describe describes nothing, which Prometheus's client allows of a collector whose metrics vary.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c stateCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	}
	oneIf := map[bool]float64{true: 1}
	status := c.status(c.engine.Snapshot())
	for _, state := range []NodeState{Stale, Failed, Paused, Converging, Drifted, Converged} {
		gauge("taut_state", "1 for the state that the node is in.", oneIf[state == status.State], prometheus.Labels{"state": string(state)})
	}
	for _, state := range urgency {
		gauge("taut_resources", "Resources in each state.", float64(status.Counts[state]), prometheus.Labels{"state": string(state)})
	}
	unwatched := 0
	for _, r := range status.Resources {
		if r.Unwatched != "" {
			unwatched++
		}
	}
	gauge("taut_resources_unwatched", "Resources whose watcher is blind.", float64(unwatched), nil)
	gauge("taut_faults", "Faults of the node as a whole.", float64(len(status.Faults)), nil)
	if status.Catalog != nil {
		gauge("taut_catalog_compiled_timestamp_seconds", "When the catalog in force was compiled.", float64(status.Catalog.CompiledAt.Unix()), nil)
	}
	if status.Bus != nil {
		gauge("taut_bus_up", "1 while the node is in touch with the bus and has no fault there.", oneIf[status.Bus.State != "fault"], nil)
		gauge("taut_bus_exports", "Resources that this node exports.", float64(status.Bus.Exports), nil)
		gauge("taut_bus_collected", "Resources that this node collects from others.", float64(status.Bus.Collected), nil)
	}
}
