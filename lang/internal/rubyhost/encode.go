package rubyhost

import (
	"encoding/base64"
	"math"
	"unicode/utf8"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

// The wire's form of values is described in ruby/values.rb.
const (
	valueKey  = "__pvalue"
	numberKey = "__pid"
)

// A list is an array that only carries other values, such as a function's arguments. It gets no number.
type list value.Array

func (list) Kind() string { return "Array" }

// A frozen value cannot be changed in Ruby, at any depth.
type frozen struct{ value.Value }

// A goBlock is a lambda on its way to Ruby.
type goBlock struct{ call.Lambda }

func (goBlock) Kind() string { return "Callable" }

// A lookupContext is the last argument of a Hiera backend.
type lookupContext interface {
	CacheID() int
	CallMethod(c *call.Call, name string) (v value.Value, known bool, err error)
}

func rich(typeName string, inner graph.Value, more ...graph.Entry) graph.Rich {
	return graph.Rich{Type: typeName, Fields: append(graph.Hash{field(valueKey, inner)}, more...)}
}

func field(name string, v graph.Value) graph.Entry {
	return graph.Entry{Key: graph.String(name), Value: v}
}

// toWire is the counterpart of decode in ruby/values.rb.
func (s *Session) toWire(v value.Value) graph.Value {
	if identity, ok := call.IdentityOf(v); ok {
		if number, sent := s.collections.byIdentity[identity]; sent {
			return rich("Same", number)
		}
	}
	switch v := v.(type) {
	case nil, value.Int, value.Bool, value.Default:
		return value.ToGraph(v)
	case value.Float:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return rich("Float", graph.Float(v))
		}
		return graph.Float(v)
	case value.String:
		if !utf8.ValidString(string(v)) {
			return rich("Bytes", graph.String(base64.StdEncoding.EncodeToString([]byte(v))))
		}
		// Other text goes back as UTF-8, which Ruby can join with any.
		if graph.IsBinaryString(string(v)) && utf8.RuneCountInString(string(v)) == len(v) {
			return rich("Binary string", graph.String(v))
		}
		return graph.String(v)
	case list:
		return s.itemsToWire(v)
	case value.Array:
		items := s.itemsToWire(v)
		if _, ok := call.IdentityOf(v); ok {
			items[0] = s.collections.add(collectionEntry{value: v})
		}
		return items
	case *value.Hash:
		return s.hashToWire(holder{entries: v})
	case holder:
		return s.hashToWire(v)
	case frozen:
		return rich("Frozen", s.toWire(v.Value))
	case value.Sensitive:
		return graph.Sensitive{Value: s.toWire(v.Value)}
	case datafile.Symbol:
		return rich("Symbol", graph.String(v))
	case object:
		return rich("Ruby", v.number)
	case rubyBlock:
		return rich("Ruby", v.number)
	case *value.Object:
		if number, lent := s.rubyObjects[v]; lent {
			return rich("Ruby", number)
		}
	}
	s.shared = append(s.shared, v)
	return rich("Go", graph.Int(len(s.shared)-1), field("kind", graph.String(v.Kind())),
		field("text", graph.String(value.ToString(v))), field("data", s.description(v)))
}

// itemsToWire puts a zero before the items, in the place of the array's number.
func (s *Session) itemsToWire(items []value.Value) graph.Array {
	encoded := make(graph.Array, 1, len(items)+1)
	encoded[0] = graph.Int(0)
	for _, item := range items {
		encoded = append(encoded, s.toWire(item))
	}
	return encoded
}

func (s *Session) hashToWire(held holder) graph.Value {
	hash := held.entries
	if hash == nil {
		hash = value.NewHash(0)
	}
	entries := make(graph.Hash, 0, hash.Len()+1)
	fitsObject := true
	for _, entry := range hash.Entries() {
		key := s.toWire(entry.Key)
		text, isText := key.(graph.String)
		fitsObject = fitsObject && isText && text != numberKey && text != "__ptype"
		if held.frozen[string(text)] {
			entry.Value = frozen{entry.Value}
		}
		entries = append(entries, graph.Entry{Key: key, Value: s.toWire(entry.Value)})
	}
	number := s.collections.add(collectionEntry{value: hash, replace: held.replace})
	if fitsObject {
		return append(entries, field(numberKey, number))
	}
	pairs := graph.Array{number}
	for _, entry := range entries {
		pairs = append(pairs, entry.Key, entry.Value)
	}
	return rich("Pairs", pairs)
}

// description is what Ruby needs to build its own form of a value.
func (s *Session) description(v value.Value) graph.Value {
	switch v := v.(type) {
	case value.Type:
		if ref, isRef := value.AsRef(v); isRef && wasAttribute(v) {
			return rich("Reference", graph.String(ref.Title), field("type", graph.String(ref.Type)))
		}
		if resource, ok := v.(value.ResourceType); ok && resource.TypeName != "" {
			return rich("ResourceType", value.ToGraph(optional(resource.Title)), field("type", graph.String(resource.TypeName)))
		}
		source, aliases := value.SourceWithAliases(v)
		return rich("Type", graph.String(source), field("aliases", value.ToGraph(aliases)))
	case *value.Regexp:
		return graph.String(v.Source())
	case *value.Iterator:
		items, err := v.ToArray()
		if err != nil {
			panic(&value.LimitError{Err: err})
		}
		return s.toWire(list(items))
	case lookupContext:
		return graph.Int(v.CacheID())
	case goBlock:
		return describeParameters(v.Lambda)
	}
	return value.ToGraph(v)
}

// describeParameters lists a kind and a name for each parameter, as Ruby's Proc#parameters does.
func describeParameters(block call.Lambda) graph.Array {
	least, most := block.Arity()
	count := most
	if most == call.Unlimited {
		count = least + 1
	}
	names := make([]string, count)
	if typed, ok := block.(call.TypedLambda); ok {
		// A type that cannot be resolved fails the dispatch, or the call of the block.
		if declared, _, err := typed.Parameters(); err == nil {
			names = declared
		}
	}
	described := make(graph.Array, len(names))
	for i, name := range names {
		kind := "opt"
		if i < least {
			kind = "req"
		} else if most == call.Unlimited && i == len(names)-1 {
			kind = "rest"
		}
		described[i] = graph.Array{graph.String(kind), graph.String(name)}
	}
	return described
}

// wasAttribute is true of a reference that Puppet would by now have turned into a Puppet::Resource.
func wasAttribute(t value.Type) bool {
	resource, _ := t.(value.ResourceType)
	class, _ := t.(value.ClassType)
	return resource.Passed || class.Passed
}
