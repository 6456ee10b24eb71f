// Package value holds the values of the Puppet language, its type system, and the operators on both.
// Values are immutable once they are shared: an operation that changes one returns a copy.
//
// The evaluator bounds the size and depth of every value that code builds, so an operation may recurse
// through one. Work that can outgrow its operands counts against a budget, and ends in a LimitError.
package value

import (
	"fmt"
	"io"
	"strings"
)

// A Value is anything that an expression can yield. A nil Value is undef.
type Value interface {
	// Kind names the value's data type without parameters, for messages: "String", "Hash", "Type".
	Kind() string
}

// The scalars, and the array. Comparing two Values with == panics if both are arrays: use Equal or Same.
type (
	String string
	Int    int64
	Float  float64
	Bool   bool
	Binary string
	Array  []Value
)

// Default is the value of the keyword default.
type Default struct{}

// Sensitive wraps a value that must not be shown.
type Sensitive struct{ Value Value }

// Deferred is a function call that is left for the node to make.
type Deferred struct {
	Name      string
	Arguments Array
}

func (String) Kind() string    { return "String" }
func (Int) Kind() string       { return "Integer" }
func (Float) Kind() string     { return "Float" }
func (Bool) Kind() string      { return "Boolean" }
func (Binary) Kind() string    { return "Binary" }
func (Array) Kind() string     { return "Array" }
func (Default) Kind() string   { return "Default" }
func (Sensitive) Kind() string { return "Sensitive" }
func (Deferred) Kind() string  { return "Deferred" }

// redacted is what Puppet code sees when it turns a Sensitive into text.
const redacted = "Sensitive [value redacted]"

// Format keeps the secret out of every fmt verb.
func (Sensitive) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// withArticle puts "a" or "an" before the name of a type.
func withArticle(name string) string {
	if strings.ContainsAny(name[:1], "AEIO") || strings.HasPrefix(name, "Un") {
		return "an " + name
	}
	return "a " + name
}

// KindOf is v.Kind, for undef too.
func KindOf(v Value) string {
	if v == nil {
		return "Undef"
	}
	return v.Kind()
}

// Truthy is false for undef and false only.
func Truthy(v Value) bool {
	b, isBool := v.(Bool)
	return v != nil && (!isBool || bool(b))
}

// Unwrap returns the value inside a Sensitive, or v itself.
func Unwrap(v Value) Value {
	if secret, ok := v.(Sensitive); ok {
		return secret.Value
	}
	return v
}

// Strings makes an array of strings.
func Strings(texts []string) Array {
	items := make(Array, len(texts))
	for i, text := range texts {
		items[i] = String(text)
	}
	return items
}

// Flatten lists the leaves of nested arrays, undefs included. Any other value is a list of one.
func Flatten(values ...Value) Array {
	count := countLeaves(values)
	ReserveItems(count)
	return appendLeaves(make(Array, 0, count), values)
}

// countLeaves stops once it is past MaxItems.
func countLeaves(values Array) int {
	count := 0
	for i := 0; i < len(values) && count <= MaxItems; i++ {
		if nested, ok := values[i].(Array); ok {
			count += countLeaves(nested)
		} else {
			count++
		}
	}
	return count
}

func appendLeaves(leaves, values Array) Array {
	for _, v := range values {
		if nested, ok := v.(Array); ok {
			leaves = appendLeaves(leaves, nested)
		} else {
			leaves = append(leaves, v)
		}
	}
	return leaves
}
