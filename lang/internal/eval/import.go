package eval

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// An importedResource is a resource made from the equal exports of one or more other nodes.
type importedResource struct {
	resource *resource // nil if it could not be made
	exports  []*graph.Resource
}

func (i *importedResource) origin() *graph.Origin { return i.exports[0].Origin }

// blame notes a failure that came with an export. The pass goes on, but gives no catalog.
func (p *pass) blame(imported *importedResource, err error) {
	p.exportFailures = append(p.exportFailures, &graph.ExportError{Origin: imported.origin(), Err: err})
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
	for _, export := range q.answer {
		p.step(c.pos)
		if slices.ContainsFunc(p.redundant[export.Ref], func(known *graph.Resource) bool { return graph.SameExport(known, export) }) {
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
			p.blame(imported, err)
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
				s.joinTags(other, export)
				return other
			}
			s.clash(other, r)
		}
	}
	s.add(r)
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
		return p.publishedParams(&declared, r.ref.Title).EqualButForTags(export.Params)
	}
	exports := r.cause.exports
	if !exports[0].Params.EqualButForTags(export.Params) {
		return false
	}
	if !slices.ContainsFunc(exports, func(known *graph.Resource) bool { return known.Origin.Node == export.Origin.Node }) {
		r.cause.exports = append(r.cause.exports, export)
	}
	return true
}

// joinTags gives a resource the tags of an equal export. One of this node's own only borrows them: if it
// published them, two nodes would keep each other's tags for ever. The tag attribute stays as it is, since
// a concat finds its fragments by that one value.
func (p *pass) joinTags(r *resource, export *graph.Resource) {
	tags := value.FromGraph(export.Params.Get("tag"))
	if tags == nil {
		return
	}
	known := len(r.tags.list)
	p.addTags(r, tags, r.pos)
	if r.cause == nil || r.cause.resource != r {
		r.borrowedTags = append(r.borrowedTags, r.tags.list[known:]...)
	}
}

// clash fails for an export whose name is taken. If another export has it, neither has the better claim.
func (p *pass) clash(other, r *resource) {
	if other.cause != nil {
		p.blame(other.cause, clashWith(r, "it clashes with %s"))
	}
	p.check(r.pos, clashWith(other, "it clashes with %s"))
}

// clashWith returns an error that describes the resource which is in the way, and names the exports behind it.
func clashWith(other *resource, format string) error {
	behind := slices.Clip(other.includers)
	if other.cause != nil {
		behind = append(behind, other.cause.origin())
	}
	return &graph.ClashError{With: behind, Err: fmt.Errorf(format, other)}
}

// yield settles a clash between something collected and a later declaration of this node's own.
func (p *pass) yield(collected, own *resource) {
	imported := collected.cause
	if imported.resource != collected || !p.absorb(own, imported.exports[0]) {
		p.blame(imported, clashWith(own, "it clashes with %s"))
		return
	}
	p.redundant[collected.ref] = append(p.redundant[collected.ref], imported.exports...)
	p.foundRedundant = true
}
