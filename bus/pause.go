package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tautcm/taut/bus/internal/ledger"
	"github.com/tautcm/taut/bus/internal/record"
)

// A PauseScope is one node, one environment or, with neither, the fleet.
type PauseScope struct{ Node, Environment string }

func (s PauseScope) String() string {
	switch {
	case s.Node != "":
		return "the node " + s.Node
	case s.Environment != "":
		return "the environment " + s.Environment
	}
	return "the fleet"
}

// Covers reports whether a node that is in any of the environments is in the scope.
func (s PauseScope) Covers(certname string, environments ...string) bool {
	if s.Node != "" {
		return strings.EqualFold(s.Node, certname)
	}
	return s.Environment == "" || slices.ContainsFunc(environments, func(name string) bool { return strings.EqualFold(name, s.Environment) })
}

func (s PauseScope) key() record.Key {
	if s.Node != "" {
		return record.NodePauseKey(s.Node)
	}
	return record.PauseKey(s.Environment)
}

func (s PauseScope) emptyRecord() record.Pause {
	if s.Node != "" {
		return record.NewNodePause(s.Node)
	}
	return record.Pause{Environment: s.Environment}
}

// A Pause asks the nodes in its scope to change nothing. Pauses stack: each ends by itself.
type Pause struct {
	Scope PauseScope
	record.PauseEntry
	// Left is how long a pause that has an Until still lasts, by the broker's clock.
	Left time.Duration
}

// pausesIn lists those of some records that are in force at a time on the broker's clock.
func pausesIn(records []record.Pause, now time.Time) []Pause {
	var pauses []Pause
	for _, stored := range records {
		scope := PauseScope{Environment: stored.Environment}
		if stored.Node != "" {
			scope = PauseScope{Node: stored.Node}
		}
		for _, entry := range stored.Entries(now) {
			pauses = append(pauses, newPause(scope, entry, now))
		}
	}
	return pauses
}

func newPause(scope PauseScope, entry record.PauseEntry, now time.Time) Pause {
	pause := Pause{Scope: scope, PauseEntry: entry}
	if !entry.Until.IsZero() {
		pause.Left = entry.Until.Sub(now)
	}
	return pause
}

// A PauseRequest asks for a pause.
type PauseRequest struct {
	Scope      PauseScope
	ID, Reason string
	// Command names the program that the pause is for, if there is one.
	Command string
	// For is zero for a pause that lasts until it is ended.
	For time.Duration
}

// AddPause starts a pause, beside any others of its scope.
func (a *Admin) AddPause(ctx context.Context, request PauseRequest) (added Pause, err error) {
	err = a.changePauses(ctx, request.Scope, func(stored record.Pause, now time.Time) (*record.Pause, error) {
		entry := record.PauseEntry{ID: request.ID, Reason: request.Reason, By: a.name, Command: request.Command, Since: now}
		if request.For > 0 {
			entry.Until = now.Add(request.For)
		}
		added = newPause(request.Scope, entry, now)
		return new(stored.With(entry, now)), nil
	})
	return added, err
}

// ErrResumed means that an admin has ended the pause.
var ErrResumed = errors.New("the pause has been ended")

// ExtendPause has a pause last for so long from now, and sets it again on a broker that has lost it.
func (a *Admin) ExtendPause(ctx context.Context, pause Pause, duration time.Duration) error {
	return a.changePauses(ctx, pause.Scope, func(stored record.Pause, now time.Time) (*record.Pause, error) {
		if stored.HasEnded(pause.PauseEntry) {
			return nil, ErrResumed
		}
		pause.Until = now.Add(duration)
		return new(stored.With(pause.PauseEntry, now)), nil
	})
}

// EndPauses ends one pause of a scope or, given no id, all of them. It returns those that the broker knew of.
func (a *Admin) EndPauses(ctx context.Context, scope PauseScope, id string) (ended []Pause, err error) {
	err = a.changePauses(ctx, scope, func(stored record.Pause, now time.Time) (*record.Pause, error) {
		ended = pausesIn([]record.Pause{stored}, now)
		if id == "" {
			return nil, nil
		}
		ended = slices.DeleteFunc(ended, func(pause Pause) bool { return pause.ID != id })
		return new(stored.Without(id, now)), nil
	})
	return ended, err
}

// A pauseChange returns the record that is to replace the stored one, or nil to clear it. Now is the broker's.
type pauseChange func(stored record.Pause, now time.Time) (*record.Pause, error)

// changePauses writes even what changes nothing: after a wipe, nodes may hold a pause that the broker lacks.
func (a *Admin) changePauses(ctx context.Context, scope PauseScope, change pauseChange) error {
	key := scope.key()
	return a.asAdmin("pause or resume other nodes", retryConflicts(func() error {
		messages, err := a.conn.Read(ctx, key)
		if err != nil {
			return err
		}
		now, err := a.conn.Now(ctx)
		if err != nil {
			return err
		}
		message, stored := messages[key], scope.emptyRecord()
		var unreadable error
		if len(message.Payload) == 0 {
			stored.Cleared = message.Stored
		} else {
			stored, unreadable = record.Decode[record.Pause](message.Payload)
		}
		next, err := change(stored, now)
		var payload []byte
		switch {
		case err != nil, next == nil:
		case unreadable != nil:
			err = fmt.Errorf("the record of the pauses of %s cannot be changed, only cleared by a resume: %w", scope, unreadable)
		default:
			payload, err = record.Encode(*next)
		}
		if err != nil {
			return err
		}
		if _, err := a.conn.Put(ctx, key, payload, message.Sequence); err != nil {
			return err
		}
		return a.conn.Notify()
	}))
}

// Pauses lists the pauses in force, the fleet's first. The faults are of records that cannot be read.
func (a *Admin) Pauses(ctx context.Context) (pauses []Pause, faults []error, err error) {
	messages, err := a.conn.Pauses(ctx, func(record.Key) bool { return true })
	if err != nil {
		return nil, nil, err
	}
	now, err := a.conn.Now(ctx)
	if err != nil {
		return nil, nil, err
	}
	view := ledger.New()
	for _, message := range messages {
		view.Receive(message, time.Now())
	}
	return pausesIn(view.Pauses(), now), view.Faults(""), nil
}
