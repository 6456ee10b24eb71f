package rubyhost

import (
	"fmt"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// resourceHandle gives the arguments of Resource.for in ruby/resource.rb, or undef for no resource.
func (s *Session) resourceHandle(r call.Resource) value.Value {
	if r == nil {
		return nil
	}
	ref := r.Reference()
	return list{s.resources.number(r, r), value.String(ref.Type), value.String(ref.Title)}
}

func (s *Session) serveCatalog(name string, scope call.Scope, c *call.Call) (value.Value, error) {
	switch name {
	case "classes":
		return list(value.Strings(scope.Classes())), nil
	case "add_class":
		scope.AddClass(c.Text(0))
		return nil, nil
	case "tags":
		return list(value.Strings(scope.CatalogTags())), nil
	case "tag_catalog":
		return nil, scope.TagCatalog(c.Array(0))
	case "resource":
		return s.resourceHandle(scope.FindResource(graph.NewRef(c.Text(0), c.Text(1)))), nil
	case "resources":
		var all list
		for _, r := range scope.AllResources() {
			all = append(all, s.resourceHandle(r))
		}
		return all, nil
	case "declare":
		r, err := scope.Declare(graph.NewRef(c.Text(0), c.Text(1)), c.Hash(2), value.Truthy(c.Arg(3)), value.Truthy(c.Arg(4)))
		return s.resourceHandle(r), err
	}
	name, aboutResource := strings.CutPrefix(name, "resource_")
	if !aboutResource {
		return nil, errOtherRequest
	}
	r, err := s.resources.find(value.Int(c.Int(0)))
	if err != nil {
		return nil, err
	}
	return s.serveResource(name, scope, r, &call.Call{Context: scope, Args: c.Args[1:]})
}

func (s *Session) serveResource(name string, scope call.Scope, r call.Resource, c *call.Call) (value.Value, error) {
	set := func(name string, v value.Value) error { return scope.SetParameter(r, name, v) }
	switch name {
	case "parameter":
		return holder{entries: value.HashFrom(c.Arg(0), r.Parameter(c.Text(0))), replace: set}, nil
	case "parameters":
		return holder{entries: r.Parameters(), replace: set}, nil
	case "title_attributes":
		return scope.TitleAttributes(r)
	case "state":
		state := r.State()
		return list{
			optional(state.Position.File), value.Int(state.Position.Line),
			value.Bool(state.Virtual), value.Bool(state.Exported), value.Bool(state.Evaluated),
			list(value.Strings(state.Tags)), describeDefinition(state.Definition),
		}, nil
	case "scope":
		return s.scopeNumber(scope.ScopeOf(r)), nil
	case "set":
		return nil, set(c.Text(0), c.Arg(1))
	case "delete":
		scope.DeleteParameter(r, c.Text(0))
		return nil, nil
	case "tag":
		return nil, scope.TagResource(r, c.Array(0))
	case "contain":
		member, err := s.resources.find(value.Int(c.Int(0)))
		if err == nil {
			scope.Contain(r, member)
		}
		return nil, err
	case "remove":
		if err := scope.Remove(r); err != nil {
			return nil, fmt.Errorf("catalog.remove_resource: %w: %w", errUnsupported, err)
		}
		return nil, nil
	}
	return nil, errOtherRequest
}
