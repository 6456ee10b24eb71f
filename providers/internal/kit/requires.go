package kit

import "github.com/tautcm/taut/graph"

// Requires gives the automatic dependencies of a declaration on those of the named resources that the
// catalog has.
func (s *Site) Requires(declaration *graph.Resource, typeName string, names ...string) []graph.Dependency {
	var found []graph.Dependency
	for _, name := range names {
		if other := s.Find(graph.Ref{Type: typeName, Title: name}); other != nil && other != declaration && name != "" {
			found = append(found, graph.Dependency{Before: other, After: declaration})
		}
	}
	return found
}
