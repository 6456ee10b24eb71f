package daemon

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/tautcm/taut/engine/daemon/internal/web"
)

// serveHTTP serves metrics, health and the page, if an address was given. No route changes anything.
func (d *daemon) serveHTTP(ctx context.Context) (stop func(), err error) {
	if d.config.HTTP == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", d.config.HTTP)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /", web.Page())
	routes.Handle("GET /metrics", d.metrics.handler(d))
	routes.HandleFunc("GET /health", d.handleHealth)
	routes.HandleFunc("GET /healthz", d.handleHealth)
	routes.Handle("GET /api/overview", jsonRoute(d.handleOverview))
	routes.Handle("GET /api/fleet", jsonRoute(d.handleFleet))
	routes.HandleFunc("GET /api/events", d.handleEventStream)

	listenHost, _, _ := net.SplitHostPort(d.config.HTTP)
	hostname, _ := os.Hostname()
	names := append([]string{listenHost, hostname, d.config.Input.Code.Certname}, d.config.HTTPHosts...)
	d.log.Info("serving http://" + listener.Addr().String())
	return d.serve(ctx, listener, web.Guard(names, routes)), nil
}

// handleHealth is healthy unless something is wrong that will not pass by itself.
func (d *daemon) handleHealth(w http.ResponseWriter, _ *http.Request) {
	state := d.status(d.engine.Snapshot()).State
	if state == Stale || state == Failed {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, state)
}
