// Package graph is taut's plain data: catalogs, their values and JSON form, type schemas, and the
// dependency graph between resources. It does no I/O of its own.
package graph

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Redacted stands wherever a Sensitive value would be shown.
const Redacted = "[redacted]"

// A Value is what a catalog can hold as a parameter. A nil Value is undef.
type Value interface{ isValue() }

// The scalar and list values. A resource reference is a String such as "File[/etc/motd]".
type (
	String string
	Int    int64
	Float  float64
	Bool   bool
	Binary []byte
	Array  []Value
)

// A Hash keeps its entries in insertion order, as Puppet's do.
type Hash []Entry

// An Entry is one key of a Hash and its value.
type Entry struct{ Key, Value Value }

// Sensitive wraps a value that must not be shown.
type Sensitive struct{ Value Value }

// Deferred is a function call that is made on the node, just before the catalog is applied.
type Deferred struct {
	Name      string
	Arguments Array
}

// Rich is any other Puppet value, such as a Regexp or a Timestamp, in its serialized form:
// Type is the JSON object's "__ptype" and Fields are its other keys.
type Rich struct {
	Type   string
	Fields Hash
}

func (String) isValue()    {}
func (Int) isValue()       {}
func (Float) isValue()     {}
func (Bool) isValue()      {}
func (Binary) isValue()    {}
func (Array) isValue()     {}
func (Hash) isValue()      {}
func (Sensitive) isValue() {}
func (Deferred) isValue()  {}
func (Rich) isValue()      {}

// Format keeps the secret out of every fmt verb, %#v included.
func (Sensitive) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, Redacted) }

// Get returns the value of a string key, or nil.
func (h Hash) Get(key string) Value {
	for _, entry := range h {
		if name, ok := entry.Key.(String); ok && string(name) == key {
			return entry.Value
		}
	}
	return nil
}

// Unwrap returns the value inside a Sensitive, or v itself.
func Unwrap(v Value) Value {
	for {
		secret, ok := v.(Sensitive)
		if !ok {
			return v
		}
		v = secret.Value
	}
}

// Flatten lists the leaves of nested arrays without undefs. Any other value is a list of one.
func Flatten(v Value) []Value {
	return appendLeaves(nil, v)
}

func appendLeaves(leaves []Value, v Value) []Value {
	switch v := v.(type) {
	case nil:
		return leaves
	case Array:
		for _, item := range v {
			leaves = appendLeaves(leaves, item)
		}
		return leaves
	}
	return append(leaves, v)
}

// Contains reports whether v, or any value nested in it, matches.
func Contains(v Value, match func(Value) bool) bool {
	if match(v) {
		return true
	}
	switch v := v.(type) {
	case Array:
		return slices.ContainsFunc(v, func(item Value) bool { return Contains(item, match) })
	case Hash:
		return slices.ContainsFunc(v, func(e Entry) bool { return Contains(e.Key, match) || Contains(e.Value, match) })
	case Sensitive:
		return Contains(v.Value, match)
	case Deferred:
		return Contains(v.Arguments, match)
	case Rich:
		return Contains(v.Fields, match)
	}
	return false
}

// HasSensitive reports whether any part of v is Sensitive.
func HasSensitive(v Value) bool {
	return Contains(v, func(v Value) bool { _, ok := v.(Sensitive); return ok })
}

// HasDeferred reports whether any part of v is Deferred.
func HasDeferred(v Value) bool {
	return Contains(v, func(v Value) bool { _, ok := v.(Deferred); return ok })
}

// Text returns a scalar as a provider would use it, revealing a Sensitive one. Undef is empty, and
// a collection is described as by Describe.
func Text(v Value) string {
	switch v := Unwrap(v).(type) {
	case nil:
		return ""
	case String:
		return string(v)
	case Binary:
		return string(v)
	default:
		return Describe(v)
	}
}

// Describe renders v for a message, in Puppet's syntax and with Sensitive parts redacted.
func Describe(v Value) string {
	switch v := v.(type) {
	case String:
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`).Replace(string(v)) + "'"
	case Int:
		return strconv.FormatInt(int64(v), 10)
	case Float:
		return string(appendFloat(nil, float64(v)))
	case Bool:
		return strconv.FormatBool(bool(v))
	case Binary:
		return "Binary('" + base64.StdEncoding.EncodeToString(v) + "')"
	case Array:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = Describe(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	case Hash:
		items := make([]string, len(v))
		for i, entry := range v {
			items[i] = Describe(entry.Key) + " => " + Describe(entry.Value)
		}
		return "{" + strings.Join(items, ", ") + "}"
	case Sensitive:
		return Redacted
	case Deferred:
		return "Deferred(" + Describe(String(v.Name)) + ", " + Describe(v.Arguments) + ")"
	case Rich:
		return v.Type + "(" + Describe(v.Fields) + ")"
	}
	return "undef"
}

// Equal reports whether two values have the same JSON form.
func Equal(a, b Value) bool {
	return bytes.Equal(AppendValue(nil, a), AppendValue(nil, b))
}
