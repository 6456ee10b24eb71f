package broker

import (
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Handler serves this member's health and metrics.
func (b *Broker) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{b}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /health", b.handleHealth)
	routes.HandleFunc("GET /healthz", b.handleHealth)
	return routes
}

func (b *Broker) handleHealth(w http.ResponseWriter, _ *http.Request) {
	if ready, reason := b.readiness(); !ready {
		http.Error(w, "not ready: "+reason, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}

// collector reads the broker's status at each scrape.
type collector struct{ broker *Broker }

// Describe describes nothing, which Prometheus's client allows of a collector whose metrics vary.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	emit := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("taut_broker_"+name, help, nil, labels), kind, value)
	}
	gauge := func(name, help string, value float64) { emit(prometheus.GaugeValue, name, help, value, nil) }
	oneIf := map[bool]float64{true: 1}
	status := c.broker.Status()
	self, ready := status.Members[0], 0.0
	for _, member := range status.Members {
		ready += oneIf[member.Ready]
	}
	gauge("ready", "1 while this member holds the records and serves nodes.", oneIf[self.Ready])
	gauge("leader", "1 while this member is the stream's leader.", oneIf[self.Leader])
	gauge("members", "Members that the cluster should have.", float64(status.Size))
	gauge("members_ready", "Members that this one knows to be ready.", ready)
	gauge("records", "Records in this member's store, cleared ones included.", float64(self.Records))
	gauge("record_bytes", "The size of those records.", float64(self.Bytes))
	gauge("disk_free_bytes", "What is free on the store's file system.", float64(self.FreeBytes))
	gauge("disk_full", "1 while the disk has room only for writes that retire, withdraw or pause.", oneIf[self.Full])
	gauge("connections", "Nodes and commands that are connected to this member.", float64(self.Connections))

	for of, expires := range map[string]time.Time{
		"certificate": self.CertificateExpires, "authority": self.AuthorityExpires, "revocation_list": self.RevocationListExpires,
	} {
		if !expires.IsZero() {
			emit(prometheus.GaugeValue, "certificate_expiry_timestamp_seconds", "When a certificate or list that the broker uses expires.",
				float64(expires.Unix()), prometheus.Labels{"of": of})
		}
	}

	counts := &c.broker.counts
	counter := func(name, help string, value uint64, labels prometheus.Labels) {
		emit(prometheus.CounterValue, name, help, float64(value), labels)
	}
	const refusedHelp = "Writes that this member has refused."
	counter("refused_writes_total", refusedHelp, counts.overLimit.Load(), prometheus.Labels{"reason": "node_limit"})
	counter("refused_writes_total", refusedHelp, counts.diskFull.Load(), prometheus.Labels{"reason": "disk_full"})
	counter("failures_total", "Times that the server was restarted because it had failed.", counts.failures.Load(), nil)
	counter("stores_set_aside_total", "Times that the store was set aside, to be merged into a fresh one.", counts.setAside.Load(), nil)
}
