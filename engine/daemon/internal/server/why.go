package server

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/status"
	"github.com/tautcm/taut/graph"
)

func (s *Server) handleWhy(r *http.Request) (api.Explanation, error) {
	snapshot := s.Engine.Snapshot()
	last, _ := strconv.Atoi(r.FormValue("last"))
	ref, _ := typedRef(r.FormValue("ref"))
	why := api.Explanation{Containers: []string{}, WaitsFor: []api.Relation{}, Precedes: []api.Relation{}}
	why.Ref = ref.String()
	names := map[string]bool{why.Ref: true}
	declaration, notFound := find(snapshot.DAG.Index, r.FormValue("ref"))
	if notFound == nil {
		place(&why, snapshot.DAG, declaration)
		for _, standing := range snapshot.Resources {
			if snapshot.DAG.Index.Within(standing.Declaration, declaration) {
				names[standing.Declaration.Ref.String()] = true
				include(&why, standing, standing.Declaration == declaration)
			}
		}
	}
	why.History = orEmpty(s.Reporter.Last(max(last, 1), func(event api.Event) bool {
		return names[event.Resource] || names[event.Subject] || event.Displaced != nil && names["File["+event.Displaced.Path+"]"]
	}))
	if len(why.History) == 0 && notFound != nil {
		return why, notFound
	}
	why.History = why.History[max(len(why.History)-max(last, 0), 0):]
	return why, nil
}

// place fills in what the catalog says of the declaration.
func place(e *api.Explanation, dag *graph.DAG, declaration *graph.Resource) {
	e.Ref, e.Managed, e.DeclaredAt, e.ExportedBy = declaration.Ref.String(), true, declaration.Position, declaration.Origin
	through := map[*graph.Resource]string{declaration: ""}
	for _, container := range dag.Index.Enclosing(declaration) {
		through[container] = container.Ref.String()
		e.Containers = append(e.Containers, container.Ref.String())
	}
	for _, dependency := range dag.Dependencies {
		if via, ok := through[dependency.After]; ok {
			e.WaitsFor = append(e.WaitsFor, api.Relation{Ref: dependency.Before.Ref.String(), Refresh: dependency.Refresh, Through: via})
		}
		if via, ok := through[dependency.Before]; ok {
			e.Precedes = append(e.Precedes, api.Relation{Ref: dependency.After.Ref.String(), Refresh: dependency.Refresh, Through: via})
		}
	}
}

// include takes in the state of the resource itself, or of one that the container holds.
func include(e *api.Explanation, standing engine.Status, itself bool) {
	switch {
	case itself:
		e.ResourceStatus = status.Describe(standing)
	case e.State == "" || slices.Index(status.Urgency, string(standing.State)) < slices.Index(status.Urgency, e.State):
		if e.State, e.Reason = string(standing.State), ""; standing.Reason != "" {
			e.Reason = standing.Declaration.Ref.String() + ": " + standing.Reason
		}
	}
}
