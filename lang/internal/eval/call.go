package eval

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/plural"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// hasMethods is a value with methods of its own, such as a Hiera backend's context.
type hasMethods interface {
	CallMethod(c *call.Call, name string) (v value.Value, known bool, err error)
}

func (s *scope) callExpression(node *syntax.Call) value.Value {
	var block call.Lambda
	if node.Lambda != nil {
		block = &closure{s, s.frame, node.Lambda}
	}
	name, named := node.Callee.(*syntax.Name)
	if !named {
		return s.invoke("new", append(value.Array{s.eval(node.Callee)}, s.list(node.Arguments)...), block, node.Pos)
	}
	args := s.arguments(name.Value, node)
	if node.IsMethod && len(args) > 0 {
		if v, known := s.callRubyMethod(name.Value, args, block, node.Pos); known {
			return v
		}
		if receiver, ok := args[0].(hasMethods); ok {
			v, known, err := receiver.CallMethod(&call.Call{Context: &site{s, node.Pos}, Args: args[1:], Block: block}, name.Value)
			s.check(node.Pos, err)
			if known {
				return v
			}
		}
		s.check(node.Pos, value.CheckMember(args[0], name.Value, len(args)-1))
		if v, ok := value.Attribute(args[0], name.Value); ok && len(args) == 1 {
			return v
		}
	}
	return s.invoke(name.Value, args, block, node.Pos)
}

// arguments sees to it that dig and get read no more of the facts than their keys lead to.
func (s *scope) arguments(function string, node *syntax.Call) value.Array {
	if len(node.Arguments) < 2 || function != "dig" && function != "get" {
		return s.list(node.Arguments)
	}
	switch node.Arguments[0].(type) {
	case *syntax.Variable, *syntax.Index:
	default:
		return s.list(node.Arguments)
	}
	key, isLiteral := node.Arguments[1].(*syntax.String)
	if isFactsVariable(node.Arguments[0]) && isLiteral && key.Value != "" && !strings.ContainsAny(key.Value, `'"`) {
		name := key.Value
		if function == "get" {
			name, _, _ = strings.Cut(name, ".")
		}
		facts := s.onlyFact(value.String(name), node.Pos)
		read := s.takeFactRead()
		rest := s.list(node.Arguments[1:])
		if keys := keysOf(function, rest); len(keys) > 0 {
			read.Narrow(facts.At(name), keys[1:]...)
		}
		return append(value.Array{facts}, rest...)
	}
	changes := len(s.changes)
	data, read := s.evalMaybeFact(node.Arguments[0])
	rest := s.list(node.Arguments[1:])
	if read != nil {
		read.Narrow(data, keysOf(function, rest)...)
	}
	if len(s.changes) > changes {
		data = s.caughtUp(data, changes)
	}
	return append(value.Array{data}, rest...)
}

// plainKeys matches the start of a path for get, as far as it has no quotes or spaces.
var plainKeys = regexp.MustCompile(`\A(?:[^.'"\s]+(?:\.|\z))+`)

// keysOf gives the first keys that dig or get follows, given its arguments after the data.
func keysOf(function string, args value.Array) value.Array {
	if function == "dig" || len(args) == 0 {
		return args
	}
	dotted, _ := args[0].(value.String)
	return value.Strings(strings.FieldsFunc(plainKeys.FindString(string(dotted)), func(r rune) bool { return r == '.' }))
}

func (s *scope) invoke(name string, args value.Array, block call.Lambda, pos syntax.Pos) value.Value {
	s.step(pos)
	s.reads++
	function := s.function(name, pos)
	if function == nil {
		s.fail(pos, "unknown function '%s'%s", name, s.functionHint(name))
	}
	both := &struct {
		call call.Call
		site site
	}{call.Call{Args: args, Block: block}, site{s, pos}}
	both.call.Context = &both.site
	result, err := function(&both.call)
	if err != nil && name != "fail" {
		err = &functionError{name, err}
	}
	s.check(pos, err)
	if name == "new" {
		result = s.initializedInRuby(result, pos)
	}
	return s.bounded(result, pos)
}

type functionError struct {
	name string
	err  error
}

func (e *functionError) Error() string { return e.name + "(): " + e.err.Error() }
func (e *functionError) Unwrap() error { return e.err }

// A closure is a lambda and the variables around it.
type closure struct {
	scope  *scope
	frame  *frame
	lambda *syntax.Lambda
}

func (c *closure) Arity() (least, most int) { return arity(c.lambda.Parameters) }

func (c *closure) Call(args ...value.Value) (result value.Value, err error) {
	s := c.scope
	var mismatch error
	err = s.try(func() {
		s.step(c.lambda.Pos)
		s.inFrame(&frame{parent: c.frame}, func() {
			if mismatch = s.bindArguments(c.lambda.Parameters, args); mismatch == nil {
				result = s.untilJump(c.lambda.Body, false)
				mismatch = s.checkReturn(c.lambda, result)
			}
		})
	})
	if mismatch != nil {
		return nil, fmt.Errorf("the block at %s %w", c.lambda.Pos, mismatch)
	}
	return result, err
}

