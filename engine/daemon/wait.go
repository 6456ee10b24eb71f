package daemon

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/internal/sched"
)

// An Outcome is how things stood when a wait ended.
type Outcome struct {
	// Settled is false if time ran out. Pending then lists what was still to be done.
	Settled bool     `json:"settled"`
	Pending []string `json:"pending,omitempty"`
	Faults  []string `json:"faults,omitempty"`
	// Undone lists the resources that a pause or noop keeps out of sync.
	Undone []string `json:"undone,omitempty"`
}

// Wait waits for the daemon to appear, compile its current inputs and do all that it can.
func (c *Client) Wait(ctx context.Context, timeout time.Duration) (Outcome, error) {
	const pollInterval, replyGrace = 10 * time.Millisecond, 2 * time.Second
	deadline := time.Now().Add(timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(replyGrace))
	defer cancel()
	for {
		query := url.Values{"timeout": {time.Until(deadline).String()}}
		outcome, err := ask[Outcome](ctx, c, http.MethodGet, "/v1/wait", query)
		if _, absent := errors.AsType[*NotRunningError](err); !absent || time.Now().After(deadline) {
			return outcome, err
		}
		time.Sleep(pollInterval)
	}
}

func (d *daemon) handleWait(r *http.Request) (Outcome, error) {
	timeout, err := time.ParseDuration(r.FormValue("timeout"))
	if err != nil {
		return Outcome{}, err
	}
	const leastTime = 200 * time.Millisecond // lets a settled daemon say so even with no timeout
	ctx, cancel := context.WithTimeout(r.Context(), max(timeout, leastTime))
	defer cancel()
	outcome := Outcome{Settled: d.settle(ctx) == nil}
	if r.Context().Err() != nil {
		return Outcome{}, errors.New("the daemon stopped before it had settled")
	}
	snapshot := d.engine.Snapshot()
	outcome.Faults, outcome.Undone = d.faults(snapshot), undone(snapshot)
	if !outcome.Settled {
		outcome.Pending = d.pending(snapshot)
	}
	return outcome, nil
}

// settle returns once the engine is at rest on the catalog of the current inputs.
func (d *daemon) settle(ctx context.Context) error {
	for {
		if err := d.reloader.current(ctx); err != nil {
			return err
		}
		swaps := d.reloader.state().swaps
		if err := d.engine.Settle(ctx); err != nil {
			return err
		}
		if state := d.reloader.state(); state.swaps == swaps && !state.reloading {
			return nil
		}
	}
}

func (d *daemon) pending(snapshot engine.Snapshot) []string {
	var pending []string
	if d.reloader.state().reloading {
		pending = append(pending, "a compile")
	}
	if client := d.planner.cluster.client; client != nil && client.Health().Busy {
		pending = append(pending, "the bus")
	}
	for _, status := range snapshot.Resources {
		if status.State == sched.StateConverging || status.State == sched.StateWaiting {
			line := status.Declaration.Ref.String()
			if status.Reason != "" {
				line += ": " + status.Reason
			}
			pending = append(pending, line)
		}
	}
	return pending
}

func undone(snapshot engine.Snapshot) []string {
	var lines []string
	for _, status := range snapshot.Resources {
		if status.State == sched.StateDrifted || status.State == sched.StatePaused && (len(status.Drift) > 0 || status.RefreshOwed) {
			lines = append(lines, status.Declaration.Ref.String()+": "+status.Reason)
		}
	}
	return lines
}
