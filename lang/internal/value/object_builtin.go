package value

import (
	"errors"
	"fmt"
)

var (
	errorPattern = Optional(compose(variantFamily, StringType, RegexpType,
		compose(typeFamily, plainTypes[enumFamily]), compose(typeFamily, plainTypes[patternFamily]),
		compose(typeFamily, plainTypes[notUndefFamily]), compose(typeFamily, UndefType)))
	errorType = builtinObject(&objectType{
		name: "Error",
		parameters: []*objectMember{
			{name: "kind", kind: parameterKind, valueType: errorPattern},
			{name: "issue_code", kind: parameterKind, valueType: errorPattern},
		},
		members: []*objectMember{
			{name: "msg", valueType: NonEmptyString},
			{name: "kind", valueType: Optional(NonEmptyString), hasValue: true},
			{name: "details", valueType: Optional(HashOf(NonEmptyString, DataType)), hasValue: true},
			{name: "issue_code", valueType: Optional(NonEmptyString), hasValue: true},
			{name: "message", kind: functionKind, valueType: compose(callableFamily,
				sized(tupleFamily, 0, plainTypes[unitFamily]), UndefType, NonEmptyString)},
		},
	})
	deferredType = builtinObject(&objectType{name: "Deferred", members: []*objectMember{
		{name: "name", valueType: patternOf(`\A[$]?[a-z][a-z0-9_]*(?:::[a-z][a-z0-9_]*)*\z`)},
		{name: "arguments", valueType: Optional(ArrayType), hasValue: true},
	}})
	pcoreType = &objectType{name: "Pcore"}
)

// Built-in Object types.
var (
	DeferredType Type = deferredType
	// AnnotationType is the parent of every type whose instances can be attached to a value.
	AnnotationType Type = annotationType
	// PcoreType stands for no annotation type in particular.
	PcoreType Type = pcoreType
)

func builtinObject(t *objectType) *objectType {
	for _, members := range [][]*objectMember{t.parameters, t.members} {
		for _, m := range members {
			m.owner = t
		}
	}
	return t
}

// An Annotation is the place where an instance of one annotation type is attached to one value.
type Annotation struct {
	class *objectType
	of    Value
}

// AnnotationOf finds that place. Puppet attaches annotations to the one object in memory, so the value
// must be of a kind that stays one object here too.
func AnnotationOf(annotation Type, v Value) (Annotation, error) {
	class := asObjectType(Underlying(annotation))
	if class == nil || class == annotationType {
		return Annotation{}, errors.New("the annotation's type must be an Object type whose parent is Annotation")
	}
	switch v.(type) {
	case *Object, *Hash, *objectType, *TypeSet, *Alias:
		return Annotation{class, v}, nil
	}
	return Annotation{}, fmt.Errorf("annotating %s is not supported, only an Object, a Hash or a named type", withArticle(KindOf(v)))
}

// declared gives the attributes that the definition of a type has for this annotation, or nil.
func (a Annotation) declared() Value {
	var annotations *Hash
	switch t := a.of.(type) {
	case *objectType:
		annotations = t.annotations
	case *TypeSet:
		annotations, _ = t.definition.At("annotations").(*Hash)
	}
	attributes, _ := annotations.Get(a.class)
	return attributes
}

// Get returns the annotation. If there is none yet, it attaches one with the attributes that create
// gives, unless those are undef.
func (a Annotation) Get(create func() (Value, error)) (Value, error) {
	if known := a.class.attached[a.of]; known != nil {
		return known, nil
	}
	if attributes := a.declared(); attributes != nil {
		return a.attach(attributes)
	}
	attributes, err := create()
	if attributes == nil || err != nil {
		return nil, err
	}
	return a.attach(attributes)
}

// Set replaces the annotation with one of these attributes. Given undef, it removes it and returns it.
func (a Annotation) Set(attributes Value) (Value, error) {
	if a.declared() != nil {
		return nil, fmt.Errorf("the %s annotation is part of the type's definition, and cannot be changed", a.class.label())
	}
	if attributes != nil {
		return a.attach(attributes)
	}
	removed := a.class.attached[a.of]
	delete(a.class.attached, a.of)
	return removed, nil
}

func (a Annotation) attach(attributes Value) (Value, error) {
	if problem := Mismatch(a.class.namedArguments(), attributes); problem != "" {
		return nil, fmt.Errorf("the %s annotation %s", a.class.label(), problem)
	}
	instance, err := a.class.instantiate(Array{attributes})
	if a.class.attached == nil {
		a.class.attached = map[Value]Value{}
	}
	a.class.attached[a.of] = instance
	return instance, err
}
