package record

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// A Pause is the record of all pauses of the fleet, of one environment or of one node.
//
// The pause that ends last stands at the top, where the first release had its only one, so a node of that
// release is held for just as long. The record also says which pauses have been ended, since one that it
// merely lacks may have been lost with the broker's store.
type Pause struct {
	// Environment is empty for the whole fleet. For a node it is a name that no environment can have.
	Environment string `json:"environment,omitempty"`
	Node        string `json:"node,omitempty"`
	PauseEntry
	Others []PauseEntry `json:"others,omitempty"`
	// Ended has the id of each pause that was ended by itself, until the time when it would have expired.
	Ended map[string]time.Time `json:"ended,omitempty"`
	// Cleared is when all of them were last ended.
	Cleared time.Time `json:"cleared,omitzero"`
}

// A PauseEntry is one pause. Its times are by the broker's clock.
type PauseEntry struct {
	// ID is empty in a pause that the first release set.
	ID      string    `json:"id,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	By      string    `json:"by,omitempty"`
	Command string    `json:"command,omitempty"`
	Since   time.Time `json:"since"`
	// Until is zero for a pause that lasts until it is ended.
	Until time.Time `json:"until,omitzero"`
}

const nodePausePrefix = "NODE:"

// PauseKey is where the pauses of an environment are kept, or those of the fleet if it is empty.
func PauseKey(environment string) Key {
	if environment == "" {
		return Key{ByAdmin, Public, PauseType, Fleet}
	}
	return Key{ByAdmin, Public, PauseType, Environment(environment)}
}

// NodePauseKey is where the pauses of one node are kept.
func NodePauseKey(certname string) Key {
	return Key{ByAdmin, Public, PauseType, nodePausePrefix + Name(strings.ToLower(certname))}
}

// IsNodePause reports whether a key is that of some node's own pauses.
func IsNodePause(key Key) bool { return strings.HasPrefix(string(key.Node), nodePausePrefix) }

// NewNodePause returns a node's record, with no pause in it yet.
func NewNodePause(certname string) Pause {
	return Pause{Environment: nodePausePrefix + certname, Node: certname}
}

// InForce reports whether the pause has yet to expire. For a whole record, that is whether any of its pauses has.
func (e PauseEntry) InForce(now time.Time) bool { return e.Until.IsZero() || now.Before(e.Until) }

func (e PauseEntry) outlasts(other PauseEntry) bool {
	return !other.Until.IsZero() && e.InForce(other.Until)
}

// Entries lists the pauses that are in force.
func (p Pause) Entries(now time.Time) []PauseEntry {
	if p.PauseEntry == (PauseEntry{}) {
		return nil
	}
	return slices.DeleteFunc(append([]PauseEntry{p.PauseEntry}, p.Others...), func(entry PauseEntry) bool {
		_, isEnded := p.Ended[entry.ID]
		return isEnded || !entry.InForce(now)
	})
}

// HasEnded reports whether the record knows that an admin has ended a pause.
func (p Pause) HasEnded(entry PauseEntry) bool {
	_, isEnded := p.Ended[entry.ID]
	return isEnded || entry.Since.Before(p.Cleared)
}

// With returns the record with a pause added, in place of any that has its id.
func (p Pause) With(entry PauseEntry, now time.Time) Pause {
	return p.holding(append(withoutID(p.Entries(now), entry.ID), entry), now)
}

// Without returns the record with a pause ended, even one that it does not have.
func (p Pause) Without(id string, now time.Time) Pause {
	entries := p.Entries(now)
	ended := map[string]time.Time{id: {}}
	if at := slices.IndexFunc(entries, hasID(id)); at >= 0 {
		ended[id] = entries[at].Until
	}
	maps.Copy(ended, p.Ended)
	p.Ended = ended
	return p.holding(withoutID(entries, id), now)
}

// Merge returns what a node is to believe when this record follows the one that it held. A record that was
// written after a wipe or a restore ends no pause that it never knew of.
func (p Pause) Merge(held Pause) Pause {
	if p.ID == "" && p.Others == nil && p.Ended == nil {
		return p // the first release wrote it, and meant it to replace the last
	}
	// The broker's clock has come at least this far.
	now := p.Since
	entries := slices.DeleteFunc(p.Entries(now), func(entry PauseEntry) bool {
		_, isEnded := held.Ended[entry.ID]
		return isEnded
	})
	for _, entry := range held.Entries(now) {
		if !p.HasEnded(entry) && !slices.ContainsFunc(entries, hasID(entry.ID)) {
			entries = append(entries, entry)
		}
	}
	return p.holding(entries, now)
}

// holding returns the record with these pauses as its own.
func (p Pause) holding(entries []PauseEntry, now time.Time) Pause {
	p.Ended = maps.Clone(p.Ended)
	maps.DeleteFunc(p.Ended, func(_ string, until time.Time) bool { return !until.IsZero() && until.Before(now) })
	if len(entries) == 0 {
		// The top is then a pause that has expired by any clock.
		p.PauseEntry, p.Others = PauseEntry{ID: "none", Since: now, Until: time.Unix(0, 0).UTC()}, nil
		return p
	}
	last := 0
	for i, entry := range entries {
		if entry.outlasts(entries[last]) {
			last = i
		}
	}
	p.PauseEntry = entries[last]
	p.Others = slices.Delete(entries, last, last+1)
	return p
}

func hasID(id string) func(PauseEntry) bool {
	return func(entry PauseEntry) bool { return entry.ID == id }
}

func withoutID(entries []PauseEntry, id string) []PauseEntry {
	return slices.DeleteFunc(entries, hasID(id))
}
