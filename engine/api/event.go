package api

import (
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/tautcm/taut/providers/resource"
)

// An Event is one thing that the daemon did or saw. It holds no diff and no command's output.
type Event struct {
	Time time.Time `json:"time"`
	// Kind is one of the scheduler's kinds for a resource, or one of those below for the node.
	Kind     string `json:"event"`
	Resource string `json:"resource,omitempty"`
	// Subject names the part of the resource that is meant, such as one file of a tree.
	Subject  string `json:"subject,omitempty"`
	Property string `json:"property,omitempty"`
	Message  string `json:"message"`
	Cause    string `json:"cause,omitempty"`
	// Revision is the id of the revision under which it happened.
	Revision string `json:"revision,omitempty"`
	// Corrective is set for a change or a refresh: true if it undid drift, and false if it was intended.
	Corrective *bool               `json:"corrective,omitempty"`
	Displaced  *resource.Displaced `json:"displaced,omitempty"`
}

// The kinds of event that concern the node as a whole.
const (
	EventReloaded = "reloaded"
	EventReverted = "reverted"
	EventStale    = "stale"
	EventPaused   = "paused"
	EventResumed  = "resumed"
	// EventReloadAsked is an admin's request over the bus.
	EventReloadAsked = "reload_asked"
	EventTrial       = "trial"
	EventTrialEnded  = "trial_ended"
	// EventMissed tells a follower that it read too slowly.
	EventMissed = "missed"
)

// DescribeCause is what follows the message of a change, as in " (drift) [corrective, revision 3f2a91c07be4]".
func (e Event) DescribeCause() string {
	cause := " (" + e.Cause + ")"
	if e.Corrective == nil || e.Revision == "" {
		return cause
	}
	intent := "intended"
	if *e.Corrective {
		intent = "corrective"
	}
	return cause + " [" + intent + ", revision " + ShortID(e.Revision) + "]"
}

// A LogEntry is the structured side of one line about a resource. The line's message says all that a
// reader needs, so a terminal shows only the Diff and Output beneath it.
type LogEntry struct {
	Event  Event
	Change resource.Change
}

// MarshalLogObject implements zapcore.ObjectMarshaler.
func (e LogEntry) MarshalLogObject(encoder zapcore.ObjectEncoder) error {
	for _, field := range [][2]string{
		{"event", e.Event.Kind},
		{"resource", e.Event.Resource},
		{"cause", e.Event.Cause},
		{"subject", e.Change.Subject},
		{"property", e.Change.Property},
		{"from", e.Change.From},
		{"to", e.Change.To},
		{"diff", e.Change.Diff},
		{"output", e.Change.Output},
		{"revision", e.Event.Revision},
	} {
		if field[1] != "" {
			encoder.AddString(field[0], field[1])
		}
	}
	if e.Event.Corrective != nil {
		encoder.AddBool("corrective", *e.Event.Corrective)
	}
	return nil
}
