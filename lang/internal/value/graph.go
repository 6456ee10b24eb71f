package value

import "github.com/tautcm/taut/graph"

// ToGraph converts a value to what a catalog holds. A reference becomes a string such as "File[/a]".
func ToGraph(v Value) graph.Value {
	switch v := v.(type) {
	case nil:
		return nil
	case String:
		return graph.String(v)
	case Int:
		return graph.Int(v)
	case Float:
		return graph.Float(v)
	case Bool:
		return graph.Bool(v)
	case Binary:
		return graph.Binary(v)
	case Array:
		return arrayToGraph(v)
	case *Hash:
		return hashToGraph(v)
	case Sensitive:
		return graph.Sensitive{Value: ToGraph(v.Value)}
	case Deferred:
		return graph.Deferred{Name: v.Name, Arguments: arrayToGraph(v.Arguments)}
	}
	if ref, ok := AsRef(v); ok {
		return graph.String(ref.String())
	}
	if v.Kind() == "Symbol" { // from YAML data
		return graph.String(ToString(v))
	}
	name, fields := serialized(v)
	return graph.Rich{Type: name, Fields: hashToGraph(fields)}
}

func arrayToGraph(items Array) graph.Array {
	converted := make(graph.Array, len(items))
	for i, item := range items {
		converted[i] = ToGraph(item)
	}
	return converted
}

func hashToGraph(h *Hash) graph.Hash {
	converted := make(graph.Hash, h.Len())
	for i, entry := range h.Entries() {
		converted[i] = graph.Entry{Key: ToGraph(entry.Key), Value: ToGraph(entry.Value)}
	}
	return converted
}

// FromGraph is the reverse of ToGraph, but references stay strings. It evaluates nothing.
func FromGraph(v graph.Value) Value {
	switch v := v.(type) {
	case graph.String:
		return String(v)
	case graph.Int:
		return Int(v)
	case graph.Float:
		return Float(v)
	case graph.Bool:
		return Bool(v)
	case graph.Binary:
		return Binary(v)
	case graph.Array:
		return arrayFromGraph(v)
	case graph.Hash:
		return hashFromGraph(v)
	case graph.Sensitive:
		return Sensitive{FromGraph(v.Value)}
	case graph.Deferred:
		return Deferred{v.Name, arrayFromGraph(v.Arguments)}
	case graph.Rich:
		return deserialized(v.Type, hashFromGraph(v.Fields))
	}
	return nil
}

func arrayFromGraph(items graph.Array) Array {
	converted := make(Array, len(items))
	for i, item := range items {
		converted[i] = FromGraph(item)
	}
	return converted
}

func hashFromGraph(h graph.Hash) *Hash {
	converted := NewHash(len(h))
	for _, entry := range h {
		converted.Set(FromGraph(entry.Key), FromGraph(entry.Value))
	}
	return converted
}
