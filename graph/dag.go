package graph

import "container/heap"

// A DAG is a catalog's resources and the edges between them. A container is two vertices, its start
// and its end, so that an edge between two classes is one edge however much they hold.
type DAG struct {
	Index *Index
	// Vertices stand in the order in which Puppet would apply them, so every edge points forward.
	Vertices []Vertex
	// Dependencies are the relationships, explicit and automatic, without containment.
	Dependencies []Dependency
}

// A Vertex is a resource, or one end of a container.
type Vertex struct {
	Resource *Resource
	Role     Role
	In, Out  []Edge
}

// Role tells a resource's vertex from the two of a container.
type Role uint8

// The roles of a vertex.
const (
	Leaf Role = iota
	Start
	End
)

// An Edge leads to or from another vertex.
type Edge struct {
	Vertex  int32
	Refresh bool
}

// NewDAG builds the graph of a catalog. It refuses a dangling reference, and a cycle with a *CycleError.
func NewDAG(index *Index, automatic []Dependency) (*DAG, error) {
	explicit, err := index.explicitDependencies()
	if err != nil {
		return nil, err
	}
	dag := &DAG{Index: index, Dependencies: mergeDependencies(explicit, automatic)}
	vertices := connect(index, dag.Dependencies)
	order := applicationOrder(vertices)
	if len(order) < len(vertices) {
		freeMerged(index, vertices)
		order = applicationOrder(vertices)
	}
	if len(order) < len(vertices) {
		return nil, findCycle(vertices, order)
	}
	dag.Vertices = renumber(vertices, order)
	return dag, nil
}

// connect returns the vertices in manifest order, with each container's end just after its start.
func connect(index *Index, dependencies []Dependency) []Vertex {
	type span struct{ first, last int32 }
	vertices := make([]Vertex, 0, len(index.Catalog.Resources)+len(index.hasMembers))
	spans := make(map[*Resource]span, len(index.Catalog.Resources))
	for _, r := range index.Catalog.Resources {
		first := int32(len(vertices))
		if !index.IsContainer(r) {
			vertices = append(vertices, Vertex{Resource: r})
			spans[r] = span{first, first}
			continue
		}
		vertices = append(vertices, Vertex{Resource: r, Role: Start}, Vertex{Resource: r, Role: End})
		spans[r] = span{first, first + 1}
		if !index.hasMembers[r] {
			link(vertices, first, first+1, false) // an empty container keeps order but passes no refresh
		}
	}
	for _, r := range index.Catalog.Resources {
		for _, container := range index.containers[r] {
			link(vertices, spans[container].first, spans[r].first, true)
			link(vertices, spans[r].last, spans[container].last, true)
		}
	}
	for _, d := range dependencies {
		link(vertices, spans[d.Before].last, spans[d.After].first, d.Refresh)
	}
	return vertices
}

func link(vertices []Vertex, from, to int32, refresh bool) {
	vertices[from].Out = append(vertices[from].Out, Edge{to, refresh})
	vertices[to].In = append(vertices[to].In, Edge{from, refresh})
}

// applicationOrder always takes the earliest declared of the vertices that wait for nothing. It leaves
// out those on or behind a cycle.
func applicationOrder(vertices []Vertex) []int32 {
	waitsFor := make([]int, len(vertices))
	var ready earliestFirst
	for i, v := range vertices {
		if waitsFor[i] = len(v.In); waitsFor[i] == 0 {
			ready = append(ready, int32(i))
		}
	}
	order := make([]int32, 0, len(vertices))
	for len(ready) > 0 {
		next := ready[0]
		heap.Pop(&ready)
		order = append(order, next)
		for _, edge := range vertices[next].Out {
			if waitsFor[edge.Vertex]--; waitsFor[edge.Vertex] == 0 {
				ready = append(ready, edge.Vertex)
				heap.Fix(&ready, len(ready)-1)
			}
		}
	}
	return order
}

// earliestFirst is a heap that is read and grown directly, which spares boxing each number.
type earliestFirst []int32

func (h *earliestFirst) Len() int           { return len(*h) }
func (h *earliestFirst) Less(i, j int) bool { return (*h)[i] < (*h)[j] }
func (h *earliestFirst) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *earliestFirst) Push(v any)         { *h = append(*h, v.(int32)) }
func (h *earliestFirst) Pop() any           { *h = (*h)[:len(*h)-1]; return nil }

func renumber(vertices []Vertex, order []int32) []Vertex {
	place := make([]int32, len(order))
	for i, old := range order {
		place[old] = int32(i)
	}
	sorted := make([]Vertex, len(order))
	for old, v := range vertices {
		for _, edges := range [][]Edge{v.In, v.Out} {
			for i := range edges {
				edges[i].Vertex = place[edges[i].Vertex]
			}
		}
		sorted[place[old]] = v
	}
	return sorted
}
