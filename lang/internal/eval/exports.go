package eval

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// An export that fails is blamed while the pass goes on. The compile then starts again with its last
// good value, or without it.

// An importedResource is a resource made from the equal exports of one or more other nodes.
type importedResource struct {
	resource *resource // nil if it could not be made
	exports  []*graph.Resource
	fault    error
}

// errRedundant rejects an export without a fault: this node declares the very same resource.
var errRedundant = errors.New("the export equals a resource of this node")

func (i *importedResource) blame(err error) {
	if i.fault == nil {
		i.fault = err
	}
}

func (i *importedResource) isBad() bool { return i.fault != nil }

type exportID struct {
	node string
	ref  graph.Ref
}

func idOf(export *graph.Resource) exportID { return exportID{export.Origin.Node, export.Ref} }

type rejections struct {
	lastGood map[exportID]*graph.Resource
	faults   map[exportID]error
	// byValue holds the rejected versions of each export, since a Cluster may hand out copies.
	byValue map[exportID][]*graph.Resource
}

func newRejections(accepted []*graph.Resource) rejections {
	r := rejections{
		lastGood: make(map[exportID]*graph.Resource, len(accepted)),
		faults:   map[exportID]error{}, byValue: map[exportID][]*graph.Resource{},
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

// rejectBadExports reports whether there were any.
func (p *pass) rejectBadExports() bool {
	found := false
	for _, imported := range p.imported {
		if !imported.isBad() {
			continue
		}
		found = true
		for _, export := range imported.exports {
			id := idOf(export)
			p.rejected.byValue[id] = append(p.rejected.byValue[id], export)
		}
		if id := idOf(imported.exports[0]); p.rejected.faults[id] == nil && !errors.Is(imported.fault, errRedundant) {
			p.rejected.faults[id] = fmt.Errorf("%s, exported by %s, cannot be used: %w", id.ref, origins(imported.exports), imported.fault)
		}
	}
	return found
}

func (j *job) faults() []error {
	return slices.SortedFunc(maps.Values(j.rejected.faults), func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
}

func (p *pass) acceptedExports() []*graph.Resource {
	var accepted []*graph.Resource
	for _, imported := range p.imported {
		accepted = append(accepted, imported.exports...)
	}
	return accepted
}

// importMatches adds the other nodes' exports that a collector asks for, and reports whether there were any.
func (p *pass) importMatches(c *collector) bool {
	q := &exportQuestion{typeName: c.resourceType.name, query: c.query, self: p.Node.Name}
	p.questions = append(p.questions, q)
	var err error
	if q.answer, err = q.ask(p.Cluster); err != nil {
		p.hopeless = true
		p.fail(c.pos, "cannot collect from other nodes: %w", err)
	}
	q.answered = true
	for _, offered := range q.answer {
		p.step(c.pos)
		export := p.rejected.usable(offered)
		if export == nil {
			continue
		}
		imported := &importedResource{exports: []*graph.Resource{export}}
		var r *resource
		if err := p.try(func() { r = c.scope.importExport(c, imported) }); err != nil {
			if p.hopeless {
				p.check(c.pos, err)
			}
			if placed, ok := errors.AsType[*syntax.Error](err); ok && placed.Pos == c.pos {
				err = placed.Err
			}
			if !errors.Is(err, errTryAgain) {
				imported.blame(err)
				p.imported = append(p.imported, imported)
			}
		} else {
			p.take(c, r)
		}
	}
	return len(q.answer) > 0
}

func (s *scope) importExport(c *collector, imported *importedResource) *resource {
	export := imported.exports[0]
	if export.Ref.Title == "" {
		s.fail(c.pos, "it has no title")
	}
	params := make([]param, len(export.Params))
	for i, given := range export.Params {
		if graph.HasDeferred(given.Value) {
			s.fail(c.pos, "its attribute '%s' is Deferred, and nothing from another node is evaluated", given.Name)
		}
		params[i] = param{name: given.Name, value: value.FromGraph(given.Value), pos: c.pos, source: s.source}
	}
	r := s.newResource(c.resourceType, export.Ref.Title, params, c.pos)
	r.cause, imported.resource = imported, r
	for _, name := range []string{r.ref.Title, s.keyOf(r.resourceType, r.ref.Title, r.params, c.pos)} {
		for _, other := range s.named(graph.Ref{Type: r.ref.Type, Title: name}) {
			if s.absorb(other, export) {
				return other
			}
			s.clash(other, r)
		}
	}
	s.add(r)
	s.imported = append(s.imported, imported)
	return r
}

// absorb reports whether a resource of this compile already is what the export describes.
func (p *pass) absorb(r *resource, export *graph.Resource) bool {
	if r.ref != export.Ref {
		return false
	}
	if r.cause == nil || r.cause.resource != r {
		declared := *r
		declared.params = slices.DeleteFunc(r.declaredParams(), func(given param) bool { return given.fromSignature })
		return equalParams(p.publishedParams(&declared, r.ref.Title), export.Params)
	}
	exports := r.cause.exports
	if !equalParams(exports[0].Params, export.Params) {
		return false
	}
	if !slices.ContainsFunc(exports, func(known *graph.Resource) bool { return idOf(known) == idOf(export) }) {
		r.cause.exports = append(exports, export)
	}
	return true
}

// clash fails for the newcomer, unless it was in use before and the other export was not. Where
// neither was, both are at fault.
func (p *pass) clash(other, r *resource) {
	if other.cause != nil && !slices.ContainsFunc(other.cause.exports, p.rejected.isUnchanged) {
		other.cause.blame(fmt.Errorf("it clashes with %s", r))
		if p.rejected.isUnchanged(r.cause.exports[0]) {
			panic(&syntax.Error{Err: errTryAgain})
		}
	}
	p.fail(r.pos, "it clashes with %s", other)
}

// errTryAgain leaves an export out of this pass only, since what is in its way is being rejected.
var errTryAgain = errors.New("another export is in the way")

// yield settles a clash between something collected and a later declaration of this node, which wins.
func (p *pass) yield(collected, own *resource) {
	if collected.cause.resource == collected && p.absorb(own, collected.cause.exports[0]) {
		collected.cause.blame(errRedundant)
	} else {
		collected.cause.blame(fmt.Errorf("it clashes with %s", own))
	}
}
