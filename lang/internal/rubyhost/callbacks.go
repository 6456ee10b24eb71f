package rubyhost

import (
	"errors"
	"fmt"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// A Scope is what Ruby code can see of the compile. The evaluator's call.Context is one.
type Scope interface {
	call.Context
	// Global is the top scope, with the same position.
	Global() call.Context
	// VariableNames lists the unqualified names that are visible, facts aside.
	VariableNames() []string
	// Fact reads one fact without running every custom one.
	Fact(name string) (v value.Value, found bool)
	SetVariable(name string, v value.Value) error
	// ReplaceVariable gives the variable that Variable finds another value, as it does the parameter of that
	// name of the class or defined type that holds it.
	ReplaceVariable(name string, v value.Value)
	// Defaults returns the resource defaults that are in force for a type.
	Defaults(typeName string) *value.Hash
	Classes() []string
	CatalogTags() []string
	Resources() []graph.Ref
	ResourceTags(ref graph.Ref) []string
	HasFunction(name string) bool
	// ResolveTypeWith is ResolveType with more aliases in sight.
	ResolveTypeWith(source string, aliases map[string]value.Type) (value.Type, error)
}

// serve answers a request that Ruby makes while it works on one of ours.
func (s *Session) serve(name string, scopeNumber graph.Value, wireArgs graph.Array) (value.Value, error) {
	args, err := s.arrayFromWire(wireArgs)
	if err != nil {
		return nil, err
	}
	c := &call.Call{Args: args}
	switch name {
	case "source":
		s.noteLoaded(c.Text(0))
		text, err := s.files.Read(c.Text(0))
		return value.String(text), err
	case "template":
		t, err := s.templateFile(c.Arg(0))
		return value.Array{t.path, t.key}, err
	case "template_text":
		text, err := s.files.Read(c.Text(0))
		return value.String(source.TrimBOM(text)), err
	case "legacy_function":
		if err := s.indexFunctions(); err != nil || s.legacyFiles[c.Text(0)] == "" {
			return nil, err
		}
		return value.String(s.legacyFiles[c.Text(0)]), nil
	case "gathered_fact":
		return s.gatheredFact(c.Text(0))
	case "fact_files":
		paths, err := s.filesOfFact(c.Text(0), func(*factFile) bool { return true })
		return value.Strings(paths), err
	}
	scope, err := s.scope(scopeNumber)
	if err != nil {
		return nil, err
	}
	c.Context = scope
	return s.serveInScope(name, scope, c)
}

func (s *Session) scope(number graph.Value) (Scope, error) {
	var found call.Context
	if i, numbered := number.(graph.Int); numbered && int(i) < len(s.callers) {
		found = s.callers[i]
	} else if caller, ok := s.caller().(Scope); ok && !numbered {
		found = caller.Global()
	}
	if scope, ok := found.(Scope); ok {
		return scope, nil
	}
	return nil, errors.New("a scope can be used only during the call that it was given to")
}

func (s *Session) serveInScope(name string, scope Scope, c *call.Call) (value.Value, error) {
	switch name {
	case "variables":
		return variables(scope, c.Array(0)), nil
	case "instance_variables":
		return s.withRespeltFacts(scope, c.Array(0)), nil
	case "scalar_variables":
		return variables(scope, value.Strings(scope.VariableNames())).Filter(func(_, v value.Value) bool { return isScalar(v) }), nil
	case "fact":
		v, _ := scope.Fact(c.Text(0))
		return v, nil
	case "variable_names":
		return value.Strings(scope.VariableNames()), nil
	case "set_variable":
		return nil, scope.SetVariable(c.Text(0), c.Arg(1))
	case "replace_variable":
		scope.ReplaceVariable(c.Text(0), c.Arg(1))
		return nil, nil
	case "invoke":
		return scope.Invoke(c.Text(0), c.Array(1), lambda(c.Arg(2)))
	case "has_function":
		return value.Bool(scope.HasFunction(c.Text(0))), nil
	case "block":
		if number := int(c.Int(0)); number < len(s.shared) && lambda(s.shared[number]) != nil {
			return lambda(s.shared[number]).Call(c.Array(1)...)
		}
	case "dispatch":
		return chooseSignature(scope, c.Array(0), c.Hash(1), c.Array(2), value.Truthy(c.Arg(3)))
	case "check_result":
		return nil, checkResult(scope, c.Text(0), c.Hash(1), c.Arg(2))
	case "lookup_context":
		if lookup, ok := c.Arg(0).(lookupContext); ok {
			v, _, err := lookup.CallMethod(&call.Call{Context: scope, Args: c.Array(2), Block: lambda(c.Arg(3))}, c.Text(1))
			return v, err
		}
	case "defaults":
		return scope.Defaults(c.Text(0)), nil
	case "classes":
		return value.Strings(scope.Classes()), nil
	case "tags":
		return value.Strings(scope.CatalogTags()), nil
	case "container":
		return describeResource(scope, scope.Container()), nil
	case "resource":
		return describeResource(scope, graph.NewRef(c.Text(0), c.Text(1))), nil
	case "resources":
		all := value.Array{}
		for _, ref := range scope.Resources() {
			all = append(all, describeResource(scope, ref))
		}
		return all, nil
	}
	return nil, fmt.Errorf("the compiler cannot serve Ruby's request %q here", name)
}

func lambda(v value.Value) call.Lambda {
	block, _ := v.(call.Lambda)
	return block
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

func isScalar(v value.Value) bool {
	switch v.(type) {
	case nil, value.String, value.Int, value.Float, value.Bool:
		return true
	}
	return false
}

func describeResource(scope Scope, ref graph.Ref) value.Value {
	parameters, declared := scope.Parameters(ref)
	if !declared {
		return nil
	}
	return value.Array{value.String(ref.Type), value.String(ref.Title), parameters, value.Strings(scope.ResourceTags(ref))}
}
