package bus

import (
	"context"
	"time"

	"github.com/tautcm/taut/bus/internal/ledger"
	"github.com/tautcm/taut/bus/internal/record"
)

// A Pause asks the nodes of one environment, or all nodes, to change nothing.
type Pause struct {
	// Environment is empty for the whole fleet.
	Environment string    `json:"environment,omitempty"`
	Reason      string    `json:"reason,omitempty"`
	By          string    `json:"by,omitempty"`
	Since       time.Time `json:"since"`
	// Until is zero for a pause that lasts until it is cleared.
	Until time.Time `json:"until,omitzero"`
}

// SetPause pauses an environment, or the fleet if it is empty, in place of any earlier pause of the same.
func (a *Admin) SetPause(ctx context.Context, environment, reason string, until time.Time) error {
	pause := record.Pause{Environment: environment, Reason: reason, By: a.name, Since: time.Now(), Until: until}
	payload, err := record.Encode(pause)
	if err != nil {
		return err
	}
	return a.writePause(ctx, environment, payload)
}

// ClearPause ends the pause of an environment, or that of the fleet if it is empty.
func (a *Admin) ClearPause(ctx context.Context, environment string) error {
	return a.writePause(ctx, environment, nil)
}

// writePause writes even a clearing that changes nothing: after a wipe, nodes may still hold the pause.
func (a *Admin) writePause(ctx context.Context, environment string, payload []byte) error {
	key := record.PauseKey(environment)
	return a.asAdmin("pause or resume other nodes", retryConflicts(func() error {
		stored, err := a.conn.Read(ctx, key)
		if err == nil {
			_, err = a.conn.Put(ctx, key, payload, stored[key].Sequence)
		}
		if err != nil {
			return err
		}
		return a.conn.Notify()
	}))
}

// Pauses lists the pauses in force, the fleet's first. The faults are of records that cannot be read.
func (a *Admin) Pauses(ctx context.Context) (pauses []Pause, faults []error, err error) {
	messages, err := a.conn.Pauses(ctx, func(record.Key) bool { return true })
	view := ledger.New()
	for _, message := range messages {
		view.Receive(message, time.Now())
	}
	for _, pause := range view.Pauses() {
		if pause.InForce(time.Now()) {
			pauses = append(pauses, Pause(pause))
		}
	}
	return pauses, view.Faults(""), err
}
