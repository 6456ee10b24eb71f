package eval

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
)

// An export that fails is blamed while the pass goes on. The compile then starts again with its last
// good value, or without it.

// An importedResource is a resource made from the equal exports of one or more other nodes.
type importedResource struct {
	resource *resource // nil if it could not be made
	exports  []*graph.Resource
	fault    error
	// displaced is set if it had to give way to a later declaration.
	displaced bool
	// suspicion is why it may be the cause of a failure that is not its own.
	suspicion error
}

var (
	errClash     = errors.New("it clashes")
	errWithdrawn = errors.New("is no longer collected")
	// errRedundant rejects an export without a fault: this node declares the very same resource.
	errRedundant = errors.New("the export equals a resource of this node")
	// errTryAgain leaves an export out of this pass only, since what is in its way is being rejected.
	errTryAgain = errors.New("another export is in the way")
)

func (i *importedResource) blame(err error) {
	if i.fault == nil {
		i.fault = err
	}
}

func (i *importedResource) isBad() bool { return i.fault != nil }

// isOthersFault reports whether it failed for a reason that broken code on this node does not explain.
func (i *importedResource) isOthersFault() bool {
	return errors.Is(i.fault, errRedundant) || errors.Is(i.fault, errClash) || errors.Is(i.fault, errWithdrawn)
}

type exportID struct {
	node string
	ref  graph.Ref
}

func idOf(export *graph.Resource) exportID { return exportID{export.Origin.Node, export.Ref} }

type rejections struct {
	lastGood map[exportID]*graph.Resource
	faults   map[exportID]error
	evicted  map[exportID]bool
	// byValue holds the rejected versions of each export, since a Cluster may hand out copies.
	byValue map[exportID][]*graph.Resource
	// redundant holds the exports that are left out because this node declares the same.
	redundant map[graph.Ref][]*graph.Resource
}

func newRejections(accepted []*graph.Resource) rejections {
	r := rejections{
		lastGood: make(map[exportID]*graph.Resource, len(accepted)),
		faults:   map[exportID]error{}, byValue: map[exportID][]*graph.Resource{},
		redundant: map[graph.Ref][]*graph.Resource{}, evicted: map[exportID]bool{},
	}
	for _, export := range accepted {
		if export.Origin != nil {
			r.lastGood[idOf(export)] = export
		}
	}
	return r
}

// usable returns the export, or its last good value, or nil.
func (r *rejections) usable(export *graph.Resource) *graph.Resource {
	rejected := r.byValue[idOf(export)]
	for _, candidate := range []*graph.Resource{export, r.lastGood[idOf(export)]} {
		if candidate != nil && !slices.ContainsFunc(rejected, func(bad *graph.Resource) bool { return sameExport(bad, candidate) }) {
			return candidate
		}
	}
	return nil
}

// usableExports gives the values in which this pass takes the exports that a query found.
func (p *pass) usableExports(q *exportQuestion) []*graph.Resource {
	var first, last []*graph.Resource
	for _, export := range q.answer {
		if id := idOf(export); p.terms.holds != nil && p.terms.holds(id) && p.rejected.isNewcomer(export) {
			if export = p.rejected.lastGood[id]; export == nil || !q.matches(export) {
				continue
			}
		}
		switch export = p.rejected.usable(export); {
		case export == nil:
		case p.terms.newcomersLast && !p.rejected.isUnchanged(export):
			last = append(last, export)
		default:
			first = append(first, export)
		}
	}
	return append(first, last...)
}

// isNewcomer counts a change of tags too, since that can bring an export under other collectors.
func (r *rejections) isNewcomer(export *graph.Resource) bool {
	good := r.lastGood[idOf(export)]
	return good == nil || !sameExport(good, export)
}

func (r *rejections) isUnchanged(export *graph.Resource) bool {
	good := r.lastGood[idOf(export)]
	return good != nil && equalParams(good.Params, export.Params)
}

func equalParams(a, b graph.Params) bool {
	return !slices.ContainsFunc(slices.Concat(a, b), func(param graph.Param) bool {
		return param.Name != "tag" && !graph.Equal(a.Get(param.Name), b.Get(param.Name))
	})
}

func sameExport(a, b *graph.Resource) bool {
	return a == b || a.Ref == b.Ref && *a.Origin == *b.Origin && slices.Equal(a.Tags, b.Tags) &&
		equalParams(a.Params, b.Params) && graph.Equal(a.Params.Get("tag"), b.Params.Get("tag"))
}

func origins(exports []*graph.Resource) string {
	const longest = 5
	var names []string
	for _, export := range exports[:min(longest, len(exports))] {
		names = append(names, fmt.Sprintf("%s (environment %s)", export.Origin.Node, cmp.Or(export.Origin.Environment, "unknown")))
	}
	if len(exports) > longest {
		names = append(names, fmt.Sprintf("%d more nodes", len(exports)-longest))
	}
	return strings.Join(names, ", ")
}

// isEstablished reports whether the last good compile used the export as it is now.
func (p *pass) isEstablished(imported *importedResource) bool {
	return slices.ContainsFunc(imported.exports, p.rejected.isUnchanged)
}

// rejectBadExports reports whether there were any. An established export is given up only for a clash or
// when an export that it needs has gone. Otherwise it is this node's code that has broken, and leaving out
// all that it cannot evaluate could empty a pool.
func (p *pass) rejectBadExports() bool {
	found := false
	for _, imported := range p.imported {
		if !imported.isBad() {
			continue
		}
		established, redundant := p.isEstablished(imported), errors.Is(imported.fault, errRedundant)
		if established && !imported.isOthersFault() {
			continue
		}
		found = true
		for _, export := range imported.exports {
			id := idOf(export)
			p.rejected.evicted[id] = established
			if p.rejected.byValue[id] = append(p.rejected.byValue[id], export); redundant {
				delete(p.rejected.lastGood, id)
				p.rejected.redundant[id.ref] = append(p.rejected.redundant[id.ref], export)
			}
		}
		if id := idOf(imported.exports[0]); p.rejected.faults[id] == nil && !redundant {
			p.rejected.faults[id] = imported.describeFault()
		}
	}
	return found
}

func (i *importedResource) describeFault() error {
	return fmt.Errorf("%s, exported by %s, cannot be used: %w", i.exports[0].Ref, origins(i.exports), i.fault)
}

// wasCollected reports whether the last good compile had the resource from another node.
func (r *rejections) wasCollected(ref graph.Ref) bool {
	for id := range r.lastGood {
		if id.ref == ref {
			return true
		}
	}
	return false
}

func sortedFaults(faults map[exportID]error) []error {
	return slices.SortedFunc(maps.Values(faults), func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
}

func (p *pass) acceptedExports() []*graph.Resource {
	var accepted []*graph.Resource
	for _, imported := range p.imported {
		accepted = append(accepted, imported.exports...)
	}
	return accepted
}
