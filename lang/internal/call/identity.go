package call

import (
	"errors"
	"slices"

	"github.com/tautcm/taut/lang/internal/value"
)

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

// ErrContainsItself is the result of a change that puts a collection inside itself.
var ErrContainsItself = errors.New("a value contains itself")

// A Change stands for what Ruby code did to some collections in place. Values are shared with caches that
// outlive a compile, so none is written to: whatever holds a changed collection gets a new value instead.
type Change struct {
	contents map[Identity]value.Value
	// results keeps one new value for each old one, so that what was shared stays shared.
	results map[Identity]changeResult
	err     error
}

type changeResult struct {
	value             value.Value
	differs, finished bool
}

// NewChange takes the new contents of each collection that changed. They may hold the old value of another.
func NewChange(contents map[Identity]value.Value) *Change {
	return &Change{contents: contents, results: map[Identity]changeResult{}}
}

// Err reports whether Apply has met a collection that now contains itself.
func (c *Change) Err() error { return c.err }

// Shrink forgets the values that the change has turned out not to affect, for a Change that is kept.
func (c *Change) Shrink() {
	affected := map[Identity]changeResult{}
	for identity, result := range c.results {
		if result.differs {
			affected[identity] = result
		}
	}
	c.results = affected
}

// Apply returns v as it is after the change.
func (c *Change) Apply(v value.Value) (_ value.Value, differs bool) {
	switch wrapper := v.(type) {
	case value.Sensitive:
		if inner, differs := c.Apply(wrapper.Value); differs {
			return value.Sensitive{Value: inner}, true
		}
	case value.Array, *value.Hash:
		return c.applyOnce(v)
	}
	return v, false
}

func (c *Change) applyOnce(v value.Value) (_ value.Value, differs bool) {
	identity, ok := IdentityOf(v)
	if !ok {
		return v, false
	}
	if known, seen := c.results[identity]; seen {
		if !known.finished {
			c.err = ErrContainsItself
			return v, false
		}
		return known.value, known.differs
	}
	c.results[identity] = changeResult{}
	contents, replaced := c.contents[identity]
	if replaced {
		v = contents
	}
	v, differs = c.applyInside(v)
	c.results[identity] = changeResult{value: v, differs: differs || replaced, finished: true}
	return v, differs || replaced
}

func (c *Change) applyInside(v value.Value) (_ value.Value, differs bool) {
	if items, isArray := v.(value.Array); isArray {
		for i, item := range items {
			if item, changed := c.Apply(item); changed {
				if !differs {
					items, differs = slices.Clone(items), true
				}
				items[i] = item
			}
		}
		return items, differs
	}
	hash, _ := v.(*value.Hash)
	for _, entry := range hash.Entries() {
		if item, changed := c.Apply(entry.Value); changed {
			if !differs {
				hash, differs = hash.Clone(), true
			}
			hash.Set(entry.Key, item)
		}
	}
	return hash, differs
}
