package eval

import (
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A resource is one declaration: of a class, a node, an instance of a defined type or a plain resource.
type resource struct {
	ref graph.Ref
	*resourceType
	// definition gives the body of a class, node or instance.
	definition *definition
	pos        syntax.Pos
	scope      *scope      // where it was declared
	source     *definition // whose code declared it
	params     []param
	tags       tagSet
	members    []*resource
	containers map[*resource]bool // through contain()
	// number is the title as it was given, if that was as a number.
	number value.Value
	// key tells which real thing it manages.
	key string

	virtual, exported, evaluated bool
	// changedLate is set if an attribute was overridden after the body was evaluated.
	changedLate bool
	amendments  []*amendedAttribute
	// twins lists every declaration of the same thing, if there are several.
	twins *[]*resource
	// sharesTitle is set if another module uses the title for another thing.
	sharesTitle bool
	mergedTitle string
	// mergedInto is the twin that stands for it. Unless it was absorbed, it is virtual and adds nothing.
	mergedInto *resource
	absorbed   bool
	// cause is the export of another node that this resource is, or comes from.
	cause *importedResource
	// includers are the other exports that have included a class, any of which would have declared it.
	includers []*graph.Origin
	// borrowedTags are those of its tags that come from other nodes' equal exports.
	borrowedTags []string
}

// A param is an attribute as one place in the code gives it. Undef is a value too: it blocks a default.
type param struct {
	name   string
	value  value.Value
	pos    syntax.Pos
	source *definition
	adds   bool
	// fromSignature marks the default that a definition gives.
	fromSignature bool
	// flat marks an array without nesting that only this param appends to.
	flat bool
	// chained gathers what arrows add to a before or notify that was written as an array. Puppet appends
	// to the array itself, so every resource that was given this same attribute gets those edges.
	chained *operandSet
}

func (s *scope) newParam(name string, v value.Value, pos syntax.Pos) param {
	given := param{name: name, value: s.copied(v, pos), pos: pos, source: s.source}
	if _, listed := v.(value.Array); listed && (name == "before" || name == "notify") {
		given.chained = &operandSet{}
	}
	return given
}

func isRelationship(name string) bool {
	return name == "require" || name == "before" || name == "notify" || name == "subscribe"
}

func isMetaparameter(name string) bool { return isRelationship(name) || graph.IsMetaparameter(name) }

func findParam(params []param, name string) *param {
	for i := range params {
		if params[i].name == name {
			return &params[i]
		}
	}
	return nil
}

// extended returns p with more values at its end, all flattened.
func (p param) extended(more value.Value) param {
	items, _ := p.value.(value.Array)
	if !p.flat {
		items = value.Flatten(p.value)
	}
	added := value.Flatten(more)
	if len(items)+len(added) > cap(items) {
		value.ReserveItems(len(items) + len(added))
	}
	items = append(items, added...)
	p.value, p.flat, p.chained = items, true, nil
	return p
}

func (r *resource) get(name string) value.Value {
	if name == "title" {
		return value.String(r.ref.Title)
	}
	if p := findParam(r.params, name); p != nil {
		return p.value
	}
	return nil
}

func (p *pass) set(r *resource, given param) {
	items, _ := given.value.(value.Array)
	p.spend(paramBytes+itemBytes*len(items), given.pos)
	if given.name == "tag" {
		p.addTags(r, given.value, given.pos)
	}
	if current := findParam(r.params, given.name); current != nil {
		*current = given
	} else {
		r.params = append(r.params, given)
	}
}

// relate adds to one of the four relationship attributes.
func (p *pass) relate(r *resource, attribute string, target value.Value, pos syntax.Pos) {
	current := param{name: attribute, value: value.Array{}, pos: pos, source: r.source}
	if found := findParam(r.params, attribute); found != nil && found.value != nil {
		current = *found
	}
	p.set(r, current.extended(target))
}

// declarer is the class, node or instance whose code declared the resource.
func (r *resource) declarer() *resource {
	if r.scope == nil {
		return nil
	}
	return r.scope.resource
}

func (r *resource) accepts(name string) bool {
	return acceptsAttribute(r.schema, r.definition, name)
}

// acceptsAttribute takes the definition of a type that has no schema.
func acceptsAttribute(schema *graph.Schema, defined *definition, name string) bool {
	if schema != nil {
		return schema.Accepts(name)
	}
	return name == "name" || defined.parameter(name) != nil || isMetaparameter(name)
}

func (d *definition) parameter(name string) *syntax.Parameter {
	for _, parameter := range d.parameters {
		if parameter.Name == name {
			return parameter
		}
	}
	return nil
}

func (r *resource) attributeNames() []string {
	names := graph.Metaparameters()
	if r.schema != nil {
		for _, attribute := range r.schema.Attributes {
			names = append(names, attribute.Name)
		}
		return names
	}
	for _, parameter := range r.definition.parameters {
		names = append(names, parameter.Name)
	}
	return names
}

// newResource applies the scope's defaults, but leaves the resource out of the catalog. It keeps params.
func (s *scope) newResource(t *resourceType, title string, params []param, pos syntax.Pos) *resource {
	r := &resource{
		ref: graph.Ref{Type: t.name, Title: title}, resourceType: t, definition: t.defined,
		pos: pos, scope: s, source: s.source, params: params, cause: s.resource.cause,
	}
	if t == classType {
		r.ref = graph.NewRef("Class", title)
	}
	for _, fallback := range s.defaultsFor(t.name) {
		if findParam(r.params, fallback.name) == nil {
			r.params = append(r.params, fallback)
		}
	}
	s.spend(paramBytes*len(r.params)+len(title), pos)
	s.tagByType(r, pos)
	if isValidTag(title) {
		r.tags.addQualified(strings.ToLower(title))
	}
	return r
}

// tagByType gives a resource the tags of its tag attribute and its type.
func (s *scope) tagByType(r *resource, pos syntax.Pos) {
	if tags := findParam(r.params, "tag"); tags != nil {
		s.addTags(r, tags.value, pos)
	}
	r.tags.list = slices.Grow(r.tags.list, len(r.typeTags)+3)
	for _, tag := range r.typeTags {
		r.tags.add(tag)
	}
}

// add puts a resource in the catalog.
func (s *scope) add(r *resource) {
	s.step(r.pos)
	if len(s.resources) >= graph.MaxResources {
		s.exceed(r.pos, "the catalog is past the limit of %d resources", graph.MaxResources)
	}
	if r.resourceType != classType && r.get("stage") != nil {
		s.fail(r.pos, "only a class can have a stage; move %s into one", r.ref)
	}
	s.enlist(r)
	for _, export := range s.redundant[r.ref] {
		s.joinTags(r, export)
	}
	if r.resourceType != classType && r.ref.Type != "Stage" {
		s.resource.members = append(s.resource.members, r)
	}
	if r.defined != nil {
		s.unevaluated = append(s.unevaluated, r)
	}
}
