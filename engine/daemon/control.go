package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"
)

// The socket has a folder of its own, so that only its owner can reach it whatever the vardir's mode.
const (
	controlFolder = "control"
	controlSocket = "socket"
)

// withSocketPath calls use with a short name for the control socket, since a socket's address holds
// only 107 bytes and a vardir's path may be longer.
func withSocketPath[T any](vardir string, use func(path string) (T, error)) (result T, err error) {
	folder, err := os.Open(filepath.Join(vardir, controlFolder))
	if err != nil {
		return result, err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), controlSocket))
}

func (d *daemon) controlRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /v1/wait", jsonRoute(d.handleWait))
	routes.Handle("GET /v1/status", jsonRoute(d.handleStatus))
	routes.Handle("GET /v1/why", jsonRoute(d.handleWhy))
	routes.Handle("GET /v1/graph", jsonRoute(d.handleGraph))
	routes.HandleFunc("GET /v1/events", d.handleEvents)
	routes.Handle("POST /v1/pause", jsonRoute(d.handlePause))
	routes.Handle("POST /v1/resume", jsonRoute(d.handleResume))
	routes.Handle("POST /v1/retry", jsonRoute(d.handleRetry))
	return routes
}

// serveControl listens on the control socket. The vardir must be locked.
func (d *daemon) serveControl(ctx context.Context) (stop func(), err error) {
	folder := filepath.Join(d.config.Vardir, controlFolder)
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o700)); err != nil {
		return nil, fmt.Errorf("cannot make the control socket: %w", err)
	}
	listener, err := withSocketPath(d.config.Vardir, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path})
	})
	if err != nil {
		return nil, fmt.Errorf("cannot make the control socket: %w", err)
	}
	listener.SetUnlinkOnClose(false) // its short name has lapsed
	stopServer := d.serve(ctx, listener, d.controlRoutes())
	return func() {
		stopServer()
		// The folder stays, so that its block is there for a start on a full disk.
		_ = os.Remove(filepath.Join(folder, controlSocket))
	}, nil
}

func (d *daemon) serve(ctx context.Context, listener net.Listener, routes http.Handler) (stop func()) {
	server := &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          zap.NewStdLog(d.log),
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
