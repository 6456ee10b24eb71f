package value

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// A family is a built-in type apart from its parameters.
type family uint8

const (
	anyFamily family = iota
	arrayFamily
	binaryFamily
	booleanFamily
	callableFamily
	catalogEntryFamily
	collectionFamily
	defaultFamily
	enumFamily
	floatFamily
	hashFamily
	initFamily
	integerFamily
	iterableFamily
	iteratorFamily
	notUndefFamily
	numericFamily
	objectFamily
	optionalFamily
	patternFamily
	regexpFamily
	runtimeFamily
	scalarFamily
	scalarDataFamily
	semVerFamily
	semVerRangeFamily
	sensitiveFamily
	stringFamily
	structFamily
	timespanFamily
	timestampFamily
	tupleFamily
	typeFamily
	typeSetFamily
	undefFamily
	unitFamily // the element of an empty collection, which fits anywhere
	uriFamily
	variantFamily
	familyCount
)

var familyNames = [familyCount]string{
	"Any", "Array", "Binary", "Boolean", "Callable", "CatalogEntry", "Collection", "Default", "Enum", "Float",
	"Hash", "Init", "Integer", "Iterable", "Iterator", "NotUndef", "Numeric", "Object", "Optional", "Pattern",
	"Regexp", "Runtime", "Scalar", "ScalarData", "SemVer", "SemVerRange", "Sensitive", "String", "Struct",
	"Timespan", "Timestamp", "Tuple", "Type", "TypeSet", "Undef", "Unit", "URI", "Variant",
}

// parents arranges the families in a tree. Those not listed are directly under Any.
var parents = [familyCount]family{
	integerFamily: numericFamily, floatFamily: numericFamily,
	numericFamily: scalarDataFamily, booleanFamily: scalarDataFamily, stringFamily: scalarDataFamily,
	enumFamily: stringFamily, patternFamily: stringFamily,
	scalarDataFamily: scalarFamily, regexpFamily: scalarFamily, semVerFamily: scalarFamily,
	semVerRangeFamily: scalarFamily, timespanFamily: scalarFamily, timestampFamily: scalarFamily,
	arrayFamily: collectionFamily, tupleFamily: collectionFamily, hashFamily: collectionFamily, structFamily: collectionFamily,
}

func (f family) within(ancestor family) bool {
	for f != ancestor && f != anyFamily {
		f = parents[f]
	}
	return f == ancestor
}

// A dataType is a built-in type with its parameters. Each family uses only some of the fields.
type dataType struct {
	typeValue
	family     family
	parts      []Type   // the element; the key and the value; a tuple's slots; a variant's choices
	limits     limits   // on the value of a number or a time, else on the size
	literals   Array    // the names, patterns or ranges to match, or the one value allowed
	members    []member // of a Struct
	ignoreCase bool     // of an Enum

	knownIdentity atomic.Pointer[[]byte] // the built-in types are shared by all compiles
}

// limits are inclusive. A nil end is open.
type limits struct{ low, high Value }

// A member is one key of a Struct.
type member struct {
	name     String
	presence family // optionalFamily or notUndefFamily if the key says so, else anyFamily
	value    Type
}

// isOptional is worked out late, since the value's type may be an alias that is still being defined.
func (c *checker) isOptional(m member) bool {
	return m.presence == optionalFamily || m.presence == anyFamily && c.accepts(m.value, UndefType)
}

func (m member) isOptional() bool { return new(checker).isOptional(m) }

func exactly(v Value) limits { return limits{v, v} }

func (l limits) admitInt(n int64) bool {
	low, hasLow := l.low.(Int)
	high, hasHigh := l.high.(Int)
	return (!hasLow || int64(low) <= n) && (!hasHigh || n <= int64(high))
}

func (l limits) admit(v Value) bool { return l.cover(exactly(v)) }

func (l limits) cover(other limits) bool {
	atMost := func(a, b Value) bool {
		order, ok := Order(a, b)
		return ok && order <= 0
	}
	return (l.low == nil || atMost(l.low, other.low)) && (l.high == nil || atMost(other.high, l.high))
}

