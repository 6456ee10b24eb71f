package value

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	numberSource = compose(variantFamily, NumericType, BooleanType, StringType, TimespanType, TimestampType)
	integerText  = regexp.MustCompile(`^([-+]?)\s*(\d+|0[xX][[:xdigit:]]+|0[bB][01]+)$`)
	floatText    = regexp.MustCompile(`^([-+]?)\s*((?:0|[1-9]\d*)(?:\.\d+)?(?:[eE]-?\d+)?|0[0-7]+|0[xX][[:xdigit:]]+|0[bB][01]+)$`)
	basePrefixes = map[int]string{2: "0b", 16: "0x"}
)

func newInteger(args Array) (Value, error) {
	args, err := bind(args, 1, parameter{"from", numberSource}, parameter{"radix", Variant(IntegerType, DefaultType)}, parameter{"abs", BooleanType})
	if err != nil {
		return nil, err
	}
	radix, isGiven := args[1].(Int)
	if isGiven && radix != 2 && radix != 8 && radix != 10 && radix != 16 {
		return nil, fmt.Errorf("the radix must be 2, 8, 10 or 16, not %d", radix)
	}
	result := args[0]
	switch from := args[0].(type) {
	case String:
		result, err = integerFromText(string(from), int(radix))
	case Bool:
		result = boolNumber(from)
	case Float:
		result, err = Truncate(float64(from))
	case Timespan:
		result, _ = floorDivide(Int(from), 1e9)
	case Timestamp:
		result = Int(from.Unix())
	}
	return absoluteIf(args[2], result, err)
}

func integerFromText(text string, radix int) (Value, error) {
	if parts := integerText.FindStringSubmatch(text); parts != nil {
		digits := strings.TrimPrefix(strings.ToLower(parts[2]), basePrefixes[radix])
		if n, err := strconv.ParseInt(parts[1]+digits, radix, 64); err == nil {
			return Int(n), nil
		}
	}
	return nil, fmt.Errorf("%.80s is not a whole number that fits in 64 bits; a leading 0 means octal unless a radix is given", quote(text))
}

func newNumber(f family, args Array) (Value, error) {
	args, err := bind(args, 1, parameter{"from", numberSource}, parameter{"abs", BooleanType})
	if err != nil {
		return nil, err
	}
	result := args[0]
	switch from := args[0].(type) {
	case String:
		result, err = numberFromText(f, string(from))
	case Bool:
		result = boolNumber(from)
	}
	if seconds, _ := AsFloat(result); f == floatFamily || isTime(result) {
		result = Float(seconds)
	}
	return absoluteIf(args[1], result, err)
}

func numberFromText(f family, text string) (Value, error) {
	if text == "0" && f == floatFamily {
		return nil, errors.New("the text '0' is the one number that Puppet fails on; write '0.0', or Float(Numeric(text))")
	}
	if parts := floatText.FindStringSubmatch(text); parts != nil {
		compact := parts[1] + parts[2]
		if isBinary := strings.HasPrefix(strings.ToLower(parts[2]), "0b"); isBinary && text != parts[2] {
			return nil, fmt.Errorf("%.80s is binary, and so can have a sign only as an Integer", quote(text))
		}
		if n, ok := ParseFloat(compact); ok && f == floatFamily {
			return n, nil
		}
		if n, ok := ParseInteger(compact); ok {
			return n, nil
		}
		if n, ok := ParseNumber(compact); ok {
			return n, nil
		}
	}
	return nil, fmt.Errorf("%.80s is not a number", quote(text))
}

func boolNumber(b Bool) Int {
	if b {
		return 1
	}
	return 0
}

func absoluteIf(wanted, number Value, err error) (Value, error) {
	if err != nil || !Truthy(wanted) {
		return number, err
	}
	return Abs(number)
}

// Abs drops the sign of a number.
func Abs(number Value) (Value, error) {
	if f, _ := AsFloat(number); math.Signbit(f) {
		return Negate(number)
	}
	return number, nil
}
