package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers"
)

// A task is one draft to be planned against one snapshot, in however many trials.
type task struct {
	draft origin.Draft
	// cluster is nil with no bus.
	cluster snapshot
	// build does what follows the compile. It is nil if the catalog is all that is wanted.
	build       func(context.Context, *trial) error
	lastGood    *lastGood
	heldBefore  []*suspect
	newRevision bool
	oneOff      bool
}

// A trial is one attempt at a task, with some exports held.
type trial struct {
	// view is nil if none were.
	view     *view
	compiled *origin.Compiled
	// unproven holds the newcomers that providers may refuse for what would otherwise fail only later.
	unproven map[*graph.Origin]bool
	// untried holds those of them that a pause or the tags have kept from being tried.
	untried    map[*graph.Origin]bool
	schedule   *sched.Plan
	commitment *providers.Commitment
	err        error
	// compileFailed is set if err comes from the compile.
	compileFailed bool
}

const noneUsable = "none of the exports that a query matches, or that a joined file gets, can be used, and this node has no earlier values of them"

func (k *task) try(ctx context.Context, v *view) *trial {
	var cluster graph.Cluster = k.cluster
	if v != nil {
		cluster = v
	}
	result, err := k.draft.Compile(ctx, cluster)
	compiled := *result
	t := &trial{view: v, compiled: &compiled, err: err, compileFailed: err != nil}
	if k.cluster != nil {
		compiled.Collected = distinct(compiled.Matches)
		if why := k.cluster.Incomplete(); why != nil {
			compiled.Incomplete = why.Error()
		}
	}
	if err != nil || k.build == nil || v != nil && v.comesLast != nil {
		return t
	}
	// On a first run, the catalog may be about to make what an export needs. Only a daemon tries again then.
	if k.lastGood.known || !k.oneOff {
		t.unproven, t.untried = map[*graph.Origin]bool{}, map[*graph.Origin]bool{}
		for _, export := range compiled.Collected {
			if k.lastGood.isNewcomer(export) {
				t.unproven[export.Origin] = true
			}
		}
	}
	if !k.lastGood.known && v != nil && v.emptiesAPool(&compiled) {
		// The cause may be on this node, whose files may hold what Puppet collected.
		compiled.Incomplete = cmp.Or(compiled.Incomplete, noneUsable)
	}
	t.err = k.build(ctx, t)
	return t
}

// distinct lists each export once, however many queries match it.
func distinct(matches [][]*graph.Resource) []*graph.Resource {
	if len(matches) == 1 {
		return matches[0]
	}
	seen := map[*graph.Resource]bool{}
	return slices.DeleteFunc(slices.Concat(matches...), func(export *graph.Resource) bool {
		repeated := seen[export]
		seen[export] = true
		return repeated
	})
}

// A view is a cluster in which the exports that are held have their last good value, or are missing.
type view struct {
	graph.Cluster
	holds map[exportID][]hold
	// met gathers the holds that a query came across.
	met map[*suspect]bool
	// pools are the answers of the queries that found the suspects.
	pools [][]*graph.Resource
	// comesLast, if set, moves some exports behind the rest. That is not Puppet's order, so the catalog is of no use.
	comesLast func(*graph.Resource) bool
}

// A hold is what a view shows in place of a suspect. That may be nil.
type hold struct {
	suspect *suspect
	shown   *graph.Resource
}

// Exports knows an export by its value, so that the same holds can be laid over a later snapshot.
func (v *view) Exports(typeName string, environments []string) ([]*graph.Resource, error) {
	exports, err := v.Cluster.Exports(typeName, environments)
	var first, last []*graph.Resource
	for _, export := range exports {
		switch export = v.show(export); {
		case export == nil:
		case v.comesLast != nil && v.comesLast(export):
			last = append(last, export)
		default:
			first = append(first, export)
		}
	}
	return append(first, last...), err
}

func (v *view) show(export *graph.Resource) *graph.Resource {
	for _, h := range v.holds[idOf(export)] {
		if graph.SameExport(h.suspect.export, export) {
			v.met[h.suspect] = true
			return h.shown
		}
	}
	return export
}

// overLater adapts the test of staleness of a compile that had this view. The same holds are laid over the
// later snapshot, and it counts too if an export that was held has changed or gone.
func (v *view) overLater(stale func(graph.Cluster) bool) func(graph.Cluster) bool {
	if v == nil {
		return stale
	}
	return func(later graph.Cluster) bool {
		again := &view{Cluster: later, holds: v.holds, met: map[*suspect]bool{}}
		return stale(again) || len(again.met) != len(v.met)
	}
}
