package value

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// An Object is an instance of Error or of a type defined with Object[{...}].
type Object struct {
	class      *objectType
	attributes *Hash
}

type objectType struct {
	typeValue
	name       string
	parent     *objectType
	attributes []attribute // the inherited ones first
	equality   []string    // the attributes that == looks at; nil for all
	filters    Array       // in Error[kind, issue_code], the patterns for those two
}

type attribute struct {
	name       string
	valueType  Type
	fallback   Value
	isOptional bool
	isConstant bool
}

var (
	errorType = &objectType{name: "Error", attributes: []attribute{
		{name: "msg", valueType: NonEmptyString},
		{name: "kind", valueType: Optional(NonEmptyString), isOptional: true},
		{name: "details", valueType: Optional(HashOf(NonEmptyString, DataType)), isOptional: true},
		{name: "issue_code", valueType: Optional(NonEmptyString), isOptional: true},
	}}
	deferredType = &objectType{name: "Deferred", attributes: []attribute{
		{name: "name", valueType: StringType},
		{name: "arguments", valueType: Optional(ArrayType), isOptional: true},
	}}
	// DeferredType is Deferred.
	DeferredType Type = deferredType

	deferredName  = regexp.MustCompile(`^\$?[a-z][a-z0-9_]*(?:::[a-z][a-z0-9_]*)*$`)
	attributeName = regexp.MustCompile(`^[a-z_]\w*$`)
)

// NewError makes an instance of Error.
func NewError(message, kind, issueCode string, details *Hash) *Object {
	return &Object{errorType, HashFrom(String("msg"), String(message), String("kind"), String(kind),
		String("details"), details, String("issue_code"), String(issueCode))}
}

// Kind is the name of the object's type.
func (o *Object) Kind() string { return o.class.String() }

func (o *Object) String() string { return o.Kind() + "(" + Describe(o.Given()) + ")" }

// Attributes returns every attribute by name.
func (o *Object) Attributes() *Hash { return o.attributes }

// Given returns the attributes that it takes to make the object again.
func (o *Object) Given() *Hash {
	given := NewHash(o.attributes.Len())
	for _, a := range o.class.attributes {
		if v := o.attributes.At(a.name); !a.isOptional || !EqualExactly(v, a.fallback) {
			given.Set(String(a.name), v)
		}
	}
	return given
}

func (o *Object) identity() Array {
	if o.class.equality == nil {
		return o.attributes.Values()
	}
	return valuesAt(o.attributes, Strings(o.class.equality))
}

func (t *objectType) String() string {
	switch {
	case t.name == "":
		return "Object"
	case len(t.filters) > 0:
		return t.name + Describe(t.filters)
	}
	return t.name
}

func (t *objectType) IsInstance(v Value) bool {
	if object, ok := v.(*Object); ok {
		return t.includes(object.class.narrowedTo(object))
	}
	_, isDeferred := v.(Deferred)
	return isDeferred && t == deferredType
}

func (t *objectType) includes(other *objectType) bool {
	if len(t.filters) > 0 {
		offered := append(slices.Clip(other.filters), nil, nil)[:len(t.filters)]
		matched, _, _ := matchPairwise(offered, t.filters)
		return t.parent.includes(other) && (matched || Same(offered, t.filters))
	}
	for other != nil && other != t {
		other = other.parent
	}
	return other == t
}

func (t *objectType) narrowedTo(object *Object) *objectType {
	filters := Array{object.attributes.At("kind"), object.attributes.At("issue_code")}
	for len(filters) > 0 && filters[len(filters)-1] == nil {
		filters = filters[:len(filters)-1]
	}
	if narrowed, err := t.withFilters(filters); err == nil {
		return narrowed
	}
	return t
}

func (t *objectType) withFilters(keys Array) (*objectType, error) {
	if t != errorType {
		return nil, fmt.Errorf("the type %s takes no parameters", t)
	}
	if len(keys) == 0 || len(keys) > 2 {
		return nil, errors.New("the type Error takes a kind and perhaps an issue code")
	}
	return &objectType{name: t.name, parent: t, attributes: t.attributes, filters: keys}, nil
}

