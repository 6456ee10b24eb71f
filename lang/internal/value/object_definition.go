package value

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tautcm/taut/graph"
)

// A DeclaredType has its name before its definition, which can then refer to it.
type DeclaredType interface {
	Type
	// Define completes the type from the hash between its brackets. The declared name wins over one in the hash.
	Define(definition Value) error
}

// DeclareObject starts an Object type.
func DeclareObject(name string) DeclaredType { return &objectType{name: name} }

var (
	memberName     = regexp.MustCompile(`^[a-z_]\w*$`)
	qualifiedName  = regexp.MustCompile(`^[A-Z]\w*(?:::[A-Z]\w*)*$`)
	annotationType = &objectType{name: "Annotation"}
	annotationsMap = HashOf(compose(typeFamily, annotationType), HashOf(StringType, Any))

	specsByName = HashOf(StringType, plainTypes[notUndefFamily])
	objectShape = shapeOf(optionalKeys{
		"name": StringType, "parent": TypeType, "type_parameters": specsByName, "attributes": specsByName,
		"constants": HashOf(StringType, Any), "functions": specsByName, "equality": Variant(StringType, ArrayOf(StringType)),
		"equality_include_type": BooleanType, "checks": Any, "annotations": Optional(annotationsMap),
	})
	attributeShape = shapeOf(optionalKeys{
		"final": BooleanType, "override": BooleanType, "value": Any, "annotations": Optional(annotationsMap),
		"kind": Enum(string(constantKind), string(derivedKind), string(givenOrDerivedKind), string(referenceKind)),
	}, parameter{"type", TypeType})
	functionShape = shapeOf(optionalKeys{"final": BooleanType, "override": BooleanType, "annotations": Optional(annotationsMap)},
		parameter{"type", compose(typeFamily, plainTypes[callableFamily])})
)

// newObjectType evaluates Object[definition].
func newObjectType(keys Array) (Value, error) {
	if len(keys) != 1 {
		return nil, errors.New("an Object type takes one hash, which defines it")
	}
	t := &objectType{size: new(Ruler).Measure(keys[0])}
	if err := t.Define(keys[0]); err != nil {
		return nil, err
	}
	if t.definition().Len() == 0 {
		return ObjectType, nil
	}
	return t, nil
}

func (t *objectType) Define(given Value) error {
	if problem := Mismatch(objectShape, given); problem != "" {
		return fmt.Errorf("the definition of an Object type %s", problem)
	}
	definition, _ := given.(*Hash)
	if name, isNamed := definition.At("name").(String); isNamed {
		if !qualifiedName.MatchString(string(name)) {
			return fmt.Errorf("%s is not the name of a type, each part of which starts with a capital", shortened(name, 80))
		}
		if t.name == "" {
			t.name = string(name)
		}
	}
	t.checks = definition.At("checks")
	t.annotations, _ = definition.At("annotations").(*Hash)
	for _, read := range []func(*Hash) error{t.readParent, t.readParameters, t.readAttributes, t.readFunctions, t.readEquality} {
		if err := read(definition); err != nil {
			return err
		}
	}
	return nil
}

func (t *objectType) readParent(definition *Hash) error {
	parent, ok := definition.At("parent").(Type)
	if !ok {
		return nil
	}
	switch real := Underlying(parent).(type) {
	case *Alias:
		return fmt.Errorf("the Object type %s inherits from itself, through %s", t.label(), real.name)
	case *typeReference:
		return fmt.Errorf("the parent of %s is the %s", t.label(), real.problem())
	}
	base := asObjectType(Underlying(parent))
	switch ancestors := base.lineage(); {
	case slices.Contains(ancestors, t):
		return fmt.Errorf("the Object type %s inherits from itself", t.label())
	case len(ancestors) >= graph.MaxNesting:
		return errTooDeep
	}
	t.parent, t.base = parent, base
	return nil
}

