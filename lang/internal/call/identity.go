package call

import "github.com/tautcm/taut/lang/internal/value"

// An Identity tells one array or hash from an equal one. Puppet code cannot see the difference, but Ruby
// code can: it may change a collection in place, and its YAML writer marks one that occurs twice.
type Identity struct {
	hash   *value.Hash
	first  *value.Value
	length int
}

// IdentityOf is false for what is no collection, and for an empty array that has no memory of its own.
func IdentityOf(v value.Value) (Identity, bool) {
	switch v := v.(type) {
	case *value.Hash:
		return Identity{hash: v}, v != nil
	case value.Array:
		if cap(v) > 0 {
			return Identity{first: &v[:1][0], length: len(v)}, true
		}
	}
	return Identity{}, false
}

// NewArray returns an array of undefs that has an Identity even if it is empty.
func NewArray(length int) value.Array {
	return make(value.Array, length, max(length, 1))
}

// Copy gives every array and hash in v a new Identity. It belongs wherever Puppet copies a value.
func Copy(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Array:
		items := NewArray(len(v))
		for i, item := range v {
			items[i] = Copy(item)
		}
		return items
	case *value.Hash:
		hash := value.NewHash(v.Len())
		for _, entry := range v.Entries() {
			hash.Set(entry.Key, Copy(entry.Value))
		}
		return hash
	}
	return v
}
