package server

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/status"
	"github.com/tautcm/taut/graph"
)

func (s *Server) handleWhy(r *http.Request) (api.Explanation, error) {
	last, _ := strconv.Atoi(r.FormValue("last"))
	meant, notFound := s.interpret(r.FormValue("ref"))
	why := api.Explanation{Containers: []string{}, WaitsFor: []api.Relation{}, Precedes: []api.Relation{}}
	why.Ref = meant.ref.String()
	names := map[string]bool{why.Ref: true}
	if notFound == nil {
		for _, name := range explain(&why, s.Engine.Snapshot(), meant) {
			names[name] = true
		}
	}
	why.History = orEmpty(s.Reporter.Last(max(last, 1), func(event api.Event) bool {
		if names[event.Subject] || event.Displaced != nil && names["File["+event.Displaced.Path+"]"] {
			return true
		}
		// What a tree has done to its other files is no part of this one's history.
		isOfAnotherFile := !why.Managed && strings.HasPrefix(event.Subject, "File[") && !strings.HasPrefix(event.Subject, "File["+meant.path+"/")
		return names[event.Resource] && !isOfAnotherFile
	}))
	if len(why.History) == 0 && notFound != nil {
		return why, notFound
	}
	why.History = why.History[max(len(why.History)-max(last, 0), 0):]
	return why, nil
}

// explain fills in all but the history, and returns the names under which that is to be found.
func explain(why *api.Explanation, snapshot engine.Snapshot, meant meaning) (names []string) {
	writers := meant.writers
	if meant.declaration != nil && meant.path != "" {
		writers = meant.layout.Writers(meant.path, false)
	}
	isWriter := map[graph.Ref]bool{}
	for _, writer := range writers {
		isWriter[writer.Ref] = true
		why.WrittenBy = append(why.WrittenBy, writer.Ref.String())
	}
	subject := meant.declaration
	if subject == nil {
		subject = writers[0]
	}
	// A reload may have come between the layout and the snapshot.
	index := snapshot.DAG.Index
	if index == nil || index.Find(subject.Ref) == nil {
		return nil
	}
	subject = index.Find(subject.Ref)
	place(why, snapshot.DAG, subject)
	if why.Managed = meant.declaration != nil; why.Managed {
		why.Ref = subject.Ref.String()
	}
	for _, standing := range snapshot.Resources {
		isPart := index.Within(standing.Declaration, subject) || !why.Managed && isWriter[standing.Declaration.Ref]
		if isPart {
			include(why, standing, why.Managed && standing.Declaration == subject)
		}
		// A file that is not itself declared is watched by what writes it.
		if !why.Managed && standing.Declaration == subject {
			status.DescribeWatching(&why.ResourceStatus, standing)
		}
		if isPart || isWriter[standing.Declaration.Ref] {
			names = append(names, standing.Declaration.Ref.String())
		}
	}
	if why.Managed && meant.path != "" {
		names = append(names, "File["+subject.Name()+"]")
	}
	return append(names, why.Ref)
}

// place fills in what the catalog says of the declaration.
func place(e *api.Explanation, dag *graph.DAG, declaration *graph.Resource) {
	e.DeclaredAt, e.ExportedBy = declaration.Position, declaration.Origin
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
