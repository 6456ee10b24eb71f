package stdlib

import (
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/rubydata"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

var (
	toJSON = call.Takes(anything).Does(func(c *call.Call) (value.Value, error) {
		return encodeJSON(c.Args[0], false)
	})

	toPrettyJSON = orRuby(call.Takes(collection).Maybe(value.Optional(boolean)).Runs(func(c *call.Call) (value.Value, error) {
		data := c.Args[0]
		if value.Truthy(c.Arg(1)) {
			data = withoutUndef(data)
		}
		return encodeJSON(data, true)
	}))
)

func encodeJSON(data value.Value, pretty bool) (value.Value, error) {
	format, lineEnd := rubydata.FormatJSON, ""
	if pretty {
		format, lineEnd = rubydata.FormatPrettyJSON, "\n"
	}
	hasUndefKey := func(v value.Value) bool { h, _ := v.(*value.Hash); return h.Has(nil) }
	if !isData(data) || contains(data, hasUndefKey) {
		return nil, errDeclined
	}
	written, err := format(datafile.ToRuby(data))
	if err != nil {
		return nil, errDeclined
	}
	// Releases of Ruby's JSON library differ in how they write these.
	varies := contains(data, func(v value.Value) bool {
		isEmptyCollection := collection.IsInstance(v) && len(value.Splat(v)) == 0
		return isEmptyCollection && pretty || value.FloatType.IsInstance(v) && strings.Contains(text(v), "e")
	})
	if varies {
		return unsure(value.String(written+lineEnd), nil)
	}
	return value.String(written + lineEnd), nil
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