func prefixed(prefix string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s%w", prefix, err)
}

// puppetFunction makes a function that is written in Puppet callable. It runs in the top scope.
func puppetFunction(node *syntax.Function) call.Function {
	return inside(func(at *site, c *call.Call) (result value.Value) {
		if c.Block != nil {
			at.check(at.pos, errors.New(node.Name+"() takes no block"))
		}
		top := at.top
		top.inFrame(&frame{parent: &top.own, captures: value.Array{}}, func() {
			var mismatch error
			top.within(node.Name+"()", at.pos, func() {
				if mismatch = top.bindArguments(node.Parameters, c.Args); mismatch == nil {
					result, mismatch = top.functionBody(node)
				}
			})
			top.check(at.pos, prefixed(node.Name+"() ", mismatch))
		})
		return result
	})
}

// functionBody checks the result against the declared type. As in Puppet, what return() gives is not checked.
func (s *scope) functionBody(node *syntax.Function) (result value.Value, mismatch error) {
	err := s.try(func() { result = s.untilJump(node.Body, false) })
	if err == nil {
		return result, s.checkReturn(&node.Lambda, result)
	}
	if j, jumped := errors.AsType[*jump](err); jumped && j.function == "return" {
		return j.value, nil
	}
	panic(err)
}

func arity(parameters []*syntax.Parameter) (least, most int) {
	for _, parameter := range parameters {
		if parameter.TakesRest {
			return least, call.Unlimited
		}
		if most++; parameter.Default == nil {
			least = most
		}
	}
	return least, most
}

// bindArguments fills the current frame from arguments given by position.
func (s *scope) bindArguments(parameters []*syntax.Parameter, args value.Array) error {
	least, most := arity(parameters)
	if len(args) < least {
		return fmt.Errorf("needs at least %s, and was given %d", plural.Count(least, "argument"), len(args))
	}
	if len(args) > most {
		return fmt.Errorf("takes at most %s, and was given %d", plural.Count(most, "argument"), len(args))
	}
	s.frame.bindings = make([]binding, 0, len(parameters)+2)
	for i, parameter := range parameters {
		if i > 0 && parameter.Default == nil && !parameter.TakesRest && (parameters[i-1].Default != nil || parameters[i-1].TakesRest) {
			s.fail(parameter.Pos, "$%s follows an optional parameter, so it needs a default", parameter.Name)
		}
		var v value.Value
		switch {
		case parameter.TakesRest:
			rest := append(value.Array{}, args[min(i, len(args)):]...)
			if parameter.Default != nil && (len(rest) == 0 || len(rest) == 1 && rest[0] == nil) {
				rest = asArray(s.defaultValue(parameter, parameters))
			}
			v = rest
		case i < len(args):
			v = args[i]
		default:
			v = s.defaultValue(parameter, parameters)
		}
		if err := s.checkArgument(parameter, v); err != nil {
			return err
		}
		// A lambda may repeat a name, as in |$_, $_|. The last one counts.
		if earlier := slices.IndexFunc(s.frame.bindings, func(b binding) bool { return b.name == parameter.Name }); earlier >= 0 {
			s.frame.bindings[earlier].value = v
		} else {
			s.assign(parameter.Name, v, parameter.Pos)
		}
	}
	return nil
}

func (s *scope) defaultValue(parameter *syntax.Parameter, all []*syntax.Parameter) value.Value {
	f, captures := s.frame, s.frame.captures
	f.pending = all
	v := s.eval(parameter.Default)
	f.pending, f.captures = nil, captures
	return v
}

// checkArgument checks a value that is given by position.
func (s *scope) checkArgument(parameter *syntax.Parameter, v value.Value) error {
	if parameter.Type == nil {
		return nil
	}
	wanted := s.typeOf(parameter.Type)
	if parameter.TakesRest && !value.IsArrayType(wanted) {
		wanted = value.ArrayOf(wanted)
	}
	if mismatch := value.Mismatch(wanted, v); mismatch != "" {
		return fmt.Errorf("parameter '%s' %s", parameter.Name, mismatch)
	}
	return nil
}

func (s *scope) checkReturn(lambda *syntax.Lambda, result value.Value) error {
	if lambda.Returns == nil {
		return nil
	}
	if mismatch := value.Mismatch(s.typeOf(lambda.Returns), result); mismatch != "" {
		return errors.New("returned the wrong type: its declaration " + mismatch)
	}
	return nil
}

// typeOf evaluates a type expression, only once if it is constant.
func (s *scope) typeOf(node syntax.Node) value.Type {
	if known, ok := s.constantTypes[node]; ok {
		return known
	}
	reads := s.reads
	v := s.eval(node)
	t, ok := v.(value.Type)
	if !ok {
		s.fail(node.Position(), "expected a type, got %s", value.KindOf(v))
	}
	if reads == s.reads {
		s.constantTypes[node] = t
	}
	return t
}
