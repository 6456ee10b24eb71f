package value

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

var (
	errDivisionByZero = errors.New("cannot divide by zero")
	errOverflow       = errors.New("the result does not fit in a 64-bit Integer")
)

// Arithmetic applies one of + - * / % << >>.
func Arithmetic(op string, a, b Value) (Value, error) {
	switch left := a.(type) {
	case Int:
		if right, ok := b.(Int); ok {
			return integerArithmetic(op, left, right)
		}
	case Array:
		return arrayArithmetic(op, left, b)
	case *Hash:
		return hashArithmetic(op, left, b)
	case Binary:
		if right, ok := b.(Binary); ok && op == "+" && len(left)+len(right) <= MaxLength {
			ReserveText(len(left) + len(right))
			return left + right, nil
		}
		return nil, inapplicable(op, a, b)
	case URI:
		if op == "+" {
			return left.resolve(b)
		}
	}
	left, leftErr := toNumber(a)
	right, rightErr := toNumber(b)
	for _, err := range []error{leftErr, rightErr} {
		if _, isText := a.(String); err != nil && isText && op == "+" {
			return nil, fmt.Errorf(`%w; to join strings, interpolate them: "${a}${b}"`, err)
		} else if err != nil {
			return nil, fmt.Errorf("%s needs numbers, but %w", op, err)
		}
	}
	return numberArithmetic(op, left, right)
}

func inapplicable(op string, a, b Value) error {
	return fmt.Errorf("%s cannot be applied to %s and %s", op, withArticle(KindOf(a)), withArticle(KindOf(b)))
}

func numberArithmetic(op string, a, b Value) (Value, error) {
	if !NumericType.IsInstance(a) || !NumericType.IsInstance(b) {
		return timeArithmetic(op, a, b)
	}
	x, _ := AsFloat(a)
	y, _ := AsFloat(b)
	if left, ok := a.(Int); ok {
		if right, ok := b.(Int); ok {
			return integerArithmetic(op, left, right)
		}
		if op == "<<" || op == ">>" {
			return integerArithmetic(op, left, Int(y))
		}
	}
	result, ok := map[string]float64{"+": x + y, "-": x - y, "*": x * y, "/": x / y}[op]
	switch {
	case !ok:
		return nil, inapplicable(op, a, b)
	case math.IsInf(result, 0) && y == 0:
		return nil, errDivisionByZero
	case math.IsInf(result, 0):
		return nil, errors.New("the result is too large for a Float")
	}
	return Float(result), nil
}

func integerArithmetic(op string, a, b Int) (Value, error) {
	var result Int
	var overflows bool
	switch op {
	case "+":
		result = a + b
		overflows = (result > a) != (b > 0)
	case "-":
		result = a - b
		overflows = (result < a) != (b > 0)
	case "*":
		result = a * b
		overflows = a != 0 && (result/a != b || a == -1 && b == math.MinInt64)
	case "/", "%":
		if b == 0 {
			return nil, errDivisionByZero
		}
		quotient, remainder := floorDivide(a, b)
		if op == "%" {
			return remainder, nil
		}
		result, overflows = quotient, a == math.MinInt64 && b == -1
	default:
		distance := uint64(max(b, -b))
		if result = a >> distance; (op == "<<") == (b >= 0) {
			result = a << distance
			overflows = result>>distance != a
		}
	}
	if overflows {
		return nil, errOverflow
	}
	return result, nil
}

func floorDivide(a, b Int) (quotient, remainder Int) {
	if quotient, remainder = a/b, a%b; remainder != 0 && (remainder < 0) != (b < 0) {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

// Negate is the unary minus.
func Negate(v Value) (Value, error) {
	number, err := toNumber(v)
	if err != nil {
		return nil, fmt.Errorf("- needs a number, but %w", err)
	}
	if f, ok := number.(Float); ok {
		return -f, nil
	}
	return numberArithmetic("-", Int(0), number)
}

func arrayArithmetic(op string, items Array, b Value) (Value, error) {
	others, isArray := b.(Array)
	if h, isHash := b.(*Hash); isHash && op != "<<" {
		others = h.Pairs()
	} else if !isArray || op == "<<" {
		others = Array{b}
	}
	switch op {
	case "+", "<<":
		if len(items)+len(others) > MaxItems {
			return nil, ErrTooManyItems
		}
		ReserveItems(len(items) + len(others))
		return slices.Concat(items, others), nil
	case "-":
		return without(items, others), nil
	}
	return nil, inapplicable(op, items, b)
}

// without drops the items that are EqualExactly to one of the others.
func without(items, others Array) Array {
	alike := map[string]Array{}
	for _, other := range SetOf(others).Keys() {
		key := string(appendIdentity(nil, withoutNumberKinds(other)))
		alike[key] = append(alike[key], other)
	}
	var work budget
	return slices.DeleteFunc(slices.Clone(items), func(item Value) bool {
		candidates := alike[string(appendIdentity(nil, withoutNumberKinds(item)))]
		work.spend(len(candidates))
		return slices.ContainsFunc(candidates, func(other Value) bool { return EqualExactly(item, other) })
	})
}

// withoutNumberKinds gives values that are the Same wherever the originals are EqualExactly.
func withoutNumberKinds(v Value) Value {
	switch v := v.(type) {
	case Array:
		items := make(Array, len(v))
		for i, item := range v {
			items[i] = withoutNumberKinds(item)
		}
		return items
	case *Hash:
		h := NewHash(v.Len())
		for key, item := range v.All() {
			h.Set(key, withoutNumberKinds(item))
		}
		return h
	}
	if number, ok := AsFloat(v); ok {
		return Int(math.Floor(number))
	}
	return v
}

func hashArithmetic(op string, h *Hash, b Value) (Value, error) {
	switch right := b.(type) {
	case *Hash:
		switch op {
		case "+":
			return h.Merge(right), nil
		case "-":
			return h.Without(right.Keys()...), nil
		}
	case Array:
		switch op {
		case "+":
			added, err := entriesToAdd(right)
			return h.Merge(added), err
		case "-":
			return h.Without(right...), nil
		}
	default:
		if op == "-" {
			return h.Without(b), nil
		}
	}
	return nil, inapplicable(op, h, b)
}

// entriesToAdd reads an array of arrays as entries, in which a missing value is undef.
func entriesToAdd(items Array) (*Hash, error) {
	entries, areArrays := allOfKind[Array](items)
	if !areArrays {
		return hashFromList(items)
	}
	added := NewHash(len(entries))
	for _, entry := range entries {
		if len(entry) != 1 && len(entry) != 2 {
			return nil, fmt.Errorf("an entry to add to a hash must be [key, value], not %s", describeFound(entry))
		}
		added.Set(entry[0], entry.at(1))
	}
	return added, nil
}
