package value

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tautcm/taut/internal/rubyregexp"
)

// New makes an instance of t from args, as t.new(args...) does. It cannot make a Type from its source.
func New(t Type, args []Value) (Value, error) { return Converter{}.New(t, args) }

// A Converter makes instances of types, with the evaluator's help where it takes that.
type Converter struct {
	ParseType func(source string) (Type, error)
}

// New makes an instance of t from args.
func (v Converter) New(t Type, args []Value) (Value, error) {
	if len(args) == 1 && !NeedsConversion(t) && t.IsInstance(args[0]) {
		return args[0], nil
	}
	result, err := v.construct(conversionTarget(t), args)
	if err != nil {
		return nil, fmt.Errorf("cannot make %s: %w", withArticle(nameOf(t)), err)
	}
	if !t.IsInstance(result) {
		return nil, fmt.Errorf("the conversion %s", Mismatch(t, result))
	}
	return result, nil
}

var errNoConstructor = errors.New("no conversion leads to this type")

func (v Converter) construct(t Type, args Array) (Value, error) {
	if class := asObjectType(t); class != nil {
		return class.instantiate(args)
	}
	data, ok := t.(*dataType)
	if !ok {
		return nil, errNoConstructor
	}
	switch data.family {
	case initFamily:
		return v.initialize(data, args)
	case typeFamily:
		if _, err := bindInOrder(args, 1, parameter{"source", NonEmptyString}); err != nil {
			return nil, err
		}
		if v.ParseType != nil {
			return v.ParseType(ToString(args[0]))
		}
	case integerFamily:
		return newInteger(args)
	case floatFamily, numericFamily:
		return newNumber(data.family, args)
	case booleanFamily:
		return newBoolean(args)
	case stringFamily:
		return newString(args)
	case arrayFamily, tupleFamily:
		return newArray(args)
	case hashFamily, structFamily:
		return newHash(args)
	case binaryFamily:
		return newBinary(args)
	case regexpFamily:
		return newRegexp(args)
	case semVerFamily:
		return newSemVer(args)
	case semVerRangeFamily:
		return newSemVerRange(args)
	case timespanFamily:
		return newTimespan(args)
	case timestampFamily:
		return newTimestamp(args)
	case uriFamily:
		return newURI(args)
	case sensitiveFamily:
		if len(args) != 1 {
			return nil, errors.New("it takes one value")
		}
		return Sensitive{Unwrap(args[0])}, nil
	}
	return nil, errNoConstructor
}

// at is element i, or undef.
func (a Array) at(i int) Value {
	if i < len(a) {
		return a[i]
	}
	return nil
}

// A parameter is one argument of a conversion.
type parameter struct {
	name      string
	valueType Type
}

// bind checks a conversion's arguments, which may also come by name in one hash. It returns a value for
// each parameter, undef for those left out.
func bind(args Array, required int, parameters ...parameter) (Array, error) {
	shape := &dataType{family: structFamily}
	for i, p := range parameters {
		key := member{String(p.name), optionalFamily, p.valueType}
		if i < required {
			key.presence = notUndefFamily
		}
		shape.members = append(shape.members, key)
	}
	given, err := bindToShape(args, shape, required, parameters)
	bound := make(Array, len(parameters))
	for i, p := range parameters {
		bound[i] = given.At(p.name)
	}
	return bound, err
}

// bindToShape takes the arguments from one hash of that shape, or else in order.
func bindToShape(args Array, shape Type, required int, parameters []parameter) (*Hash, error) {
	if named, ok := args.at(0).(*Hash); ok && len(args) == 1 {
		problem := Mismatch(shape, named)
		if problem == "" {
			return named, nil
		}
		if len(parameters) == 0 || !parameters[0].valueType.IsInstance(named) {
			return nil, fmt.Errorf("the hash of arguments %s", problem)
		}
	}
	return bindInOrder(args, required, parameters...)
}

func bindInOrder(args Array, required int, parameters ...parameter) (*Hash, error) {
	if len(args) < required || len(args) > len(parameters) {
		return nil, fmt.Errorf("it %s", CountMismatch(required, len(parameters), len(args)))
	}
	given := NewHash(len(args))
	for i, arg := range args {
		if problem := Mismatch(parameters[i].valueType, arg); problem != "" {
			return nil, fmt.Errorf("the argument '%s' %s", parameters[i].name, problem)
		}
		given.Set(String(parameters[i].name), arg)
	}
	return given, nil
}

// CountMismatch words a wrong number of arguments. most is negative if there is no limit.
func CountMismatch(least, most, got int) string {
	wanted, last := fmt.Sprintf("%d to %d", least, most), most
	if most < 0 {
		wanted, last = fmt.Sprintf("at least %d", least), least
	} else if least == most {
		wanted = fmt.Sprint(least)
	}
	if last == 1 {
		return fmt.Sprintf("takes %s argument, got %d", wanted, got)
	}
	return fmt.Sprintf("takes %s arguments, got %d", wanted, got)
}

func newBoolean(args Array) (Value, error) {
	if _, err := bindInOrder(args, 1, parameter{"from", Variant(BooleanType, NumericType, StringType)}); err != nil {
		return nil, err
	}
	if number, ok := AsFloat(args[0]); ok {
		return Bool(number != 0), nil
	}
	switch strings.ToLower(ToString(args[0])) {
	case "true", "yes", "y":
		return Bool(true), nil
	case "false", "no", "n":
		return Bool(false), nil
	}
	return nil, fmt.Errorf("%.80s is not one of true, false, yes, no, y and n", Describe(args[0]))
}

func newRegexp(args Array) (Value, error) {
	if _, err := bindInOrder(args, 1, parameter{"pattern", StringType}, parameter{"escape", BooleanType}); err != nil {
		return nil, err
	}
	if Truthy(args.at(1)) {
		return NewRegexp(rubyregexp.Escape(ToString(args[0])))
	}
	return NewRegexp(ToString(args[0]))
}
