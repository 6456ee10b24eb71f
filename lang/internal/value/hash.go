package value

import (
	"iter"
	"maps"
	"slices"
)

// A Hash keeps its entries in insertion order. Keys are compared with Same. A nil *Hash reads as empty.
type Hash struct {
	entries []Entry
	// Only a hash past smallHash entries, or with a collection for a key, has indexes. Scanning is
	// quicker for the rest.
	byString map[String]int
	byOther  map[string]int
}

// An Entry is one key of a Hash and its value.
type Entry struct{ Key, Value Value }

const (
	smallHash  = 8
	entryBytes = 100 // with its place in an index
)

// NewHash returns an empty hash with room for capacity entries.
func NewHash(capacity int) *Hash {
	reserve(capacity * entryBytes)
	return &Hash{entries: make([]Entry, 0, capacity)}
}

// HashFrom makes a hash of keys and values given in turn.
func HashFrom(keysAndValues ...Value) *Hash {
	h := NewHash(len(keysAndValues) / 2)
	for i := 0; i+1 < len(keysAndValues); i += 2 {
		h.Set(keysAndValues[i], keysAndValues[i+1])
	}
	return h
}

func (*Hash) Kind() string { return "Hash" }

// Len is the number of entries.
func (h *Hash) Len() int { return len(h.Entries()) }

// Entries returns the hash's own slice, which the caller must not change.
func (h *Hash) Entries() []Entry {
	if h == nil {
		return nil
	}
	return h.entries
}

// All yields the keys and values in order.
func (h *Hash) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for _, entry := range h.Entries() {
			if !yield(entry.Key, entry.Value) {
				return
			}
		}
	}
}

// Keys lists the keys in order.
func (h *Hash) Keys() Array {
	keys := make(Array, h.Len())
	for i, entry := range h.Entries() {
		keys[i] = entry.Key
	}
	return keys
}

// Values lists the values in order.
func (h *Hash) Values() Array {
	values := make(Array, h.Len())
	for i, entry := range h.Entries() {
		values[i] = entry.Value
	}
	return values
}

// Pairs lists the entries as [key, value] arrays.
func (h *Hash) Pairs() Array {
	reserve(h.Len() * entryBytes)
	pairs := make(Array, h.Len())
	for i, entry := range h.Entries() {
		pairs[i] = Array{entry.Key, entry.Value}
	}
	return pairs
}

// Get returns the value of a key, and whether the key is there.
func (h *Hash) Get(key Value) (Value, bool) {
	if i := h.find(key); i >= 0 {
		return h.entries[i].Value, true
	}
	return nil, false
}

// At returns the value of a string key, or undef.
func (h *Hash) At(key string) Value {
	if i := h.findString(String(key)); i >= 0 {
		return h.entries[i].Value
	}
	return nil
}

// Has reports whether the key is there.
func (h *Hash) Has(key Value) bool { return h.find(key) >= 0 }

// Set adds or replaces an entry in place. It is only for a hash that is still being built.
func (h *Hash) Set(key, v Value) {
	if i := h.find(key); i >= 0 {
		h.entries[i].Value = v
		return
	}
	h.entries = append(h.entries, Entry{key, v})
	switch {
	case h.byString != nil:
		h.index(len(h.entries) - 1)
	case len(h.entries) > smallHash || isFilledCollection(key):
		h.byString = make(map[String]int, cap(h.entries))
		for i := range h.entries {
			h.index(i)
		}
	}
}

// Clone returns a shallow copy, on which Set may be called.
func (h *Hash) Clone() *Hash {
	if h == nil {
		return &Hash{}
	}
	reserve(h.Len() * entryBytes)
	return &Hash{slices.Clone(h.entries), maps.Clone(h.byString), maps.Clone(h.byOther)}
}

// Merge returns a copy with other's entries laid over it.
func (h *Hash) Merge(other *Hash) *Hash {
	merged := h.Clone()
	for _, entry := range other.Entries() {
		merged.Set(entry.Key, entry.Value)
	}
	return merged
}

// Without returns a copy that lacks the given keys.
func (h *Hash) Without(keys ...Value) *Hash {
	unwanted := SetOf(keys)
	return h.Filter(func(key, _ Value) bool { return !unwanted.Has(key) })
}

// Filter returns a copy with only the entries that keep accepts.
func (h *Hash) Filter(keep func(key, v Value) bool) *Hash {
	kept := NewHash(h.Len())
	for _, entry := range h.Entries() {
		if keep(entry.Key, entry.Value) {
			kept.Set(entry.Key, entry.Value)
		}
	}
	return kept
}

// SetOf returns a hash whose keys are the distinct items, in order.
func SetOf(items []Value) *Hash {
	set := NewHash(len(items))
	for _, item := range items {
		set.Set(item, nil)
	}
	return set
}

func (h *Hash) index(i int) {
	if text, ok := h.entries[i].Key.(String); ok {
		h.byString[text] = i
		return
	}
	if h.byOther == nil {
		h.byOther = map[string]int{}
	}
	h.byOther[string(appendIdentity(nil, h.entries[i].Key))] = i
}

func (h *Hash) find(key Value) int {
	if text, ok := key.(String); ok {
		return h.findString(text)
	}
	if h == nil || h.byString == nil {
		return slices.IndexFunc(h.Entries(), func(entry Entry) bool { return Same(entry.Key, key) })
	}
	if i, ok := h.byOther[string(appendIdentity(nil, key))]; ok {
		return i
	}
	return -1
}

func (h *Hash) findString(key String) int {
	if h != nil && h.byString != nil {
		if i, ok := h.byString[key]; ok {
			return i
		}
		return -1
	}
	for i, entry := range h.Entries() {
		if text, ok := entry.Key.(String); ok && text == key {
			return i
		}
	}
	return -1
}
