package server

import (
	"fmt"
	"net/http"

	"github.com/tautcm/taut/engine/api"
)

// handleHealth is healthy unless something is wrong with this node that will not pass by itself.
func (s *Server) handleHealth(w http.ResponseWriter, _ *http.Request) {
	state := s.Read().OwnState()
	if state == api.Stale || state == api.Failed {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, state)
}
