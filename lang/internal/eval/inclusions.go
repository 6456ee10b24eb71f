package eval

import "github.com/tautcm/taut/graph"

// inclusions records which code asked for which class. Containment does not tell that, and tags tell it
// only of the first to ask.
type inclusions struct {
	list []inclusion
	seen map[inclusion]bool
}

type inclusion struct{ includer, class *resource }

// noteInclusion records that the code in this scope asks for a class. A function's scope is the top one, so
// the class or instance that called it counts too.
func (s *scope) noteInclusion(class *resource) {
	s.inclusions.add(s.resource, class)
	if s.calls != nil && s.current != nil {
		s.inclusions.add(s.current, class)
	}
}

func (all *inclusions) add(includer, class *resource) {
	next := inclusion{includer, class}
	if all.seen[next] {
		return
	}
	if all.seen == nil {
		all.seen = map[inclusion]bool{}
	}
	all.seen[next] = true
	all.list = append(all.list, next)
}

func (all *inclusions) published() []graph.Containment {
	var edges []graph.Containment
	for _, each := range all.list {
		edges = append(edges, graph.Containment{Container: each.includer.finalRef(), Member: each.class.finalRef()})
	}
	return edges
}
