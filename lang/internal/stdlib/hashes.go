package stdlib

import (
	"errors"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var (
	emptyString = value.Enum("")
	collection  = value.Variant(array, hash)

	hashes = call.Registry{
		"has_key": old(call.Takes(hash, anything), func(c *call.Call) (value.Value, error) {
			if !isData(c.Args[1]) {
				return nil, errDeclined
			}
			return value.Bool(c.Hash(0).Has(c.Args[1])), nil
		}),
		"deep_merge": old(call.Takes(value.Variant(hash, emptyString), value.Variant(hash, emptyString)).Rest(value.Variant(hash, emptyString)),
			func(c *call.Call) (value.Value, error) { return mergeAll(c, deepMerge), nil }),
		"delete_undef_values": old(call.Takes(collection).Rest(anything), func(c *call.Call) (value.Value, error) {
			return withoutUndef(c.Args[0]), nil
		}),
		"delete_values": old(call.Takes(hash, anything), onData(func(c *call.Call) (value.Value, error) {
			return c.Hash(0).Filter(func(_, v value.Value) bool { return !value.EqualExactly(v, c.Args[1]) }), nil
		})),
		"hash": old(call.Takes(array).Rest(anything), func(c *call.Call) (value.Value, error) {
			if items := value.Flatten(c.Args[0]); len(items)%2 == 0 {
				return value.HashFrom(items...), nil
			}
			return unsure(nil, errors.New("the array has an odd number of elements")) // One hash alone passes.
		}),
		"prefix":              affix(func(word, added string) string { return added + word }),
		"suffix":              affix(func(word, added string) string { return word + added }),
		"join_keys_to_values": old(call.Takes(hash, str), joinKeysToValues),
	}

	merge = orRuby(
		call.Takes().Rest(value.Variant(value.HashOf(value.ScalarType, anything), value.UndefType, emptyString)).
			Runs(func(c *call.Call) (value.Value, error) { return mergeAll(c, (*value.Hash).Merge), nil }),
		call.Takes(collection).Block(2, 3).Runs(mergeResults),
	)

	nestedValues = call.Takes(hash).Does(func(c *call.Call) (value.Value, error) {
		return appendNestedValues(call.NewArray(0), c.Hash(0)), nil
	})
)

func appendNestedValues(values value.Array, h *value.Hash) value.Array {
	for _, v := range h.All() {
		if inner, isHash := v.(*value.Hash); isHash {
			values = appendNestedValues(values, inner)
		} else {
			values = append(values, v)
		}
	}
	return values
}

func mergeAll(c *call.Call, merge func(under, over *value.Hash) *value.Hash) *value.Hash {
	merged := value.NewHash(0)
	for i := range c.Args {
		merged = merge(merged, c.Hash(i))
	}
	return merged
}

func deepMerge(under, over *value.Hash) *value.Hash {
	merged := under.Clone()
	for key, v := range over.All() {
		earlier, _ := under.Get(key)
		lower, wasHash := earlier.(*value.Hash)
		if upper, isHash := v.(*value.Hash); wasHash && isHash {
			v = deepMerge(lower, upper)
		}
		merged.Set(key, v)
	}
	return merged
}

// mergeResults merges the hashes that a block makes from each element and the result so far.
func mergeResults(c *call.Call) (value.Value, error) {
	items, _ := value.Iterate(c.Args[0])
	merged, index := value.NewHash(0), value.Int(0)
	for item := range items {
		args := value.Array{merged, item}
		if c.BlockTakes(3) && hash.IsInstance(c.Args[0]) {
			args = append(args[:1], value.Splat(item)...)
		} else if c.BlockTakes(3) {
			args = value.Array{merged, index, item}
		}
		result, err := c.Block.Call(args...)
		if errors.Is(err, call.ErrBreak) {
			break
		} else if err != nil {
			return nil, err
		}
		if added, ok := result.(*value.Hash); ok {
			merged = merged.Merge(added)
		}
		index++
	}
	return merged, nil
}

func withoutUndef(v value.Value) value.Value {
	if h, ok := v.(*value.Hash); ok {
		return h.Filter(func(_, item value.Value) bool { return item != nil })
	}
	return without(value.Splat(v), func(item value.Value) bool { return item == nil })
}

// affix makes a function that adds text to each element of an array, or to each key of a hash.
func affix(add func(word, added string) string) call.Function {
	return oldOrRuby(call.Takes(collection).Maybe(str), func(c *call.Call) (value.Value, error) {
		if !haveSureText(c.Hash(0).Keys()...) || !haveSureText(c.Array(0)...) {
			return nil, errDeclined
		}
		if h, ok := c.Args[0].(*value.Hash); ok {
			renamed := value.NewHash(h.Len())
			for key, v := range h.All() {
				renamed.Set(value.String(add(text(key), c.Text(1))), v)
			}
			return renamed, nil
		}
		words := make(value.Array, len(c.Array(0)))
		for i, item := range c.Array(0) {
			words[i] = value.String(add(text(item), c.Text(1)))
		}
		return words, nil
	})
}

func joinKeysToValues(c *call.Call) (value.Value, error) {
	lines := []string{}
	for key, v := range c.Hash(0).All() {
		items := concat(value.Array{v})
		if !haveSureText(key) || !haveSureText(items...) {
			return nil, errDeclined
		}
		if v == value.String("undef") {
			lines = append(lines, text(key))
			continue
		}
		for _, item := range items {
			lines = append(lines, text(key)+c.Text(1)+text(item))
		}
	}
	return value.Strings(lines), nil
}
