package value

import (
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
}

// NewAlias starts an alias, so that its definition can refer to it. Resolve completes it.
func NewAlias(name string) *Alias { return &Alias{name: name} }

// Resolve gives the alias its meaning.
func (a *Alias) Resolve(target Type) error {
	if object, ok := target.(*objectType); ok && object.name == "" {
		object.name = a.name
	}
	seen := map[*Alias]bool{}
	isGrounded := a.reachesRealType(target, seen)
	if !isGrounded && seen[a] {
		return fmt.Errorf("the type alias %s is defined only in terms of itself", a.name)
	}
	a.target, a.isCircular = target, seen[a]
	return nil
}

// reachesRealType follows aliases and wrappers from t, noting in seen each alias on the way.
func (a *Alias) reachesRealType(t Type, seen map[*Alias]bool) bool {
	switch t := t.(type) {
	case *Alias:
		if seen[t] {
			return false
		}
		seen[t] = true
		return t != a && (t.target == nil || a.reachesRealType(t.target, seen))
	case *dataType:
		if slices.Contains([]family{variantFamily, optionalFamily, notUndefFamily, initFamily}, t.family) {
			found := t.family != variantFamily
			for _, part := range t.parts {
				found = a.reachesRealType(part, seen) || found
			}
			return found
		}
	}
	return true
}

// String spells the alias out, as in "Port = Integer[1, 65535]". Within another type it is only named.
func (a *Alias) String() string { return writeType(a, []*Alias{}) }

// IsInstance tests v against the aliased type.
func (a *Alias) IsInstance(v Value) bool { return new(checker).fits(a, v, nil) }

// Underlying follows aliases to the type that they stand for.
func Underlying(t Type) Type {
	for {
		alias, ok := t.(*Alias)
		if !ok || alias.target == nil {
			return t
		}
		t = alias.target
	}
}
