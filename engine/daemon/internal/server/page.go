package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
)

// Anyone who can reach the port can read the page. It therefore gets names, states and causes, but no
// values and no text of an error, since either may quote a file. These stand in for the errors.
const (
	failureOnPage = "failed; `taut why` shows the error"
	staleOnPage   = "the catalog is not that of the current code and data; `taut status` shows why"
)

// An overview is all that the page shows but the events and the fleet.
type overview struct {
	Node    string             `json:"node"`
	State   api.NodeState      `json:"state"`
	Noop    bool               `json:"noop"`
	Catalog *api.CatalogStatus `json:"catalog"`
	Counts  map[string]int     `json:"counts"`
	Notices []notice           `json:"notices"`
	Reasons map[string]string  `json:"reasons"`
	Graph   graph.Drawing      `json:"graph"`
}

type notice struct {
	State api.NodeState `json:"state"`
	Text  string        `json:"text"`
}

func (s *Server) handleOverview(*http.Request) (overview, error) {
	snapshot := s.Engine.Snapshot()
	status := s.Of(snapshot)
	hostname, _ := os.Hostname()
	view := overview{
		Node: cmp.Or(s.Certname, hostname), State: status.State, Noop: status.Noop, Catalog: status.Catalog,
		Counts: status.Counts, Notices: noticesOf(status), Reasons: map[string]string{},
		Graph: graph.Drawing{Nodes: []graph.DrawnNode{}, Edges: []graph.DrawnEdge{}},
	}
	if drawing, err := drawSnapshot(snapshot, false); err == nil {
		view.Graph = drawing
	}
	for _, r := range snapshot.Resources {
		if r.State == sched.StateFailed {
			view.Reasons[r.Declaration.Ref.String()] = failureOnPage
		} else if r.Reason != "" {
			view.Reasons[r.Declaration.Ref.String()] = r.Reason
		}
	}
	return view, nil
}

func noticesOf(status api.Status) []notice {
	notices := []notice{}
	if status.State == api.Stale {
		notices = append(notices, notice{api.Stale, staleOnPage})
	} else if len(status.Faults) > 0 {
		notices = append(notices, notice{api.Failed, "the node has a fault; `taut status` shows it"})
	}
	if status.DeferredReload != "" && status.State != api.Stale {
		notices = append(notices, notice{api.Converging, "a reload is put off; `taut status` shows why"})
	}
	if status.Hold != "" {
		notices = append(notices, notice{api.Converging, "repairs wait: " + status.Hold})
	}
	for _, pause := range status.Pauses {
		notices = append(notices, notice{api.Paused, pause.String()})
	}
	return notices
}

func eventOnPage(event api.Event) api.Event {
	event.Displaced = nil
	switch event.Kind {
	case string(sched.Changed), string(sched.WouldChange), string(sched.Refreshed):
		event.Message = strings.ReplaceAll(event.Kind, "_", " ")
		if event.Kind != string(sched.Refreshed) {
			event.Message = event.Property + " " + event.Message
		}
	case string(sched.Failed):
		event.Message = failureOnPage
	case api.EventStale:
		event.Message = staleOnPage
	}
	return event
}

// handleEventStream sends server-sent events.
func (s *Server) handleEventStream(w http.ResponseWriter, r *http.Request) {
	const recent = 50
	w.Header().Set("Content-Type", "text/event-stream")
	s.stream(r.Context(), w, recent, true, func(event api.Event) {
		line, _ := json.Marshal(eventOnPage(event)) // an event has only text and times
		fmt.Fprintf(w, "data: %s\n\n", line)
	})
}

type fleetNode struct {
	Name        string `json:"name"`
	Environment string `json:"environment"`
	State       string `json:"state"`
}

// handleFleet gives null for a node that uses no bus.
func (s *Server) handleFleet(r *http.Request) ([]fleetNode, error) {
	if !s.Member.HasBus() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
	defer cancel()
	nodes, err := s.Member.Fleet(ctx)
	fleet := []fleetNode{}
	for _, node := range nodes {
		fleet = append(fleet, fleetNode{node.Name, node.Environment, node.State})
	}
	return fleet, err
}
