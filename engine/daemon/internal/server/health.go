package server

import (
	"fmt"
	"net/http"

	"github.com/tautcm/taut/engine/api"
)

// handleHealth is healthy unless something is wrong that will not pass by itself.
func (s *Server) handleHealth(w http.ResponseWriter, _ *http.Request) {
	state := s.Now().State
	if state == api.Stale || state == api.Failed {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, state)
}
