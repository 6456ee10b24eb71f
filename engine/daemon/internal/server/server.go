// Package server is the daemon's two doors. The control socket, which only the vardir's owner can reach,
// shows and steers. The HTTP port serves metrics, health and a page: anyone may be able to read those, so
// no route there changes anything or shows a value.
package server

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/daemon/internal/status"
)

// A Server answers requests from the daemon's parts.
type Server struct {
	status.Parts
	Certname string
	Log      *zap.Logger
}

func (s *Server) serve(ctx context.Context, listener net.Listener, routes http.Handler) (stop func()) {
	server := &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          zap.NewStdLog(s.Log),
	}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }
}

// jsonRoute sends a handler's result as JSON, or its error as text.
func jsonRoute[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // if this fails, the client has gone
	}
}

// orEmpty makes a list that JSON shows as [] rather than null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
