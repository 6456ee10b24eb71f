package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tautcm/taut/internal/localzone"
	"github.com/tautcm/taut/internal/plural"
)

// A Pause has resources report their drift instead of repairing it. Pauses stack: each ends by itself.
type Pause struct {
	// ID tells the pause from others of the same target. Puppet's disable lock has none.
	ID string `json:"id,omitempty"`
	// Target is a resource or a container as it was titled when it was paused, or empty for the whole node.
	Target string `json:"target,omitempty"`
	// Path is set if the pause was asked for by path.
	Path   string      `json:"path,omitempty"`
	Source PauseSource `json:"source"`
	// Scope and By are set for a pause on the bus: "the fleet", "the environment NAME" or "the node NAME",
	// and the admin who set it.
	Scope  string `json:"scope,omitempty"`
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Until is zero for a pause that lasts until it is ended. On the bus it is by the broker's clock.
	Until time.Time `json:"until,omitzero"`
	// Command is the program with whose end the pause ends. Its arguments may hold secrets, and are left out.
	Command string `json:"command,omitempty"`
	// Resources counts what the pause holds in the catalog in force, and Nodes those that an admin's pause holds.
	Resources *int `json:"resources,omitempty"`
	Nodes     *int `json:"nodes,omitempty"`
	// Unsaved is set while the pause could not be stored, so that a restart would end it.
	Unsaved bool `json:"unsaved,omitempty"`
}

// PauseSource says who asked for a pause, and so who can end it.
type PauseSource string

// The sources of a pause.
const (
	PausedHere     PauseSource = "local"
	PausedByBus    PauseSource = "bus"
	PausedByPuppet PauseSource = "puppet"
)

// NewPauseID returns an id that is short enough to type.
func NewPauseID() string { return strings.ToLower(rand.Text()[:8]) }

// Subject names what is paused.
func (p Pause) Subject() string { return cmp.Or(p.Target, "the node") }

// IsLocal reports whether the pause was asked for on this node.
func (p Pause) IsLocal() bool { return p.Source == PausedHere }

func (p Pause) String() string {
	text := p.Subject() + " is paused"
	if p.Source == PausedByBus {
		text += " over the bus"
	}
	if p.Command != "" {
		text += " while " + p.Command + " runs"
		if !p.Until.IsZero() {
			text += ", at most"
		}
	}
	if !p.Until.IsZero() {
		text += " until " + localzone.In(p.Until).Format(time.DateTime+" MST")
	}
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return text
}

// Details is String with what the pause holds, and what it takes to end it.
func (p Pause) Details() string {
	var notes []string
	if p.Resources != nil {
		notes = append(notes, "holds "+plural.Count(*p.Resources, "resource"))
	}
	if p.Nodes != nil {
		notes = append(notes, "holds "+plural.Count(*p.Nodes, "node"))
	}
	if p.Scope != "" && p.Scope != p.Target {
		notes = append(notes, "set for "+p.Scope)
	}
	if p.By != "" {
		notes = append(notes, "by "+p.By)
	}
	if p.ID != "" {
		notes = append(notes, "id "+p.ID)
	}
	if p.Unsaved {
		notes = append(notes, "not stored, so a restart will end it")
	}
	if notes == nil {
		return p.String()
	}
	return p.String() + " (" + strings.Join(notes, ", ") + ")"
}

// Resumed is what a resume did.
type Resumed struct {
	Ended     []Pause `json:"ended"`
	Remaining []Pause `json:"remaining"`
}

// A PauseRequest asks for a pause on this node.
type PauseRequest struct {
	ID string
	// Ref is a reference or an absolute path, or empty for the whole node.
	Ref string
	// For is zero for a pause that lasts until it is ended.
	For    time.Duration
	Reason string
	// Command, if set, says that the pause lasts only as long as the PauseLock of its ID is held.
	Command string
}

// Pause starts a pause. It returns once that is stored, and work in flight under it has ended.
func (c *Client) Pause(ctx context.Context, request PauseRequest) (Pause, error) {
	return ask[Pause](ctx, c, http.MethodPost, "/v1/pause", url.Values{
		"id":      {request.ID},
		"ref":     {request.Ref},
		"for":     {request.For.String()},
		"reason":  {request.Reason},
		"command": {request.Command},
	})
}

// Resume ends the pause that has an id, or those of a reference or an absolute path or, given neither, every
// pause that was asked for on this node.
func (c *Client) Resume(ctx context.Context, ref, id string) (Resumed, error) {
	return ask[Resumed](ctx, c, http.MethodPost, "/v1/resume", url.Values{"ref": {ref}, "id": {id}})
}
