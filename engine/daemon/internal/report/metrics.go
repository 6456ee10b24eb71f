package report

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/internal/sched"
)

// Metrics counts what happens. No label holds a title or a value.
type Metrics struct {
	events        *prometheus.CounterVec
	repairs       prometheus.Counter
	repairLatency prometheus.Histogram
	compiles      *prometheus.HistogramVec
	droppedLines  prometheus.CounterFunc
}

func newMetrics(log *zap.Logger) *Metrics {
	return &Metrics{
		events: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "taut_resource_events_total",
			Help: "Changes, refreshes, failures and other events, by resource type.",
		}, []string{"event", "type"}),
		repairs: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "taut_repairs_total",
			Help: "Changes that undid drift.",
		}),
		repairLatency: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "taut_repair_duration_seconds",
			Help:    "Time from noticing drift to having repaired it.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 18),
		}),
		compiles: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "taut_compile_duration_seconds",
			Help:    "Time taken to compile or read a catalog.",
			Buckets: prometheus.ExponentialBuckets(0.002, 2, 16),
		}, []string{"result"}),
		droppedLines: prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "taut_log_dropped_lines_total",
			Help: "Lines of the log that were dropped because nothing was reading it.",
		}, func() float64 { return float64(droppedLines(log)) }),
	}
}

// Collectors lists the metrics, for a registry.
func (m *Metrics) Collectors() []prometheus.Collector {
	return []prometheus.Collector{m.events, m.repairs, m.repairLatency, m.compiles, m.droppedLines}
}

func (m *Metrics) countEvent(event sched.Event) {
	m.events.WithLabelValues(string(event.Kind), event.Declaration.TypeName()).Inc()
	if event.Kind == sched.Changed && event.Corrective {
		m.repairs.Inc()
		m.repairLatency.Observe(event.Latency.Seconds())
	}
}

// CountCompile counts a compile that has just ended.
func (m *Metrics) CountCompile(start time.Time, err error) {
	result := "ok"
	if err != nil {
		result = "failed"
	}
	m.compiles.WithLabelValues(result).Observe(time.Since(start).Seconds())
}