func (t *objectType) readParameters(definition *Hash) error {
	specs, _ := definition.At("type_parameters").(*Hash)
	inherited := t.base.allParameters()
	for name, spec := range specs.All() {
		p := &objectMember{owner: t, name: name.(String), kind: parameterKind}
		if fields, ok := spec.(*Hash); ok {
			spec = fields.At("type")
			p.value, p.hasValue = fields.Get(String("value"))
		}
		valueType, ok := spec.(Type)
		if !ok {
			return fmt.Errorf("%s %s", p.label(), Mismatch(TypeType, spec))
		}
		if p.valueType = valueType; inFamily(valueType, optionalFamily) == nil {
			p.valueType = Optional(valueType)
		}
		if err := p.check(named(inherited, p.name)); err != nil {
			return err
		}
		t.parameters = append(t.parameters, p)
	}
	return nil
}

func (t *objectType) readAttributes(definition *Hash) error {
	specs, _ := definition.At("attributes").(*Hash)
	constants, _ := definition.At("constants").(*Hash)
	specs = specs.Clone()
	for name, v := range constants.All() {
		if specs.Has(name) {
			return fmt.Errorf("%s[%s] is defined as both a constant and an attribute", t.label(), name)
		}
		specs.Set(name, HashFrom(String("type"), constantType(v), String("value"), v,
			String("kind"), String(constantKind), String("override"), Bool(t.base.member(name.(String)) != nil)))
	}
	for name, spec := range specs.All() {
		if inFamily(spec, optionalFamily) != nil {
			spec = HashFrom(String("type"), spec, String("value"), nil)
		}
		if err := t.addMember(&objectMember{owner: t, name: name.(String)}, attributeShape, spec); err != nil {
			return err
		}
	}
	return nil
}

func constantType(v Value) Type { return Generalize(ReducedTypeOf(v)) }

func (t *objectType) readFunctions(definition *Hash) error {
	specs, _ := definition.At("functions").(*Hash)
	for name, spec := range specs.All() {
		m := &objectMember{owner: t, name: name.(String), kind: functionKind}
		if named(t.members, m.name) != nil {
			return fmt.Errorf("%s has the name of an attribute", m.label())
		}
		if err := t.addMember(m, functionShape, spec); err != nil {
			return err
		}
	}
	return nil
}

// addMember completes m from its spec, which is a type or a hash of the given shape.
func (t *objectType) addMember(m *objectMember, shape Type, spec Value) error {
	if _, isType := spec.(Type); isType {
		spec = HashFrom(String("type"), spec)
	}
	if problem := Mismatch(shape, spec); problem != "" {
		return fmt.Errorf("%s %s", m.label(), problem)
	}
	fields, _ := spec.(*Hash)
	if kind, ok := fields.At("kind").(String); ok {
		m.kind = memberKind(kind)
	}
	m.valueType, _ = fields.At("type").(Type)
	m.value, m.hasValue = fields.Get(String("value"))
	m.annotations, _ = fields.At("annotations").(*Hash)
	m.isFinal = Truthy(fields.At("final")) || m.kind == constantKind
	m.overrides = Truthy(fields.At("override"))
	if m.kind == constantKind && fields.At("final") == Bool(false) {
		return fmt.Errorf("%s is a constant, and so cannot say final => false", m.label())
	}
	t.members = append(t.members, m)
	return m.check(t.base.member(m.name))
}

