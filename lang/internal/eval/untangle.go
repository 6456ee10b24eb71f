package eval

import (
	"cmp"
	"slices"

	"github.com/tautcm/taut/graph"
)

// A merged resource is in the containers of all its declarations. Where one of those starts only after
// the resource is done, that would be a cycle. The resource then leaves the container, and takes over
// those of its relationships that make no cycle, so that the catalog is one that Puppet could apply.

// A moment is the start or the end of a resource. Only a container's two differ.
type moment struct {
	resource *graph.Resource
	end      bool
}

type relationships struct {
	index      *graph.Index
	members    map[*graph.Resource][]*graph.Resource
	containers map[*graph.Resource][]*graph.Resource
	incoming   map[*graph.Resource][]graph.Dependency
	outgoing   map[*graph.Resource][]graph.Dependency
	merged     map[*graph.Resource]bool
	left       map[graph.Containment]bool
}

func untangle(catalog *graph.Catalog, mergedRefs []graph.Ref) error {
	index, err := graph.NewIndex(catalog)
	if err != nil {
		return err
	}
	g := newRelationships(index)
	slices.SortFunc(mergedRefs, func(a, b graph.Ref) int { return cmp.Compare(a.String(), b.String()) })
	for _, ref := range mergedRefs {
		g.merged[index.Find(ref)] = true
	}
	// Loops that need no other merged resource's containment go first: breaking them may break the rest.
	abandoned := map[graph.Ref][]*graph.Resource{}
	for _, throughMerged := range []bool{false, true} {
		var leaving []graph.Containment
		for _, ref := range mergedRefs {
			r := index.Find(ref)
			waiting := g.waitingFor(r, throughMerged)
			for _, container := range g.containers[r] {
				if edge := (graph.Containment{Container: container.Ref, Member: ref}); waiting[moment{container, false}] && !g.left[edge] {
					leaving, abandoned[ref] = append(leaving, edge), append(abandoned[ref], container)
				}
			}
		}
		for _, edge := range leaving {
			g.left[edge] = true
		}
	}
	catalog.Edges = slices.DeleteFunc(catalog.Edges, func(edge graph.Containment) bool { return g.left[edge] })
	for _, ref := range mergedRefs {
		if containers := abandoned[ref]; len(containers) > 0 {
			g.takeOver(index.Find(ref), containers)
		}
	}
	return nil
}

func newRelationships(index *graph.Index) *relationships {
	g := &relationships{
		index: index, members: map[*graph.Resource][]*graph.Resource{}, containers: map[*graph.Resource][]*graph.Resource{},
		incoming: map[*graph.Resource][]graph.Dependency{}, outgoing: map[*graph.Resource][]graph.Dependency{},
		merged: map[*graph.Resource]bool{}, left: map[graph.Containment]bool{},
	}
	for _, edge := range index.Catalog.Edges {
		g.contain(index.Find(edge.Container), index.Find(edge.Member))
	}
	for _, r := range index.Catalog.Resources {
		for _, attribute := range []string{"before", "notify", "require", "subscribe"} {
			for _, text := range r.Params.Texts(attribute) {
				ref, _ := graph.ParseRef(text)
				other := index.Find(ref)
				switch refresh := attribute == "notify" || attribute == "subscribe"; {
				case other == nil:
				case attribute == "before" || attribute == "notify":
					g.depend(graph.Dependency{Before: r, After: other, Refresh: refresh})
				default:
					g.depend(graph.Dependency{Before: other, After: r, Refresh: refresh})
				}
			}
		}
	}
	return g
}

func (g *relationships) contain(container, member *graph.Resource) {
	g.members[container] = append(g.members[container], member)
	g.containers[member] = append(g.containers[member], container)
}

func (g *relationships) depend(d graph.Dependency) {
	g.outgoing[d.Before] = append(g.outgoing[d.Before], d)
	g.incoming[d.After] = append(g.incoming[d.After], d)
}

// waitingFor finds every moment that comes only after r is done.
func (g *relationships) waitingFor(r *graph.Resource, throughMerged bool) map[moment]bool {
	reached := map[moment]bool{}
	var queue []moment
	reach := func(m moment) {
		if !reached[m] {
			reached[m], queue = true, append(queue, m)
		}
	}
	for reach(moment{r, true}); len(queue) > 0; queue = queue[1:] {
		current := queue[0].resource
		if !queue[0].end {
			reach(moment{current, true})
			for _, member := range g.members[current] {
				if !g.merged[member] || throughMerged && !g.left[graph.Containment{Container: current.Ref, Member: member.Ref}] {
					reach(moment{member, false})
				}
			}
			continue
		}
		for _, container := range g.containers[current] {
			reach(moment{container, true})
		}
		for _, d := range g.outgoing[current] {
			reach(moment{d.After, false})
		}
	}
	return reached
}

// takeOver gives r the relationships of the containers that it has left, and of theirs in turn.
func (g *relationships) takeOver(r *graph.Resource, containers []*graph.Resource) {
	waiting := g.waitingFor(r, true)
	added := map[string][]string{}
	for i := 0; i < len(containers); i++ {
		container := containers[i]
		for _, d := range g.incoming[container] {
			if !waiting[moment{d.Before, true}] {
				attribute := map[bool]string{false: "require", true: "subscribe"}[d.Refresh]
				added[attribute] = append(added[attribute], d.Before.Ref.String())
				g.depend(graph.Dependency{Before: d.Before, After: r, Refresh: d.Refresh})
			}
		}
		for _, d := range g.outgoing[container] {
			if d.Refresh {
				added["notify"] = append(added["notify"], d.After.Ref.String())
			}
		}
		for _, outer := range g.containers[container] {
			switch {
			case slices.Contains(containers, outer):
			case waiting[moment{outer, false}]:
				containers = append(containers, outer)
			case !g.isWithin(r, outer):
				g.contain(outer, r)
				g.index.Catalog.Edges = append(g.index.Catalog.Edges, graph.Containment{Container: outer.Ref, Member: r.Ref})
			}
		}
	}
	for _, attribute := range []string{"require", "subscribe", "notify"} {
		if len(added[attribute]) == 0 {
			continue
		}
		var refs graph.Array
		for _, text := range slices.Compact(slices.Sorted(slices.Values(append(r.Params.Texts(attribute), added[attribute]...)))) {
			refs = append(refs, graph.String(text))
		}
		r.Params = slices.DeleteFunc(r.Params, func(p graph.Param) bool { return p.Name == attribute })
		r.Params = append(r.Params, graph.Param{Name: attribute, Value: refs})
	}
}

func (g *relationships) isWithin(r, ancestor *graph.Resource) bool {
	seen := map[*graph.Resource]bool{}
	for queue := []*graph.Resource{r}; len(queue) > 0; queue = queue[1:] {
		for _, container := range g.containers[queue[0]] {
			if !seen[container] && !g.left[graph.Containment{Container: container.Ref, Member: queue[0].Ref}] {
				seen[container], queue = true, append(queue, container)
			}
		}
	}
	return seen[ancestor]
}
