package graph

import "slices"

// A merged resource is the only kind of leaf that has several containers. The compiler has taken it out
// of those that wait for it, but it knows nothing of automatic requirements, which can close the same loop.

// freeMerged lets each merged resource go ahead of any container of its own that waits for it. It still
// waits for those of that container's prerequisites that do not.
func freeMerged(index *Index, vertices []Vertex) {
	isMerged := func(v int32) bool { return vertices[v].Role == Leaf && len(index.containers[vertices[v].Resource]) > 1 }
	// Loops that need no other merged resource's containment go first: breaking them may break the rest.
	for _, throughMerged := range []bool{false, true} {
		for v := range int32(len(vertices)) {
			if isMerged(v) {
				goAhead(vertices, v, reachedFrom(vertices, v, func(from, to int32) bool {
					return throughMerged || vertices[from].Role != Start || !isMerged(to)
				}))
			}
		}
	}
}

func reachedFrom(vertices []Vertex, origin int32, follows func(from, to int32) bool) map[int32]bool {
	reached := map[int32]bool{origin: true}
	for queue := []int32{origin}; len(queue) > 0; queue = queue[1:] {
		for _, edge := range vertices[queue[0]].Out {
			if !reached[edge.Vertex] && follows(queue[0], edge.Vertex) {
				reached[edge.Vertex], queue = true, append(queue, edge.Vertex)
			}
		}
	}
	return reached
}

// goAhead replaces the edges to a leaf from the starts that wait for it with those starts' other edges.
func goAhead(vertices []Vertex, leaf int32, waiting map[int32]bool) {
	isWaitingStart := func(edge Edge) bool { return waiting[edge.Vertex] && vertices[edge.Vertex].Role == Start }
	var passed []int32
	for _, edge := range vertices[leaf].In {
		if start := edge.Vertex; isWaitingStart(edge) {
			passed = append(passed, start)
			vertices[start].Out = slices.DeleteFunc(vertices[start].Out, func(out Edge) bool { return out.Vertex == leaf })
			link(vertices, start, start+1, false) // the container may have no other member to lead to its end
		}
	}
	vertices[leaf].In = slices.DeleteFunc(vertices[leaf].In, isWaitingStart)
	for i := 0; i < len(passed); i++ {
		for _, edge := range vertices[passed[i]].In {
			switch {
			case !waiting[edge.Vertex]:
				link(vertices, edge.Vertex, leaf, edge.Refresh)
			case isWaitingStart(edge) && !slices.Contains(passed, edge.Vertex):
				passed = append(passed, edge.Vertex)
			}
		}
	}
}
