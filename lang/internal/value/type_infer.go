package value

import (
	"slices"

	"github.com/tautcm/taut/lang/internal/value/semver"
)

// TypeOf gives the most detailed type of v: a Tuple for an array, and a Struct for a hash of names.
func TypeOf(v Value) Type {
	switch v := v.(type) {
	case Array:
		if len(v) > 0 {
			return compose(tupleFamily, mapTypes(v, TypeOf)...)
		}
	case *Hash:
		if v.Len() > 0 {
			return detailedHashType(v)
		}
	case SemVer:
		return literalType(semVerFamily, SemVerRange{semver.Between(&v.Version, &v.Version, false)})
	}
	return ReducedTypeOf(v)
}

func detailedHashType(h *Hash) Type {
	if ArrayOf(NonEmptyString).IsInstance(h.Keys()) {
		types := NewHash(h.Len())
		for key, item := range h.All() {
			types.Set(key, TypeOf(item))
		}
		return Struct(types, nil)
	}
	return sized(hashFamily, h.Len(), Variant(mapTypes(h.Keys(), TypeOf)...), Variant(mapTypes(h.Values(), TypeOf)...))
}

// ReducedTypeOf describes a collection by one type that all of its elements share.
func ReducedTypeOf(v Value) Type { return new(checker).reducedTypeOf(v) }

func (c *checker) reducedTypeOf(v Value) Type {
	switch v := v.(type) {
	case nil:
		return UndefType
	case String:
		return literalType(stringFamily, v)
	case Bool:
		return literalType(booleanFamily, v)
	case *Regexp:
		return literalType(regexpFamily, v)
	case Int, Float, Timespan, Timestamp:
		return &dataType{family: family(slices.Index(familyNames[:], v.Kind())), limits: exactly(v)}
	case Array:
		return sized(arrayFamily, len(v), c.sharedType(v))
	case *Hash:
		return sized(hashFamily, v.Len(), c.sharedType(v.Keys()), c.sharedType(v.Values()))
	case Sensitive:
		return SensitiveOf(Generalize(c.reducedTypeOf(v.Value)))
	case Type:
		return compose(typeFamily, v)
	case URI:
		return uriTypeOf(v.distinctiveParts())
	case *Iterator:
		return compose(iteratorFamily, v.elementType())
	case *Object:
		return v.detailedType()
	case Deferred:
		return DeferredType
	}
	if f := slices.Index(familyNames[:], v.Kind()); f >= 0 {
		return plainTypes[f]
	}
	return hostType{kind: v.Kind()}
}

func sized(f family, size int, parts ...Type) Type {
	return &dataType{family: f, parts: parts, limits: exactly(Int(size))}
}

func mapTypes[T any](items []T, convert func(T) Type) []Type {
	const typeBytes = 200
	reserve(len(items) * typeBytes)
	types := make([]Type, len(items))
	for i, item := range items {
		types[i] = convert(item)
	}
	return types
}

func (c *checker) sharedType(items Array) Type {
	if texts, ok := allOfKind[String](items); ok && len(texts) > 1 && SetOf(items).Len() > 1 {
		return enumOf(textsOf(items)) // widening name by name would be quadratic
	}
	var shared Type = plainTypes[unitFamily]
	for _, item := range items {
		shared = c.widen(shared, c.reducedTypeOf(item))
	}
	return shared
}

func textsOf(items Array) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = ToString(item)
	}
	return texts
}

// widen finds a type for the instances of both a and b. As in Puppet, undef is passed over.
func (c *checker) widen(a, b Type) Type {
	switch {
	case a == UndefType, a == plainTypes[unitFamily]:
		return b
	case b == UndefType, c.accepts(a, b):
		return a
	case c.accepts(b, a):
		return b
	}
	if merged := c.widenAlike(a, b); merged != nil {
		return merged
	}
	for _, general := range []Type{NumericType, RegexpType, ScalarDataType, ScalarType, DataType, ClassType{}, ResourceType{}, RichDataType} {
		if c.accepts(general, a) && c.accepts(general, b) {
			return general
		}
	}
	return Any
}

func (c *checker) widenAlike(a, b Type) Type {
	if first, ok := a.(ResourceType); ok && c.accepts(ResourceType{TypeName: first.TypeName}, b) {
		return ResourceType{TypeName: first.TypeName}
	}
	x, isData := a.(*dataType)
	y, isDataToo := b.(*dataType)
	if !isData || !isDataToo {
		return nil
	}
	namesOnly := func(t *dataType) bool {
		return (t.family == stringFamily || t.family == enumFamily) && len(t.literals) > 0
	}
	if namesOnly(x) && namesOnly(y) {
		c.spend(len(x.literals) + len(y.literals))
		return enumOf(textsOf(slices.Concat(x.literals, y.literals)))
	}
	if x.family != y.family {
		return nil
	}
	switch x.family {
	case arrayFamily, typeFamily:
		return compose(x.family, c.widen(x.part(0), y.part(0)))
	case hashFamily:
		return HashOf(c.widen(x.part(0), y.part(0)), c.widen(x.part(1), y.part(1)))
	case integerFamily, floatFamily, stringFamily:
		return &dataType{family: x.family, limits: x.limits.joined(y.limits)}
	case variantFamily:
		return Variant(x, y)
	case patternFamily:
		return literalType(patternFamily, SetOf(slices.Concat(x.literals, y.literals)).Keys()...)
	case callableFamily:
		return plainTypes[callableFamily]
	}
	return nil
}

func (l limits) joined(other limits) limits {
	if !(limits{low: l.low}).cover(other) {
		l.low = other.low
	}
	if !(limits{high: l.high}).cover(other) {
		l.high = other.high
	}
	return l
}

// Generalize drops the limits on sizes and values from a type.
func Generalize(t Type) Type {
	if narrowed, ok := t.(*narrowedObjectType); ok {
		return narrowed.base
	}
	data, ok := t.(*dataType)
	if !ok || data == plainTypes[data.family] {
		return t
	}
	switch data.family {
	case booleanFamily, collectionFamily, floatFamily, integerFamily, stringFamily, timespanFamily, timestampFamily, uriFamily:
		return plainTypes[data.family]
	case enumFamily:
		return &dataType{family: stringFamily, limits: data.sizes()}
	case variantFamily:
		return Variant(mapTypes(data.parts, Generalize)...)
	}
	general := data.clone()
	general.parts, general.members = mapTypes(data.parts, Generalize), slices.Clone(data.members)
	for i, m := range data.members {
		general.members[i].value = Generalize(m.value)
	}
	if data.family == arrayFamily || data.family == hashFamily && !data.isEmpty() {
		general.limits = limits{}
	}
	return general
}
