package value

import (
	"iter"
	"math"
	"unicode/utf8"
)

// An Iterator is a sequence whose elements are worked out as they are needed.
type Iterator struct {
	length int64
	at     func(i int64) Value
	source Value // what it was made from
	ofHash bool  // only an unchanged view of a hash is iterated by key and value
	depth  int   // of views upon views
	// endsInPartStep is set if the last element is followed by fewer than a step's worth of skipped ones.
	endsInPartStep bool
}

// IteratorOf views v as a sequence: the elements of an array, the pairs of a hash, the characters of a
// string, the integers below an Integer, or the members of an Enum or a bounded Integer type.
func IteratorOf(v Value) (*Iterator, bool) {
	switch v := v.(type) {
	case *Iterator:
		return v, true
	case Array:
		return &Iterator{length: int64(len(v)), at: func(i int64) Value { return v[i] }, source: v}, true
	case *Hash:
		return &Iterator{length: int64(v.Len()), at: func(i int64) Value { return Array{v.entries[i].Key, v.entries[i].Value} }, source: v, ofHash: true}, true
	case String:
		return charactersOf(v), true
	case Int:
		return &Iterator{length: int64(v), at: func(i int64) Value { return Int(i) }, source: v}, v >= 0
	case Type:
		if names := inFamily(Underlying(v), enumFamily); names != nil {
			return &Iterator{length: int64(len(names.literals)), at: func(i int64) Value { return names.literals[i] }, source: names}, true
		}
		if numbers := inFamily(Underlying(v), integerFamily); numbers != nil {
			low, hasLow := numbers.limits.low.(Int)
			high, hasHigh := numbers.limits.high.(Int)
			length := int64(min(uint64(high-low), math.MaxInt64-1)) + 1
			return &Iterator{length: length, at: func(i int64) Value { return low + Int(i) }, source: numbers}, hasLow && hasHigh
		}
	}
	return nil, false
}

// charactersOf takes no memory for ASCII text, and little for any other.
func charactersOf(text String) *Iterator {
	count := utf8.RuneCountInString(string(text))
	at := func(i int64) Value { return text[i : i+1] }
	if count != len(text) {
		reserve(4 * count)
		starts := make([]int32, 0, count+1)
		for start := range string(text) {
			starts = append(starts, int32(start))
		}
		starts = append(starts, int32(len(text)))
		at = func(i int64) Value { return text[starts[i]:starts[i+1]] }
	}
	return &Iterator{length: int64(count), at: at, source: text}
}

// Iterate yields the elements of v, if it is iterable.
func Iterate(v Value) (iter.Seq[Value], bool) {
	items, ok := IteratorOf(v)
	return items.All(), ok
}

func (*Iterator) Kind() string { return "Iterator" }

func (it *Iterator) String() string {
	return "Iterator[" + Generalize(it.elementType()).String() + "]-Value"
}

// All yields the elements.
func (it *Iterator) All() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := range it.length {
			if !yield(it.at(i)) {
				return
			}
		}
	}
}

// YieldsEntries reports whether the elements are the keys and values of a hash.
func (it *Iterator) YieldsEntries() bool { return it.ofHash }

// ClaimedLength is the length that Puppet works with when it makes slices. It counts a range of
// integers one short, and rounds down the length of what step() gives.
func (it *Iterator) ClaimedLength() int64 {
	_, isCount := it.source.(Int)
	if isCount || inFamily(it.source, integerFamily) != nil || it.endsInPartStep {
		return max(it.length-1, 0)
	}
	return it.length
}

// CheckLength refuses a sequence that is too long to keep in an array.
func (it *Iterator) CheckLength() error {
	if it.length > MaxItems {
		return ErrTooManyItems
	}
	return nil
}

// ToArray lists the elements.
func (it *Iterator) ToArray() (Array, error) {
	if err := it.CheckLength(); err != nil {
		return nil, err
	}
	ReserveItems(int(it.length))
	items := make(Array, it.length)
	for i := range it.length {
		items[i] = it.at(i)
	}
	return items, nil
}

// Reversed runs from the last element to the first.
func (it *Iterator) Reversed() *Iterator {
	return &Iterator{length: it.length, at: func(i int64) Value { return it.at(it.length - 1 - i) }, source: it.source, depth: it.depth + 1}
}

// Stepped takes the first element and each step-th after it.
func (it *Iterator) Stepped(step int64) *Iterator {
	if step == 1 {
		return it
	}
	return &Iterator{
		length: it.length/step + min(it.length%step, 1), at: func(i int64) Value { return it.at(i * step) },
		source: it.source, depth: it.depth + 1, endsInPartStep: it.length%step != 0,
	}
}

func (it *Iterator) elementType() Type {
	switch source := it.source.(type) {
	case Type:
		return source
	case Int:
		return &dataType{family: integerFamily, limits: limits{Int(0), max(source-1, 0)}}
	case Array:
		if len(source) == 0 {
			return plainTypes[unitFamily]
		}
		return Variant(mapTypes(source, TypeOf)...)
	case *Hash:
		return sized(tupleFamily, 2, Variant(mapTypes(source.Keys(), TypeOf)...), Variant(mapTypes(source.Values(), TypeOf)...))
	}
	return plainTypes[stringFamily].elementType()
}
