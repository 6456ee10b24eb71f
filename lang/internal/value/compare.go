package value

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// Compare applies one of < <= > >=. Strings ignore ASCII case, and a narrower type is the lesser.
func Compare(op string, a, b Value) (bool, error) {
	if left, ok := a.(Type); ok {
		right, ok := b.(Type)
		if !ok {
			return false, nil
		}
		if op[0] == '>' {
			left, right = right, left
		}
		return Assignable(right, left) && (len(op) == 2 || !Equal(left, right)), nil
	}
	order, ok := OrderIgnoringCase(a, b)
	if _, isArray := a.(Array); !ok || isArray || !Ordered(a) {
		return false, fmt.Errorf("%s cannot compare %s with %s", op, withArticle(KindOf(a)), withArticle(KindOf(b)))
	}
	if order == 0 {
		return len(op) == 2, nil
	}
	return (order < 0) == (op[0] == '<'), nil
}

// Ordered reports whether v is a string, a number, a time or a version.
func Ordered(v Value) bool {
	switch v.(type) {
	case String, Int, Float, Timespan, Timestamp, SemVer:
		return true
	}
	return false
}

// OrderIgnoringCase is Order, but for the ASCII case of two strings.
func OrderIgnoringCase(a, b Value) (order int, ok bool) {
	left, isText := a.(String)
	if right, isTextToo := b.(String); isText && isTextToo {
		return cmp.Compare(compareFolded(string(left), string(right)), 0), true
	}
	return Order(a, b)
}

// Order gives -1, 0 or 1 as sorting does: case matters, and arrays go element by element.
// ok is false for values that have no order between them.
func Order(a, b Value) (order int, ok bool) {
	switch a := a.(type) {
	case String:
		other, ok := b.(String)
		return strings.Compare(string(a), string(other)), ok
	case Int:
		if other, ok := b.(Int); ok {
			return cmp.Compare(a, other), true
		}
	case Timespan:
		if other, ok := b.(Timespan); ok {
			return cmp.Compare(a, other), true
		}
	case Timestamp:
		if other, ok := b.(Timestamp); ok {
			return a.Compare(other.Time), true
		}
	case SemVer:
		other, ok := b.(SemVer)
		return a.Compare(other.Version), ok
	case Array:
		if other, ok := b.(Array); ok {
			return orderArrays(a, other)
		}
	}
	return orderMixed(a, b)
}

func orderArrays(a, b Array) (int, bool) {
	for i := range min(len(a), len(b)) {
		if order, ok := Order(a[i], b[i]); order != 0 || !ok && !Same(a[i], b[i]) {
			return order, ok
		}
	}
	return cmp.Compare(len(a), len(b)), true
}

// orderMixed compares a number with a number or a time. Against an Integer, a time counts whole seconds.
func orderMixed(a, b Value) (int, bool) {
	x, isNumber := AsFloat(a)
	y, isNumberToo := AsFloat(b)
	if !isNumber || !isNumberToo || isTime(a) && isTime(b) || math.IsNaN(x) || math.IsNaN(y) {
		return 0, false
	}
	if isTime(a) && b.Kind() == "Integer" || isTime(b) && a.Kind() == "Integer" {
		x, y = math.Floor(x), math.Floor(y)
	}
	if x == y && !math.IsInf(x, 0) && a.Kind() != b.Kind() && !isTime(a) && !isTime(b) { // an Integer may have lost digits on the way
		return wholeNumber(a).Cmp(wholeNumber(b)), true
	}
	return cmp.Compare(x, y), true
}
