// Package admit decides whether a change may go ahead, as a pure state machine: it has no goroutines, no
// clock and no I/O. Its owner tells it what happened and when, and carries out its Verdict.
//
// Two things stand in a change's way. A pause has resources report their drift instead of repairing it,
// until it expires or its source ends it. Another program's lock holds back work, but only for so
// long, since a lock can be left behind. A run of Puppet holds back everything, and a package operation
// only what packages touch.
//
// A pause holds things, not titles. It learns which things its target means from each plan in turn, forgets
// none, and holds every resource that could change one of them. A Layout tells which those are.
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
	now    time.Time
	pauses []Pause
	// resources counts those of the plan, and is nil until there is one.
	resources *int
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

func (m *Machine) hasExpired(pause Pause) bool {
	return !pause.Ends.IsZero() && !pause.Ends.After(m.now)
}

// Pause starts a pause, beside any others. One with a target holds nothing before the next Survey.
func (m *Machine) Pause(pause Pause) {
	if !m.hasExpired(pause) {
		pause.holds = nil
		m.pauses = append(m.pauses, pause)
	}
}

// Resume ends the pauses that are chosen.
func (m *Machine) Resume(chosen func(Pause) bool) {
	m.pauses = slices.DeleteFunc(m.pauses, chosen)
}

// Mirror follows the pauses of a source that keeps them elsewhere, each of the whole node.
func (m *Machine) Mirror(source api.PauseSource, pauses []Pause) {
	m.Resume(func(pause Pause) bool { return pause.Source == source })
	for _, pause := range pauses {
		m.Pause(pause)
	}
}

// Replan says that another plan is about to come into force. A Survey of it must follow.
func (m *Machine) Replan(resources int) {
	m.resources = &resources
	for i := range m.pauses {
		m.pauses[i].holds = nil
	}
}

// NeedsSurvey reports whether a pause has yet to be worked out for the plan.
func (m *Machine) NeedsSurvey() bool {
	return m.resources != nil && slices.ContainsFunc(m.pauses, Pause.needsSurvey)
}

func (p Pause) needsSurvey() bool { return p.Target != "" && p.holds == nil }

// Survey works out what the pauses hold. It reports whether any has learned of a thing, and so must be stored again.
func (m *Machine) Survey(layout *Layout) (hasLearned bool) {
	for i := range m.pauses {
		if pause := &m.pauses[i]; pause.needsSurvey() {
			known := len(pause.Things)
			layout.learn(pause)
			pause.holds = layout.holders(pause.Things)
			hasLearned = hasLearned || len(pause.Things) > known
		}
	}
	return hasLearned
}

// LocalPauses lists those that were asked for on this node, which nothing else remembers.
func (m *Machine) LocalPauses() []Pause {
	return slices.DeleteFunc(slices.Clone(m.pauses), func(pause Pause) bool { return !pause.IsLocal() })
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
		if !pause.Ends.IsZero() && (next.IsZero() || pause.Ends.Before(next)) {
			next = pause.Ends
		}
	}
	return next
}

func (m *Machine) isOverdue() bool { return m.lock != "" && m.now.Sub(m.lockSince) >= LockPatience }

// Verdict is the decision as it stands. It shares nothing that the machine changes.
func (m *Machine) Verdict() Verdict {
	verdict := Verdict{Overdue: m.isOverdue()}
	for _, pause := range m.pauses {
		pause.Resources = m.resources
		if pause.holds != nil {
			pause.Resources = new(len(pause.holds))
		}
		verdict.Pauses = append(verdict.Pauses, pause.Pause)
		verdict.holds = append(verdict.holds, pause.holds)
	}
	if !verdict.Overdue {
		verdict.Hold, verdict.IsPackageWork = m.lock, m.lock != "" && m.isPackageWork
	}
	return verdict
}
