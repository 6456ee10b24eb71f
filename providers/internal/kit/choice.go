package kit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
)

// Choice reads an attribute that must be one of a few words, or returns fallback if it is not set.
func Choice(params graph.Params, name, fallback string, allowed ...string) (string, error) {
	values := graph.Flatten(params.Get(name))
	if len(values) == 0 {
		return fallback, nil
	}
	if text := graph.Text(values[0]); slices.Contains(allowed, text) {
		return text, nil
	}
	return "", fmt.Errorf("%s must be one of %s, not %s", name, strings.Join(allowed, ", "), graph.Describe(params.Get(name)))
}

// Flag reads an attribute for which Puppet takes only true or false.
func Flag(params graph.Params, name string, fallback bool) (bool, error) {
	return readBool(params, name, fallback, "true", "false")
}

// YesOrNo reads an attribute for which Puppet takes yes and no as well.
func YesOrNo(params graph.Params, name string, fallback bool) (bool, error) {
	return readBool(params, name, fallback, "true", "false", "yes", "no")
}

func readBool(params graph.Params, name string, fallback bool, spellings ...string) (bool, error) {
	if params.Has(name) && !slices.Contains(spellings, params.Text(name)) {
		return false, fmt.Errorf("%s must be true or false, not %s", name, graph.Describe(params.Get(name)))
	}
	return params.Bool(name, fallback)
}

// Line drops the line breaks around a value, as one read from a file has. Puppet's patterns match within
// a line, and so let them pass where a number is wanted.
func Line(text string) string { return strings.Trim(text, "\n") }

// IsString reports whether a value is a string, Sensitive or not.
func IsString(value graph.Value) bool {
	_, isString := graph.Unwrap(value).(graph.String)
	return isString
}

// IsFalse reports whether a value is the boolean false, which modules pass to mean that an attribute is not set.
func IsFalse(value graph.Value) bool {
	flag, isBool := graph.Unwrap(value).(graph.Bool)
	return isBool && !bool(flag)
}

// Elements gives the elements of a list as Puppet validates them, with any undef or inner list as it is.
func Elements(value graph.Value) []graph.Value {
	if list, isList := graph.Unwrap(value).(graph.Array); isList || value == nil {
		return list
	}
	return []graph.Value{value}
}
