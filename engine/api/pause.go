package api

import (
	"cmp"
	"time"
)

// A Pause has resources report their drift instead of repairing it.
type Pause struct {
	// Target is a resource or a container, or empty for the whole node.
	Target string      `json:"target,omitempty"`
	Source PauseSource `json:"source"`
	Reason string      `json:"reason,omitempty"`
	// Until is zero for a pause that lasts until it is ended.
	Until time.Time `json:"until,omitzero"`
}

// PauseSource says who asked for a pause, and so who can end it.
type PauseSource string

// The sources of a pause.
const (
	PausedHere     PauseSource = "local"
	PausedByBus    PauseSource = "bus"
	PausedByPuppet PauseSource = "puppet"
)

// Subject names what is paused.
func (p Pause) Subject() string { return cmp.Or(p.Target, "the node") }

// IsLocal reports whether the pause was asked for on this node.
func (p Pause) IsLocal() bool { return p.Source == PausedHere }

func (p Pause) String() string {
	text := p.Subject() + " is paused"
	if p.Source == PausedByBus {
		text += " over the bus"
	}
	if !p.Until.IsZero() {
		text += " until " + p.Until.Local().Format(time.DateTime)
	}
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return text
}

// Resumed is what a resume did.
type Resumed struct {
	Ended     []Pause `json:"ended"`
	Remaining []Pause `json:"remaining"`
}
