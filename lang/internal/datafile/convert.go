package datafile

import (
	"github.com/tautcm/taut/internal/memory"
	"github.com/tautcm/taut/internal/rubydata"
	"github.com/tautcm/taut/lang/internal/value"
)

// ToRuby gives the data that the writers of package rubydata take. What is not plain data becomes its text.
func ToRuby(v value.Value) rubydata.Value {
	switch v := v.(type) {
	case nil:
		return nil
	case value.Bool:
		return rubydata.Bool(v)
	case value.Int:
		return rubydata.Int(v)
	case value.Float:
		return rubydata.Float(v)
	case value.Array:
		array := &rubydata.Array{Items: make([]rubydata.Value, len(v))}
		for i, item := range v {
			array.Items[i] = ToRuby(item)
		}
		return array
	case *value.Hash:
		hash := &rubydata.Hash{}
		for key, item := range v.All() {
			hash.Set(ToRuby(key), ToRuby(item))
		}
		return hash
	}
	return rubydata.String(value.ToString(v))
}

func fromRuby(document rubydata.Value) (value.Value, error) {
	c := converter{collections: map[rubydata.Value]value.Value{}}
	return c.convert(document)
}

type converter struct {
	// collections has what each one became, so that an alias stays the same value and takes no memory.
	collections map[rubydata.Value]value.Value
	values      int
}

func (c *converter) convert(v rubydata.Value) (value.Value, error) {
	const betweenChecks = 1 << 14
	if c.values++; c.values%betweenChecks == 0 {
		if err := memory.Check(); err != nil {
			return nil, err
		}
	}
	switch v := v.(type) {
	case nil:
		return nil, nil
	case rubydata.Bool:
		return value.Bool(v), nil
	case rubydata.Int:
		return value.Int(v), nil
	case rubydata.Float:
		return value.Float(v), nil
	case rubydata.String:
		return value.String(v), nil
	case rubydata.BigInt:
		return value.String(v), nil
	case rubydata.Symbol:
		return Symbol(v), nil
	}
	if known, ok := c.collections[v]; ok {
		return known, nil
	}
	var converted value.Value
	var err error
	switch v := v.(type) {
	case *rubydata.Array:
		converted, err = c.array(v)
	case *rubydata.Hash:
		converted, err = c.hash(v)
	}
	c.collections[v] = converted
	return converted, err
}

func (c *converter) array(array *rubydata.Array) (value.Value, error) {
	// Even an empty array gets memory of its own, by which Ruby code can tell it from another.
	items := make(value.Array, len(array.Items), max(len(array.Items), 1))
	for i, item := range array.Items {
		var err error
		if items[i], err = c.convert(item); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (c *converter) hash(hash *rubydata.Hash) (value.Value, error) {
	converted := value.NewHash(0)
	for _, entry := range hash.Entries() {
		key, err := c.convert(entry.Key)
		if err != nil {
			return nil, err
		}
		item, err := c.convert(entry.Value)
		if err != nil {
			return nil, err
		}
		converted.Set(key, item)
	}
	return converted, nil
}
