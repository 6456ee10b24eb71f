package value

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// Access is receiver[keys...]: it picks from a string or a collection, gives a type its parameters, or
// makes references. Reading an attribute through a reference is the evaluator's job.
func Access(receiver Value, keys []Value) (Value, error) {
	if len(keys) == 0 {
		return nil, errors.New("there is nothing between the brackets")
	}
	switch receiver := receiver.(type) {
	case *Hash:
		if len(keys) == 1 {
			v, _ := receiver.Get(keys[0])
			return v, nil
		}
		return slices.DeleteFunc(valuesAt(receiver, keys), func(v Value) bool { return v == nil }), nil
	case Array:
		start, end, isSingle, err := span(len(receiver), keys)
		if !isSingle {
			return append(Array{}, receiver[start:end]...), err // a copy, since Ruby code may change either in place
		}
		if start == end {
			return nil, nil
		}
		return receiver[start], nil
	case String:
		start, end, _, err := span(utf8.RuneCountInString(string(receiver)), keys)
		rest := receiver[ByteOffset(string(receiver), start):]
		return rest[:ByteOffset(string(rest), end-start)], err
	case Binary:
		start, end, _, err := span(len(receiver), keys)
		return receiver[start:end], err
	case Type:
		return parameterize(receiver, slices.Clone(keys))
	case nil:
		return nil, errors.New("[] cannot be applied to undef; check the variable or key before it, or use dig()")
	}
	return nil, fmt.Errorf("[] cannot be applied to %s", withArticle(receiver.Kind()))
}

func valuesAt(h *Hash, keys Array) Array {
	values := make(Array, len(keys))
	for i, key := range keys {
		values[i], _ = h.Get(key)
	}
	return values
}

// span turns [index] or [index, count] into a range within length. Negative numbers count from the end.
func span(length int, keys Array) (start, end int, isSingle bool, err error) {
	if _, isInt := keys[0].(Int); !isInt || len(keys) > 1 {
		keys = Flatten(keys...)
	}
	if len(keys) == 0 || len(keys) > 2 {
		return 0, 0, false, fmt.Errorf("[] takes an index and perhaps a count, not %d values", len(keys))
	}
	numbers := [2]int{0, 1}
	for i, key := range keys {
		number, _ := toNumber(key)
		n, ok := number.(Int)
		if !ok {
			return 0, 0, false, fmt.Errorf("an index must be an Integer, not %s", describeFound(key))
		}
		numbers[i] = int(min(max(n, -1<<60), 1<<60))
	}
	if start = numbers[0]; start < 0 {
		start += length
	}
	if end = start + numbers[1]; numbers[1] < 0 {
		end = length + numbers[1] + 1
	}
	start = min(max(start, 0), length)
	return start, min(max(end, start), length), len(keys) == 1, nil
}

// Splat is the unary *.
func Splat(v Value) Array {
	switch v := v.(type) {
	case nil:
		return Array{}
	case Array:
		return v
	case *Hash:
		return v.Pairs()
	case *Iterator:
		items, _ := v.ToArray() // the functions that make iterators check their length
		return items
	}
	return Array{v}
}

// Attribute reads $receiver.name, for the values that have attributes.
func Attribute(receiver Value, name string) (Value, bool) {
	switch receiver := receiver.(type) {
	case URI:
		return receiver.parts.Get(String(name))
	case Deferred:
		return receiver.fields().At(name), name == "name" || name == "arguments"
	case *Object:
		if name == "message" && errorType.IsInstance(receiver) {
			name = "msg"
		}
		return receiver.attributes.Get(String(name))
	}
	return nil, false
}
