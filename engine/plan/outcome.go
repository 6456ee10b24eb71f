package plan

import (
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
)

// An outcome is the trial that a search ends with.
type outcome struct {
	*trial
	// held lists the suspects that it holds, those that have waited longest for a trial first.
	held []*suspect
}

// blamesWithoutWitness reports whether an export is held for breaking this node's code, although no query
// that matches it has an export in use. The code may then break on any, and would empty a pool.
func (s *search) blamesWithoutWitness() bool {
	inUse, witnessed := map[exportID]bool{}, map[*graph.Resource]bool{}
	for _, export := range s.best.compiled.Collected {
		inUse[idOf(export)] = true
	}
	for _, pool := range s.pools {
		if slices.ContainsFunc(pool, func(export *graph.Resource) bool { return inUse[idOf(export)] }) {
			for _, export := range pool {
				witnessed[export] = true
			}
		}
	}
	return slices.ContainsFunc(s.suspects, func(x *suspect) bool { return x.held && x.breaksCode && !witnessed[x.export] })
}

// conclude gives a trial the faults of the exports that it holds.
func (s *search) conclude(t *trial) outcome {
	isMet := func(x *suspect) bool { return t.view != nil && t.view.met[x] && x.reason != nil }
	held := slices.Concat(s.inherited(), s.those(func(x *suspect) bool { return x.held && !x.inherited }))
	held = slices.DeleteFunc(held, func(x *suspect) bool { return !isMet(x) })

	compiled := *t.compiled
	compiled.Faults = slices.Concat(compiled.Faults, describeFaults(held))
	compiled.Collects = compiled.Collects || s.first.compiled.Collects
	// What a culprit's body asked, in the first trial, decides whether it is still one.
	first, last := s.first.compiled.Stale, t.view.overLater(t.compiled.Stale)
	compiled.Stale = func(later graph.Cluster) bool { return first(later) || last(later) }
	final := *t
	final.compiled = &compiled
	return outcome{&final, held}
}

// describeFaults gives one fault for equal exports that are held for the same reason.
func describeFaults(held []*suspect) []error {
	type kind struct {
		ref    graph.Ref
		reason string
	}
	exports, reasons := map[kind][]*graph.Resource{}, map[kind]error{}
	for _, x := range held {
		k := kind{x.export.Ref, x.reason.Error()}
		exports[k], reasons[k] = append(exports[k], x.export), x.reason
	}
	var faults []error
	for k, equal := range exports {
		slices.SortFunc(equal, func(a, b *graph.Resource) int { return strings.Compare(a.Origin.Node, b.Origin.Node) })
		faults = append(faults, describeFault(equal, reasons[k]))
	}
	slices.SortFunc(faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return faults
}
