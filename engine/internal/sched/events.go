package sched

import (
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// An Event is something that happened to a resource.
type Event struct {
	Kind        EventKind
	Declaration *graph.Resource
	Cause       Cause
	Changes     []resource.Change
	Err         error
	// Reason says why a resource is blocked, waiting, paused or left alone.
	Reason string
	// RetryAt is when the next attempt is due, if one is.
	RetryAt time.Time
	// RevisionID is that of the plan under which the work began.
	RevisionID string
	// Corrective marks a change to a resource that had been in sync, and a refresh that only such changes caused.
	Corrective bool
	// Latency is how long a change took from the moment that the need for it was noticed.
	Latency time.Duration
}

// EventKind names what happened.
type EventKind string

// The kinds of event.
const (
	Changed      EventKind = "changed"
	Refreshed    EventKind = "refreshed"
	WouldChange  EventKind = "would_change"
	WouldRefresh EventKind = "would_refresh"
	Failed       EventKind = "failed"
	Recovered    EventKind = "recovered"
	Blocked      EventKind = "blocked"
	Waiting      EventKind = "waiting"
	Fighting     EventKind = "fighting"
	// DriftSeen is drift whose repair has to wait.
	DriftSeen EventKind = "drifted"
	// LeftAlone is a warning that something will not be repeated, since that would never end.
	LeftAlone EventKind = "left_alone"
	// Slow is work that has been under way for long.
	Slow EventKind = "slow"
)

// A Cause is why a resource was looked at.
type Cause struct {
	Kind CauseKind
	// Upstream is the resource that changed, for UpstreamChanged.
	Upstream graph.Ref
	// corrective is set if that change was a repair.
	corrective bool
}

// CauseKind names a reason to look at a resource.
type CauseKind string

// The kinds of cause.
const (
	Started         CauseKind = "first apply"
	Reloaded        CauseKind = "reload"
	Drifted         CauseKind = "drift"
	UpstreamChanged CauseKind = "upstream change"
	Periodic        CauseKind = "full check"
	Retried         CauseKind = "retry"
	RetriedByHand   CauseKind = "retry by hand"
	CheckedByHand   CauseKind = "check by hand"
	Resumed         CauseKind = "resume"
)

func (c Cause) String() string {
	if c.Kind == UpstreamChanged {
		return c.Upstream.String() + " changed"
	}
	return string(c.Kind)
}
