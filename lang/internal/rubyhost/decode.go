package rubyhost

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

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

// A rubyBlock is a Ruby block, given to a function of the compiler's.
type rubyBlock struct {
	object
	session     *Session
	least, most int
}

func (b rubyBlock) Call(args ...value.Value) (value.Value, error) {
	return b.session.ask(nil, "a block", "block", b.object, list(args))
}

func (b rubyBlock) Arity() (least, most int) { return b.least, b.most }

// fromWire is the counterpart of encode in ruby/values.rb.
func (s *Session) fromWire(v graph.Value) (value.Value, error) {
	switch v := v.(type) {
	case graph.Array:
		items, err := s.itemsFromWire(v[1:])
		return s.numbered(v[0], items), err
	case graph.Hash:
		last := len(v) - 1
		pairs := make(graph.Array, 0, 2*last)
		for _, entry := range v[:last] {
			pairs = append(pairs, entry.Key, entry.Value)
		}
		return s.hashFromWire(v[last].Value, pairs)
	case graph.Sensitive:
		inner, err := s.fromWire(v.Value)
		return value.Sensitive{Value: inner}, err
	case graph.Rich:
		return s.richFromWire(v)
	}
	return value.FromGraph(v), nil
}

func (s *Session) numbered(number graph.Value, collection value.Value) value.Value {
	if number, _ := number.(graph.Int); number != 0 {
		s.collections.put(number, collectionEntry{value: collection})
	}
	return collection
}

func (s *Session) itemsFromWire(items graph.Array) (converted value.Array, err error) {
	converted = call.NewArray(len(items))
	for i, item := range items {
		if converted[i], err = s.fromWire(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func (s *Session) hashFromWire(number graph.Value, pairs graph.Array) (value.Value, error) {
	keysAndValues, err := s.itemsFromWire(pairs)
	if err != nil {
		return nil, err
	}
	return s.numbered(number, value.HashFrom(keysAndValues...)), nil
}

func (s *Session) richFromWire(v graph.Rich) (value.Value, error) {
	inner := v.Fields.Get(valueKey)
	number, _ := inner.(graph.Int)
	switch v.Type {
	case "Same":
		if entry, known := s.collections.entries[number]; known {
			return entry.value, nil
		}
		return nil, errExpired
	case "Pairs":
		pairs, _ := inner.(graph.Array)
		return s.hashFromWire(pairs[0], pairs[1:])
	case "Float":
		f, err := strconv.ParseFloat(graph.Text(inner), 64)
		return value.Float(f), err
	case "Bytes":
		data, err := base64.StdEncoding.DecodeString(graph.Text(inner))
		return value.String(data), err
	case "Binary string":
		data, err := base64.StdEncoding.DecodeString(graph.Text(inner))
		return value.String(graph.BinaryString(string(data))), err
	case "Symbol":
		return datafile.Symbol(graph.Text(inner)), nil
	case "Go":
		if int(number) >= len(s.shared) {
			return nil, errExpired
		}
		return s.shared[number], nil
	case "Ruby":
		return s.lentObject(number, v.Fields), nil
	case "Data":
		built, err := s.fromData(inner)
		if instance, ok := built.(*value.Object); ok {
			s.rubyObjects[instance], _ = v.Fields.Get("lent").(graph.Int)
		}
		return built, err
	}
	return s.fromData(v)
}

func (s *Session) lentObject(number graph.Int, fields graph.Hash) value.Value {
	lent := object{number, graph.Text(fields.Get("text"))}
	least, isBlock := fields.Get("least").(graph.Int)
	if !isBlock {
		return lent
	}
	block := rubyBlock{object: lent, session: s, least: int(least), most: call.Unlimited}
	if most, limited := fields.Get("most").(graph.Int); limited {
		block.most = int(most)
	}
	return block
}

// fromData reads Puppet's rich-data form, in which collections have no numbers.
func (s *Session) fromData(data graph.Value) (_ value.Value, err error) {
	switch data := data.(type) {
	case graph.Array:
		items := call.NewArray(len(data))
		for i := 0; i < len(data) && err == nil; i++ {
			items[i], err = s.fromData(data[i])
		}
		return items, err
	case graph.Hash:
		hash := value.NewHash(len(data))
		for _, entry := range data {
			v, err := s.fromData(entry.Value)
			if err != nil {
				return nil, err
			}
			hash.Set(value.FromGraph(entry.Key), v)
		}
		return hash, nil
	case graph.Rich:
		if data.Type != "Default" && !strings.HasPrefix(data.Type, "Pcore::") {
			return s.build(data)
		}
	}
	return value.FromGraph(data), nil
}

// build makes a type, or a value of one such as Timestamp, as Puppet code would.
func (s *Session) build(v graph.Rich) (value.Value, error) {
	inner := v.Fields.Get(valueKey)
	switch v.Type {
	case "Regexp":
		return value.NewRegexp(graph.Text(inner))
	case "ResourceType":
		return value.Reference(graph.Text(v.Fields.Get("type")), graph.Text(inner)), nil
	case "Reference":
		return attributeReference(graph.Text(v.Fields.Get("type")), graph.Text(inner)), nil
	}
	caller := s.caller()
	if caller == nil {
		return nil, fmt.Errorf("a value of type %s cannot come from Ruby here", v.Type)
	}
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
	arg, err := s.fromData(inner)
	if err != nil {
		return nil, err
	}
	return value.New(t, []value.Value{arg})
}

// attributeReference is what a Puppet::Resource is to Puppet code.
func attributeReference(typeName, title string) value.Value {
	reference := value.Reference(typeName, title)
	switch reference := reference.(type) {
	case value.ResourceType:
		reference.Passed = true
		return reference
	case value.ClassType:
		reference.Passed = true
		return reference
	}
	return reference
}
