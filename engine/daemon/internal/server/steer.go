package server

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/graph"
)

func (s *Server) handlePause(r *http.Request) (api.Pause, error) {
	pause := api.Pause{Source: api.PausedHere, Reason: r.FormValue("reason")}
	duration, err := time.ParseDuration(r.FormValue("for"))
	if err != nil {
		return pause, err
	}
	if duration > 0 {
		pause.Until = time.Now().Add(duration)
	}
	if ref := r.FormValue("ref"); ref != "" {
		declaration, err := find(s.Engine.DAG().Index, ref)
		if err != nil {
			return pause, err
		}
		pause.Target = declaration.Ref.String()
	}
	if err := s.Gate.Pause(pause); err != nil {
		return pause, fmt.Errorf("%s, but a restart will end the pause, since it cannot be saved: %w", pause, err)
	}
	return pause, s.Engine.AwaitPaused(r.Context())
}

func (s *Server) handleResume(r *http.Request) (api.Resumed, error) {
	chosen := api.Pause.IsLocal
	var notFound error
	if text := r.FormValue("ref"); text != "" {
		// A pause outlasts its resource's place in the catalog, so it can be ended by name alone.
		ref, _ := typedRef(text)
		var declaration *graph.Resource
		if declaration, notFound = find(s.Engine.DAG().Index, text); notFound == nil {
			ref = declaration.Ref
		}
		chosen = func(pause api.Pause) bool { return pause.IsLocal() && pause.Target == ref.String() }
	}
	ended, err := s.Gate.Resume(chosen)
	if len(ended) == 0 && notFound != nil {
		return api.Resumed{}, notFound
	}
	return api.Resumed{Ended: orEmpty(ended), Remaining: orEmpty(s.Gate.Verdict().Pauses)}, err
}

func (s *Server) handleReload(r *http.Request) (api.Reloaded, error) {
	return s.reloaded(r, s.Reloader.Reload(r.Context(), r.FormValue("now") == "true"))
}

func (s *Server) handleRevert(r *http.Request) (api.Reverted, error) {
	reverted, err := s.Reloader.Revert(r.Context())
	if r.Context().Err() != nil {
		return reverted, errors.New("the daemon stopped; `taut revisions` shows whether it had reverted")
	}
	return reverted, err
}
