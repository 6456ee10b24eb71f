package value

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Init[T] stands for whatever T.new takes. That is decided by the types of the arguments alone, so a
// value of Init[Timestamp] may still fail to convert.

// A signature is one list of arguments that a conversion takes.
type signature struct {
	required int
	types    []Type
}

func takes(required int, types ...Type) signature { return signature{required, types} }

func (s signature) takesOnlyOne() bool { return s.required == 1 && len(s.types) == 1 }

func patternOf(source string) Type {
	re, err := NewRegexp(source)
	if err != nil {
		panic(err)
	}
	return literalType(patternFamily, re)
}

// signaturesByFamily is set by init, since making a type can lead back to it.
var signaturesByFamily func() map[family][]signature

func init() { signaturesByFamily = sync.OnceValue(builtinSignatures) }

func builtinSignatures() map[family][]signature {
	const otherBases = `0[xX]\h+|0[bB][01]+`
	number := func(pattern string) Type {
		return Variant(NumericType, BooleanType, patternOf(`\A[+-]?\s*(?:`+pattern+`)\z`), TimespanType, TimestampType)
	}
	whole, fractional := number(`\d+|`+otherBases), number(`(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE]-?\d+)?|0[0-7]+|`+otherBases)
	radix := Variant(DefaultType, TypeOf(Int(2)), TypeOf(Int(8)), TypeOf(Int(10)), TypeOf(Int(16)))
	truth := enumOf([]string{"false", "true", "yes", "no", "y", "n"})
	truth.ignoreCase = true
	natural, qualifier := IntegerFrom(0), patternOf(`\A[-0-9A-Za-z]+(?:\.[-0-9A-Za-z]+)*\Z`)
	version := patternOf(`\A(?:0|[1-9]\d*)(?:\.(?:0|[1-9]\d*)){2}(?:-[-0-9A-Za-z]+(?:\.[-0-9A-Za-z]+)*)?(?:\+[-0-9A-Za-z]+(?:\.[-0-9A-Za-z]+)*)?\Z`)
	end := Variant(DefaultType, SemVerType)
	spanFields := optionalKeys{"negative": BooleanType}
	for _, field := range timespanUnits {
		spanFields[field.name] = IntegerType
	}
	floats := []signature{
		takes(1, fractional, BooleanType), takes(1, shapeOf(optionalKeys{"abs": BooleanType}, parameter{"from", fractional})),
	}
	arrays := []signature{takes(1, Variant(BinaryType, IterableType), TypeOf(Bool(false))), takes(2, Any, TypeOf(Bool(true)))}
	hashes := []signature{takes(1, treeEntries, Enum("tree", "hash_tree")), takes(1, Any)}
	return map[family][]signature{
		arrayFamily: arrays, tupleFamily: arrays, hashFamily: hashes, structFamily: hashes, floatFamily: floats, numericFamily: floats,
		integerFamily: {
			takes(1, whole, radix, BooleanType), takes(1, shapeOf(optionalKeys{"radix": radix, "abs": BooleanType}, parameter{"from", whole})),
		},
		binaryFamily: {
			takes(1, StringType, binaryFormats), takes(1, octets), takes(1, shapeOf(nil, parameter{"value", octets})),
			takes(1, shapeOf(optionalKeys{"format": Optional(binaryFormats)}, parameter{"value", StringType})),
		},
		semVerFamily: {
			takes(1, version), takes(3, natural, natural, natural, qualifier, qualifier),
			takes(1, shapeOf(optionalKeys{"prerelease": qualifier, "build": qualifier},
				parameter{"major", natural}, parameter{"minor", natural}, parameter{"patch", natural})),
		},
		semVerRangeFamily: {
			takes(1, NonEmptyString), takes(2, end, end, BooleanType),
			takes(1, shapeOf(optionalKeys{"max": end, "exclude_max": BooleanType}, parameter{"min", end})),
		},
		timespanFamily: {
			takes(1, NumericType), takes(1, NonEmptyString, timeFormats), takes(4, slices.Repeat([]Type{IntegerType}, len(timespanUnits))...),
			takes(1, shapeOf(optionalKeys{"format": timeFormats}, parameter{"string", NonEmptyString})), takes(1, shapeOf(spanFields)),
		},
		timestampFamily: {
			takes(0), takes(1, NumericType), takes(1, NonEmptyString, timeFormats, NonEmptyString),
			takes(1, shapeOf(optionalKeys{"format": timeFormats, "timezone": NonEmptyString}, parameter{"string", NonEmptyString})),
		},
		booleanFamily:   {takes(1, Variant(NumericType, BooleanType, truth))},
		initFamily:      {takes(1, Any)},
		regexpFamily:    {takes(1, StringType, BooleanType)},
		sensitiveFamily: {takes(1, Any)},
		stringFamily:    {takes(1, Any, stringFormats)},
		typeFamily:      {takes(1, NonEmptyString)},
		uriFamily:       {takes(1, NonEmptyString), takes(1, uriParts)},
	}
}

