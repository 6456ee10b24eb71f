package eval

import (
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

func (p *pass) namedType(written string, pos syntax.Pos) value.Type {
	t := p.types[written]
	if t == nil {
		if t = p.findType(written, pos); t == nil {
			p.fail(pos, "unknown type %s%s", written, p.typeHint(written))
		}
		p.types[written] = t
	}
	return t
}

func (p *pass) findType(written string, pos syntax.Pos) value.Type {
	if t, ok := value.BuiltinType(written); ok {
		return t
	}
	name := strings.ToLower(written)
	if _, builtin := graph.Builtin(name); builtin || name == "node" {
		return value.Reference(name, "")
	}
	if alias := p.alias(name, pos); alias != nil {
		return alias
	}
	if p.findResourceType(name, pos) != nil {
		return value.Reference(name, "")
	}
	return nil
}

func (p *pass) alias(name string, pos syntax.Pos) value.Type {
	if known := p.aliases[name]; known != nil {
		return known
	}
	if p.aliasNodes[name] == nil {
		p.autoload("types", name, pos)
	}
	node := p.aliasNodes[name]
	if node == nil {
		return nil
	}
	alias := value.NewAlias(node.Name)
	p.aliases[name] = alias
	err := p.try(func() {
		p.within("the type "+node.Name, pos, func() { p.check(node.Pos, alias.Resolve(p.top.typeOf(node.Type))) })
	})
	if err != nil {
		// Types that were made meanwhile may hold the unresolved alias.
		clear(p.aliases)
		clear(p.types)
		clear(p.constantTypes)
		p.check(pos, err)
	}
	return alias
}

// parseType evaluates a type that is given as text. The text may be data, so it can call nothing.
func (s *scope) parseType(text string, pos syntax.Pos) value.Type {
	file, err := syntax.Parse("type", text)
	if err != nil || len(file.Body) != 1 || !isConstant(file.Body[0]) {
		s.fail(pos, "%s is not a type", value.Describe(value.String(text)))
	}
	var v value.Value
	if err := s.try(func() { v = s.eval(file.Body[0]) }); err != nil {
		if placed, ok := err.(*syntax.Error); ok && placed.Pos.File == file { //nolint:errorlint // try never wraps
			placed.Pos = pos
		}
		s.check(pos, err)
	}
	t, ok := v.(value.Type)
	if !ok {
		s.fail(pos, "%s is not a type", value.Describe(value.String(text)))
	}
	return t
}

func isConstant(node syntax.Node) bool {
	var parts []syntax.Node
	switch node := node.(type) {
	case *syntax.Index:
		parts = append(append(parts, node.Target), node.Keys...)
	case *syntax.Array:
		parts = node.Items
	case *syntax.Hash:
		for _, entry := range node.Entries {
			parts = append(parts, entry.Key, entry.Value)
		}
	case *syntax.Unary:
		parts = append(parts, node.Operand)
	case *syntax.TypeName, *syntax.String, *syntax.Name, *syntax.Integer, *syntax.Float, *syntax.Boolean,
		*syntax.Regexp, *syntax.Default, *syntax.Undef:
	default:
		return false
	}
	for _, part := range parts {
		if !isConstant(part) {
			return false
		}
	}
	return true
}
