package value

import (
	"fmt"
	"slices"
)

// An objectType is a type defined with Object[{...}]. It holds only what it adds to its parent, which
// may still be waiting for its own definition if the two name each other.
type objectType struct {
	typeValue
	name   string
	parent Type        // as it was written
	base   *objectType // the parent, if that is an Object type

	parameters []*objectMember
	members    []*objectMember // the attributes, then the functions
	// equality names the attributes that == looks at. If it is nil, they all count.
	equality            Array
	equalityIgnoresType bool
	checks              Value
	annotations         *Hash

	// size is that of the definition, for a type that is built by code and not declared.
	size Size
	// attached holds the instances of an annotation type, by the value that each belongs to.
	attached map[Value]Value
}

// An objectMember is an attribute, a function or a type parameter.
type objectMember struct {
	owner              *objectType
	name               String
	kind               memberKind
	valueType          Type
	value              Value // of a constant, or the default
	hasValue           bool
	isFinal, overrides bool
	annotations        *Hash
}

// A memberKind is spelled as in a definition, but for the last two.
type memberKind string

const (
	constantKind       memberKind = "constant"
	derivedKind        memberKind = "derived"
	givenOrDerivedKind memberKind = "given_or_derived"
	referenceKind      memberKind = "reference"
	functionKind       memberKind = "function"
	parameterKind      memberKind = "type parameter"
)

func (m *objectMember) label() string {
	role := "attribute"
	if m.kind == functionKind || m.kind == parameterKind {
		role = string(m.kind)
	}
	return fmt.Sprintf("the %s %s[%s]", role, m.owner.label(), m.name)
}

func (t *objectType) label() string {
	if t.name == "" {
		return "Object"
	}
	return t.name
}

// String writes out the definition. Within another type, only the name stands.
func (t *objectType) String() string { return standaloneText(t) }

func (t *objectType) IsInstance(v Value) bool { return new(checker).fitsObject(t, v) }

func (c *checker) fitsObject(t *objectType, v Value) bool {
	if object, ok := v.(*Object); ok {
		return c.inherits(object.class, t)
	}
	_, isDeferred := v.(Deferred)
	return isDeferred && t == deferredType
}

// inherits reports whether t is the ancestor, or comes from it.
func (c *checker) inherits(t, ancestor *objectType) bool {
	for ; t != nil; t = t.base {
		if t != ancestor && t.name == ancestor.name {
			c.spend(stepsPerLookup * (t.size.Items + len(t.members)))
		}
		if c.spend(1); t.same(ancestor) {
			return true
		}
	}
	return false
}

func (t *objectType) same(other *objectType) bool {
	return t == other || t.name == other.name && Same(t.definition(), other.definition())
}

// lineage lists the type's ancestors, the oldest first, and then the type.
func (t *objectType) lineage() []*objectType {
	var types []*objectType
	for ; t != nil; t = t.base {
		types = append(types, t)
	}
	slices.Reverse(types)
	return types
}

// inherited gathers members over the lineage. One that overrides another takes its place.
func (t *objectType) inherited(own func(*objectType) []*objectMember) []*objectMember {
	var all []*objectMember
	places := map[String]int{}
	for _, ancestor := range t.lineage() {
		for _, m := range own(ancestor) {
			if i, ok := places[m.name]; ok {
				all[i] = m
			} else {
				places[m.name] = len(all)
				all = append(all, m)
			}
		}
	}
	return all
}

func (t *objectType) allMembers() []*objectMember {
	return t.inherited(func(t *objectType) []*objectMember { return t.members })
}

func (t *objectType) allParameters() []*objectMember {
	return t.inherited(func(t *objectType) []*objectMember { return t.parameters })
}

// settable lists the attributes that a new instance can be given.
func (t *objectType) settable() []*objectMember {
	return slices.DeleteFunc(t.allMembers(), func(m *objectMember) bool { return !m.isSettable() })
}

func (m *objectMember) isSettable() bool {
	return m.kind != constantKind && m.kind != derivedKind && m.kind != functionKind
}

