package server

import (
	"context"
	"io"
	"net/http"

	"github.com/tautcm/taut/engine/api"
)

func (s *Server) handleBusAccess(*http.Request) (api.BusAccess, error) { return s.Member.Access() }

// handleBroker joins the caller to the broker inside the daemon. Whoever can reach the control socket owns
// the vardir, and so that broker's store.
func (s *Server) handleBroker(w http.ResponseWriter, r *http.Request) {
	broker, err := s.Member.DialBroker()
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer broker.Close()
	w.Header().Set("Connection", "Upgrade")
	w.Header().Set("Upgrade", "nats")
	w.WriteHeader(http.StatusSwitchingProtocols)
	caller, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer caller.Close()

	// It lasts until either side closes, or the daemon stops.
	ctx, end := context.WithCancel(r.Context())
	defer end()
	relay := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from)
		end()
	}
	go relay(broker, buffered)
	go relay(caller, broker)
	<-ctx.Done()
}
