package value

import (
	"slices"
	"strings"
)

const textField = "__pvalue"

// A foreign value came from a catalog or from Ruby in a form that is only carried along.
type foreign struct {
	name   string
	fields *Hash
}

func (f foreign) Kind() string   { return f.name }
func (f foreign) String() string { return f.name + "(" + Describe(f.fields) + ")" }

// serialized gives the type name and the fields that a value has in a catalog's JSON.
func serialized(v Value) (name string, fields *Hash) {
	switch v := v.(type) {
	case Default:
		return v.Kind(), nil
	case foreign:
		return v.name, v.fields
	case *Object:
		return v.Kind(), v.arguments()
	case SemVerRange:
		return v.Kind(), HashFrom(String(textField), String(v.Source()))
	case *Regexp:
		return v.Kind(), HashFrom(String(textField), String(v.Source()))
	case *dataType:
		return "Pcore::" + familyNames[v.family] + "Type", v.fields()
	case *Alias:
		return "Pcore::TypeAliasType", fieldsOf("name type_expr", String(v.name), String(Describe(Underlying(v))))
	case ResourceType:
		return "Pcore::ResourceType", fieldsOf("type_name", String(v.TypeName))
	case ClassType:
		return "Pcore::ClassType", nil
	case Type:
		return "Pcore::TypeReferenceType", fieldsOf("type_string", String(Describe(v)))
	}
	return v.Kind(), HashFrom(String(textField), String(ToString(v)))
}

// fieldsOf pairs values with the space-separated names, leaving out those that say nothing.
func fieldsOf(names string, values ...Value) *Hash {
	fields := NewHash(len(values))
	for i, name := range strings.Fields(names) {
		if v := Array(values).at(i); Truthy(v) && v != String("") {
			fields.Set(String(name), v)
		}
	}
	return fields
}

func (t *dataType) fields() *Hash {
	var size Value
	if t.limits.low != nil {
		size = &dataType{family: integerFamily, limits: t.limits}
	}
	parts := typeValues(t.parts)
	switch t.family {
	case integerFamily, floatFamily, timespanFamily, timestampFamily:
		if t.limits.high != nil {
			return HashFrom(String("from"), t.limits.low, String("to"), t.limits.high)
		}
		return fieldsOf("from", t.limits.low)
	case sensitiveFamily:
		return nil
	case stringFamily:
		return fieldsOf("size_type_or_value", append(slices.Clip(t.literals), size)...)
	case collectionFamily:
		return fieldsOf("size_type", size)
	case arrayFamily, hashFamily:
		names := map[family]string{arrayFamily: "size_type element_type", hashFamily: "size_type key_type value_type"}[t.family]
		return fieldsOf(names, append(Array{size}, parts...)...).Filter(func(_, v Value) bool { return v != Any })
	case tupleFamily, variantFamily:
		return fieldsOf("types size_type", parts, size)
	case enumFamily:
		return fieldsOf("values case_insensitive", t.literals, Bool(t.ignoreCase))
	case patternFamily:
		patterns := mapTypes(t.literals, TypeOf)
		return fieldsOf("patterns", typeValues(patterns))
	case regexpFamily:
		if re, ok := t.literals.at(0).(*Regexp); ok {
			return fieldsOf("pattern", String(re.Source()))
		}
	case semVerFamily:
		return fieldsOf("ranges", t.literals)
	case uriFamily:
		return fieldsOf("parameters", t.literals...)
	case structFamily:
		elements := make(Array, len(t.members))
		for i, m := range t.members {
			key := TypeOf(m.name)
			if m.isOptional() {
				key = Optional(key)
			}
			elements[i] = foreign{"Pcore::StructElement", fieldsOf("key_type value_type", key, m.value)}
		}
		return fieldsOf("elements", elements)
	case callableFamily:
		return fieldsOf("param_types block_type return_type", parts...).Filter(func(_, v Value) bool { return v != UndefType && v != Any })
	}
	return fieldsOf("type", parts...)
}

// deserialized is the reverse of serialized. What it cannot rebuild stays as it came.
func deserialized(name string, fields *Hash) Value {
	var rebuilt Value
	var err error
	switch t, _ := BuiltinType(name); name {
	case "Default":
		return Default{}
	case "Regexp", "SemVer", "SemVerRange", "Timespan", "Timestamp", "URI":
		rebuilt, err = New(t, Array{fields.At(textField)})
	case "Error":
		rebuilt, err = New(t, Array{fields})
	default:
		rebuilt, err = deserializedType(strings.TrimSuffix(strings.TrimPrefix(name, "Pcore::"), "Type"), fields)
	}
	if err != nil || rebuilt == nil {
		return foreign{name, fields}
	}
	return rebuilt
}

func deserializedType(name string, fields *Hash) (Value, error) {
	t, known := BuiltinType(name)
	if !known || fields.Len() == 0 {
		return t, nil
	}
	or := func(field string, usual Value) Value {
		if v := fields.At(field); v != nil {
			return v
		}
		return usual
	}
	var keys, sizes Array
	if size := inFamily(fields.At("size_type"), integerFamily); size != nil {
		sizes = size.limits.written()
	}
	switch name {
	case "Integer", "Float", "Timespan", "Timestamp":
		keys = Array{or("from", Default{}), or("to", Default{})}
	case "Array":
		keys = Array{or("element_type", Any)}
	case "Hash":
		keys = Array{or("key_type", Any), or("value_type", Any)}
	case "Struct":
		members := NewHash(0)
		elements, _ := allOfKind[foreign](Splat(fields.At("elements")))
		for _, element := range elements {
			members.Set(element.fields.At("key_type"), element.fields.At("value_type"))
		}
		keys = Array{members}
	default:
		if exact, ok := fields.At("size_type_or_value").(String); ok {
			return TypeOf(exact), nil
		}
		keys = fields.Without(String("size_type")).Values()
	}
	return Access(t, append(keys, sizes...))
}
