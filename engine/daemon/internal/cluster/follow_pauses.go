package cluster

import (
	"context"
	"time"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/admit"
	"github.com/tautcm/taut/graph"
)

// DescribePause gives a pause on the bus as a node shows it.
func DescribePause(pause bus.Pause) api.Pause {
	return api.Pause{
		ID:      pause.ID,
		Source:  api.PausedByBus,
		Scope:   pause.Scope.String(),
		By:      pause.By,
		Reason:  pause.Reason,
		Until:   pause.Until,
		Command: pause.Command,
	}
}

// mirrorPauses follows those that an admin has set for this node, its environment or the fleet.
func (f *Follower) mirrorPauses() {
	f.mirroring.Lock()
	defer f.mirroring.Unlock()
	var pauses []admit.Pause
	for _, pause := range f.Member.client.Pauses(f.Member.Environment(), f.ownEnvironment) {
		mirrored := admit.Pause{Pause: DescribePause(pause)}
		if !pause.Until.IsZero() {
			mirrored.Ends = time.Now().Add(pause.Left)
		}
		pauses = append(pauses, mirrored)
	}
	f.Gate.Mirror(api.PausedByBus, pauses)
}

// Enter moves the node to a catalog's environment, and under that environment's pauses. A node that is only
// trying that environment gives its own too, and stays under the pauses of both.
func (f *Follower) Enter(environment, own string) {
	f.mirroring.Lock()
	f.Member.SetEnvironment(environment)
	f.ownEnvironment = own
	f.mirroring.Unlock()
	if f.Member.HasBus() {
		f.mirrorPauses()
	}
}

// MayHold reports whether a pause may hold a resource, for a node that is in the given environments or about to be.
func (f *Follower) MayHold(ref graph.Ref, environments ...string) bool {
	if f.Member.HasBus() && len(f.Member.client.Pauses(append(environments, f.Member.Environment())...)) > 0 {
		return true
	}
	return f.Gate.Verdict().MayHold(ref)
}

// AwaitPauses lets the bus tell of a pause that was set while this node was not listening.
func (f *Follower) AwaitPauses(ctx context.Context) {
	if f.Member.HasBus() {
		f.Member.client.AwaitPauses(ctx)
	}
}

// FollowPauses is Run for a one-off apply, which compiles only once.
func (f *Follower) FollowPauses(ctx context.Context) {
	for f.Member.HasBus() {
		select {
		case <-ctx.Done():
			return
		case <-f.Member.client.Changed():
			f.mirrorPauses()
		}
	}
}
