package stdlib

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var (
	toJSON = call.Takes(anything).Does(func(c *call.Call) (value.Value, error) {
		return encodeJSON(c.Args[0], "")
	})

	toPrettyJSON = orRuby(call.Takes(collection).Maybe(value.Optional(boolean)).Runs(func(c *call.Call) (value.Value, error) {
		data := c.Args[0]
		if value.Truthy(c.Arg(1)) {
			data = withoutUndef(data)
		}
		return encodeJSON(data, "\n")
	}))
)

// encodeJSON writes on one line, or with a line break for newline in Ruby's pretty layout.
func encodeJSON(data value.Value, newline string) (value.Value, error) {
	written, err := writeJSON(data, newline, 0)
	if err != nil {
		return nil, err
	}
	// Releases of Ruby's JSON library differ in how they write these.
	varies := contains(data, func(v value.Value) bool {
		isEmptyCollection := collection.IsInstance(v) && len(value.Splat(v)) == 0
		return isEmptyCollection && newline != "" || value.FloatType.IsInstance(v) && strings.Contains(text(v), "e")
	})
	if varies {
		return unsure(value.String(written+newline), nil)
	}
	return value.String(written + newline), nil
}

// contains reports whether the test holds for v, or for any key or value inside it.
func contains(v value.Value, test func(value.Value) bool) bool {
	if test(v) {
		return true
	}
	switch v := v.(type) {
	case value.Array:
		return slices.ContainsFunc(v, func(item value.Value) bool { return contains(item, test) })
	case *value.Hash:
		return slices.ContainsFunc(v.Entries(), func(entry value.Entry) bool { return contains(entry.Key, test) || contains(entry.Value, test) })
	}
	return false
}

// deepestJSON is where Ruby's generator gives up.
const deepestJSON = 100

// writeJSON lays collections out in lines if margin, a line break and the indentation so far, is not empty.
func writeJSON(v value.Value, margin string, depth int) (string, error) {
	if !collection.IsInstance(v) {
		return jsonScalar(v)
	}
	if depth >= deepestJSON {
		return "", errDeclined
	}
	inner, colon, brackets := "", ":", "[]"
	if margin != "" {
		inner, colon = margin+"  ", ": "
	}
	items := value.Splat(v)
	h, isHash := v.(*value.Hash)
	if isHash {
		if !value.ArrayOf(value.ScalarDataType).IsInstance(h.Keys()) || !isData(h.Keys()) {
			return "", errDeclined
		}
		items, brackets = h.Values(), "{}"
	}
	if len(items) == 0 && margin != "" && !isHash {
		return "[\n" + margin + "]", nil
	} else if len(items) == 0 {
		return brackets[:1] + margin + brackets[1:], nil
	}
	parts := make([]string, len(items))
	for i, item := range items {
		written, err := writeJSON(item, inner, depth+1)
		if err != nil {
			return "", err
		}
		if parts[i] = written; isHash {
			parts[i] = jsonString(value.RubyString(h.Entries()[i].Key)) + colon + written
		}
	}
	return brackets[:1] + inner + strings.Join(parts, ","+inner) + margin + brackets[1:], nil
}

func jsonScalar(v value.Value) (string, error) {
	switch v := v.(type) {
	case nil:
		return "null", nil
	case value.Int, value.Bool:
		return text(v), nil
	case value.Float:
		if !math.IsNaN(float64(v)) && !math.IsInf(float64(v), 0) {
			return text(v), nil
		}
	case value.String:
		if utf8.ValidString(string(v)) {
			return jsonString(string(v)), nil
		}
	}
	return "", errDeclined
}

// jsonString escapes less than encoding/json, which always escapes U+2028 and U+2029.
func jsonString(word string) string {
	var out strings.Builder
	for _, r := range word {
		switch i := strings.IndexRune("\"\\\b\f\n\r\t", r); {
		case i >= 0:
			out.WriteString(`\` + `"\bfnrt`[i:i+1])
		case r < ' ':
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}
