package rubyhost

import (
	"errors"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var errExpired = errors.New("a value that Ruby code kept from an earlier call is no longer valid")

// A collectionTable numbers the arrays and hashes that have crossed during the requests under way, so that
// each is one object in Ruby, and Ruby can say which it has changed. ruby/collections.rb keeps the same table.
// Go's numbers count up from 1 and Ruby's down from -1. Zero marks an array that has no identity.
type collectionTable struct {
	entries    map[graph.Int]collectionEntry
	byIdentity map[call.Identity]graph.Int
	order      []graph.Int
	last       graph.Int
	// changes counts the times that Ruby has reported any.
	changes int
}

type collectionEntry struct {
	value value.Value
	// replace is set for the hash of a holder.
	replace func(name string, v value.Value) error
}

// A holder carries variables or parameters to Ruby, as a hash. A string has no identity here, so Ruby reports
// a change to one as a change to the hash, and replace takes it back to where it came from.
type holder struct {
	entries *value.Hash
	replace func(name string, v value.Value) error
	// frozen names the entries that Ruby cannot change.
	frozen map[string]bool
}

func (holder) Kind() string { return "Hash" }

func newCollectionTable() collectionTable {
	return collectionTable{entries: map[graph.Int]collectionEntry{}, byIdentity: map[call.Identity]graph.Int{}}
}

// add gives a collection of Go's its number.
func (t *collectionTable) add(entry collectionEntry) graph.Int {
	t.last++
	t.put(t.last, entry)
	return t.last
}

func (t *collectionTable) put(number graph.Int, entry collectionEntry) {
	t.entries[number] = entry
	t.order = append(t.order, number)
	if identity, ok := call.IdentityOf(entry.value); ok {
		t.byIdentity[identity] = number
	}
}

// truncate forgets all but the oldest collections.
func (t *collectionTable) truncate(length int) {
	for _, number := range t.order[length:] {
		identity, _ := call.IdentityOf(t.entries[number].value)
		delete(t.byIdentity, identity)
		delete(t.entries, number)
	}
	t.order = t.order[:length]
}

// applyChanges takes Ruby's report, in which each number is followed by that collection's new contents.
func (s *Session) applyChanges(report value.Array) error {
	table := &s.collections
	table.changes++
	contents := map[call.Identity]value.Value{}
	for i := 0; i+1 < len(report); i += 2 {
		number, _ := report[i].(value.Int)
		entry, known := table.entries[graph.Int(number)]
		if !known {
			return errExpired
		}
		identity, _ := call.IdentityOf(entry.value)
		contents[identity] = report[i+1]
		if err := entry.replaceChanged(report[i+1]); err != nil {
			return err
		}
	}
	change := call.NewChange(contents)
	clear(table.byIdentity)
	for number, entry := range table.entries {
		entry.value, _ = change.Apply(entry.value)
		identity, _ := call.IdentityOf(entry.value)
		table.entries[number], table.byIdentity[identity] = entry, number
	}
	if scope, ok := s.caller().(call.Scope); ok && change.Err() == nil {
		return scope.ApplyChange(change)
	}
	return change.Err()
}

// replaceChanged passes on the changes to a holder's values that no call.Change can follow.
func (e collectionEntry) replaceChanged(contents value.Value) error {
	if e.replace == nil {
		return nil
	}
	before, _ := e.value.(*value.Hash)
	after, _ := contents.(*value.Hash)
	for name, old := range before.All() {
		if _, followed := call.IdentityOf(old); followed {
			continue
		}
		if v, _ := after.Get(name); !value.Same(old, v) {
			if err := e.replace(value.ToString(name), v); err != nil {
				return err
			}
		}
	}
	return nil
}
