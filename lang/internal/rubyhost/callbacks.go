package rubyhost

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// errUnsupported marks what Puppet would do and taut cannot. Ruby code cannot rescue it as a StandardError.
var errUnsupported = errors.New("taut does not support this")

// serve answers a request that Ruby makes while it works on one of ours.
func (s *Session) serve(name string, scopeNumber graph.Value, wireArgs graph.Array) (value.Value, error) {
	args, err := s.itemsFromWire(wireArgs)
	if err != nil {
		return nil, err
	}
	// A few collections that hold each other many times are short on the wire, but large when read.
	if err := s.ruler.Measure(args).Check(); err != nil {
		return nil, err
	}
	c := &call.Call{Args: args}
	switch name {
	case "changed":
		return nil, s.applyChanges(args)
	case "settings":
		return frozen{call.Copy(s.Settings)}, nil
	case "source":
		return s.source(c.Text(0))
	case "template":
		t, err := s.templateFile(c.Arg(0))
		return list{t.path, t.key}, err
	case "template_text":
		text, err := s.env.FilesFor(c.Text(0)).Read(c.Text(0))
		return value.String(source.TrimBOM(text)), err
	case "legacy_function":
		path, err := s.legacyFile(c.Text(0))
		return optional(path), err
	case "gathered_fact":
		return s.gatheredFact(c.Text(0))
	case "fact_files":
		paths, err := s.filesOfFact(c.Text(0), func(*factFile) bool { return true })
		return list(value.Strings(paths)), err
	}
	scope, err := s.scope(scopeNumber)
	if err != nil {
		return nil, err
	}
	c.Context = scope
	for _, server := range []scopedServer{s.serveVariables, s.serveCalls, s.serveScope, s.serveCatalog} {
		if answer, err := server(name, scope, c); !errors.Is(err, errOtherRequest) {
			return answer, err
		}
	}
	return nil, fmt.Errorf("the compiler cannot serve Ruby's request %q here", name)
}

// source gives the text of a file that Ruby is about to run.
func (s *Session) source(path string) (value.Value, error) {
	s.noteLoaded(path)
	if strings.Contains(path, "/"+factFolder+"/") || strings.Contains(path, "/puppet/datatypes/") {
		// Ruby only looks through the text of these, and then loads the file.
		if s.noteRequired(path); s.mixed != nil {
			return nil, s.mixed
		}
	}
	text, err := s.env.FilesFor(path).Read(path)
	return value.String(text), err
}

// A scopedServer answers one group of requests, and returns errOtherRequest for the rest.
type scopedServer func(name string, scope call.Scope, c *call.Call) (value.Value, error)

var errOtherRequest = errors.New("the request belongs to another group")

func (s *Session) serveCalls(name string, scope call.Scope, c *call.Call) (value.Value, error) {
	switch name {
	case "invoke":
		return scope.Invoke(c.Text(0), c.Array(1), lambda(c.Arg(2)))
	case "has_function":
		return value.Bool(scope.HasFunction(c.Text(0))), nil
	case "block":
		if block := lambda(c.Arg(0)); block != nil {
			return block.Call(c.Array(1)...)
		}
	case "dispatch":
		return s.chooseSignature(scope, c.Text(0), c.Array(1), lambda(c.Arg(2)))
	case "check_result":
		return nil, s.checkResult(scope, c.Text(0), int(c.Int(1)), c.Arg(2))
	case "lookup_context":
		if lookup, ok := c.Arg(0).(lookupContext); ok {
			v, _, err := lookup.CallMethod(&call.Call{Context: scope, Args: c.Array(2), Block: lambda(c.Arg(3))}, c.Text(1))
			return v, err
		}
	}
	return nil, errOtherRequest
}

func lambda(v value.Value) call.Lambda {
	if wrapped, ok := v.(goBlock); ok {
		return wrapped.Lambda
	}
	block, _ := v.(call.Lambda)
	return block
}

// optional is undef for an empty text.
func optional(text string) value.Value {
	if text == "" {
		return nil
	}
	return value.String(text)
}

// A numbering gives Ruby a number for each scope or resource. No number is used twice in a compile.
type numbering[T any] struct {
	numbers map[any]value.Int
	things  map[value.Int]T
	last    value.Int
}

func (n *numbering[T]) number(key any, thing T) value.Int {
	if n.numbers == nil {
		n.numbers, n.things = map[any]value.Int{}, map[value.Int]T{}
	}
	number, known := n.numbers[key]
	if !known {
		n.last++
		number = n.last
		n.numbers[key] = number
	}
	n.things[number] = thing
	return number
}

func (n *numbering[T]) find(number value.Int) (T, error) {
	thing, known := n.things[number]
	if !known {
		return thing, errors.New("a scope or resource that Ruby code kept from an earlier compile is no longer valid")
	}
	return thing, nil
}

func (n *numbering[T]) forget() {
	n.numbers, n.things = nil, nil
}
