package facts

import (
	"maps"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/value"
)

// A tree is facts being gathered. Its leaves are strings, string lists, int64s, float64s, bools and aliases.
type tree map[string]any

// set stores a structured fact by its dotted name, and under its legacy names. "" means unknown.
func (t tree) set(name string, v any, legacy ...string) {
	if text, ok := v.(string); ok && text == "" {
		return
	}
	for _, older := range legacy {
		t.setAlias(older, name, v)
	}
	parts := strings.Split(name, ".")
	for _, part := range parts[:len(parts)-1] {
		t = t.branch(part)
	}
	t[parts[len(parts)-1]] = v
}

// An alias is a legacy fact that is blocked together with the structured fact that it repeats.
type alias struct {
	of    string
	value any
}

func (t tree) setAlias(name, of string, v any) {
	if v != nil && v != "" {
		t[name] = alias{of, v}
	}
}

// put is set for a name that may hold dots of its own, such as that of a VLAN interface.
func (t tree) put(name string, v any) {
	if text, ok := v.(string); v != nil && (!ok || text != "") {
		t[name] = v
	}
}

func (t tree) branch(name string) tree {
	child, ok := t[name].(tree)
	if !ok {
		child = tree{}
		t[name] = child
	}
	return child
}

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

func (t tree) hash() *value.Hash {
	hash := value.NewHash(len(t))
	for _, name := range t.names() {
		hash.Set(value.String(name), toValue(t[name]))
	}
	return hash
}

func toValue(v any) value.Value {
	switch v := v.(type) {
	case string:
		return value.String(v)
	case []string:
		return value.Strings(v)
	case int64:
		return value.Int(v)
	case float64:
		return value.Float(v)
	case bool:
		return value.Bool(v)
	case alias:
		return toValue(v.value)
	case tree:
		return v.hash()
	case []tree:
		items := make(value.Array, len(v))
		for i, item := range v {
			items[i] = item.hash()
		}
		return items
	}
	return nil
}
