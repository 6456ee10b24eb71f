package eval

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

func (r *resource) Reference() graph.Ref    { return r.ref }
func (r *resource) Parameters() *value.Hash { return hashOfParams(r.params) }

func (r *resource) Parameter(name string) value.Value {
	if given := findParam(r.params, name); given != nil {
		return given.forRuby()
	}
	return nil
}

func hashOfParams(params []param) *value.Hash {
	hash := value.NewHash(len(params))
	for i := range params {
		hash.Set(value.String(params[i].name), params[i].forRuby())
	}
	return hash
}

// forRuby gives the value with its references in the form that Puppet stores. That form takes the place of the
// value, so that the parameter shows what Ruby code then changes.
func (p *param) forRuby() value.Value {
	if needsPassing(p.value) {
		p.value, p.flat = passed(p.value), false
	}
	return p.value
}

func needsPassing(v value.Value) bool {
	switch v := v.(type) {
	case value.ResourceType:
		return !v.Passed
	case value.ClassType:
		return !v.Passed
	case value.Array:
		return slices.ContainsFunc(v, needsPassing)
	case *value.Hash:
		return needsPassing(v.Values())
	}
	return false
}

func (r *resource) State() call.ResourceState {
	state := call.ResourceState{
		Position: r.pos.Locate(), Virtual: r.virtual, Exported: r.exported, Evaluated: r.evaluated,
		Tags: slices.Clone(r.tags.list),
	}
	switch {
	case r.resourceType == classType:
		state.Definition = r.definition.describe("hostclass")
		if r.source == r.definition { // Puppet keeps no place for a class that was included.
			state.Position = graph.Position{}
		}
	case r.resourceType == nodeType:
		state.Definition = r.definition.describe("node")
	case r.defined != nil:
		state.Definition = r.defined.describe("definition")
	}
	return state
}

func (at *site) Classes() []string     { return slices.Clone(at.classes) }
func (at *site) AddClass(name string)  { at.recordClass(name) }
func (at *site) CatalogTags() []string { return slices.Clone(at.catalogTags.list) }

func (at *site) TagCatalog(tags value.Array) error {
	var checked resource
	err := at.TagResource(&checked, tags)
	for _, tag := range checked.tags.list {
		at.catalogTags.add(tag)
	}
	return err
}

func (at *site) AllResources() []call.Resource {
	all := make([]call.Resource, len(at.resources))
	for i, r := range at.resources {
		all[i] = r
	}
	return all
}

func (at *site) FindResource(ref graph.Ref) call.Resource {
	if r := at.declared(ref); r != nil {
		return r
	}
	return nil
}

func (at *site) ScopeOf(r call.Resource) call.Scope {
	if declared := r.(*resource); declared.scope != nil {
		return at.in(declared.scope)
	}
	return at.in(at.top)
}

func (at *site) TitleAttributes(of call.Resource) (*value.Hash, error) {
	r := of.(*resource)
	if r.schema == nil || len(r.schema.Namevars) == 0 {
		return value.HashFrom(value.String("name"), value.String(r.ref.Title)), nil
	}
	attributes := value.NewHash(len(r.schema.Namevars))
	err := at.try(func() {
		for i, namevar := range r.schema.Namevars {
			if part := at.fromTitle(r.resourceType, r.ref.Title, i, at.pos); part != "" {
				attributes.Set(value.String(namevar), value.String(part))
			}
		}
	})
	return attributes, err
}

func (at *site) Declare(ref graph.Ref, parameters *value.Hash, virtual, exported bool) (declared call.Resource, err error) {
	err = at.try(func() {
		t := at.needResourceType(ref.Type, at.pos)
		r := at.newResource(t, at.title(value.String(ref.Title), at.pos), at.paramsFromHash(parameters, at.pos), at.pos)
		r.virtual, r.exported = virtual, exported
		at.add(r)
		declared = r
	})
	return declared, err
}

func (at *site) Remove(unwanted call.Resource) error {
	r := unwanted.(*resource)
	if r.evaluated || r.resourceType == classType || r.twins != nil || r.sharesTitle || r.cause != nil {
		return fmt.Errorf("%s is a class, has been evaluated, is declared twice or was collected from another node", r.ref)
	}
	// Code further up the stack may be going through these lists, so they are copied.
	without := func(list []*resource) []*resource {
		return slices.DeleteFunc(slices.Clone(list), func(other *resource) bool { return other == r })
	}
	at.resources, at.unevaluated = without(at.resources), without(at.unevaluated)
	at.byType[r.ref.Type] = without(at.byType[r.ref.Type])
	maps.DeleteFunc(at.byName, func(_ graph.Ref, other *resource) bool { return other == r })
	for _, container := range append(slices.Collect(maps.Keys(r.containers)), r.declarer()) {
		if container != nil {
			container.members = without(container.members)
		}
	}
	return nil
}

func (at *site) Contain(container, member call.Resource) {
	outer, inner := container.(*resource), member.(*resource)
	if slices.Contains(outer.members, inner) {
		return
	}
	if inner.containers == nil {
		inner.containers = map[*resource]bool{}
	}
	inner.containers[outer] = true
	outer.members = append(outer.members, inner)
}

func (at *site) SetParameter(of call.Resource, name string, v value.Value) error {
	r := of.(*resource)
	given := param{name: name, value: v, pos: at.pos, source: r.source}
	r.changedLate = r.evaluated
	return at.try(func() { at.set(r, given) })
}

func (at *site) DeleteParameter(of call.Resource, name string) {
	r := of.(*resource)
	r.params = slices.DeleteFunc(slices.Clone(r.params), func(given param) bool { return given.name == name })
}

func (at *site) TagResource(r call.Resource, tags value.Array) error {
	return at.try(func() { at.addTags(r.(*resource), tags, at.pos) })
}
