package daemon

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
)

// An Explanation tells where a resource came from, how it stands, and what has happened to it.
type Explanation struct {
	// For a container, State is the one most in need of attention among what it holds.
	ResourceStatus
	// Managed is false for something that only the history knows, such as one file of a tree.
	Managed    bool           `json:"managed"`
	DeclaredAt graph.Position `json:"declared_at,omitzero"`
	ExportedBy *graph.Origin  `json:"exported_by,omitempty"`
	// Containers are what holds it, nearest first.
	Containers []string `json:"containers"`
	// WaitsFor and Precedes are its own relationships and those of its containers.
	WaitsFor []Relation `json:"waits_for"`
	Precedes []Relation `json:"precedes"`
	History  []Event    `json:"history"`
}

// A Relation is the far end of an edge.
type Relation struct {
	Ref     string `json:"ref"`
	Refresh bool   `json:"refresh,omitempty"`
	// Through is the container that the edge belongs to, if it is not the resource's own.
	Through string `json:"through,omitempty"`
}

// urgency lists the states of resources, from the one most in need of attention.
var urgency = []sched.State{
	sched.StateFailed, sched.StateFighting, sched.StateBlocked, sched.StatePaused, sched.StateWaiting,
	sched.StateConverging, sched.StateDrifted, sched.StateInSync, sched.StateSkipped,
}

// Why explains a resource, with at most the given number of its recent events.
func (c *Client) Why(ctx context.Context, ref string, last int) (Explanation, error) {
	return ask[Explanation](ctx, c, http.MethodGet, "/v1/why", url.Values{"ref": {ref}, "last": {strconv.Itoa(last)}})
}

func (d *daemon) handleWhy(r *http.Request) (Explanation, error) {
	snapshot := d.engine.Snapshot()
	last, _ := strconv.Atoi(r.FormValue("last"))
	ref, _ := typedRef(r.FormValue("ref"))
	why := Explanation{Containers: []string{}, WaitsFor: []Relation{}, Precedes: []Relation{}}
	why.Ref = ref.String()
	names := map[string]bool{why.Ref: true}
	declaration, notFound := find(snapshot.DAG.Index, r.FormValue("ref"))
	if notFound == nil {
		why.place(snapshot.DAG, declaration)
		for _, status := range snapshot.Resources {
			if within(snapshot.DAG.Index, status.Declaration, declaration) {
				names[status.Declaration.Ref.String()] = true
				why.include(status, status.Declaration == declaration)
			}
		}
	}
	why.History = orEmpty(d.feed.history.last(max(last, 1), func(event Event) bool {
		return names[event.Resource] || names[event.Subject] || event.Displaced != nil && names["File["+event.Displaced.Path+"]"]
	}))
	if len(why.History) == 0 && notFound != nil {
		return why, notFound
	}
	why.History = why.History[max(len(why.History)-max(last, 0), 0):]
	return why, nil
}

// place fills in what the catalog says of the declaration.
func (e *Explanation) place(dag *graph.DAG, declaration *graph.Resource) {
	e.Ref, e.Managed, e.DeclaredAt, e.ExportedBy = declaration.Ref.String(), true, declaration.Position, declaration.Origin
	through := map[*graph.Resource]string{declaration: ""}
	for _, container := range enclosing(dag.Index, declaration) {
		through[container] = container.Ref.String()
		e.Containers = append(e.Containers, container.Ref.String())
	}
	for _, dependency := range dag.Dependencies {
		if via, ok := through[dependency.After]; ok {
			e.WaitsFor = append(e.WaitsFor, Relation{dependency.Before.Ref.String(), dependency.Refresh, via})
		}
		if via, ok := through[dependency.Before]; ok {
			e.Precedes = append(e.Precedes, Relation{dependency.After.Ref.String(), dependency.Refresh, via})
		}
	}
}

// include takes in the state of the resource itself, or of one that the container holds.
func (e *Explanation) include(status engine.Status, itself bool) {
	switch {
	case itself:
		e.ResourceStatus = describeResource(status)
	case e.State == "" || slices.Index(urgency, status.State) < slices.Index(urgency, e.State):
		if e.State, e.Reason = status.State, ""; status.Reason != "" {
			e.Reason = status.Declaration.Ref.String() + ": " + status.Reason
		}
	}
}
