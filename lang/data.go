package lang

import (
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubydata"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

// Data is a value to show to a user. Each of its forms redacts what is Sensitive.
type Data struct{ value value.Value }

// String gives the text that Puppet code would interpolate.
func (d Data) String() string { return value.ToString(d.value) }

// YAML gives a whole document.
func (d Data) YAML() string { return rubydata.FormatYAML(datafile.ToRuby(d.value)) }

// JSON gives one line, without its end.
func (d Data) JSON() []byte { return graph.AppendValue(nil, value.ToGraph(plain(d.value))) }

// plain replaces whatever JSON has no form for with its text.
func plain(v value.Value) value.Value {
	switch v := v.(type) {
	case nil, value.Bool, value.Int, value.Float:
		return v
	case value.Array:
		items := make(value.Array, len(v))
		for i, item := range v {
			items[i] = plain(item)
		}
		return items
	case *value.Hash:
		hash := value.NewHash(v.Len())
		for key, item := range v.All() {
			hash.Set(value.String(value.ToString(key)), plain(item))
		}
		return hash
	}
	return value.String(value.ToString(v))
}
