package functions

import (
	"strings"
	"unicode/utf8"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var (
	length = call.Takes(value.Variant(collection, str, value.BinaryType)).Does(func(c *call.Call) (value.Value, error) {
		return value.Int(lengthOf(c.Args[0])), nil
	})

	collections = call.Registry{
		"length": length,
		"size":   length,
		"empty": call.Takes(value.Variant(collection, str, value.UndefType, numeric, value.BinaryType, value.SensitiveOf(str))).
			Does(empty),
		"flatten": call.Takes().Rest(anything).Does(func(c *call.Call) (value.Value, error) { return value.Flatten(c.Args...), nil }),
		"keys":    call.Takes(hash).Does(func(c *call.Call) (value.Value, error) { return c.Hash(0).Keys(), nil }),
		"values":  call.Takes(hash).Does(func(c *call.Call) (value.Value, error) { return c.Hash(0).Values(), nil }),
		"join": call.Takes(array).Maybe(str).Does(func(c *call.Call) (value.Value, error) {
			return join(c.Array(0), c.Text(1))
		}),
		"unique": call.Overloads(
			call.Takes(hash).MaybeBlock(1, 1).Runs(uniqueValues),
			call.Takes(iterable).MaybeBlock(1, 1).Runs(unique),
		),
		"index": call.Overloads(
			call.Takes(iterable).Block(1, 2).Runs(index),
			call.Takes(str, value.Variant(str, value.RegexpType)).Runs(indexInText),
			call.Takes(iterable, anything).Runs(index),
		),
		"dig":    call.Takes(value.Optional(collection)).Rest(anything).Does(func(c *call.Call) (value.Value, error) { return dig(c.Args[0], c.Args[1:]) }),
		"get":    call.Takes(anything, str).Maybe(anything).MaybeBlock(1, 1).Does(func(c *call.Call) (value.Value, error) { return get(c, c.Args[0], c.Text(1), c.Arg(2)) }),
		"getvar": call.Takes(str).Maybe(anything).MaybeBlock(1, 1).Does(getvar),
	}
)

func lengthOf(v value.Value) int {
	switch v := v.(type) {
	case value.Array:
		return len(v)
	case *value.Hash:
		return v.Len()
	case value.String:
		return utf8.RuneCountInString(string(v))
	case value.Binary:
		return len(v)
	}
	return 0
}

func empty(c *call.Call) (value.Value, error) {
	if numeric.IsInstance(c.Args[0]) {
		warnOnce(c, "empty() of a number is deprecated; it is always false")
		return value.Bool(false), nil
	}
	return value.Bool(lengthOf(value.Unwrap(c.Args[0])) == 0), nil
}

// join is Ruby's: a nested array is joined in its place, even an empty one.
func join(items value.Array, separator string) (value.Value, error) {
	var out value.TextBuilder
	addJoined(&out, items, separator)
	return value.String(out.String()), nil
}

func addJoined(out *value.TextBuilder, items value.Array, separator string) {
	for i, item := range items {
		if i > 0 {
			out.Add(separator)
		}
		if nested, ok := item.(value.Array); ok {
			addJoined(out, nested, separator)
		} else {
			out.Add(value.RubyString(item))
		}
	}
}

// shapedLike gives items back as a string if they are the characters of one.
func shapedLike(original value.Value, items value.Array) (value.Value, error) {
	if str.IsInstance(original) {
		return join(items, "")
	}
	return items, nil
}

func unique(c *call.Call) (value.Value, error) {
	items, err := sequence(c).ToArray()
	if err != nil {
		return nil, err
	}
	firsts := value.NewHash(len(items))
	for _, item := range items {
		key, err := throughBlock(c, item)
		if err != nil {
			return nil, err
		}
		if !firsts.Has(key) {
			firsts.Set(key, item)
		}
	}
	return shapedLike(c.Args[0], firsts.Values())
}

// uniqueValues maps the list of keys that share a value to the list of those values.
func uniqueValues(c *call.Call) (value.Value, error) {
	groups := value.NewHash(0)
	for key, v := range c.Hash(0).All() {
		shared, err := throughBlock(c, v)
		if err != nil {
			return nil, err
		}
		group, _ := groups.Get(shared)
		entries, ok := group.(*value.Hash)
		if !ok {
			entries = value.NewHash(1)
			groups.Set(shared, entries)
		}
		entries.Set(key, v)
	}
	result := value.NewHash(groups.Len())
	for _, group := range groups.All() {
		entries, _ := group.(*value.Hash)
		result.Set(entries.Keys(), value.SetOf(entries.Values()).Keys())
	}
	return result, nil
}

func index(c *call.Call) (value.Value, error) {
	items, position := sequence(c), value.Int(0)
	for item := range items.All() {
		entry := value.Array{position, item}
		if position++; items.YieldsEntries() {
			entry = value.Splat(item)
		}
		var found value.Value
		var err error
		switch {
		case c.Block == nil:
			found = value.Bool(value.EqualExactly(entry[1], c.Args[1]))
		case c.BlockTakes(2):
			found, err = c.Block.Call(entry...)
		default:
			found, err = c.Block.Call(entry[1])
		}
		if err != nil || value.Truthy(found) {
			return entry[0], err
		}
	}
	return nil, nil
}

func indexInText(c *call.Call) (value.Value, error) {
	offset := strings.Index(c.Text(0), c.Text(1))
	if re, ok := c.Args[1].(*value.Regexp); ok {
		match, err := re.Find(c.Text(0))
		if match == nil {
			return nil, err
		}
		offset = match[0]
	}
	if offset < 0 {
		return nil, nil
	}
	return value.Int(utf8.RuneCountInString(c.Text(0)[:offset])), nil
}
