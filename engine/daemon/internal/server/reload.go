package server

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/reloader"
	"github.com/tautcm/taut/internal/plural"
)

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

// reloaded describes what is in force after a reload that ended with err.
func (s *Server) reloaded(r *http.Request, err error) (api.Reloaded, error) {
	switch {
	case r.Context().Err() != nil:
		return api.Reloaded{}, errors.New("the daemon stopped before it had reloaded")
	case err != nil:
		return api.Reloaded{}, err
	}
	state := s.Reloader.State()
	return api.Reloaded{Revision: state.Catalog.Revision, Environment: state.Catalog.Environment, Trial: state.Trial}, nil
}

func (s *Server) handleTry(r *http.Request) (api.Reloaded, error) {
	environment := r.FormValue("environment")
	length, err := time.ParseDuration(r.FormValue("for"))
	if err != nil {
		return api.Reloaded{}, err
	}
	before := s.Reloader.State()
	if err = s.Reloader.Try(r.Context(), environment, length, r.FormValue("now") == "true"); err != nil {
		err = fmt.Errorf("cannot try the environment '%s', so this node stays as it was: %w", environment, err)
	}
	reloaded, err := s.reloaded(r, err)
	if err == nil && s.Member.HasBus() {
		reloaded.Warnings = warnOfMove(before, s.Reloader.State())
	}
	return reloaded, err
}

// warnOfMove tells what a change of environment does to the exports that a node gives and takes.
func warnOfMove(before, after reloader.State) (warnings []string) {
	if before.Catalog == nil || before.Catalog.Environment == after.Catalog.Environment {
		return nil
	}
	if before.Exports > 0 && !after.Noop {
		warnings = append(warnings, fmt.Sprintf("this node now exports in %s, so queries that are confined to %s lose its %s",
			after.Catalog.Environment, before.Catalog.Environment, plural.Count(before.Exports, "export")))
	}
	if after.Collected < before.Collected {
		warnings = append(warnings, fmt.Sprintf("this node now collects %s from other nodes, where it collected %d in %s",
			plural.Count(after.Collected, "resource"), before.Collected, before.Catalog.Environment))
	}
	return warnings
}

func (s *Server) handleEndTrial(r *http.Request) (api.Reloaded, error) {
	ended := s.Reloader.State().Trial
	err := s.Reloader.EndTrial(r.Context(), r.FormValue("now") == "true")
	if catalog := s.Reloader.State().Catalog; err != nil && ended != nil && catalog != nil {
		err = fmt.Errorf("the trial of %s has ended, and revision %s of %s is in force, but what is deployed is not: %w",
			ended.Environment, api.ShortID(catalog.Revision), catalog.Environment, err)
	}
	reloaded, err := s.reloaded(r, err)
	reloaded.EndedTrial = ended
	return reloaded, err
}
