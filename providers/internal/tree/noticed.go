// Package tree holds what the providers that walk folders share: which entries a watcher has reported,
// and shell patterns for their names.
package tree

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// A Scope is the part of a tree that needs a look. The nil Scope is all of it.
type Scope struct {
	// entries holds a Scope for each name in the folder that needs a look.
	entries map[string]*Scope
}

// Names lists the entries in scope, sorted. The Scope must not be nil.
func (s *Scope) Names() []string { return slices.Sorted(maps.Keys(s.entries)) }

// Beneath returns the scope for one entry.
func (s *Scope) Beneath(name string) *Scope {
	if s == nil {
		return nil
	}
	return s.entries[name]
}

// maxNoticed bounds the memory that a storm of events can take. Past it, everything is looked at.
const maxNoticed = 20_000

// Noticed gathers a watcher's reports. At first it holds everything.
type Noticed struct {
	mutex sync.Mutex
	scope *Scope
	count int
}

// Add notes that path, which is root or lies beneath it, has changed, and with beneath all that it holds.
func (n *Noticed) Add(root, path string, beneath bool) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	names := strings.FieldsFunc(strings.TrimPrefix(path, root), func(r rune) bool { return r == '/' })
	if len(names) == 0 && beneath || n.count > maxNoticed {
		n.scope = nil
	}
	scope := n.scope
	for i, name := range names {
		if scope == nil {
			return
		}
		next, known := scope.entries[name]
		if !known {
			next = &Scope{}
			n.count++
		}
		if beneath && i == len(names)-1 {
			next = nil
		}
		if scope.entries == nil {
			scope.entries = map[string]*Scope{}
		}
		scope.entries[name], scope = next, next
	}
}

// Take returns what has been noticed, and starts afresh.
func (n *Noticed) Take() *Scope {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	scope := n.scope
	n.scope, n.count = &Scope{}, 0
	return scope
}
