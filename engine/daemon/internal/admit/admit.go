// Package admit decides whether a change may go ahead, as a pure state machine: it has no goroutines, no
// clock and no I/O. Its owner tells it what happened and when, and carries out its Verdict.
//
// Two things stand in a change's way. A pause has resources report their drift instead of repairing it,
// until it expires or its source ends it. Another program's lock holds back work, but only for so
// long, since a lock can be left behind. A run of Puppet holds back everything, and a package operation
// only what packages touch.
package admit

import (
	"slices"
	"time"

	"github.com/tautcm/taut/engine/api"
)

// LockPatience is the longest that changes wait for another program to finish.
const LockPatience = 10 * time.Minute

// A Machine holds all that may stand in a change's way. The zero value admits everything.
type Machine struct {
	now time.Time
	// pauses has at most one for each source and target.
	pauses []api.Pause
	// lock names the other program that is at work, if one is.
	lock          string
	isPackageWork bool
	lockSince     time.Time
}

// Advance tells the time, and so ends the pauses that have expired.
func (m *Machine) Advance(now time.Time) {
	m.now = now
	m.Resume(m.hasExpired)
}

func (m *Machine) hasExpired(pause api.Pause) bool {
	return !pause.Until.IsZero() && !pause.Until.After(m.now)
}

// Pause starts a pause, in place of any other from its source for its target.
func (m *Machine) Pause(pause api.Pause) {
	place := slices.IndexFunc(m.pauses, func(other api.Pause) bool { return sameScope(pause, other) })
	if place < 0 {
		m.pauses = append(m.pauses, pause)
	} else {
		m.pauses[place] = pause
	}
	m.Resume(m.hasExpired)
}

// Resume ends the pauses that are chosen.
func (m *Machine) Resume(chosen func(api.Pause) bool) {
	m.pauses = slices.DeleteFunc(m.pauses, chosen)
}

// Mirror follows a pause that is kept elsewhere.
func (m *Machine) Mirror(pause api.Pause, inForce bool) {
	if inForce {
		m.Pause(pause)
	} else {
		m.Resume(func(other api.Pause) bool { return sameScope(pause, other) })
	}
}

// Lock says that another program is at work. The wait counts from the first of an unbroken run of locks.
func (m *Machine) Lock(reason string, isPackageWork bool) {
	if m.lock == "" {
		m.lockSince = m.now
	}
	if m.lock == "" || isPackageWork != m.isPackageWork {
		m.lock, m.isPackageWork = reason, isPackageWork
	}
}

// Unlock says that no other program is at work.
func (m *Machine) Unlock() { m.lock = "" }

// NextAlarm is when the verdict will change by itself, or zero if it will not.
func (m *Machine) NextAlarm() time.Time {
	var next time.Time
	if m.lock != "" && !m.isOverdue() {
		next = m.lockSince.Add(LockPatience)
	}
	for _, pause := range m.pauses {
		if !pause.Until.IsZero() && (next.IsZero() || pause.Until.Before(next)) {
			next = pause.Until
		}
	}
	return next
}

func (m *Machine) isOverdue() bool { return m.lock != "" && m.now.Sub(m.lockSince) >= LockPatience }

// Verdict is the decision as it stands. It shares nothing with the machine.
func (m *Machine) Verdict() Verdict {
	verdict := Verdict{Pauses: slices.Clone(m.pauses), Overdue: m.isOverdue()}
	if !verdict.Overdue {
		verdict.Hold, verdict.IsPackageWork = m.lock, m.lock != "" && m.isPackageWork
	}
	return verdict
}
