package engine

import "github.com/tautcm/taut/engine/internal/sched"

// The scheduler's vocabulary.
type (
	// A Plan is a catalog made ready to run.
	Plan = sched.Plan
	// Difference counts the resources that a swap added, changed and removed.
	Difference = sched.Difference
	// An Event is something that happened to a resource.
	Event = sched.Event
	// EventKind names what happened.
	EventKind = sched.EventKind
	// A Cause is why a resource was looked at.
	Cause = sched.Cause
	// Standing is where one resource stands, and why.
	Standing = sched.Standing
	// State is where a resource stands.
	State = sched.State
	// A Selector chooses resources.
	Selector = sched.Selector
	// Pauses returns why a resource is paused, or "".
	Pauses = sched.Pauses
)

// The kinds of event.
const (
	Changed      = sched.Changed
	Refreshed    = sched.Refreshed
	WouldChange  = sched.WouldChange
	WouldRefresh = sched.WouldRefresh
	Failed       = sched.Failed
	Recovered    = sched.Recovered
	Blocked      = sched.Blocked
	Waiting      = sched.Waiting
	Fighting     = sched.Fighting
)

// The kinds of cause.
const (
	Started         = sched.Started
	Reloaded        = sched.Reloaded
	Drifted         = sched.Drifted
	UpstreamChanged = sched.UpstreamChanged
	Periodic        = sched.Periodic
	Retried         = sched.Retried
	RetriedByHand   = sched.RetriedByHand
	Resumed         = sched.Resumed
)

// The states of a resource.
const (
	StateInSync     = sched.StateInSync
	StateConverging = sched.StateConverging
	StateDrifted    = sched.StateDrifted
	StateWaiting    = sched.StateWaiting
	StateBlocked    = sched.StateBlocked
	StateFailed     = sched.StateFailed
	StateFighting   = sched.StateFighting
	StatePaused     = sched.StatePaused
	StateSkipped    = sched.StateSkipped
)
