package value

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var numberPattern = regexp.MustCompile(`^[ \t]*([-+]?)[ \t]*(0[xX][[:xdigit:]]+|\d+((?:\.\d+)?(?:[eE]-?\d+)?))[ \t]*$`)

// ParseNumber reads a number written as in source code, as arithmetic does with a string operand.
func ParseNumber(text string) (Value, bool) {
	parts := numberPattern.FindStringSubmatch(text)
	if parts == nil {
		return nil, false
	}
	if parts[3] == "" {
		n, err := strconv.ParseInt(parts[1]+parts[2], 0, 64)
		return Int(n), err == nil
	}
	f, err := strconv.ParseFloat(parts[1]+parts[2], 64)
	return Float(f), err == nil && (f != 0 || !strings.ContainsAny(parts[3], "eE"))
}

// ParseInteger is Ruby's Integer(): it allows blanks around the number, _ within it, and a prefix for the base.
func ParseInteger(text string) (Int, bool) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 0, 64)
	return Int(n), err == nil
}

var floatPattern = regexp.MustCompile(`^[-+]?(?:\d+(?:_\d+)*)?(?:\.\d+(?:_\d+)*)?(?:[eE][-+]?\d+)?$`)

// ParseFloat is Ruby's Float().
func ParseFloat(text string) (Float, bool) {
	if text = strings.TrimSpace(text); !floatPattern.MatchString(text) {
		n, ok := ParseInteger(text)
		return Float(n), ok && strings.ContainsAny(text, "xX")
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return Float(f), err == nil
}

var (
	leadingInteger = regexp.MustCompile(`^\s*[-+]?\d+(?:_\d+)*`)
	leadingFloat   = regexp.MustCompile(`^\s*[-+]?(?:\d+(?:_\d+)*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?`)
)

// LeadingInteger is Ruby's String#to_i: the decimal number that text starts with, or 0.
func LeadingInteger(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(strings.ReplaceAll(leadingInteger.FindString(text), "_", "")), 10, 64)
	return n
}

// LeadingFloat is Ruby's String#to_f.
func LeadingFloat(text string) float64 {
	f, _ := ParseFloat(leadingFloat.FindString(text))
	return float64(f)
}

// Truncate drops a float's fraction.
func Truncate(f float64) (Int, error) {
	if !(f >= math.MinInt64 && f < math.MaxInt64) {
		return 0, fmt.Errorf("%s does not fit in a 64-bit Integer", ToString(Float(f)))
	}
	return Int(f), nil
}

// AsFloat returns a number, or a time in seconds, as a float.
func AsFloat(v Value) (float64, bool) {
	switch v := v.(type) {
	case Int:
		return float64(v), true
	case Float:
		return float64(v), true
	case Timespan:
		return float64(v) / 1e9, true
	case Timestamp:
		return float64(v.Unix()) + float64(v.Nanosecond())/1e9, true
	}
	return 0, false
}

// toNumber is the coercion that arithmetic applies to its operands.
func toNumber(v Value) (Value, error) {
	if text, ok := v.(String); ok {
		if n, ok := ParseNumber(string(text)); ok {
			return n, nil
		}
		return nil, fmt.Errorf("the string %.80s is not a number", Describe(v))
	}
	if _, ok := AsFloat(v); !ok {
		return nil, fmt.Errorf("%s is not a number", withArticle(KindOf(v)))
	}
	return v, nil
}
