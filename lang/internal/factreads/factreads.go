// Package factreads records which facts a compile read, and which parts of them.
//
// Nearly all code reads networking, and little of it cares that a container's interface has come or gone. So
// a read counts for the whole of a value only until the reader says that it wanted just one key of it.
package factreads

import (
	"maps"
	"slices"

	"github.com/tautcm/taut/lang/internal/value"
)

// A Record holds the reads of one value and of its parts. The outermost stands for $facts. The zero value
// has no reads, and nil records nothing.
type Record struct {
	// whole counts the reads that took all of the value.
	whole int
	parts map[string]*Record
}

// Read notes that all of the value at the path was read, and returns its record.
func (r *Record) Read(path ...string) *Record {
	if r == nil {
		return nil
	}
	for _, key := range path {
		if r.parts == nil {
			r.parts = map[string]*Record{}
		}
		if r.parts[key] == nil {
			r.parts[key] = &Record{}
		}
		r = r.parts[key]
	}
	r.whole++
	return r
}

// Narrow takes back one Read, which gave v, in favour of the part that the keys lead to. It follows them
// only through hashes. It returns the record of that part, or nil if it stopped short of it.
func (r *Record) Narrow(v value.Value, keys ...value.Value) *Record {
	for _, key := range keys {
		hash, isHash := v.(*value.Hash)
		name, isName := key.(value.String)
		if r == nil || !isHash || !isName {
			return nil
		}
		r.whole--
		r, v = r.Read(string(name)), hash.At(string(name))
	}
	return r
}

// Add notes all that another record has.
func (r *Record) Add(other *Record) {
	for _, path := range other.Paths() {
		r.Read(path...)
	}
}

// IsEmpty reports whether nothing was read.
func (r *Record) IsEmpty() bool { return r == nil || r.whole == 0 && len(r.parts) == 0 }

// Size grows whenever Paths may have changed.
func (r *Record) Size() int {
	size := min(r.whole, 1)
	for _, part := range r.parts {
		size += 1 + part.Size()
	}
	return size
}

// Paths lists in order what was read whole, without the parts of that. An empty path stands for every fact.
func (r *Record) Paths() [][]string {
	if r == nil {
		return nil
	}
	if r.whole > 0 {
		return [][]string{nil}
	}
	var paths [][]string
	for _, key := range slices.Sorted(maps.Keys(r.parts)) {
		for _, rest := range r.parts[key].Paths() {
			paths = append(paths, append([]string{key}, rest...))
		}
	}
	return paths
}