// conversionTarget is the type whose conversion makes the instances of t. It is nil if there is none.
func conversionTarget(t Type) Type {
	for seen := map[Type]bool{}; !seen[t]; {
		seen[t] = true
		real := Underlying(t)
		wrapper, ok := real.(*dataType)
		if !ok || wrapper.family != optionalFamily && wrapper.family != notUndefFamily {
			return real
		}
		t = wrapper.part(0)
	}
	return nil
}

func (c *checker) signaturesOf(t Type) []signature {
	t = conversionTarget(t)
	if class := asObjectType(t); class != nil {
		parameters, _ := class.constructorParameters()
		named := class.namedArguments()
		positional := signature{types: mapTypes(parameters, func(p parameter) Type { return p.valueType })}
		for _, m := range named.members {
			if !c.isOptional(m) {
				positional.required++
			}
		}
		return []signature{takes(1, named), positional}
	}
	if data, ok := t.(*dataType); ok {
		return signaturesByFamily()[data.family]
	}
	return nil
}

// initChoices lists the types that Init[T, arguments...] is a union of. Those that are whole are given to
// T.new as they are, and those that are spread are arrays of its arguments.
type initChoices struct{ whole, firstOfSeveral, spread []Type }

func (c *checker) choicesOfInit(t *dataType) (initChoices, error) {
	target := t.parts[0]
	signatures := c.signaturesOf(target)
	for _, wrapper := range []family{initFamily, optionalFamily, notUndefFamily} {
		if inFamily(target, wrapper) != nil {
			signatures = nil
		}
	}
	if signatures == nil {
		return initChoices{}, fmt.Errorf("%s cannot be used: no conversion leads to %s", nameOf(t), nameOf(target))
	}
	choices := initChoices{whole: []Type{target}}
	for _, s := range signatures {
		c.spend(stepsPerMatch * (1 + len(s.types)))
		arguments := &dataType{family: tupleFamily, parts: s.types, limits: limits{Int(s.required), Int(len(s.types))}}
		switch {
		case len(t.literals) > 0:
			if c.takesAfterFirst(s, t.literals) {
				choices.whole = append(choices.whole, s.types[0])
			}
		case s.takesOnlyOne():
			choices.whole = append(choices.whole, s.types[0])
		case s.required == 1:
			choices.firstOfSeveral = append(choices.firstOfSeveral, s.types[0])
			fallthrough
		default:
			choices.spread = append(choices.spread, arguments)
		}
	}
	if len(t.literals) > 0 && len(choices.whole) == 1 {
		return initChoices{}, fmt.Errorf("%s cannot be used: %s.new does not take those arguments", nameOf(t), nameOf(target))
	}
	return choices, nil
}

func (c *checker) takesAfterFirst(s signature, rest Array) bool {
	if count := 1 + len(rest); count < s.required || count > len(s.types) {
		return false
	}
	return c.fits(compose(tupleFamily, s.types[1:1+len(rest)]...), rest)
}

// initAlternatives lists all the choices of an Init type. It notes an error and gives none if the type is unsound.
func (c *checker) initAlternatives(t *dataType) []Type {
	if len(t.parts) == 0 {
		return []Type{RichDataType}
	}
	if c.ignoresConversions {
		return t.parts
	}
	choices, err := c.choicesOfInit(t)
	if err != nil {
		c.err = err
	}
	return slices.Concat(choices.whole, choices.firstOfSeveral, choices.spread)
}

func (c *checker) fitsInit(t *dataType, v Value) bool {
	return c.isFirstTry(t) && slices.ContainsFunc(c.initAlternatives(t), func(choice Type) bool { return c.fitsChoice(choice, v) })
}

func (c *checker) initAccepts(to *dataType, from Type) bool {
	if other := inFamily(from, initFamily); other != nil {
		return len(to.parts) == 0 || len(other.parts) > 0 && c.accepts(to.parts[0], other.parts[0])
	}
	return c.acceptsOnce(to, from, func() bool {
		return slices.ContainsFunc(c.initAlternatives(to), func(choice Type) bool { return c.accepts(choice, from) })
	})
}

// NeedsConversion is true for Init[T], whose instances are what T is made from.
func NeedsConversion(t Type) bool { return inFamily(t, initFamily) != nil }

// initialize is Init[T].new(value). An array is the list of arguments, unless T.new takes nothing but it.
func (v Converter) initialize(t *dataType, args Array) (Value, error) {
	if len(t.parts) == 0 {
		return nil, errNoConstructor
	}
	if alias, ok := t.parts[0].(*Alias); len(args) != 1 || ok && alias.isCircular {
		return nil, errors.New("it converts exactly one value, to a type other than itself")
	}
	var c checker
	choices, err := c.choicesOfInit(t)
	if err != nil {
		return nil, err
	}
	list, isList := args[0].(Array)
	if isList && len(t.literals) == 0 && !c.fits(compose(variantFamily, choices.whole...), list) {
		return v.New(t.parts[0], list)
	}
	return v.New(t.parts[0], slices.Concat(args, t.literals))
}
