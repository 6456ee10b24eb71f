package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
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
