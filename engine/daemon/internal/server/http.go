package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/tautcm/taut/engine/daemon/internal/server/page"
)

// ServePage serves metrics, health and the page. hosts are further names by which the address may be reached.
func (s *Server) ServePage(ctx context.Context, address string, hosts []string) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	hostname, _ := os.Hostname()
	routes := http.NewServeMux()
	routes.Handle("GET /", page.Handler(ctx, cmp.Or(s.Certname, hostname), s.Parts))
	routes.Handle("GET /metrics", s.metricsHandler())
	routes.HandleFunc("GET /health", s.handleHealth)
	routes.HandleFunc("GET /healthz", s.handleHealth)

	listenHost, _, _ := net.SplitHostPort(address)
	names := append([]string{listenHost, hostname, s.Certname}, hosts...)
	s.Log.Info("serving http://" + listener.Addr().String())
	return s.serve(ctx, listener, guard(names, routes)), nil
}
