package harness

import (
	"encoding/json"
	"strings"
	"time"
)

// These types repeat the documented JSON, so that renaming a field in taut fails the tests.

// Status is what `taut status --json` prints.
type Status struct {
	State   string `json:"state"`
	Noop    bool   `json:"noop"`
	Catalog struct {
		Revision    string `json:"revision"`
		Environment string `json:"environment"`
	} `json:"catalog"`
	DeferredReload string `json:"deferred_reload"`
	Pauses         []struct {
		Reason string `json:"reason"`
	} `json:"pauses"`
	Faults []string `json:"faults"`
}

// A Revision is an entry of `taut revisions --json`.
type Revision struct {
	ID          string    `json:"id"`
	Serial      int       `json:"serial"`
	InForce     bool      `json:"in_force"`
	CreatedAt   time.Time `json:"created_at"`
	Environment string    `json:"environment"`
}

// An Event is a line of `taut events --json`.
type Event struct {
	Resource string `json:"resource"`
	Message  string `json:"message"`
	Revision string `json:"revision"`
	// Corrective is nil unless the event is a change.
	Corrective *bool `json:"corrective"`
}

// Status is empty while no daemon answers.
func (p *Process) Status() Status {
	p.tb.Helper()
	var status Status
	if result := p.Ask("status", "--json"); result.Stdout != "" {
		p.decode(result.Stdout, &status)
	}
	return status
}

// Revisions lists those that are kept, newest first.
func (p *Process) Revisions() []Revision {
	p.tb.Helper()
	var revisions []Revision
	p.decode(p.Must("revisions", "--json"), &revisions)
	return revisions
}

// Events returns the history, oldest first.
func (p *Process) Events() []Event {
	p.tb.Helper()
	var events []Event
	for line := range strings.Lines(p.Must("events", "--follow=false", "--last", "10000", "--json")) {
		var event Event
		p.decode(line, &event)
		events = append(events, event)
	}
	return events
}

func (p *Process) decode(text string, into any) {
	p.tb.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		p.tb.Fatalf("%v in:\n%s", err, text)
	}
}
