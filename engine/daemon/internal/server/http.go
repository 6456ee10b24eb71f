package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/tautcm/taut/engine/api"
)

// ServePage serves metrics, health and the page. hosts are further names by which the address may be reached.
func (s *Server) ServePage(ctx context.Context, address string, hosts []string) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /", pageFiles())
	routes.Handle("GET /metrics", s.metricsHandler())
	routes.HandleFunc("GET /health", s.handleHealth)
	routes.HandleFunc("GET /healthz", s.handleHealth)
	routes.Handle("GET /api/overview", jsonRoute(s.handleOverview))
	routes.Handle("GET /api/fleet", jsonRoute(s.handleFleet))
	routes.HandleFunc("GET /api/events", s.handleEventStream)

	listenHost, _, _ := net.SplitHostPort(address)
	hostname, _ := os.Hostname()
	names := append([]string{listenHost, hostname, s.Certname}, hosts...)
	s.Log.Info("serving http://" + listener.Addr().String())
	return s.serve(ctx, listener, guard(names, routes)), nil
}

// handleHealth is healthy unless something is wrong that will not pass by itself.
func (s *Server) handleHealth(w http.ResponseWriter, _ *http.Request) {
	state := s.Now().State
	if state == api.Stale || state == api.Failed {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, state)
}
