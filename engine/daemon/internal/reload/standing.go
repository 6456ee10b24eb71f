package reload

import (
	"cmp"
	"errors"
	"time"
)

// trouble holds each reason why what is deployed is not in force, or the revision in force is out of date.
type trouble struct {
	// failure is that of the last compile of what is deployed.
	failure      error
	hold         *hold
	awaitsSignal error
	passedOver   error
	// keptFailure is why the revision in force could not take in exports or facts.
	keptFailure error
}

// A hold is a wait for a deploy that looks unfinished.
type hold struct {
	reason            error
	since             time.Time
	alarming, lasting bool
}

func (t trouble) inTrouble() bool {
	return t.failure != nil || t.hold != nil || t.awaitsSignal != nil || t.passedOver != nil
}

var (
	errRestless    = errors.New("not compiling while code, data or facts keep changing; they have not been quiet for a minute")
	errSlowCompile = errors.New("the compile of what is deployed is still running")
)

// Standing is how reloading stands.
type Standing struct {
	// Stale lists why the catalog in force is not that of what is deployed, the most pressing first.
	Stale []error
	// Faults are what else is wrong.
	Faults []error
	// Deferred is why what is deployed is not being compiled, if it is not.
	Deferred error
	// Reloading says that a new plan is due or is being made.
	Reloading bool
	// Busy says that there is still something to wait for.
	Busy bool
	// CompilingSince is when the compile began that is running, or zero if none is.
	CompilingSince time.Time
}

// Standing describes the machine as it is after Dispatch.
func (m *Machine) Standing() Standing {
	var standing Standing
	var longHold error
	if m.hold != nil {
		standing.Deferred = m.hold.reason
		if m.hold.alarming || m.now.Sub(m.hold.since) >= holdPatience {
			longHold = m.hold.reason
		}
	}
	if m.hasCome(after(m.editedSince, holdPatience)) && m.notBefore.After(m.now) {
		longHold = cmp.Or(longHold, errRestless)
		standing.Deferred = cmp.Or(standing.Deferred, errRestless)
	}
	if m.hasCome(after(m.compilingSince, leastAllowance)) {
		standing.Deferred = errSlowCompile
	}
	for _, reason := range []error{longHold, m.awaitsSignal, m.failure, m.passedOver} {
		if reason != nil {
			standing.Stale = append(standing.Stale, reason)
		}
	}
	if m.keptFailure != nil && m.inTrouble() {
		standing.Faults = append(standing.Faults, m.keptFailure)
	}
	if m.loop.isBackingOff() {
		standing.Faults = append(standing.Faults, errLoop)
		standing.Deferred = cmp.Or(standing.Deferred, errLoop)
	}
	if !m.remote.dueAt.IsZero() {
		standing.Deferred = cmp.Or(standing.Deferred, errSplay)
	}

	// Nobody should wait for what will not end soon.
	isParked := m.hold != nil && m.hold.lasting && !m.current.asked || m.loop.until.After(m.now) && !m.current.asked
	standing.Reloading = m.running != nil && m.running.Kind != Look ||
		!m.settingsAt.IsZero() ||
		m.trial.wish != nil || !m.remote.dueAt.IsZero() ||
		m.current != currentDue{} && !isParked ||
		m.exportsDue && m.inForce || m.mendDue
	m.describeFacts(&standing)
	standing.Busy = standing.Reloading || m.running != nil || m.lookDue
	if m.isCompiling() || m.running != nil && m.running.Kind == Revert {
		standing.CompilingSince = m.startedAt
	}
	return standing
}
