package pinned

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
)

// A Set is what one revision has pinned. It gives the same answer for a path each time that it is asked.
// Any goroutine may use it.
type Set struct {
	store *Store
	// restored is true if the set never looks at the disk.
	restored bool

	mutex   sync.Mutex
	entries map[key]*Entry
	// sorted is nil until it is needed, and again after each addition.
	sorted []*Entry
}

// NewSet returns a set that pins from the disk on demand. An unchanged path costs it one stat.
func (s *Store) NewSet() *Set { return &Set{store: s, entries: map[key]*Entry{}} }

// Restore returns a set that gives only what a manifest holds. The zero Manifest is that of a catalog
// that was kept with no files at all, and for it Restore is NewSet.
func (s *Store) Restore(m Manifest) *Set {
	set := &Set{store: s, restored: m.recorded, entries: make(map[key]*Entry, len(m.entries)), sorted: m.entries}
	for _, e := range m.entries {
		set.entries[key{e.Path, e.Want}] = e
	}
	return set
}

// Store is where the set's content is.
func (s *Set) Store() *Store { return s.store }

// An UnpinnedError names a path that a restored set was asked for, and lacks.
type UnpinnedError struct{ Path string }

func (e *UnpinnedError) Error() string {
	return "this revision did not use " + e.Path + " when it was deployed, and so has no copy of it"
}

// Pin returns what is, or was, at an absolute and clean path. A path that is missing or cannot be read has
// an entry too. It fails only with an *UnpinnedError, or because ctx has ended.
func (s *Set) Pin(ctx context.Context, path string, want Want) (*Entry, error) {
	if entry, err := s.Pinned(path, want); err == nil || s.restored {
		return entry, err
	} else if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	k := key{path, want}
	entry, err := s.store.pin(ctx, k)
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.entries[k] == nil {
		s.entries[k], s.sorted = entry, nil
	}
	return s.entries[k], nil
}

// Pinned is Pin for what has been pinned already.
func (s *Set) Pinned(path string, want Want) (*Entry, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if entry := s.entries[key{path, want}]; entry != nil {
		return entry, nil
	}
	return nil, &UnpinnedError{path}
}

// Manifest returns what has been pinned so far.
func (s *Set) Manifest() Manifest {
	if s == nil {
		return Manifest{}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.sorted == nil {
		s.sorted = slices.SortedFunc(maps.Values(s.entries), Compare)
	}
	return Manifest{recorded: true, entries: s.sorted}
}

// Compare orders entries by path.
func Compare(a, b *Entry) int {
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Want, b.Want))
}

// fromDisk is what the set depends on the disk for, which for a restored one is nothing.
func (s *Set) fromDisk() Manifest {
	if s == nil || s.restored {
		return Manifest{}
	}
	return s.Manifest()
}

// Paths lists, sorted, all that was read or looked for on the disk.
func (s *Set) Paths() []string { return s.fromDisk().paths(func(*Entry) bool { return true }) }

// Listed lists, sorted, the folders among Paths whose names were read.
func (s *Set) Listed() []string {
	return s.fromDisk().paths(func(e *Entry) bool { return e.IsFolder() && e.Want&Names != 0 })
}

// Changed names one of Paths that is no longer as it was pinned.
func (s *Set) Changed() (what string, changed bool) { return s.fromDisk().Changed() }
