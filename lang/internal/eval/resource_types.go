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

func builtinType(name string) *resourceType {
	schema, ok := graph.Builtin(name)
	if !ok {
		return nil
	}
	t := newResourceType(schema.Name)
	t.schema = schema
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

func (p *pass) loadResourceType(name string, pos syntax.Pos) *resourceType {
	if t := builtinType(name); t != nil {
		return t
	}
	t := newResourceType(name)
	if !strings.Contains(name, ":") {
		var err error
		t.schema, err = p.RubyType(name)
		p.check(pos, err)
	}
	if t.schema == nil {
		if t.defined = p.definition(name, pos); t.defined == nil || t.defined.isClass {
			return nil
		}
	}
	return t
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