func (t *objectType) instantiate(args Array) (Value, error) {
	var required, optional []parameter
	attributes := NewHash(len(t.attributes))
	for _, a := range t.attributes {
		if attributes.Set(String(a.name), a.fallback); !a.isOptional {
			required = append(required, parameter{a.name, a.valueType})
		} else if !a.isConstant {
			optional = append(optional, parameter{a.name, a.valueType})
		}
	}
	parameters := slices.Concat(required, optional)
	given, err := bindByName(args, len(required), parameters)
	if err != nil {
		return nil, err
	}
	if t == deferredType {
		name := ToString(given.At("name"))
		if !deferredName.MatchString(name) {
			return nil, fmt.Errorf("%s is not the name of a function or a variable", quote(name))
		}
		arguments, _ := given.At("arguments").(Array)
		return Deferred{name, arguments}, nil
	}
	if len(t.filters) > 0 {
		t = t.parent
	}
	return &Object{t, attributes.Merge(given)}, nil
}

func defineObjectType(keys Array) (Value, error) {
	members := HashOf(StringType, Any)
	shape := Struct(nil, HashFrom(String("name"), StringType, String("parent"), TypeType, String("attributes"), members,
		String("constants"), members, String("functions"), members, String("equality"), Variant(StringType, ArrayOf(StringType)),
		String("equality_include_type"), BooleanType))
	definition, _ := keys[0].(*Hash)
	if problem := Mismatch(compose(tupleFamily, shape), keys); problem != "" {
		return nil, fmt.Errorf("the definition of an Object type %s", problem)
	}
	t := &objectType{name: ToString(definition.At("name"))}
	if parent, ok := definition.At("parent").(Type); ok {
		if t.parent, ok = Underlying(parent).(*objectType); !ok {
			return nil, fmt.Errorf("the parent %s is not an Object type", parent)
		}
		t.attributes, t.equality = slices.Clone(t.parent.attributes), t.parent.equality
	}
	attributes, _ := definition.At("attributes").(*Hash)
	constants, _ := definition.At("constants").(*Hash)
	attributes = attributes.Clone()
	for name, v := range constants.All() {
		attributes.Set(name, HashFrom(String("type"), Generalize(ReducedTypeOf(v)), String("value"), v,
			String("kind"), String("constant"), String("override"), Bool(t.attributeIndex(ToString(name)) >= 0)))
	}
	for name, spec := range attributes.All() {
		if err := t.addAttribute(ToString(name), spec); err != nil {
			return nil, fmt.Errorf("the attribute %s %w", Describe(name), err)
		}
	}
	if names := definition.At("equality"); names != nil {
		t.equality = append(append([]string{}, t.equality...), textsOf(Flatten(names))...)
	}
	return t, nil
}

func (t *objectType) attributeIndex(name string) int {
	return slices.IndexFunc(t.attributes, func(a attribute) bool { return a.name == name })
}

func (t *objectType) addAttribute(name string, spec Value) error {
	if valueType, ok := spec.(Type); ok {
		if spec = HashFrom(String("type"), valueType); inFamily(valueType, optionalFamily) != nil {
			spec = HashFrom(String("type"), valueType, String("value"), nil)
		}
	}
	shape := Struct(HashFrom(String("type"), TypeType), HashFrom(String("value"), Any, String("final"), BooleanType,
		String("override"), BooleanType, String("kind"), Enum("constant", "reference", "given_or_derived")))
	if problem := Mismatch(shape, spec); problem != "" {
		return errors.New(problem)
	}
	fields, _ := spec.(*Hash)
	a := attribute{name: name, isConstant: fields.At("kind") == String("constant")}
	a.valueType, _ = fields.At("type").(Type)
	a.fallback, a.isOptional = fields.Get(String("value"))
	inherited := t.attributeIndex(name)
	switch {
	case !attributeName.MatchString(name):
		return errors.New("must have a name of letters, digits and _ that starts in lower case")
	case a.isOptional && !a.valueType.IsInstance(a.fallback):
		return errors.New(Mismatch(a.valueType, a.fallback))
	case a.isConstant && !a.isOptional:
		return errors.New("is a constant, and so needs a value")
	case (inherited >= 0) != Truthy(fields.At("override")):
		return errors.New("must say override => true if it is inherited, and only then")
	case inherited < 0:
		t.attributes = append(t.attributes, a)
	case !Assignable(t.attributes[inherited].valueType, a.valueType):
		return errors.New("has a type that does not fit the inherited one")
	default:
		t.attributes[inherited] = a
	}
	return nil
}
