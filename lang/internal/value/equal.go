package value

import (
	"bytes"
	"slices"
)

// Equal is the == operator: strings ignore ASCII case, 1 equals 1.0, and types are equal if they have
// the same instances.
func Equal(a, b Value) bool {
	if left, ok := a.(Type); ok {
		right, ok := b.(Type)
		var c checker
		return ok && c.accepts(left, right) && c.accepts(right, left) || Same(a, b)
	}
	return equalIgnoringCase(a, b)
}

func equalIgnoringCase(a, b Value) bool {
	switch a := a.(type) {
	case String:
		other, ok := b.(String)
		return ok && len(a) == len(other) && compareFolded(string(a), string(other)) == 0
	case Array:
		other, ok := b.(Array)
		return ok && slices.EqualFunc(a, other, equalIgnoringCase)
	case *Hash:
		other, ok := b.(*Hash)
		// Puppet reads a missing key as undef here, so {a => undef} equals {b => 1}.
		return ok && a.Len() == other.Len() && !slices.ContainsFunc(a.Entries(), func(entry Entry) bool {
			theirs, _ := other.Get(entry.Key)
			return !equalIgnoringCase(theirs, entry.Value)
		})
	}
	return EqualExactly(a, b)
}

// EqualExactly is equality as most functions see it: case matters, but 1 still equals 1.0.
func EqualExactly(a, b Value) bool {
	switch a := a.(type) {
	case Int, Float, Timespan, Timestamp:
		order, ok := Order(a, b)
		return ok && order == 0
	case Array:
		other, ok := b.(Array)
		return ok && slices.EqualFunc(a, other, EqualExactly)
	case *Hash:
		other, ok := b.(*Hash)
		return ok && equalHashes(a, other, EqualExactly)
	}
	return Same(a, b)
}

// Same is equality of hash keys: case matters, and 1 differs from 1.0.
func Same(a, b Value) bool {
	switch a := a.(type) {
	case nil, String, Int, Float, Bool, Binary, Default, Timespan, SemVer:
		return a == b
	case Array:
		other, ok := b.(Array)
		return ok && slices.EqualFunc(a, other, Same)
	case *Hash:
		other, ok := b.(*Hash)
		return ok && equalHashes(a, other, Same)
	case *Object:
		return a.same(b)
	case *objectType:
		if other, ok := b.(*objectType); ok && a.size != (Size{}) && other.size != (Size{}) {
			return a.same(other)
		}
	}
	return a.Kind() == KindOf(b) && bytes.Equal(appendIdentity(nil, a), appendIdentity(nil, b))
}

func equalHashes(a, b *Hash, equal func(a, b Value) bool) bool {
	if a.Len() != b.Len() {
		return false
	}
	for key, v := range a.All() {
		if other, ok := b.Get(key); !ok || !equal(v, other) {
			return false
		}
	}
	return true
}

// compareFolded orders strings as if their ASCII letters were lower case.
func compareFolded(a, b string) int {
	for i := range min(len(a), len(b)) {
		if x, y := lowerASCII(a[i]), lowerASCII(b[i]); x != y {
			return int(x) - int(y)
		}
	}
	return len(a) - len(b)
}

func lowerASCII(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
