package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

const savedVersion = 1

// Saved is a copy of what a ledger keeps over a restart, ready to be written as JSON.
type Saved struct {
	Version  int                           `json:"version"`
	Complete []Scope                       `json:"complete"`
	Nodes    map[record.Token]savedNode    `json:"nodes"`
	Pauses   map[record.Token]record.Pause `json:"pauses"`
}

type savedNode struct {
	Home      *record.Home `json:"home,omitempty"`
	Imports   []record.Key `json:"imports,omitempty"`
	Records   []*Record    `json:"records,omitempty"`
	ExpiredAt *time.Time   `json:"expired_at,omitempty"`
}

// Save shares only what never changes, so its result can be encoded while the ledger goes on.
func (l *Ledger) Save() Saved {
	saved := Saved{Version: savedVersion, Nodes: map[record.Token]savedNode{}, Pauses: map[record.Token]record.Pause{}}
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

// Load reads the JSON of a Saved.
func Load(data []byte) (*Ledger, error) {
	var saved Saved
	err := json.Unmarshal(data, &saved)
	switch {
	case saved.Version > savedVersion:
		return nil, fmt.Errorf("it has format %d, and this taut reads up to %d", saved.Version, savedVersion)
	case err != nil:
		return nil, fmt.Errorf("it is corrupt: %w", err)
	case saved.Version < 1:
		return nil, errors.New("it is corrupt: no format version")
	}
	l := New()
	for _, scope := range saved.Complete {
		l.scopes[scope] = &Progress{Complete: true}
	}
	for name, s := range saved.Nodes {
		for _, r := range s.Records {
			if r == nil {
				return nil, errors.New("it is corrupt: a record is null")
			}
			if err := r.decode(); err != nil {
				return nil, fmt.Errorf("%s: %w", describe(r.Key), err)
			}
		}
		n := l.touch(name)
		n.home, n.imports, n.held, n.expiredAt = s.Home, s.Imports, s.Records, s.ExpiredAt
	}
	for name, pause := range saved.Pauses {
		l.pauses[name] = pause
	}
	return l, nil
}
