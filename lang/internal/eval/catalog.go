package eval

import (
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/value"
)

func (p *pass) catalog() *graph.Catalog {
	catalog := &graph.Catalog{
		Name: p.nodeName(), Environment: p.Environment.Name, Tags: p.catalogTags.list, Classes: p.classes,
		Resources: make([]*graph.Resource, 0, len(p.resources)), Edges: make([]graph.Containment, 0, len(p.resources)),
	}
	catalog.Inclusions = p.inclusions.published()
	mergedEdges := map[graph.Containment]bool{}
	for _, r := range p.resources {
		if r.exported && p.storesConfigs() {
			catalog.Exports = append(catalog.Exports, p.asExport(r))
		}
		if !r.virtual {
			catalog.Resources = append(catalog.Resources, p.published(r, r.finalTitle()))
		}
		if r.final().virtual {
			continue
		}
		for _, member := range r.members {
			if member.virtual && !member.absorbed {
				continue
			}
			edge := graph.Containment{Container: r.finalRef(), Member: member.finalRef()}
			if member.twins != nil || r.twins != nil {
				if mergedEdges[edge] {
					continue
				}
				mergedEdges[edge] = true
			}
			catalog.Edges = append(catalog.Edges, edge)
		}
	}
	return catalog
}

func (p *pass) asExport(r *resource) *graph.Resource {
	export := p.published(r, r.ref.Title)
	if len(r.borrowedTags) > 0 {
		export.Tags = slices.DeleteFunc(slices.Clone(export.Tags), func(tag string) bool { return slices.Contains(r.borrowedTags, tag) })
	}
	return export
}

func (p *pass) published(r *resource, title string) *graph.Resource {
	published := &graph.Resource{
		Ref: graph.Ref{Type: r.ref.Type, Title: title}, Kind: r.kind(), Params: p.publishedParams(r, title),
		Tags: r.tags.list, Exported: r.exported, Position: r.pos.Locate(),
	}
	if r.cause != nil {
		published.Origin = r.cause.origin()
	}
	return published
}

func (r *resource) kind() graph.Kind {
	switch {
	case r.schema != nil:
		return graph.KindBuiltin
	case r.defined != nil:
		return graph.KindDefined
	case r.resourceType == classType:
		return graph.KindClass
	}
	return graph.KindUnknown
}

// publishedParams adds what the declared title implies, and leaves out a namevar that only repeats the title.
func (p *pass) publishedParams(r *resource, title string) graph.Params {
	params := make(graph.Params, 0, len(r.params))
	namevar := "name"
	if r.schema != nil {
		if len(r.schema.Namevars) == 1 {
			namevar = r.schema.Namevars[0]
		}
		for i, name := range r.schema.Namevars {
			implied := p.fromTitle(r.resourceType, r.ref.Title, i, r.pos)
			if implied != "" && (implied != title || name != namevar) {
				params = append(params, graph.Param{Name: name, Value: graph.String(implied)})
			}
		}
		params = append(params, p.otherTitleParts(r)...)
	}
	if r.number != nil && findParam(r.params, namevar) == nil && len(params) == 0 {
		params = append(params, graph.Param{Name: namevar, Value: graph.String(r.ref.Title)})
	}
	for _, given := range r.params {
		if given.value == nil {
			continue
		}
		name := given.name
		if name == "name" {
			name = namevar
		}
		params = slices.DeleteFunc(params, func(implied graph.Param) bool { return implied.Name == name })
		if text, ok := given.value.(value.String); ok && name == namevar && string(text) == title && r.scope != nil {
			continue
		}
		params = append(params, graph.Param{Name: name, Value: value.ToGraph(withFlatReferences(p.bounded(given.value, r.pos)))})
	}
	return params
}

// otherTitleParts lists the attributes that a title pattern sets, and that are not namevars.
func (p *pass) otherTitleParts(r *resource) (params graph.Params) {
	var parts map[string]string
	for _, pattern := range r.schema.TitlePatterns {
		for _, name := range pattern.Attributes {
			if slices.Contains(r.schema.Namevars, name) || params.Get(name) != nil {
				continue
			}
			if parts == nil {
				var err error
				parts, err = r.schema.SplitTitle(r.ref.Title)
				p.check(r.pos, err)
			}
			if parts[name] != "" {
				params = append(params, graph.Param{Name: name, Value: graph.String(parts[name])})
			}
		}
	}
	return params
}

// withFlatReferences flattens an array that holds a reference at any depth, as Puppet's catalogs do.
func withFlatReferences(v value.Value) value.Value {
	items, _ := v.(value.Array)
	if !slices.ContainsFunc(items, func(item value.Value) bool { _, nested := item.(value.Array); return nested }) {
		return v
	}
	leaves := value.Flatten(items)
	if slices.ContainsFunc(leaves, func(leaf value.Value) bool { _, ok := value.AsRef(leaf); return ok }) {
		return leaves
	}
	return v
}
