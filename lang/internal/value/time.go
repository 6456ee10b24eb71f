package value

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tautcm/taut/lang/internal/value/timefmt"
)

// A Timespan is a duration in nanoseconds.
type Timespan time.Duration

// A Timestamp is an instant, in UTC.
type Timestamp struct{ time.Time }

var (
	timespanFormats = []string{
		"%D-%H:%M:%S.%-N", "%H:%M:%S.%-N", "%M:%S.%-N", "%S.%-N", "%D-%H:%M:%S", "%H:%M:%S", "%D-%H:%M", "%S",
	}
	timestampFormats = []string{
		"%FT%T.%N %Z", "%FT%T %Z", "%F %T.%N %Z", "%F %T %Z", "%F %Z", "%FT%T.%N", "%FT%T", "%F %T.%N", "%F %T", "%F",
	}
	errLongTimespan = errors.New("a Timespan cannot be longer than 292 years")
)

func (Timespan) Kind() string  { return "Timespan" }
func (Timestamp) Kind() string { return "Timestamp" }

func (s Timespan) String() string {
	text, _ := timefmt.FormatSpan(time.Duration(s), timespanFormats[0])
	return text
}

func (t Timestamp) String() string { return timefmt.Format(t.Time, timestampFormats[0]) }

func isTime(v Value) bool {
	kind := KindOf(v)
	return kind == "Timespan" || kind == "Timestamp"
}

// scale multiplies a number by a unit.
func scale(number Value, unit Timespan) (Timespan, error) {
	product, err := numberArithmetic("*", number, Int(unit))
	if f, ok := product.(Float); ok {
		product, err = Truncate(float64(f))
	}
	nanoseconds, ok := product.(Int)
	if err != nil || !ok {
		return 0, errLongTimespan
	}
	return Timespan(nanoseconds), nil
}

// asTimespan reads a number as seconds.
func asTimespan(v Value) (Timespan, error) {
	if span, ok := v.(Timespan); ok {
		return span, nil
	}
	return scale(v, Timespan(time.Second))
}

func timeArithmetic(op string, a, b Value) (Value, error) {
	_, stampSecond := b.(Timestamp)
	if op == "+" && stampSecond || op == "*" && !isTime(a) {
		a, b = b, a
	}
	if stamp, ok := a.(Timestamp); ok {
		return stamp.arithmetic(op, b)
	}
	span, err := asTimespan(a)
	if err != nil {
		return nil, err
	}
	switch {
	case stampSecond:
	case op == "+" || op == "-":
		other, err := asTimespan(b)
		if err != nil {
			return nil, err
		}
		sum, err := integerArithmetic(op, Int(span), Int(other))
		nanoseconds, _ := sum.(Int)
		return Timespan(nanoseconds), err
	case isTime(a):
		return span.scaled(op, b)
	}
	return nil, inapplicable(op, a, b)
}

func (s Timespan) scaled(op string, b Value) (Value, error) {
	other, isSpan := b.(Timespan)
	factor, _ := AsFloat(b)
	whole, isWhole := b.(Int)
	switch {
	case op == "*" && !isSpan:
		return scale(b, s)
	case op != "/" && op != "%", op == "%" && (isSpan || !isWhole):
		return nil, inapplicable(op, s, b)
	case factor == 0:
		return nil, errDivisionByZero
	case op == "%":
		seconds, _ := floorDivide(Int(s), Int(time.Second))
		return integerArithmetic(op, seconds, whole)
	case isSpan:
		return Float(s) / Float(other), nil
	case isWhole:
		quotient, _ := floorDivide(Int(s), whole)
		return Timespan(quotient), nil
	}
	return scale(Float(math.Floor(float64(s)/factor)), 1)
}

func (t Timestamp) arithmetic(op string, b Value) (Value, error) {
	if other, ok := b.(Timestamp); ok && op == "-" {
		if span := t.Sub(other.Time); other.Add(span).Equal(t.Time) {
			return Timespan(span), nil
		}
		return nil, errLongTimespan
	} else if ok || op != "+" && op != "-" {
		return nil, inapplicable(op, t, b)
	}
	span, err := asTimespan(b)
	if op == "-" {
		span = -span
	}
	return Timestamp{t.Add(time.Duration(span))}, err
}

var (
	timeFormats   = compose(variantFamily, NonEmptyString, ArrayOf(NonEmptyString))
	timespanUnits = []struct {
		name string
		unit time.Duration
	}{
		{"days", 24 * time.Hour}, {"hours", time.Hour}, {"minutes", time.Minute}, {"seconds", time.Second},
		{"milliseconds", time.Millisecond}, {"microseconds", time.Microsecond}, {"nanoseconds", time.Nanosecond},
	}
)

func formatsOr(given Value, usual []string) []string {
	if given == nil {
		return usual
	}
	return textsOf(Flatten(given))
}

func newTimespan(args Array) (Value, error) {
	if len(args) == 1 && NumericType.IsInstance(args[0]) {
		return asTimespan(args[0])
	}
	if h, _ := args.at(0).(*Hash); !h.Has(String("string")) && KindOf(args.at(0)) != "String" {
		return timespanFromFields(args)
	}
	args, err := bind(args, 1, parameter{"string", NonEmptyString}, parameter{"format", timeFormats})
	if err != nil {
		return nil, err
	}
	formats := formatsOr(args[1], timespanFormats)
	for _, format := range formats {
		if span, ok := timefmt.ParseSpan(ToString(args[0]), format); ok {
			return Timespan(span), nil
		}
	}
	return nil, fmt.Errorf("%s fits none of the formats %s", Describe(args[0]), Describe(Strings(formats)))
}

func timespanFromFields(args Array) (Value, error) {
	var fields []parameter
	for _, field := range timespanUnits {
		fields = append(fields, parameter{field.name, IntegerType})
	}
	required := 4
	if _, byName := args.at(0).(*Hash); byName {
		required, fields = 0, append(fields, parameter{"negative", BooleanType})
	}
	args, err := bind(args, required, fields...)
	if err != nil {
		return nil, err
	}
	var total Value = Timespan(0)
	for i, field := range timespanUnits {
		count, _ := args[i].(Int)
		span, err := scale(count, Timespan(field.unit))
		if err == nil {
			total, err = timeArithmetic("+", total, span)
		}
		if err != nil {
			return nil, errLongTimespan
		}
	}
	if Truthy(args.at(len(timespanUnits))) {
		return Negate(total)
	}
	return total, nil
}

func newTimestamp(args Array) (Value, error) {
	if len(args) == 0 {
		return Timestamp{time.Now().UTC()}, nil
	}
	if seconds, ok := args[0].(Int); ok && len(args) == 1 {
		return Timestamp{time.Unix(int64(seconds), 0).UTC()}, nil
	}
	if seconds, ok := args[0].(Float); ok && len(args) == 1 {
		return Timestamp{time.Unix(0, 0).UTC()}.arithmetic("+", seconds)
	}
	args, err := bind(args, 1, parameter{"string", NonEmptyString}, parameter{"format", timeFormats}, parameter{"timezone", NonEmptyString})
	if err != nil {
		return nil, err
	}
	if _, err := timefmt.Zone(ToString(args[2])); err != nil {
		return nil, err
	}
	formats := formatsOr(args[1], timestampFormats)
	for _, format := range formats {
		if instant, ok := timefmt.Parse(ToString(args[0]), format, ToString(args[2])); ok {
			return Timestamp{instant}, nil
		}
	}
	return nil, fmt.Errorf("%s fits none of the formats %s, or has a zone of its own beside the one given",
		Describe(args[0]), Describe(Strings(formats)))
}
