package eval

import (
	"fmt"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/value"
)

// finish returns nil if it finds a failure.
func (p *pass) finish() *graph.Catalog {
	p.applyChains()
	p.applyPendingOverrides()
	p.checkRealized()
	p.checkCatalogSize()
	p.eachResource(p.checkResource)
	p.eachResource(p.resolveRelationships)
	p.current = nil
	if len(p.failures) > 0 || len(p.exportFailures) > 0 || p.foundRedundant {
		return nil
	}
	p.passDownMetaparameters()
	p.checkCatalogSize()
	merged := p.mergeTwins()
	if len(p.namesakes) > 0 {
		p.eachResource(p.renameRelationships)
	}
	catalog := p.catalog()
	if len(merged) > 0 {
		refs := make([]graph.Ref, len(merged))
		for i, r := range merged {
			refs[i] = r.finalRef()
		}
		p.check(merged[0].pos, untangle(catalog, refs))
	}
	return catalog
}

func (p *pass) eachResource(work func(r *resource)) {
	for _, r := range p.resources {
		if r.scope != nil || r == p.top.resource {
			p.isolate(r, func() {
				p.current = r.declarer()
				work(r)
			})
		}
	}
}

func (p *pass) checkResource(r *resource) {
	if !r.evaluated {
		p.inheritTags(r, r.declarer())
	}
	switch {
	case r.schema != nil:
		p.checkAttributeNames(r)
	case !r.evaluated || r.changedLate:
		p.checkParameters(r)
	}
	for _, given := range r.params {
		if problem := unfitForCatalog(given.value); problem != "" {
			p.fail(r.pos, "the attribute '%s' of %s %s", given.name, r.ref, problem)
		}
	}
}

func unfitForCatalog(v value.Value) string {
	var inner value.Array
	switch v := v.(type) {
	case value.String:
		return ""
	case *value.Iterator:
		return "holds an iterator; turn it into an array with Array()"
	case *collector:
		return "holds a collector"
	case value.Array:
		inner = v
	case *value.Hash:
		inner = append(v.Keys(), v.Values()...)
	case value.Sensitive:
		inner = value.Array{v.Value}
	}
	for _, item := range inner {
		if problem := unfitForCatalog(item); problem != "" {
			return problem
		}
	}
	return ""
}

func (p *pass) resolveRelationships(r *resource) {
	for i, given := range r.params {
		if !isRelationship(given.name) || given.value == nil {
			continue
		}
		pos := given.pos
		if pos.File == nil {
			pos = r.pos
		}
		targets := slices.DeleteFunc(value.Flatten(given.value), func(v value.Value) bool { return v == nil })
		if _, listed := given.value.(value.Array); listed {
			r.params[i].value, r.params[i].flat = targets, false
		}
		if r.virtual {
			continue
		}
		for _, target := range targets {
			if wanted := p.reference(target, pos); p.find(wanted) == nil {
				err := fmt.Errorf("'%s' of %s names %s, which is never declared%s", given.name, r.ref, wanted.Ref, p.titleHint(wanted.Ref))
				p.check(pos, &graph.UndeclaredError{Ref: wanted.Ref, Err: err})
			}
		}
	}
}

// renameRelationships makes references name resources as the catalog does, once titles are settled.
func (p *pass) renameRelationships(r *resource) {
	for i, given := range r.params {
		if !isRelationship(given.name) || given.value == nil || r.virtual {
			continue
		}
		var targets value.Array
		renamed := false
		for _, target := range value.Flatten(given.value) {
			if target == nil {
				continue
			}
			if found := p.find(p.reference(target, given.pos)); found.twins != nil || found.sharesTitle {
				if renamed = true; found.final() == r {
					continue
				}
				target = value.String(found.finalRef().String())
			}
			targets = append(targets, target)
		}
		if _, listed := given.value.(value.Array); renamed && len(targets) == 1 && !listed {
			r.params[i].value = targets[0]
		} else if renamed {
			r.params[i].value = value.SetOf(targets).Keys()
		}
	}
}

// passDownMetaparameters gives tags and metaparameters to all that Class[main] contains.
func (p *pass) passDownMetaparameters() {
	visited := map[*resource]bool{p.top.resource: true}
	for queue := []*resource{p.top.resource}; len(queue) > 0; queue = queue[1:] {
		container := queue[0]
		inherited := slices.DeleteFunc(slices.Clone(container.params), func(given param) bool {
			return given.value == nil || isRelationship(given.name) || !isMetaparameter(given.name)
		})
		for _, member := range container.members {
			for _, given := range inherited {
				if member.get(given.name) == nil {
					p.set(member, given)
				}
			}
			p.inheritTags(member, container)
			if len(member.members) > 0 && !visited[member] {
				visited[member], queue = true, append(queue, member)
			}
		}
	}
}
