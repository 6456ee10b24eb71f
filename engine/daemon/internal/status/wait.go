package status

import (
	"context"
	"time"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/internal/sched"
)

// Wait returns how things stand once the node has done all that it can, or the context has ended.
func (p Parts) Wait(ctx context.Context) api.Outcome {
	outcome := api.Outcome{Settled: p.settle(ctx) == nil}
	snapshot := p.Engine.Snapshot()
	outcome.Faults, outcome.Undone = p.Faults(snapshot), undone(snapshot)
	if !outcome.Settled {
		outcome.Pending = p.pending(snapshot)
	}
	return outcome
}

// settle returns once the engine is at rest on the catalog of the current inputs, and its exports are published.
func (p Parts) settle(ctx context.Context) error {
	for {
		if err := p.awaitBus(ctx); err != nil {
			return err
		}
		if err := p.Reloader.AwaitRest(ctx); err != nil {
			return err
		}
		swaps := p.Reloader.State().Swaps
		if err := p.Engine.Settle(ctx); err != nil {
			return err
		}
		if state := p.Reloader.State(); state.Swaps == swaps && !state.Reloading && !p.busIsBusy() {
			return nil
		}
	}
}

// busIsBusy reports whether the bus is about to bring something, or has yet to take something.
func (p Parts) busIsBusy() bool {
	return p.Member.HasBus() && (p.Publisher.Busy() || p.Member.Health().Busy)
}

func (p Parts) awaitBus(ctx context.Context) error {
	const poll = 2 * time.Millisecond
	for p.busIsBusy() && ctx.Err() == nil {
		time.Sleep(poll)
	}
	return ctx.Err()
}

func (p Parts) pending(snapshot engine.Snapshot) []string {
	var pending []string
	if state := p.Reloader.State(); state.Deferred != nil && len(state.Stale) == 0 {
		pending = append(pending, state.Deferred.Error())
	} else if state.Reloading {
		pending = append(pending, "a compile")
	}
	if p.busIsBusy() {
		pending = append(pending, "the bus")
	}
	for _, r := range snapshot.Resources {
		if r.State != sched.StateConverging && r.State != sched.StateWaiting {
			continue
		}
		line := r.Declaration.Ref.String()
		if r.Reason != "" {
			line += ": " + r.Reason
		}
		pending = append(pending, line)
	}
	return pending
}

func undone(snapshot engine.Snapshot) []string {
	var lines []string
	for _, r := range snapshot.Resources {
		if r.State == sched.StateDrifted || r.State == sched.StatePaused && (len(r.Drift) > 0 || r.RefreshOwed) {
			lines = append(lines, r.Declaration.Ref.String()+": "+r.Reason)
		}
	}
	return lines
}
