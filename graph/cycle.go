package graph

import (
	"slices"
	"strings"
)

// A CycleError is a loop of resources, each of which must come before the next, and the last before the first.
type CycleError struct{ Loop []*Resource }

func (e *CycleError) Error() string {
	var text strings.Builder
	text.WriteString("these resources wait for each other in a cycle; remove one relationship:\n")
	for i, r := range e.Loop {
		if i == 0 {
			text.WriteString("         " + r.Describe() + "\n")
		} else {
			text.WriteString("  before " + r.Describe() + "\n")
		}
	}
	return text.String() + "  before " + e.Loop[0].Ref.String()
}

// findCycle walks backwards through the vertices that could not be ordered. Each waits for another
// of them, so the walk must come round.
func findCycle(vertices []Vertex, ordered []int32) *CycleError {
	isOrdered := make([]bool, len(vertices))
	for _, v := range ordered {
		isOrdered[v] = true
	}
	var walk []int32
	stepOf := map[int32]int{}
	at := int32(slices.Index(isOrdered, false))
	for {
		if step, seen := stepOf[at]; seen {
			walk = walk[step:]
			break
		}
		stepOf[at] = len(walk)
		walk = append(walk, at)
		in := vertices[at].In
		at = in[slices.IndexFunc(in, func(e Edge) bool { return !isOrdered[e.Vertex] })].Vertex
	}
	slices.Reverse(walk)
	earliest := slices.Index(walk, slices.Min(walk))
	var loop []*Resource
	for _, v := range slices.Concat(walk[earliest:], walk[:earliest]) {
		loop = append(loop, vertices[v].Resource)
	}
	return &CycleError{slices.Compact(loop)}
}
