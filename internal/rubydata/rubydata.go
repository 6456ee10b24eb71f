// Package rubydata reads and writes JSON and YAML as Ruby's libraries do.
//
// Reading matters because Ruby's YAML is a dialect of its own, which decides what a site's data means.
// Writing matters because a file that differs from Puppet's by one quote is rewritten, and restarts its service.
// The readers take valid UTF-8. The writers give the text of Ruby 3.1, with libyaml 0.2.5.
package rubydata

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Value is one of the types of this file. A nil Value is null.
type Value interface{ isValue() }

// The scalars.
type (
	String string
	Int    int64
	Float  float64
	Bool   bool
	// A BigInt is a number that needs more than 64 bits, as the digits that Ruby would print.
	BigInt string
	// A Symbol is an unquoted YAML value that starts with a colon, which Ruby does not read as a string.
	Symbol string
)

// An Array is a list. Like a Hash it is used by its pointer, which tells it from an equal one.
type Array struct{ Items []Value }

// A Hash keeps its entries in the order of their first Set. The zero Hash is empty.
type Hash struct {
	entries []Entry
	// places has the index of each key, once there are too many to scan.
	places map[Value]int
}

// An Entry is one key of a Hash and its value.
type Entry struct{ Key, Value Value }

func (String) isValue() {}
func (Int) isValue()    {}
func (Float) isValue()  {}
func (Bool) isValue()   {}
func (BigInt) isValue() {}
func (Symbol) isValue() {}
func (*Array) isValue() {}
func (*Hash) isValue()  {}

// Entries returns the hash's own slice, which the caller must not change.
func (h *Hash) Entries() []Entry { return h.entries }

// Get returns the value of a key, and whether the key is there. A collection matches only itself.
func (h *Hash) Get(key Value) (Value, bool) {
	if i := h.find(key); i >= 0 {
		return h.entries[i].Value, true
	}
	return nil, false
}

// Set gives a key its value. A repeated key keeps its first place.
func (h *Hash) Set(key, v Value) {
	const mostScanned = 16
	if i := h.find(key); i >= 0 {
		h.entries[i].Value = v
		return
	}
	h.entries = append(h.entries, Entry{key, v})
	switch {
	case h.places != nil:
		h.places[key] = len(h.entries) - 1
	case len(h.entries) > mostScanned:
		h.places = map[Value]int{}
		for i, entry := range h.entries {
			h.places[entry.Key] = i
		}
	}
}

func (h *Hash) find(key Value) int {
	if h.places == nil {
		return slices.IndexFunc(h.entries, func(entry Entry) bool { return entry.Key == key })
	}
	if i, ok := h.places[key]; ok {
		return i
	}
	return -1
}

// IsEmptyCollection reports whether v is [] or {}.
func IsEmptyCollection(v Value) bool {
	switch v := v.(type) {
	case *Array:
		return len(v.Items) == 0
	case *Hash:
		return len(v.entries) == 0
	}
	return false
}

// Text is Ruby's to_s of a scalar. It is false for a collection.
func Text(v Value) (string, bool) {
	switch v := v.(type) {
	case nil:
		return "", true
	case String:
		return string(v), true
	case Symbol:
		return string(v), true
	case BigInt:
		return string(v), true
	case Int:
		return strconv.FormatInt(int64(v), 10), true
	case Bool:
		return strconv.FormatBool(bool(v)), true
	case Float:
		return FormatFloat(float64(v)), true
	}
	return "", false
}

// FormatFloat spells a number as Ruby does: always with a point, and with an exponent only at the extremes.
func FormatFloat(number float64) string {
	switch {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	}
	layout := byte('f')
	if size := math.Abs(number); size != 0 && (size < 1e-4 || size >= 1e15 && size == math.Trunc(size)) {
		layout = 'e'
	}
	text := strconv.FormatFloat(number, layout, -1, 64)
	if digits, _, _ := strings.Cut(text, "e"); !strings.Contains(digits, ".") {
		return digits + ".0" + text[len(digits):]
	}
	return text
}
