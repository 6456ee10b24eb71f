package rubyhost

import (
	"errors"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// scopeNumber is how Ruby knows a scope. It is undef for none.
func (s *Session) scopeNumber(ctx call.Context) value.Value {
	scope, ok := ctx.(call.Scope)
	if !ok {
		return nil
	}
	s.noticePass(ctx)
	return s.scopes.number(scope.Key(), scope)
}

// scope finds the scope that a request is about. With no number that is the top scope.
func (s *Session) scope(number graph.Value) (call.Scope, error) {
	caller, ok := s.caller().(call.Scope)
	if !ok {
		return nil, errors.New("there is no scope here, since no Puppet code is running")
	}
	given, numbered := number.(graph.Int)
	if !numbered {
		return caller.Related(call.TopScope), nil
	}
	scope, err := s.scopes.find(value.Int(given))
	if err == nil && scope.Key() == caller.Key() {
		// It is the same scope, at the position of the call that is under way.
		return caller, nil
	}
	return scope, err
}

func (s *Session) serveVariables(name string, scope call.Scope, c *call.Call) (value.Value, error) {
	switch name {
	case "variables":
		return s.holding(scope, variables(scope, c.Array(0))), nil
	case "instance_variables":
		return s.holding(scope, s.withRespeltFacts(scope, c.Array(0))), nil
	case "scalar_variables":
		all := variables(scope, value.Strings(scope.VariableNames()))
		return s.holding(scope, all.Filter(func(_, v value.Value) bool { return isScalar(v) })), nil
	case "fact":
		return frozen{readFact(scope, c.Text(0), c.Args[1:])}, nil
	case "variable_names":
		return list(value.Strings(scope.VariableNames())), nil
	case "local_names":
		return list(value.Strings(scope.LocalNames())), nil
	case "has_variable":
		return value.Bool(scope.HasVariable(c.Text(0))), nil
	case "is_bound":
		return value.Bool(scope.IsBound(c.Text(0))), nil
	case "set_variable":
		return nil, scope.SetVariable(c.Text(0), c.Arg(1))
	case "with_variables":
		var result value.Value
		err := scope.WithVariables(c.Hash(0), func() (err error) {
			result, err = lambda(c.Arg(1)).Call()
			return err
		})
		return result, err
	}
	return nil, errOtherRequest
}

// readFact gives the whole fact, to code that uses only these keys of it, if there are any.
func readFact(scope call.Scope, name string, keys value.Array) (v value.Value) {
	if len(keys) == 0 {
		v, _ = scope.Fact(name)
	}
	for _, key := range keys {
		v, _ = scope.Fact(name)
		call.UsesOnly(scope, v, value.Array{key})
	}
	return v
}

func variables(scope call.Context, names value.Array) *value.Hash {
	found := value.NewHash(len(names))
	for _, name := range names {
		if v, ok := scope.Variable(value.ToString(name)); ok {
			found.Set(name, v)
		}
	}
	return found
}

// holding prepares variables for Ruby, with the facts among them frozen as Puppet's are.
func (s *Session) holding(scope call.Scope, found *value.Hash) value.Value {
	names := map[string]bool{}
	for name, v := range found.All() {
		if text := value.ToString(name); s.isFrozen(text, v) {
			names[text] = true
		}
	}
	return holder{entries: found, replace: scope.ReplaceVariable, frozen: names}
}

func (s *Session) isFrozen(name string, v value.Value) bool {
	name = strings.TrimPrefix(name, "::")
	if name == "facts" || name == "trusted" || name == "server_facts" {
		return true
	}
	identity, isCollection := call.IdentityOf(v)
	ofFact, _ := call.IdentityOf(s.Facts.At(name))
	return isCollection && identity == ofFact
}

func isScalar(v value.Value) bool {
	switch v.(type) {
	case nil, value.String, value.Int, value.Float, value.Bool:
		return true
	}
	return false
}

func (s *Session) serveScope(name string, scope call.Scope, c *call.Call) (value.Value, error) {
	switch name {
	case "related_scope":
		return s.scopeNumber(scope.Related(call.Relation(c.Text(0)))), nil
	case "class_scope":
		return s.scopeNumber(scope.ClassScope(c.Text(0))), nil
	case "container":
		return s.resourceHandle(scope.Resource()), nil
	case "defaults":
		return scope.Defaults(c.Text(0)), nil
	case "definition":
		definition, err := scope.Definition(c.Text(0))
		return describeDefinition(definition), err
	case "has_resource_type":
		found, err := scope.HasResourceType(c.Text(0))
		return value.Bool(found), err
	case "stack":
		var stack list
		for _, position := range scope.Stack() {
			stack = append(stack, list{value.String(position.File), value.Int(position.Line)})
		}
		return stack, nil
	case "node_name":
		return value.String(scope.NodeName()), nil
	case "node_classes":
		return frozen{call.Copy(scope.NodeClasses())}, nil
	case "node_variables":
		return frozen{call.Copy(scope.NodeVariables())}, nil
	}
	return nil, errOtherRequest
}

// describeDefinition gives the arguments of Definition.new in ruby/definitions.rb.
func describeDefinition(d *call.Definition) value.Value {
	if d == nil {
		return nil
	}
	return list{
		value.String(d.Kind), value.String(d.Name), value.String(d.Module), optional(d.Parent),
		optional(d.Position.File), value.Int(d.Position.Line),
	}
}
