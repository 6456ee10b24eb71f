package eval

import (
	"fmt"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A data type that a module defines in Ruby is an ordinary Object type here. Only its constructor and its
// methods run in Ruby, on an instance that is rebuilt from the attributes.

// rubyDataType returns nil if no module defines the type in Ruby.
func (p *pass) rubyDataType(written string, pos syntax.Pos) value.Type {
	name := strings.ToLower(written)
	if known := p.aliases[name]; known != nil || p.RubyDataTypes == nil {
		return known
	}
	entries, found, err := p.RubyDataTypes.Interface(&site{p.top, pos}, name)
	p.check(pos, err)
	if !found {
		return nil
	}
	// The interface may name the type itself.
	alias := value.NewAlias(written)
	p.aliases[name] = alias
	var defined value.Type
	err = p.try(func() {
		defined = p.top.parseType(fmt.Sprintf("Object[{%s\n}]", entries), pos)
		p.check(pos, alias.Resolve(defined))
	})
	if err != nil {
		clear(p.aliases)
		clear(p.types)
		clear(p.constantTypes)
		p.check(pos, err)
	}
	p.aliases[name] = defined
	return defined
}

// isRubyObject reports whether v is an instance of a type that rubyDataType gave.
func (s *scope) isRubyObject(v value.Value, pos syntax.Pos) bool {
	object, ok := v.(*value.Object)
	if !ok || s.RubyDataTypes == nil {
		return false
	}
	_, found, err := s.RubyDataTypes.Interface(&site{s, pos}, strings.ToLower(object.Kind()))
	s.check(pos, err)
	return found
}

// initializedInRuby passes on what new() gave, after its Ruby class, if it has one, has seen it.
func (s *scope) initializedInRuby(v value.Value, pos syntax.Pos) value.Value {
	if !s.isRubyObject(v, pos) {
		return v
	}
	v, err := s.RubyDataTypes.Initialize(&site{s, pos}, v)
	s.check(pos, err)
	return v
}

// callRubyMethod is false unless the first argument's type is defined in Ruby and has the method.
func (s *scope) callRubyMethod(name string, args value.Array, block call.Lambda, pos syntax.Pos) (value.Value, bool) {
	if !s.isRubyObject(args[0], pos) {
		return nil, false
	}
	v, known, err := s.RubyDataTypes.CallMethod(&call.Call{Context: &site{s, pos}, Args: args[1:], Block: block}, args[0], name)
	s.check(pos, err)
	return s.bounded(v, pos), known
}
