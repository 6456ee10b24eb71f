package value

import (
	"cmp"
	"fmt"
	"slices"
)

// An Alias is a named type, made by the type statement.
type Alias struct {
	typeValue
	name   string
	target Type // nil while its definition is being evaluated
	// isCircular marks an alias that reaches itself with no collection in between, as in Variant[Self, Integer].
	isCircular bool
	isBuiltin  bool
	// real is the Underlying type. It is nil if that, or one of its choices, was unfinished when the alias was resolved.
	real Type
}

// NewAlias starts an alias, so that its definition can refer to it. Resolve completes it.
func NewAlias(name string) *Alias { return &Alias{name: name} }

// Resolve gives the alias its meaning.
func (a *Alias) Resolve(target Type) error {
	if object, ok := target.(*objectType); ok && object.name == "" {
		object.name = a.name
	}
	target = new(checker).normalize(target)
	search := groundSearch{alias: a, seen: map[*Alias]bool{}}
	isGrounded := search.reachesRealType(target)
	if !isGrounded && search.seen[a] {
		return fmt.Errorf("the type alias %s is defined only in terms of itself", a.name)
	}
	if choices := inFamily(target, variantFamily); choices != nil && search.seen[a] {
		target = Variant(slices.DeleteFunc(slices.Clone(choices.parts), func(choice Type) bool { return choice == a })...)
	}
	a.target, a.isCircular = target, search.seen[a]
	if !search.metUnfinished {
		a.real = Underlying(target)
	}
	return nil
}

// A groundSearch looks for a type other than itself that an alias stands for.
type groundSearch struct {
	budget
	alias         *Alias
	seen          map[*Alias]bool
	metUnfinished bool
}

// reachesRealType follows aliases and wrappers from t, noting each alias on the way.
func (s *groundSearch) reachesRealType(t Type) bool {
	s.descend()
	defer s.ascend()
	switch t := t.(type) {
	case *Alias:
		if t.real != nil {
			return true
		}
		if s.seen[t] {
			return false
		}
		s.seen[t] = true
		s.metUnfinished = s.metUnfinished || t.target == nil
		return t != s.alias && (t.target == nil || s.reachesRealType(t.target))
	case *dataType:
		if slices.Contains([]family{variantFamily, optionalFamily, notUndefFamily, initFamily}, t.family) {
			found := t.family != variantFamily
			for _, part := range t.parts {
				found = s.reachesRealType(part) || found
			}
			return found
		}
	}
	return true
}

// String spells the alias out, as in "Port = Integer[1, 65535]". Within another type it is only named.
func (a *Alias) String() string { return standaloneText(a) }

// IsInstance tests v against the aliased type.
func (a *Alias) IsInstance(v Value) bool { return new(checker).fits(a, v) }

// Underlying follows aliases to the type that they stand for.
func Underlying(t Type) Type {
	for {
		alias, ok := t.(*Alias)
		if !ok || alias.target == nil {
			return t
		}
		t = cmp.Or(alias.real, alias.target)
	}
}

// reachable lists t and the types that next leads to from there, following each alias once.
func reachable(t Type, next func(*dataType) []Type) []Type {
	found, seen := []Type{t}, map[Type]bool{t: true}
	for i := 0; i < len(found); i++ {
		var inner []Type
		switch t := found[i].(type) {
		case *Alias:
			inner = []Type{t.target}
		case *dataType:
			inner = next(t)
		}
		for _, part := range inner {
			if part != nil && !seen[part] {
				seen[part] = true
				found = append(found, part)
			}
		}
	}
	return found
}

// alternatives are the types that a union or a wrapper passes a value on to.
func (t *dataType) alternatives() []Type {
	if t.family == variantFamily || t.family == optionalFamily || t.family == notUndefFamily {
		return t.parts
	}
	return nil
}

// contents are all the types that t is made of.
func (t *dataType) contents() []Type {
	contents := slices.Clone(t.parts)
	for _, m := range t.members {
		contents = append(contents, m.value)
	}
	return contents
}

// A typeReference is a name that no type had when the definition that uses it was read. It has no
// instances, so a Variant or an Optional around it still takes the rest.
type typeReference struct {
	typeValue
	written string
	hint    func() string
}

// UnknownType stands for the type that was written so. The hint follows its name in messages.
func UnknownType(written string, hint func() string) Type {
	return &typeReference{written: written, hint: hint}
}

func (*typeReference) IsInstance(Value) bool { return false }
func (t *typeReference) String() string      { return "TypeReference[" + quote(t.written) + "]" }
func (t *typeReference) problem() string     { return "unknown type " + t.written + t.hint() }

// unknownWithin finds a typeReference in t.
func unknownWithin(t Type) (*typeReference, bool) {
	for _, part := range reachable(t, (*dataType).contents) {
		if reference, ok := part.(*typeReference); ok {
			return reference, true
		}
	}
	return nil, false
}
