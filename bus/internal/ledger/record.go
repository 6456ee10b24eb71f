package ledger

import (
	"fmt"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/graph"
)

// A Scope is the records of one type in one environment. Either may be record.Any.
type Scope struct {
	Type        record.Token `json:"type"`
	Environment record.Token `json:"environment"`
}

// Filter matches the scope's subjects.
func (s Scope) Filter() record.Key {
	return record.Key{Writer: record.Any, Environment: s.Environment, Type: s.Type, Node: record.Any}
}

// Covers reports whether a record, or every record that a filter matches, is in the scope.
func (s Scope) Covers(key record.Key) bool {
	return s.Type.Matches(key.Type) && s.Environment.Matches(key.Environment)
}

// A Record is a set of exports, or a node's status. It never changes.
type Record struct {
	Key     record.Key `json:"subject"`
	Payload []byte     `json:"message"`
	// Stored and Stamp are as in a link.Message.
	Stored    time.Time         `json:"stored"`
	Stamp     record.Stamp      `json:"stamp"`
	Resources []*graph.Resource `json:"-"`
	Status    record.Status     `json:"-"`
}

func (r *Record) decode() (err error) {
	if r.Key.Type == record.StatusType {
		r.Status, err = record.DecodeStatus(r.Key, r.Payload)
	} else {
		r.Resources, err = record.DecodeExports(r.Key, r.Payload)
	}
	return err
}

// looksLike reports whether a compile would see no difference, as between two heartbeats.
func (r *Record) looksLike(other *Record) bool {
	return r == other || r.Key == other.Key && r.Key.Type == record.StatusType &&
		r.Status.Environment == other.Status.Environment && slices.Equal(r.Status.Classes, other.Status.Classes)
}

// describe names a record in a fault.
func describe(key record.Key) string {
	node := fmt.Sprintf("node %q", key.Node.Text())
	place := fmt.Sprintf("%s in environment %q", node, key.Environment.Text())
	switch {
	case key == record.ImportsKey:
		return "the list of imported records"
	case key.Type == record.PauseType:
		return "the pause record " + key.String()
	case key.Type == record.HomeType:
		return "the home record of " + node
	case key.Type == record.StatusType:
		return "the status of " + place
	case key.Environment == record.Unknown:
		place = node + " in an unknown environment"
	}
	return fmt.Sprintf("the record of %q exports from %s", graph.Capitalize(key.Type.Text()), place)
}

func fault(key record.Key, err error) error {
	return fmt.Errorf("%s cannot be used, so its last good value stays: %w", describe(key), err)
}
