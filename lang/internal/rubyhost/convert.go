package rubyhost

import (
	"encoding/base64"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

// An object is a Ruby object that Puppet has no type for. Puppet code can only pass it on, or print it.
type object struct {
	number graph.Int
	text   string
}

func (object) Kind() string     { return "Runtime" }
func (o object) String() string { return o.text }

// A goBlock is a lambda on its way to Ruby.
type goBlock struct{ call.Lambda }

func (goBlock) Kind() string { return "Callable" }

// A rubyBlock is a Ruby block, given to a function of the compiler's.
type rubyBlock struct {
	object
	session *Session
	arity   int
}

func (b rubyBlock) Call(args ...value.Value) (value.Value, error) {
	return b.session.ask(nil, "a block", "block", b.object, value.Array(args))
}

func (b rubyBlock) Arity() (least, most int) {
	if b.arity < 0 {
		return -b.arity - 1, call.Unlimited
	}
	return b.arity, b.arity
}

// A lookupContext is the last argument of a Hiera backend.
type lookupContext interface {
	CacheID() int
	CallMethod(c *call.Call, name string) (v value.Value, known bool, err error)
}

const valueKey = "__pvalue"

func rich(typeName string, inner graph.Value, more ...graph.Entry) graph.Rich {
	return graph.Rich{Type: typeName, Fields: append(graph.Hash{field(valueKey, inner)}, more...)}
}

func field(name string, v graph.Value) graph.Entry {
	return graph.Entry{Key: graph.String(name), Value: v}
}

// toWire is the counterpart of decode in ruby/values.rb.
func (s *Session) toWire(v value.Value) graph.Value {
	switch v := v.(type) {
	case nil, value.Int, value.Float, value.Bool, value.Default:
		return value.ToGraph(v)
	case value.String:
		if !utf8.ValidString(string(v)) {
			return rich("Bytes", graph.String(base64.StdEncoding.EncodeToString([]byte(v))))
		}
		return graph.String(v)
	case value.Array:
		items := make(graph.Array, len(v))
		for i, item := range v {
			items[i] = s.toWire(item)
		}
		return items
	case *value.Hash:
		entries := make(graph.Hash, v.Len())
		for i, entry := range v.Entries() {
			entries[i] = graph.Entry{Key: s.toWire(entry.Key), Value: s.toWire(entry.Value)}
		}
		return entries
	case value.Sensitive:
		return graph.Sensitive{Value: s.toWire(v.Value)}
	case datafile.Symbol:
		return rich("Symbol", graph.String(v))
	case object:
		return rich("Ruby", v.number)
	}
	s.shared = append(s.shared, v)
	return rich("Go", graph.Int(len(s.shared)-1), field("kind", graph.String(v.Kind())),
		field("text", graph.String(value.ToString(v))), field("data", description(v)))
}

// description is what Ruby needs to build its own form of a value.
func description(v value.Value) graph.Value {
	switch v := v.(type) {
	case value.Type:
		if ref, isRef := value.AsRef(v); isRef && wasAttribute(v) {
			return rich("Reference", graph.String(ref.Title), field("type", graph.String(ref.Type)))
		}
		return rich("Type", graph.String(v.String()))
	case *value.Regexp:
		return graph.String(v.Source())
	case lookupContext:
		return graph.Int(v.CacheID())
	case goBlock:
		least, most := v.Arity()
		if most == call.Unlimited {
			return graph.Array{graph.Int(least), nil}
		}
		return graph.Array{graph.Int(least), graph.Int(most)}
	}
	return value.ToGraph(v)
}

// wasAttribute is true of a reference that Puppet would by now have turned into a Puppet::Resource.
func wasAttribute(t value.Type) bool {
	resource, _ := t.(value.ResourceType)
	class, _ := t.(value.ClassType)
	return resource.Passed || class.Passed
}

// fromWire is the counterpart of encode in ruby/values.rb.
func (s *Session) fromWire(v graph.Value) (_ value.Value, err error) {
	switch v := v.(type) {
	case graph.Array:
		return s.arrayFromWire(v)
	case graph.Hash:
		hash := value.NewHash(len(v))
		for _, entry := range v {
			pair, err := s.arrayFromWire(graph.Array{entry.Key, entry.Value})
			if err != nil {
				return nil, err
			}
			hash.Set(pair[0], pair[1])
		}
		return hash, nil
	case graph.Sensitive:
		inner, err := s.fromWire(v.Value)
		return value.Sensitive{Value: inner}, err
	case graph.Rich:
		return s.richFromWire(v)
	}
	return value.FromGraph(v), nil
}

func (s *Session) arrayFromWire(items graph.Array) (converted value.Array, err error) {
	converted = make(value.Array, len(items))
	for i, item := range items {
		if converted[i], err = s.fromWire(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func (s *Session) richFromWire(v graph.Rich) (value.Value, error) {
	inner := v.Fields.Get(valueKey)
	number, _ := inner.(graph.Int)
	switch v.Type {
	case "Default":
		return value.Default{}, nil
	case "Bytes":
		data, err := base64.StdEncoding.DecodeString(graph.Text(inner))
		return value.String(data), err
	case "Symbol":
		return datafile.Symbol(graph.Text(inner)), nil
	case "Regexp":
		return value.NewRegexp(graph.Text(inner))
	case "Reference":
		return value.Reference(graph.Text(v.Fields.Get("type")), graph.Text(inner)), nil
	case "Go":
		if int(number) >= len(s.shared) {
			return nil, errors.New("a value that Ruby code kept from an earlier compile is no longer valid")
		}
		return s.shared[number], nil
	case "Ruby":
		lent := object{number, graph.Text(v.Fields.Get("text"))}
		if arity, isBlock := v.Fields.Get("arity").(graph.Int); isBlock {
			return rubyBlock{lent, s, int(arity)}, nil
		}
		return lent, nil
	}
	return s.build(v)
}

// build makes a type, or a value of one such as Timestamp, as Puppet code would.
func (s *Session) build(v graph.Rich) (value.Value, error) {
	caller := s.caller()
	if caller == nil {
		return nil, fmt.Errorf("a value of type %s cannot come from Ruby here", v.Type)
	}
	inner := v.Fields.Get(valueKey)
	if v.Type == "Type" {
		return caller.ResolveType(graph.Text(inner))
	}
	if inner == nil {
		inner = v.Fields
	}
	t, err := caller.ResolveType(v.Type)
	if err != nil {
		return nil, err
	}
	arg, err := s.fromWire(inner)
	if err != nil {
		return nil, err
	}
	return caller.Invoke("new", []value.Value{t, arg}, nil)
}
