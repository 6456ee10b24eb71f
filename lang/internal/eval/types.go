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
	name := strings.ToLower(strings.TrimPrefix(written, "::"))
	if graph.IsCoreType(name) || name == "node" {
		return value.Reference(name, "")
	}
	if declared := p.declaredType(name, pos); declared != nil {
		return declared
	}
	if defined := p.rubyDataType(written, pos); defined != nil {
		return defined
	}
	if p.findResourceType(name, pos) != nil {
		return value.Reference(name, "")
	}
	return nil
}

// parseType evaluates a type that is given as text. The text may be data, so it can call nothing.
func (s *scope) parseType(text string, pos syntax.Pos) value.Type {
	return typeReader{pass: s.pass}.parse(text, pos)
}

// ResolveBuiltinType is ResolveType with none of the environment's types in sight.
func (at *site) ResolveBuiltinType(source string) (t value.Type, err error) {
	err = at.try(func() { t = typeReader{pass: at.pass, onlyBuiltins: true}.parse(source, at.pos) })
	return t, err
}

// A typeReader reads the definition of a type, or a type given as text. Unlike an expression, that
// holds only literals and types, and an unknown name in it is no error until a value fails to match.
type typeReader struct {
	*pass
	// set is the TypeSet that the definition is part of, or nil.
	set          *value.TypeSet
	onlyBuiltins bool
}

func (r typeReader) parse(text string, pos syntax.Pos) (t value.Type) {
	file, err := syntax.Parse("type", text)
	if err != nil || len(file.Body) != 1 {
		r.fail(pos, "%.200s is not a type", value.Describe(value.String(text)))
	}
	err = r.try(func() { t = r.readType(file.Body[0]) })
	if placed, ok := err.(*syntax.Error); ok && placed.Pos.File == file { //nolint:errorlint // try never wraps
		placed.Pos = pos
	}
	r.check(pos, err)
	return t
}

func (r typeReader) readType(node syntax.Node) value.Type {
	v := r.read(node)
	t, ok := v.(value.Type)
	if !ok {
		r.fail(node.Position(), "%.200s is not a type", value.Describe(v))
	}
	return t
}

func (r typeReader) read(node syntax.Node) value.Value {
	pos := node.Position()
	r.step(pos)
	if r.nesting++; r.nesting > maxNesting {
		r.exceed(pos, "the definitions of types nest deeper than the limit of %d levels", maxNesting)
	}
	v := r.readLiteral(node)
	r.nesting--
	return v
}

func (r typeReader) readLiteral(node syntax.Node) value.Value {
	switch node := node.(type) {
	case *syntax.TypeName:
		if t := r.find(node); t != nil {
			return t
		}
		return r.unknown(node, "")
	case *syntax.Index:
		if name, ok := node.Target.(*syntax.TypeName); ok {
			return r.readParameterized(name, node)
		}
	case *syntax.Array:
		return r.readList(node.Items)
	case *syntax.Hash:
		hash := value.NewHash(len(node.Entries))
		for _, entry := range node.Entries {
			hash.Set(r.read(entry.Key), r.read(entry.Value))
		}
		return hash
	case *syntax.Unary:
		if node.Op == syntax.Minus {
			negated, err := value.Negate(r.read(node.Operand))
			r.check(node.Pos, err)
			return negated
		}
	case *syntax.Heredoc:
		return r.read(node.Text)
	case *syntax.String, *syntax.Name, *syntax.Integer, *syntax.Float, *syntax.Boolean, *syntax.Regexp, *syntax.Default, *syntax.Undef:
		return r.top.eval(node)
	}
	r.fail(node.Position(), "this is not a type, nor a literal value that can stand in one")
	return nil
}

func (r typeReader) readList(nodes []syntax.Node) value.Array {
	items := make(value.Array, len(nodes))
	for i, node := range nodes {
		items[i] = r.read(node)
	}
	return items
}

func (r typeReader) readParameterized(name *syntax.TypeName, node *syntax.Index) value.Value {
	keys := r.readList(node.Keys)
	base := r.find(name)
	if base == nil {
		return r.unknown(name, value.Describe(keys))
	}
	if onlySizes := len(keys) == 2 && value.KindOf(keys[0]) != "Type"; onlySizes && base == value.ArrayType {
		keys = append(value.Array{value.DefaultType}, keys...) // in a definition, Puppet takes Array[1, 2] for this
	} else if onlySizes && base == value.HashType {
		keys = append(value.Array{value.DefaultType, value.DefaultType}, keys...)
	}
	t, err := value.Access(base, keys)
	r.check(node.Pos, err)
	return r.bounded(signed(t, r.moduleAt(node.Pos)), node.Pos)
}

func (r typeReader) unknown(name *syntax.TypeName, parameters string) value.Type {
	return value.UnknownType(name.Value+parameters, func() string { return r.typeHint(name.Value) })
}

// find returns nil for an unknown name. As in Puppet, a type outside the set hides one within it.
func (r typeReader) find(name *syntax.TypeName) value.Type {
	if _, isBuiltin := value.BuiltinType(name.Value); r.onlyBuiltins && !isBuiltin && !graph.IsCoreType(strings.ToLower(name.Value)) {
		return nil
	}
	if known := r.types[name.Value]; known != nil {
		return known
	}
	if t := r.findType(name.Value, name.Pos); t != nil || r.set == nil {
		return t
	}
	if fullName := r.set.FullName(name.Value); fullName != "" {
		return r.findType(fullName, name.Pos)
	}
	return nil
}
