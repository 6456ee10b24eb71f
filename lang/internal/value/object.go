package value

import (
	"errors"
	"fmt"
	"slices"
)

// An Object is an instance of Error or of a type defined with Object[{...}].
type Object struct {
	class *objectType
	// attributes has every attribute that is not derived, the inherited ones first.
	attributes *Hash
}

// NewError makes an instance of Error.
func NewError(message, kind, issueCode string, details *Hash) *Object {
	return &Object{errorType, HashFrom(String("msg"), String(message), String("kind"), String(kind),
		String("details"), details, String("issue_code"), String(issueCode))}
}

// Kind is the name of the object's type.
func (o *Object) Kind() string { return o.class.label() }

func (o *Object) String() string { return Describe(o) }

// Children returns the attributes that tree_each goes through: those that the type does not inherit.
func (o *Object) Children(includeReferences bool) *Hash {
	children := NewHash(len(o.class.members))
	for _, m := range o.class.members {
		if v, ok := o.attributes.Get(m.name); ok && (includeReferences || m.kind != referenceKind) {
			children.Set(m.name, v)
		}
	}
	return children
}

// Given returns the attributes that it takes to make the object again.
func (o *Object) Given() *Hash {
	given := NewHash(o.attributes.Len())
	for _, m := range o.class.settable() {
		if v, _ := o.attributes.Get(m.name); !m.hasValue || !EqualExactly(v, m.value) {
			given.Set(m.name, v)
		}
	}
	return given
}

// arguments is Given as a catalog has it: in the constructor's order, less only the defaults at the end.
func (o *Object) arguments() *Hash {
	parameters, required := o.class.constructorParameters()
	given := o.Given()
	for len(parameters) > required && !given.Has(String(parameters[len(parameters)-1].name)) {
		parameters = parameters[:len(parameters)-1]
	}
	arguments := NewHash(len(parameters))
	for _, p := range parameters {
		arguments.Set(String(p.name), o.attributes.At(p.name))
	}
	return arguments
}

// identity lists the attributes that equality looks at.
func (o *Object) identity() Array { return valuesAt(o.attributes, o.class.equalityNames()) }

func (o *Object) same(v Value) bool {
	other, ok := v.(*Object)
	if !ok {
		return false
	}
	typeMatters := slices.ContainsFunc(o.class.lineage(), func(t *objectType) bool { return !t.equalityIgnoresType })
	if typeMatters && !o.class.same(other.class) {
		return false
	}
	return Same(o.identity(), valuesAt(other.attributes, o.class.equalityNames()))
}

// detailedType is the object's type, with the parameters that its attributes imply.
func (o *Object) detailedType() Type {
	parameters := NewHash(0)
	for _, p := range o.class.allParameters() {
		v, _ := o.attributes.Get(p.name)
		parameters.Set(p.name, v)
	}
	if parameters.Len() == 0 {
		return o.class
	}
	return &narrowedObjectType{base: o.class, parameters: parameters}
}

// CheckMember fails for a call of an object's member that cannot be made. Only Ruby code can give a
// body to a function or a derived attribute.
func CheckMember(receiver Value, name string, arguments int) error {
	object, ok := receiver.(*Object)
	if !ok {
		return nil
	}
	m := object.class.member(String(name))
	switch {
	case m == nil:
		return nil
	case m.kind == derivedKind, m.kind == functionKind && m.owner != errorType:
		return fmt.Errorf("no method is implemented for %s; only a data type written in Ruby can have one", m.label())
	case arguments > 0:
		return fmt.Errorf("%s takes no arguments", m.label())
	}
	return nil
}

// constructorParameters lists the attributes in the order of positional arguments: the required ones first.
func (t *objectType) constructorParameters() (parameters []parameter, required int) {
	var optional []parameter
	for _, m := range t.settable() {
		if m.hasValue {
			optional = append(optional, parameter{string(m.name), m.valueType})
		} else {
			parameters = append(parameters, parameter{string(m.name), m.valueType})
		}
	}
	return slices.Concat(parameters, optional), len(parameters)
}

// namedArguments is the Struct that the attributes can be given in. One that may be undef can be left out.
func (t *objectType) namedArguments() *dataType {
	shape := &dataType{family: structFamily}
	for _, m := range t.settable() {
		key := member{name: m.name, value: m.valueType}
		if m.hasValue {
			key.presence = optionalFamily
		}
		shape.members = append(shape.members, key)
	}
	return shape
}

func (t *objectType) instantiate(args Array) (Value, error) {
	parameters, required := t.constructorParameters()
	if t.name == "" && len(parameters) > 0 {
		return nil, errors.New("an Object type with attributes needs a name to have instances")
	}
	given, err := bindToShape(args, t.namedArguments(), required, parameters)
	if err != nil {
		return nil, err
	}
	if t == deferredType {
		arguments, _ := given.At("arguments").(Array)
		return Deferred{ToString(given.At("name")), arguments}, nil
	}
	attributes := NewHash(len(parameters))
	for _, m := range t.allMembers() {
		if m.kind != functionKind && m.kind != derivedKind {
			attributes.Set(m.name, m.value)
		}
	}
	return &Object{t, attributes.Merge(given)}, nil
}
