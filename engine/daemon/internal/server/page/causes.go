package page

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
)

// A cause is a resource whose trouble is its own, with all that is blocked behind it. Both are places among the
// overview's items. A resource may be behind several causes, and then needs all of them mended.
type cause struct {
	Item int `json:"item"`
	// Blocks is in the order of application.
	Blocks []int `json:"blocks"`
}

// rootCauses lists the resources that have a fault of their own, and those that have none but block others, as a
// paused one may. Those that block the most come first.
func rootCauses(snapshot engine.Snapshot, places map[*graph.Resource]int) []cause {
	vertices := snapshot.DAG.Vertices
	standings := map[*graph.Resource]*sched.Standing{}
	for i, r := range snapshot.Resources {
		standings[r.Declaration] = &snapshot.Resources[i].Standing
	}
	isBlocked := make([]bool, len(vertices))
	for at, v := range vertices {
		standing := standings[v.Resource]
		isBlocked[at] = standing != nil && standing.State == sched.StateBlocked && !standing.Stuck
	}

	causes := []cause{}
	for at, v := range vertices {
		standing := standings[v.Resource]
		if standing == nil || isBlocked[at] || !standing.Fault && !standing.Stuck {
			continue
		}
		found := cause{Item: places[v.Resource], Blocks: []int{}}
		for _, behind := range downstream(vertices, int32(at)) {
			if isBlocked[behind] {
				found.Blocks = append(found.Blocks, places[vertices[behind].Resource])
			}
		}
		if standing.Fault || len(found.Blocks) > 0 {
			causes = append(causes, found)
		}
	}
	slices.SortStableFunc(causes, func(a, b cause) int { return cmp.Compare(len(b.Blocks), len(a.Blocks)) })
	return causes
}

// downstream lists in order the vertices that come after one, at any distance. The ends of containers are vertices
// too, so it goes through them.
func downstream(vertices []graph.Vertex, origin int32) []int32 {
	reached := map[int32]bool{}
	for queue := []int32{origin}; len(queue) > 0; queue = queue[1:] {
		for _, edge := range vertices[queue[0]].Out {
			if !reached[edge.Vertex] {
				reached[edge.Vertex] = true
				queue = append(queue, edge.Vertex)
			}
		}
	}
	return slices.Sorted(maps.Keys(reached))
}
