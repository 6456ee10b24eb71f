package eval

import (
	"maps"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// This file and its neighbours site_variables.go and site_catalog.go serve Ruby code.
var _ call.Scope = (*site)(nil)

func (at *site) Key() any                 { return at.scope }
func (at *site) Resource() call.Resource  { return at.resource }
func (at *site) NodeName() string         { return at.Node.Name }
func (at *site) NodeClasses() *value.Hash { return at.Node.Classes }

func (at *site) in(s *scope) call.Scope {
	if s == nil {
		return nil
	}
	return &site{s, at.pos}
}

func (at *site) Related(relation call.Relation) call.Scope {
	switch relation {
	case call.TopScope:
		return at.in(at.top)
	case call.GlobalScope:
		return at.in(at.global)
	case call.ParentScope:
		return at.in(at.declarer)
	case call.InheritedScope:
		if at.source.parentName != "" {
			return at.in(at.outer)
		}
	case call.EnclosingScope:
		if at.declarer != nil {
			return at.in(at.declarer.global)
		}
	}
	return nil
}

func (at *site) ClassScope(name string) call.Scope {
	return at.in(at.classScopes[name])
}

func (at *site) Defaults(typeName string) *value.Hash {
	return hashOfParams(at.defaultsFor(typeName))
}

func (at *site) Stack() []graph.Position {
	stack := []graph.Position{at.Position()}
	for active := at.calls; active != nil; active = active.outer {
		stack = append(stack, active.pos.Locate())
	}
	return stack
}

func (at *site) HasFunction(name string) (found bool) {
	at.quietly(func() { found = at.function(name, at.pos) != nil })
	return found
}

func (at *site) Definition(name string) (described *call.Definition, err error) {
	err = at.try(func() {
		if name = normalName(name); name == "" || name == "settings" {
			described = at.classScopes[name].resource.State().Definition
		} else if d := at.definition(name, at.pos); d != nil && d.isClass {
			described = d.describe("hostclass")
		} else if d != nil {
			described = d.describe("definition")
		}
	})
	return described, err
}

func (d *definition) describe(kind string) *call.Definition {
	return &call.Definition{Kind: kind, Name: d.name, Module: d.module, Parent: d.parentName, Position: d.pos.Locate()}
}

func (at *site) HasResourceType(name string) (found bool, err error) {
	err = at.try(func() { found = at.findResourceType(name, at.pos) != nil })
	return found, err
}

// ResolveTypeWith is ResolveType with more aliases in reach, as a Ruby function's local types are.
func (at *site) ResolveTypeWith(source string, aliases map[string]value.Type) (value.Type, error) {
	if len(aliases) == 0 {
		return at.ResolveType(source)
	}
	outer := at.types
	at.types = maps.Clone(outer)
	maps.Copy(at.types, aliases)
	defer func() { at.types = outer }()
	return at.ResolveType(source)
}

// Parameters implements call.TypedLambda.
func (c *closure) Parameters() (names []string, types []value.Type, err error) {
	err = c.scope.try(func() {
		for _, parameter := range c.lambda.Parameters {
			names = append(names, parameter.Name)
			types = append(types, c.parameterType(parameter))
		}
	})
	return names, types, err
}

func (c *closure) parameterType(parameter *syntax.Parameter) value.Type {
	if parameter.Type == nil {
		return value.Any
	}
	return c.scope.typeOf(parameter.Type)
}

// IsJump implements call.Jump.
func (*jump) IsJump() {}
