package server

import (
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/status"
)

func (s *Server) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.Reporter.Metrics().Collectors()...)
	registry.MustRegister(stateCollector{s.Parts}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// stateCollector reads the node's status at each scrape.
type stateCollector struct{ parts status.Parts }

// Describe describes nothing, which Prometheus's client allows of a collector whose metrics vary.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c stateCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	}
	oneIf := map[bool]float64{true: 1}
	node := c.parts.Now()
	for _, state := range []api.NodeState{api.Stale, api.Failed, api.Paused, api.Converging, api.Drifted, api.Converged} {
		gauge("taut_state", "1 for the state that the node is in.", oneIf[state == node.State], prometheus.Labels{"state": string(state)})
	}
	for _, state := range status.Urgency {
		gauge("taut_resources", "Resources in each state.", float64(node.Counts[state]), prometheus.Labels{"state": state})
	}
	unwatched := slices.DeleteFunc(node.Resources, func(r api.ResourceStatus) bool { return r.Unwatched == "" })
	gauge("taut_resources_unwatched", "Resources whose watcher is blind.", float64(len(unwatched)), nil)
	gauge("taut_resources_polled", "Resources that are only checked each run interval.", float64(node.Polled), nil)
	for manner, count := range map[api.Manner]int{api.ByEvents: node.Watched.Events, api.ByPolling: node.Watched.Polling, api.ByRunInterval: node.Watched.RunInterval} {
		gauge("taut_resources_watched", "Resources whose drift is noticed in each way.", float64(count), prometheus.Labels{"by": string(manner)})
	}
	gauge("taut_longest_work_seconds", "The age of the oldest work that has run for over 5 s, or 0.", longestAge(node.Running).Seconds(), nil)
	gauge("taut_faults", "Faults of the node as a whole.", float64(len(node.Faults)), nil)
	gauge("taut_notices", "What is worth a look, but is no fault.", float64(len(node.Notices)), nil)
	if node.Catalog != nil {
		gauge("taut_catalog_compiled_timestamp_seconds", "When the catalog in force was compiled.", float64(node.Catalog.CompiledAt.Unix()), nil)
	}
	if node.Bus != nil {
		gauge("taut_bus_up", "1 while the node is in touch with the bus and has no fault there.", oneIf[node.Bus.State != "fault"], nil)
		gauge("taut_bus_exports", "Resources that this node exports.", float64(node.Bus.Exports), nil)
		gauge("taut_bus_collected", "Resources that this node collects from others.", float64(node.Bus.Collected), nil)
	}
}

func longestAge(running []api.Work) (longest time.Duration) {
	for _, work := range running {
		longest = max(longest, time.Since(work.Since))
	}
	return longest
}
