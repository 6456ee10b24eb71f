package ledger

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

// SavedVersion is the format that Save gives, and the newest that Load takes. Fields may be added to it, if
// a reader can do without them.
const SavedVersion = 1

// Saved is a copy of what a ledger keeps over a restart, ready to be written as JSON.
type Saved struct {
	Version  int                           `json:"version"`
	Complete []Scope                       `json:"complete"`
	Nodes    map[record.Token]savedNode    `json:"nodes"`
	Pauses   map[record.Token]record.Pause `json:"pauses"`
	// Marks and Heard tell news from older records.
	Marks map[record.Key]mark `json:"marks,omitempty"`
	Heard time.Time           `json:"heard,omitzero"`
}

type savedNode struct {
	Home      *record.Home `json:"home,omitempty"`
	Imports   []record.Key `json:"imports,omitempty"`
	Records   []*Record    `json:"records,omitempty"`
	ExpiredAt *time.Time   `json:"expired_at,omitempty"`
}

// Save shares only what never changes, so its result can be encoded while the ledger goes on.
func (l *Ledger) Save() Saved {
	saved := Saved{Version: SavedVersion, Nodes: map[record.Token]savedNode{}, Pauses: map[record.Token]record.Pause{}}
	saved.Marks, saved.Heard = maps.Clone(l.order.marks), l.order.heard
	for scope, progress := range l.scopes {
		if progress.Complete {
			saved.Complete = append(saved.Complete, scope)
		}
	}
	for name, n := range l.nodes {
		saved.Nodes[name] = savedNode{n.home, n.imports, n.held, n.expiredAt}
	}
	for name, pause := range l.pauses {
		saved.Pauses[name] = pause
	}
	return saved
}

// Load makes a ledger from what was saved.
func Load(saved Saved) (*Ledger, error) {
	l := New()
	maps.Copy(l.order.marks, saved.Marks)
	l.order.heard, l.order.isFromDisk = saved.Heard, true
	for _, scope := range saved.Complete {
		l.scopes[scope] = &Progress{Complete: true}
	}
	for name, s := range saved.Nodes {
		for _, r := range s.Records {
			if r == nil {
				return nil, errors.New("a record is null")
			}
			if err := r.decode(); err != nil {
				return nil, fmt.Errorf("%s: %w", describe(r.Key), err)
			}
			if r.Stamp == 0 { // from before there were stamps, when the broker's timestamp was both
				r.Stamp = record.StampOf(r.Stored)
				l.order.marks[r.Key] = mark{Stamp: r.Stamp}
			}
		}
		n := l.touch(name)
		n.home, n.imports, n.held, n.expiredAt = s.Home, s.Imports, s.Records, s.ExpiredAt
		l.importsKnown = l.importsKnown || s.Imports != nil
	}
	for name, pause := range saved.Pauses {
		l.pauses[name] = pause
	}
	return l, nil
}