// part is parameter i, which is Any if it was left out.
func (t *dataType) part(i int) Type {
	if len(t.parts) == 0 {
		return Any
	}
	return t.parts[min(i, len(t.parts)-1)]
}

var plainTypes = func() (types [familyCount]*dataType) {
	for f := range familyCount {
		types[f] = &dataType{family: f}
	}
	return types
}()

// The built-in types, without parameters.
var (
	Any             Type = plainTypes[anyFamily]
	ArrayType       Type = plainTypes[arrayFamily]
	BinaryType      Type = plainTypes[binaryFamily]
	BooleanType     Type = plainTypes[booleanFamily]
	CollectionType  Type = plainTypes[collectionFamily]
	DefaultType     Type = plainTypes[defaultFamily]
	FloatType       Type = plainTypes[floatFamily]
	HashType        Type = plainTypes[hashFamily]
	IntegerType     Type = plainTypes[integerFamily]
	IterableType    Type = plainTypes[iterableFamily]
	IteratorType    Type = plainTypes[iteratorFamily]
	NumericType     Type = plainTypes[numericFamily]
	ObjectType      Type = plainTypes[objectFamily]
	RegexpType      Type = plainTypes[regexpFamily]
	ScalarType      Type = plainTypes[scalarFamily]
	ScalarDataType  Type = plainTypes[scalarDataFamily]
	SemVerType      Type = plainTypes[semVerFamily]
	SemVerRangeType Type = plainTypes[semVerRangeFamily]
	SensitiveType   Type = plainTypes[sensitiveFamily]
	StringType      Type = plainTypes[stringFamily]
	TimespanType    Type = plainTypes[timespanFamily]
	TimestampType   Type = plainTypes[timestampFamily]
	TypeType        Type = plainTypes[typeFamily]
	UndefType       Type = plainTypes[undefFamily]

	// LookupContextType is the type of what Hiera passes to a backend.
	LookupContextType Type = hostType{kind: "Puppet::LookupContext"}

	// NonEmptyString is String[1].
	NonEmptyString Type = &dataType{family: stringFamily, limits: limits{low: Int(1)}}
)

// The built-in aliases.
var (
	DataType = builtinAlias("Data", func(self Type) []Type {
		return []Type{ScalarDataType, UndefType, HashOf(StringType, self), ArrayOf(self)}
	})
	richDataKey  = builtinAlias("RichDataKey", func(Type) []Type { return []Type{StringType, NumericType} })
	RichDataType = builtinAlias("RichData", func(self Type) []Type {
		return []Type{ScalarType, SemVerRangeType, BinaryType, SensitiveType, TypeType, plainTypes[typeSetFamily],
			plainTypes[uriFamily], ObjectType, UndefType, DefaultType, HashOf(richDataKey, self), ArrayOf(self)}
	})
)

func builtinAlias(name string, choices func(self Type) []Type) Type {
	alias := &Alias{name: name, isBuiltin: true}
	alias.target = compose(variantFamily, choices(alias)...)
	return alias
}

var builtinTypes = func() map[string]Type {
	byName := map[string]Type{
		"class": ClassType{}, "resource": ResourceType{}, "deferred": DeferredType, "error": errorType,
		"annotation": AnnotationType, "pcore": PcoreType, "typereference": UnknownType("UnresolvedReference", func() string { return "" }),
		"data": DataType, "richdata": RichDataType, "richdatakey": richDataKey,
		"puppet::lookupcontext": LookupContextType,
		"puppet::lookupkey":     &Alias{name: "Puppet::LookupKey", target: richDataKey, isBuiltin: true},
		"puppet::lookupvalue":   &Alias{name: "Puppet::LookupValue", target: RichDataType, isBuiltin: true},
	}
	for f, name := range familyNames {
		if family(f) != unitFamily {
			byName[strings.ToLower(name)] = plainTypes[f]
		}
	}
	return byName
}()

// BuiltinType finds a data type by its name, in any case.
func BuiltinType(name string) (Type, bool) {
	t, ok := builtinTypes[strings.ToLower(strings.TrimPrefix(name, "::"))]
	return t, ok
}

