package server

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/admit"
	"github.com/tautcm/taut/internal/suggest"
)

func (s *Server) handlePause(r *http.Request) (api.Pause, error) {
	duration, err := time.ParseDuration(r.FormValue("for"))
	if err != nil {
		return api.Pause{}, err
	}
	pause, err := s.Pause(api.PauseRequest{
		ID: r.FormValue("id"), Ref: r.FormValue("ref"), For: duration, Reason: r.FormValue("reason"), Command: r.FormValue("command"),
	})
	if err != nil {
		return pause, err
	}
	return pause, s.Engine.AwaitPaused(r.Context())
}

func (s *Server) handleResume(r *http.Request) (api.Resumed, error) {
	return s.Resume(r.FormValue("ref"), r.FormValue("id"))
}

// Pause starts a pause on this node. Like Resume, it needs no part but the gate.
func (s *Server) Pause(request api.PauseRequest) (api.Pause, error) {
	var pause admit.Pause
	if request.Ref != "" {
		meant, err := s.interpret(request.Ref)
		// With no catalog there is nothing to check it against, and the first must not overwrite a fix.
		if err != nil && !errors.Is(err, errNoCatalog) {
			return api.Pause{}, err
		}
		pause = meant.pause()
	}
	pause.ID, pause.Source = cmp.Or(request.ID, api.NewPauseID()), api.PausedHere
	pause.Reason, pause.Command = request.Reason, request.Command
	if request.For > 0 {
		pause.Ends = time.Now().Add(request.For)
		pause.Until = pause.Ends
	}
	started, err := s.Gate.Pause(pause)
	if err != nil {
		return api.Pause{}, fmt.Errorf("cannot store the pause, so it cannot be relied on: %w", err)
	}
	return started, nil
}

// Resume ends the pause with an id, or those of a reference or a path, or else all that were asked for here.
func (s *Server) Resume(text, id string) (api.Resumed, error) {
	chosen := func(admit.Pause) bool { return true }
	var notFound error
	switch {
	case id != "":
		chosen = func(pause admit.Pause) bool { return pause.ID == id }
		notFound = s.noSuchPause(id)
	case text != "":
		// A pause outlasts its resource's place in the catalog, so it can be ended by name alone.
		var meant meaning
		if meant, notFound = s.interpret(text); meant.layout == nil {
			return api.Resumed{}, notFound
		}
		chosen = meant.pause().IsOfTheSame
	}
	ended, err := s.Gate.Resume(chosen)
	switch {
	case err != nil:
		return api.Resumed{}, fmt.Errorf("cannot store the end of the pause, so a restart would bring it back: %w", err)
	case len(ended) == 0 && notFound != nil && !errors.Is(notFound, errNoCatalog):
		return api.Resumed{}, notFound
	}
	return api.Resumed{Ended: orEmpty(ended), Remaining: orEmpty(s.Gate.Verdict().Pauses)}, nil
}

func (s *Server) noSuchPause(id string) error {
	pauses := s.Gate.Verdict().Pauses
	if at := slices.IndexFunc(pauses, func(pause api.Pause) bool { return pause.ID == id }); at >= 0 && !pauses[at].IsLocal() {
		return fmt.Errorf("the pause %s is on the bus, for %s; an admin ends it with --node, --environment or --fleet", id, pauses[at].Scope)
	}
	var ids []string
	for _, pause := range pauses {
		ids = append(ids, pause.ID)
	}
	return fmt.Errorf("no pause has the id %s%s", id, suggest.Hint(id, ids))
}