// check fails if the member is unsound, by itself or in place of the inherited one, which may be nil.
func (m *objectMember) check(inherited *objectMember) error {
	var problem string
	switch {
	case !memberName.MatchString(string(m.name)) && (m.kind != functionKind || m.name != "[]"):
		problem = "must have a name of letters, digits and _ that starts in lower case"
	case m.name == "__ptype" || m.name == textField:
		problem = "has a reserved name"
	case m.hasValue && (m.kind == derivedKind || m.kind == givenOrDerivedKind):
		problem = "is derived, and so cannot have a value"
	case m.hasValue && m.value != (Default{}) && !m.valueType.IsInstance(m.value):
		problem = Mismatch(m.valueType, m.value)
	case m.kind == constantKind && !m.hasValue:
		problem = "is a constant, and so needs a value"
	case inherited == nil && m.overrides:
		problem = "says override => true, but nothing of that name is inherited"
	case inherited == nil:
	case (m.kind == functionKind) != (inherited.kind == functionKind):
		problem = "cannot override " + inherited.label()
	case inherited.isFinal && (m.kind != constantKind || inherited.kind != constantKind):
		problem = "cannot override " + inherited.label() + ", which is final"
	case !m.overrides:
		problem = "must say override => true to replace " + inherited.label()
	case !Assignable(inherited.valueType, m.valueType):
		problem = "has a type that does not fit that of " + inherited.label()
	}
	if problem == "" {
		return nil
	}
	return errors.New(m.label() + " " + problem)
}

func (t *objectType) readEquality(definition *Hash) error {
	t.equalityIgnoresType = definition.At("equality_include_type") == Bool(false)
	if definition.At("equality") == nil {
		return nil
	}
	t.equality = Flatten(definition.At("equality"))
	if t.equalityIgnoresType && len(t.equality) > 0 {
		return errors.New("equality_include_type => false cannot go with a list of attributes for equality")
	}
	inherited := SetOf(t.base.equalityNames())
	for _, name := range t.equality {
		switch m := t.member(name.(String)); {
		case m == nil:
			return fmt.Errorf("the equality of %s names %s, which is no attribute", t.label(), shortened(name, 80))
		case m.kind == functionKind || m.kind == constantKind:
			return fmt.Errorf("the equality of %s cannot name the %s %s", t.label(), m.kind, Describe(name))
		case inherited.Has(name):
			return fmt.Errorf("the equality of %s names %s, which that of its parent has already", t.label(), m.label())
		}
	}
	return nil
}

// definition gives the shortest hash that would define the type.
func (t *objectType) definition() *Hash {
	parameters, attributes, constants, functions := NewHash(0), NewHash(0), NewHash(0), NewHash(0)
	for _, p := range t.parameters {
		parameters.Set(p.name, p.spec())
	}
	for _, m := range t.members {
		switch {
		case m.kind == functionKind:
			functions.Set(m.name, m.spec())
		case m.kind == constantKind && Same(m.valueType, constantType(m.value)):
			constants.Set(m.name, m.value)
		default:
			attributes.Set(m.name, m.spec())
		}
	}
	definition := fieldsOf("annotations name parent type_parameters attributes constants functions",
		t.annotations, String(t.name), t.parent, parameters, attributes, constants, functions)
	definition = definition.Filter(func(_, v Value) bool { return !isEmptyHash(v) })
	if t.equality != nil {
		definition.Set(String("equality"), t.equality)
	}
	if t.checks != nil {
		definition.Set(String("checks"), t.checks)
	}
	return definition
}

func isEmptyHash(v Value) bool {
	h, ok := v.(*Hash)
	return ok && h.Len() == 0
}

// spec gives the member's type, or a hash if there is more to say.
func (m *objectMember) spec() Value {
	valueType, hasValue := m.valueType, m.hasValue
	if m.kind == parameterKind {
		valueType, hasValue = inFamily(valueType, optionalFamily).part(0), m.value != nil
	}
	fields := fieldsOf("type final override", valueType, Bool(m.isFinal && m.kind != constantKind), Bool(m.overrides))
	if m.annotations != nil {
		fields.Set(String("annotations"), m.annotations)
	}
	if m.kind != "" && m.kind != functionKind && m.kind != parameterKind {
		fields.Set(String("kind"), String(m.kind))
	}
	if hasValue {
		fields.Set(String("value"), m.value)
	}
	if fields.Len() == 1 {
		return valueType
	}
	return fields
}
