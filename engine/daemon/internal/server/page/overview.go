package page

import (
	"slices"
	"time"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/status"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/watchers"
)

// An overview is all that the page shows but the events and the fleet.
type overview struct {
	Node  string        `json:"node"`
	State api.NodeState `json:"state"`
	Noop  bool          `json:"noop"`
	// Catalog is nil until there is one.
	Catalog *catalog `json:"catalog"`
	Notices []notice `json:"notices"`
	// Counts are in the order of urgency.
	Counts []count `json:"counts"`
	Polled int     `json:"polled"`
	// Polling counts the resources that are looked at every 30 s, and Polled those left to the run interval.
	Polling int `json:"polling"`
	// Items are in the order of application. Edges and Causes name them by their places.
	Items  []item  `json:"items"`
	Edges  []edge  `json:"edges"`
	Causes []cause `json:"causes"`
}

type catalog struct {
	Environment string    `json:"environment"`
	Revision    string    `json:"revision"`
	CompiledAt  time.Time `json:"compiled_at"`
}

type count struct {
	State string `json:"state"`
	Count int    `json:"count"`
}

// An item is a resource or a container.
type item struct {
	Ref string `json:"ref"`
	// State is empty for a container that holds no resource.
	State     string `json:"state,omitempty"`
	Container bool   `json:"container,omitempty"`
	// Class is the reference of the nearest class, in whose box the item is drawn. A class has none.
	Class string `json:"class,omitempty"`
	// Within are the containers that hold it directly.
	Within []int `json:"within,omitempty"`
	// Includes is set for a class that contains no resource, such as a role. Its state is that of these classes.
	Includes []int     `json:"includes,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	RetryAt  time.Time `json:"retry_at,omitzero"`
}

// An edge is a relationship. Containment is in item.Within.
type edge struct {
	From     int  `json:"from"`
	To       int  `json:"to"`
	Notifies bool `json:"notifies,omitempty"`
}

func overviewOf(name string, node api.Status, snapshot engine.Snapshot, now time.Time) overview {
	view := overview{
		Node:    name,
		State:   node.State,
		Noop:    node.Noop,
		Notices: noticesOf(node, now),
		Polled:  node.Polled,
		Polling: node.Watched.Polling,
		Counts:  []count{},
		Items:   []item{},
		Edges:   []edge{},
		Causes:  []cause{},
	}
	if c := node.Catalog; c != nil {
		view.Catalog = &catalog{Environment: c.Environment, Revision: api.ShortID(c.Revision), CompiledAt: c.CompiledAt}
	}
	for _, state := range status.Urgency {
		if node.Counts[state] > 0 {
			view.Counts = append(view.Counts, count{state, node.Counts[state]})
		}
	}
	if snapshot.DAG.Index != nil {
		places := view.draw(snapshot)
		view.followInclusions(snapshot.DAG.Index, places)
		view.Causes = rootCauses(snapshot, places)
	}
	return view
}

// draw fills in the items and the edges, and returns the place of each item.
func (view *overview) draw(snapshot engine.Snapshot) map[*graph.Resource]int {
	index := snapshot.DAG.Index
	options := graph.DrawOptions{States: map[*graph.Resource]string{}, Urgency: status.Urgency}
	for _, r := range snapshot.Resources {
		options.States[r.Declaration] = string(r.State)
	}
	places := map[*graph.Resource]int{}
	refByID := map[string]string{}
	for place, node := range graph.Draw(snapshot.DAG, options).Nodes {
		places[index.Find(node.Ref)] = place
		refByID[node.ID] = node.Ref.String()
		view.Items = append(view.Items, item{Ref: node.Ref.String(), State: node.State, Container: node.Container, Class: refByID[node.Class]})
	}
	for declaration, place := range places {
		for _, container := range index.Containers(declaration) {
			if within, isDrawn := places[container]; isDrawn {
				view.Items[place].Within = append(view.Items[place].Within, within)
			}
		}
	}
	for _, r := range snapshot.Resources {
		shown := &view.Items[places[r.Declaration]]
		shown.Reason, shown.RetryAt = reasonOf(r), r.RetryAt
	}
	for _, dependency := range snapshot.DAG.Dependencies {
		view.Edges = append(view.Edges, edge{From: places[dependency.Before], To: places[dependency.After], Notifies: dependency.Refresh})
	}
	return places
}

// followInclusions gives a class that contains no resource the worst state of those that it includes. Other
// classes speak only for what they contain, or one failure in a much included class would mark them all.
func (view *overview) followInclusions(index *graph.Index, places map[*graph.Resource]int) {
	var inclusions []edge
	for _, inclusion := range index.Catalog.Inclusions {
		includer, hasIncluder := places[index.Find(inclusion.Container)]
		class, hasClass := places[index.Find(inclusion.Member)]
		if hasIncluder && hasClass && view.Items[includer].State == "" {
			view.Items[includer].Includes = append(view.Items[includer].Includes, class)
			inclusions = append(inclusions, edge{From: includer, To: class})
		}
	}
	// Class[main] contains the node, which includes the role.
	for place, item := range view.Items {
		for _, container := range item.Within {
			if view.Items[container].State == "" {
				inclusions = append(inclusions, edge{From: container, To: place})
			}
		}
	}
	// Classes may include each other in a ring, so states spread until none gets worse.
	for spreading := true; spreading; {
		spreading = false
		for _, inclusion := range inclusions {
			includer, class := &view.Items[inclusion.From], view.Items[inclusion.To]
			if rank(status.Urgency, class.State) < rank(status.Urgency, includer.State) {
				includer.State, spreading = class.State, true
			}
		}
	}
}

// rank is a state's place in a list. One that is not listed comes last.
func rank(states []string, state string) int {
	if place := slices.Index(states, state); place >= 0 {
		return place
	}
	return len(states)
}

// waitsForOthers stands in for a provider's reason to wait, which may quote an attribute.
const waitsForOthers = "waits for another program to finish"

// reasonOf passes on only the reasons that the scheduler words itself.
func reasonOf(r engine.Status) string {
	switch r.State {
	case sched.StateInSync:
		isBlind := r.Watching.Blind() != nil
		if isBlind && r.Watching.Manner() == watchers.EachRunInterval {
			return "when it was last checked, but it cannot be watched"
		}
		if isBlind && !r.RefreshOwed {
			return "when it was last polled, since its watcher gives no events"
		}
		if r.RefreshOwed {
			return "but it is owed a refresh"
		}
		return r.Reason
	case sched.StateConverging, sched.StateDrifted, sched.StateFighting, sched.StatePaused, sched.StateSkipped:
		return r.Reason
	case sched.StateWaiting:
		return waitsForOthers
	case sched.StateBlocked:
		if r.Stuck {
			return "held back, since it could lose what other nodes export"
		}
		return "" // its causes are listed
	default:
		return ""
	}
}