// member finds an attribute or a function, inherited or not. A nil type has none.
func (t *objectType) member(name String) *objectMember {
	for ; t != nil; t = t.base {
		if m := named(t.members, name); m != nil {
			return m
		}
	}
	return nil
}

func named(members []*objectMember, name String) *objectMember {
	if i := slices.IndexFunc(members, func(m *objectMember) bool { return m.name == name }); i >= 0 {
		return members[i]
	}
	return nil
}

func (t *objectType) equalityNames() Array {
	var names Array
	for _, ancestor := range t.lineage() {
		names = append(names, ancestor.equality...)
		for _, m := range ancestor.members {
			if ancestor.equality == nil && m.isSettable() {
				names = append(names, m.name)
			}
		}
	}
	return names
}

// A narrowedObjectType is an Object type with values for its type parameters, such as Error['timeout'].
// Each is a pattern for the attribute of the same name.
type narrowedObjectType struct {
	typeValue
	base       *objectType
	parameters *Hash
}

// narrowed evaluates t[keys...]. The keys are in the parameters' order, or in one hash by name.
func (t *objectType) narrowed(keys Array) (Value, error) {
	declared := t.allParameters()
	if len(declared) == 0 {
		return nil, fmt.Errorf("the type %s takes no parameters", t.label())
	}
	given, isNamed := keys.at(0).(*Hash)
	if !isNamed || len(keys) > 1 || declared[0].valueType.IsInstance(given) {
		given = NewHash(len(keys))
		for i := range min(len(keys), len(declared)) {
			given.Set(declared[i].name, keys[i])
		}
	}
	for key, v := range given.All() {
		name, _ := key.(String)
		p := named(declared, name)
		if p == nil {
			return nil, fmt.Errorf("the type %s has no parameter %s", t.label(), shortened(key, 80))
		}
		if problem := Mismatch(p.valueType, v); problem != "" && v != (Default{}) {
			return nil, fmt.Errorf("%s %s", p.label(), problem)
		}
	}
	given = given.Filter(func(_, v Value) bool { return v != (Default{}) })
	if given.Len() == 0 {
		return nil, fmt.Errorf("the type %s needs a parameter other than default", t.label())
	}
	return &narrowedObjectType{base: t, parameters: given}, nil
}

func (t *narrowedObjectType) String() string          { return Describe(t) }
func (t *narrowedObjectType) IsInstance(v Value) bool { return new(checker).fitsNarrowed(t, v) }

// written lists the parameters as they are shown: in order if there are few, else by name.
func (t *narrowedObjectType) written() Array {
	declared := t.base.allParameters()
	if len(declared) > 2 {
		return Array{t.parameters}
	}
	var values Array
	for _, p := range declared {
		v, isGiven := t.parameters.Get(p.name)
		if !isGiven {
			v = Default{}
		}
		values = append(values, v)
	}
	if values[len(values)-1] == (Default{}) {
		values = values[:len(values)-1]
	}
	return values
}

func (c *checker) fitsNarrowed(t *narrowedObjectType, v Value) bool {
	object, ok := v.(*Object)
	return ok && c.inherits(object.class, t.base) && c.matchesByName(t.parameters, object.attributes, false)
}

// matchesByName reports whether offered has a match for each of the patterns. Where they are both the
// parameters of types, a narrower type matches too.
func (c *checker) matchesByName(patterns, offered *Hash, areParameters bool) bool {
	for name, pattern := range patterns.All() {
		v, found := offered.Get(name)
		if !found {
			return false
		}
		wanted, isType := pattern.(Type)
		given, isTypeToo := v.(Type)
		isNarrower := areParameters && isType && isTypeToo && c.accepts(wanted, given)
		if !isNarrower && !c.matchesAny(Array{pattern}, v) {
			return false
		}
	}
	return true
}

// asObjectType returns the Object type that t is or narrows, or nil.
func asObjectType(t Type) *objectType {
	if narrowed, ok := t.(*narrowedObjectType); ok {
		return narrowed.base
	}
	object, _ := t.(*objectType)
	return object
}
