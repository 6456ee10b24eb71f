package eval

import (
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/syntax"
)

// A resourceType has a schema, or a definition, or neither if it is Class or Node.
type resourceType struct {
	name     string // as in a reference
	typeTags []string
	schema   *graph.Schema
	defined  *definition
}

var (
	classType = newResourceType("class")
	nodeType  = newResourceType("node")
)

func newResourceType(name string) *resourceType {
	var tags tagSet
	tags.addQualified(name)
	return &resourceType{name: graph.Capitalize(name), typeTags: tags.list}
}

// builtinType returns nil for any but Puppet's core types.
func builtinType(name string) *resourceType {
	if !graph.IsCoreType(name) {
		return nil
	}
	t := newResourceType(name)
	t.schema, _ = graph.Builtin(name)
	return t
}

func normalName(name string) string { return strings.ToLower(strings.TrimPrefix(name, "::")) }

// findResourceType takes a name in any case, and returns nil if there is no such type.
func (p *pass) findResourceType(written string, pos syntax.Pos) *resourceType {
	if t := p.resourceTypes[written]; t != nil {
		return t
	}
	name := normalName(written)
	t := p.resourceTypes[name]
	if t == nil {
		t = p.loadResourceType(name, pos)
	}
	p.resourceTypes[name], p.resourceTypes[written] = t, t
	return t
}

// loadResourceType searches in Puppet's order: its core types, the types that modules write in Ruby, and
// defined types. A native type whose module is not installed comes last, since Puppet would not have it.
func (p *pass) loadResourceType(name string, pos syntax.Pos) *resourceType {
	t := newResourceType(name)
	if !strings.Contains(name, ":") {
		var err error
		t.schema, err = p.RubyType(name)
		p.check(pos, err)
	}
	if t.schema != nil {
		return t
	}
	if definition := p.definition(name, pos); definition != nil && !definition.isClass {
		t.defined = definition
		return t
	}
	if schema, isNative := graph.Builtin(name); isNative {
		t.schema = schema
		return t
	}
	return nil
}

func (p *pass) needResourceType(name string, pos syntax.Pos) *resourceType {
	t := p.findResourceType(name, pos)
	if t == nil {
		name = normalName(name)
		if p.class(name, pos) != nil {
			p.fail(pos, "%s is a class, not a resource type; use include %[1]s, or class { '%[1]s': }", name)
		}
		p.fail(pos, "unknown resource type '%s'%s", name, p.resourceTypeHint(name))
	}
	return t
}
