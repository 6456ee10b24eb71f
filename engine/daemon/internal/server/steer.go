package server

import (
	"errors"
	"net/http"

	"github.com/tautcm/taut/engine/api"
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
