package reloader

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/reload"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/internal/wakeup"
)

// State is how the revision in force stands. It is a copy.
type State struct {
	// Catalog is nil until a revision is in force. Its count of resources is not filled in.
	Catalog *api.CatalogStatus
	// Serial is that of the revision, and Swaps counts the plans that have been put in force.
	Serial, Swaps int
	Noop          bool
	// Exports and Collected count the resources that go to other nodes and come from them.
	Exports, Collected int

	// Trial is nil unless one is under way.
	Trial *api.Trial

	// Stale lists why the catalog is not that of what is deployed, and Faults what else is wrong.
	Stale, Faults []error
	// FactsBlind is why some live facts are polled, if any are.
	FactsBlind error
	// Deferred is why what is deployed is not being compiled, if it is not.
	Deferred error
	// Reloading says that a new plan is due or is being made.
	Reloading bool
	// CompilingSince is when the compile began that is running, or zero if none is.
	CompilingSince time.Time
}

// State never waits for a task.
func (r *Reloader) State() State {
	// Work passes from the regathering to the machine, and from the machine to the plan, so in this order none is missed.
	awaitsFacts := r.worker.regathering.Load().isPending()
	standing := r.standing.Load()
	state := r.worker.state()
	state.Stale = slices.Concat(standing.Stale, state.Stale)
	state.Faults = slices.Concat(state.Faults, standing.Faults, r.worker.keeper.faults())
	if fault := r.config.Certname.Fault(); fault != nil {
		state.Faults = append(state.Faults, fault)
	}
	state.FactsBlind = r.worker.factWatch.blind()
	state.Deferred, state.Reloading = standing.Deferred, standing.Reloading || awaitsFacts
	state.CompilingSince = standing.CompilingSince
	return state
}

// ViewChanged says that other nodes' exports may have changed. It does not block.
func (r *Reloader) ViewChanged() { wakeup.Send(r.viewChanged) }

// ask has the machine's goroutine call enlist with a channel for one reply, and returns that reply.
func ask[T any](ctx context.Context, r *Reloader, enlist func(reply chan<- T)) (answer T, err error) {
	reply := make(chan T, 1)
	select {
	case r.calls <- func() { enlist(reply) }:
	case <-ctx.Done():
	}
	select {
	case answer = <-reply:
		return answer, nil
	case <-ctx.Done():
		return answer, ctx.Err()
	}
}

// AwaitRest returns once all that can be done about the inputs and exports as they are now has been done.
func (r *Reloader) AwaitRest(ctx context.Context) error {
	_, err := ask(ctx, r, func(reply chan<- struct{}) {
		r.resting = append(r.resting, reply)
		r.machine.Doubt()
	})
	return err
}

// Reload compiles what is deployed, and returns why that is not in force, if it is not. With now, it passes
// over a deploy that looks unfinished, and ends a revert.
func (r *Reloader) Reload(ctx context.Context, now bool) error {
	return r.reload(ctx, now, (*reload.Machine).Ask)
}

// EndTrial is Reload, of the node's own environment. Any trial has ended, whatever it returns.
func (r *Reloader) EndTrial(ctx context.Context, now bool) error {
	return r.reload(ctx, now, (*reload.Machine).AskReturn)
}

func (r *Reloader) reload(ctx context.Context, now bool, tell func(m *reload.Machine, forced bool)) error {
	if now {
		if err := origin.ForgetFailedDeploy(r.config.Vardir); err != nil {
			return err
		}
	}
	refusal, err := ask(ctx, r, func(reply chan<- error) {
		r.asking = append(r.asking, reply)
		tell(r.machine, now)
	})
	if err != nil || refusal != nil {
		return errors.Join(err, refusal)
	}
	return errors.Join(r.worker.state().Stale...)
}

// Try enforces another environment for a time. After an error the node is as it was. With now, it passes over
// a deploy that looks unfinished.
func (r *Reloader) Try(ctx context.Context, environment string, length time.Duration, now bool) error {
	var own chan<- error // only the machine's goroutine uses it
	refusal, err := ask(ctx, r, func(reply chan<- error) {
		if err := r.machine.AskTrial(reload.Wish{Environment: environment, Length: length, Forced: now}); err != nil {
			reply <- err
			return
		}
		own = reply
		r.trying = append(r.trying, reply)
	})
	if err == nil {
		return refusal
	}
	// A trial must not begin minutes after whoever asked for it has given up.
	withdraw := func() {
		if slices.Contains(r.trying, own) {
			r.trying = nil
			r.machine.WithdrawTrial()
		}
	}
	select {
	case r.calls <- withdraw:
	case <-r.stopped:
	}
	return err
}

// Revert enforces the revision before the one in force.
func (r *Reloader) Revert(ctx context.Context) (api.Reverted, error) {
	reply, err := ask(ctx, r, func(reply chan<- revertReply) {
		r.toRevert = append(r.toRevert, reply)
		r.machine.AskRevert()
	})
	return reply.reverted, errors.Join(err, reply.err)
}

// Revisions lists those that the node keeps, newest first.
func (r *Reloader) Revisions() []api.Revision {
	revisions := []api.Revision{}
	serial := r.worker.state().Serial
	if store := r.worker.shownStore.Load(); store != nil {
		for _, kept := range store.ListWithTrials() {
			revisions = append(revisions, api.Revision{
				ID:          kept.ID,
				Serial:      kept.Serial,
				InForce:     kept.Serial == serial,
				CreatedAt:   kept.CreatedAt,
				Environment: kept.Environment,
			})
		}
	}
	return revisions
}
