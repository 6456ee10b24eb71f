package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/status"
	"github.com/tautcm/taut/graph"
)

// ServeControl listens on the control socket. The vardir must be locked.
func (s *Server) ServeControl(ctx context.Context, vardir string) (stop func(), err error) {
	listener, remove, err := api.Listen(vardir)
	if err != nil {
		return nil, fmt.Errorf("cannot make the control socket: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /v1/wait", jsonRoute(s.handleWait))
	routes.Handle("GET /v1/status", jsonRoute(s.handleStatus))
	routes.Handle("GET /v1/why", jsonRoute(s.handleWhy))
	routes.Handle("GET /v1/graph", jsonRoute(s.handleGraph))
	routes.HandleFunc("GET /v1/events", s.handleEvents)
	routes.Handle("GET /v1/revisions", jsonRoute(s.handleRevisions))
	routes.Handle("GET /v1/bus", jsonRoute(s.handleBusAccess))
	routes.HandleFunc("GET /v1/bus/broker", s.handleBroker)
	routes.Handle("POST /v1/pause", jsonRoute(s.handlePause))
	routes.Handle("POST /v1/resume", jsonRoute(s.handleResume))
	routes.Handle("POST /v1/retry", jsonRoute(s.handleRetry))
	routes.Handle("POST /v1/check", jsonRoute(s.handleCheck))
	routes.Handle("POST /v1/cancel", jsonRoute(s.handleCancel))
	routes.Handle("POST /v1/reload", jsonRoute(s.handleReload))
	routes.Handle("POST /v1/trial", jsonRoute(s.handleTry))
	routes.Handle("DELETE /v1/trial", jsonRoute(s.handleEndTrial))
	routes.Handle("POST /v1/revert", jsonRoute(s.handleRevert))
	stopServer := s.serve(ctx, listener, routes)
	return func() {
		stopServer()
		remove()
	}, nil
}

func (s *Server) handleStatus(*http.Request) (api.Status, error) { return s.Now(), nil }

func (s *Server) handleRevisions(*http.Request) ([]api.Revision, error) {
	return s.Reloader.Revisions(), nil
}

func (s *Server) handleWait(r *http.Request) (api.Outcome, error) {
	timeout, err := time.ParseDuration(r.FormValue("timeout"))
	if err != nil {
		return api.Outcome{}, err
	}
	const leastTime = 200 * time.Millisecond // lets a settled daemon say so even with no timeout
	ctx, cancel := context.WithTimeout(r.Context(), max(timeout, leastTime))
	defer cancel()
	outcome := s.Wait(ctx)
	if r.Context().Err() != nil {
		// The daemon is stopping. With no answer, as after a kill, the caller waits for the next one.
		panic(http.ErrAbortHandler)
	}
	_ = s.Log.Sync() // whoever has waited may read the log next
	return outcome, nil
}

func (s *Server) handleGraph(r *http.Request) (graph.Drawing, error) {
	return drawSnapshot(s.Engine.Snapshot(), r.FormValue("by_class") == "true")
}

func drawSnapshot(snapshot engine.Snapshot, byClass bool) (graph.Drawing, error) {
	if snapshot.DAG.Index == nil {
		return graph.Drawing{}, errNoCatalog
	}
	options := graph.DrawOptions{ByClass: byClass, States: map[*graph.Resource]string{}, Urgency: status.Urgency}
	for _, r := range snapshot.Resources {
		options.States[r.Declaration] = string(r.State)
	}
	return graph.Draw(snapshot.DAG, options), nil
}

// handleEvents sends the last few events and, with follow, each new one. A client that has gone ends the
// context, so errors in writing need no other handling.
func (s *Server) handleEvents(w http.ResponseWriter, r *http.Request) {
	last, _ := strconv.Atoi(r.FormValue("last"))
	past, future := s.Reporter.Follow(r.Context(), last)
	w.Header().Set(api.PastEventsHeader, strconv.Itoa(len(past)))
	encoder := json.NewEncoder(w)
	for _, event := range past {
		_ = encoder.Encode(event)
	}
	if r.FormValue("follow") != "true" {
		return
	}
	controller := http.NewResponseController(w)
	_ = controller.Flush()
	for event := range future {
		_ = encoder.Encode(event)
		if len(future) == 0 {
			_ = controller.Flush()
		}
	}
}
