package status

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
)

// Wait returns how things stand once the node has done all that it can, or the context has ended.
func (p Parts) Wait(ctx context.Context) api.Outcome {
	isSettled := p.settle(ctx) == nil
	reading := p.Read()
	outcome := OutcomeOf(reading.Snapshot.Resources, isSettled)
	outcome.Faults = slices.Concat(reading.nodeFaults(), outcome.Faults)
	if !isSettled {
		outcome.Pending = slices.Concat(reading.nodePending(), outcome.Pending)
		return outcome
	}
	p.tellBusNow(ctx, reading)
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

func (p Parts) awaitBus(ctx context.Context) error {
	const poll = 2 * time.Millisecond
	for p.busIsBusy() && ctx.Err() == nil {
		time.Sleep(poll)
	}
	return ctx.Err()
}

// nodePending lists what is still to be done, other than for the resources of the catalog.
func (r Reading) nodePending() []string {
	var pending []string
	if r.Revision.Deferred != nil && len(r.Revision.Stale) == 0 {
		pending = append(pending, r.Revision.Deferred.Error())
	} else if r.Revision.Reloading {
		pending = append(pending, "a compile")
	}
	if r.BusIsBusy {
		pending = append(pending, "the bus")
	}
	for _, work := range r.Snapshot.Work {
		if ref := work.Declaration.Ref; r.Snapshot.DAG.Index.Find(ref) == nil {
			pending = append(pending, ref.String()+", which has left the catalog")
		}
	}
	return pending
}

// OutcomeOf is how some resources stand when a wait for them ends.
func OutcomeOf(resources []engine.Status, isSettled bool) api.Outcome {
	outcome := api.Outcome{Settled: isSettled}
	var behind []string
	for _, r := range resources {
		switch {
		case r.Fault:
			outcome.Faults = append(outcome.Faults, r.Declaration.Ref.String()+": "+string(r.State)+": "+r.Reason)
		case r.AtWork && !isSettled:
			outcome.Pending = append(outcome.Pending, line(r, r.Reason))
		case isUndone(r):
			outcome.Undone = append(outcome.Undone, line(r, cmp.Or(r.Reason, "a refresh is owed")))
		case !isSettled && isPending(r):
			behind = append(behind, line(r, r.Reason))
		}
	}
	// What is at work comes first, since a long list is cut short.
	outcome.Pending = append(outcome.Pending, behind...)
	return outcome
}

func line(r engine.Status, reason string) string {
	if reason == "" {
		return r.Declaration.Ref.String()
	}
	return r.Declaration.Ref.String() + ": " + reason
}