// BuiltinTypeNames lists the data types, sorted.
func BuiltinTypeNames() []string {
	names := make([]string, 0, len(builtinTypes))
	for _, t := range builtinTypes {
		names = append(names, nameOf(t))
	}
	slices.Sort(names)
	return names
}

func compose(f family, parts ...Type) *dataType { return &dataType{family: f, parts: parts} }

func literalType(f family, literals ...Value) *dataType {
	return &dataType{family: f, literals: literals}
}

// ArrayOf is Array[element].
func ArrayOf(element Type) Type { return compose(arrayFamily, element) }

// HashOf is Hash[key, value].
func HashOf(key, value Type) Type { return compose(hashFamily, key, value) }

// Optional is Optional[t].
func Optional(t Type) Type { return compose(optionalFamily, t) }

// SensitiveOf is Sensitive[t].
func SensitiveOf(t Type) Type { return compose(sensitiveFamily, t) }

// IterableOf is Iterable[element].
func IterableOf(element Type) Type { return compose(iterableFamily, element) }

// IntegerFrom is Integer[low].
func IntegerFrom(low int64) Type {
	return &dataType{family: integerFamily, limits: limits{low: Int(low)}}
}

// Variant is Variant[choices...], flattened and without repeats. A single choice is returned as it is.
func Variant(choices ...Type) Type {
	distinct, _ := allOfKind[Type](SetOf(typeValues(flattenVariants(choices))).Keys())
	if len(distinct) == 1 {
		return distinct[0]
	}
	return compose(variantFamily, distinct...)
}

func flattenVariants(choices []Type) []Type {
	var flat []Type
	for _, choice := range choices {
		if nested := inFamily(choice, variantFamily); nested != nil {
			ReserveItems(len(flat) + len(nested.parts))
			flat = append(flat, nested.parts...)
		} else {
			flat = append(flat, choice)
		}
	}
	return flat
}

// Enum is Enum[names...].
func Enum(names ...string) Type { return enumOf(names) }

func enumOf(names []string) *dataType {
	return literalType(enumFamily, Strings(slices.Compact(slices.Sorted(slices.Values(names))))...)
}

// Struct is a Struct type of the required and the optional keys, each of them given in turn with its type.
func Struct(required, optional *Hash) Type {
	t := &dataType{family: structFamily}
	for name, memberType := range required.Merge(optional).All() {
		m := member{name: String(ToString(name)), presence: notUndefFamily}
		if m.value, _ = memberType.(Type); optional.Has(name) {
			m.presence = optionalFamily
		}
		t.members = append(t.members, m)
	}
	return t
}

// optionalKeys are those that a hash of arguments or a definition may leave out, with their types.
type optionalKeys map[string]Type

// shapeOf is the Struct of such a hash.
func shapeOf(optional optionalKeys, required ...parameter) Type {
	t := &dataType{family: structFamily}
	for _, p := range required {
		t.members = append(t.members, member{String(p.name), notUndefFamily, p.valueType})
	}
	for _, name := range slices.Sorted(maps.Keys(optional)) {
		t.members = append(t.members, member{String(name), optionalFamily, optional[name]})
	}
	return t
}

// inFamily returns v if it is a type of that very family, else nil.
func inFamily(v Value, f family) *dataType {
	if t, ok := v.(*dataType); ok && t.family == f {
		return t
	}
	return nil
}

func typeValues(types []Type) Array {
	values := make(Array, len(types))
	for i, t := range types {
		values[i] = t
	}
	return values
}

// allOfKind converts the values to T, and reports whether they all are one.
func allOfKind[T Value](values []Value) ([]T, bool) {
	converted := make([]T, len(values))
	for i, v := range values {
		var ok bool
		if converted[i], ok = v.(T); !ok {
			return nil, false
		}
	}
	return converted, true
}

// clone returns a copy whose fields may be replaced.
func (t *dataType) clone() *dataType {
	return &dataType{family: t.family, parts: t.parts, limits: t.limits, literals: t.literals, members: t.members, ignoreCase: t.ignoreCase}
}

func sizedFrom(least Int, f family, parts ...Type) Type {
	return &dataType{family: f, parts: parts, limits: limits{low: least}}
}
