package status

import (
	"errors"
	"os"
	"slices"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/engine/plan"
)

// Status is all that `taut status` shows.
func (r Reading) Status() api.Status {
	status := api.Status{
		State:     r.State(),
		PID:       os.Getpid(),
		Noop:      r.Revision.Noop,
		Hold:      r.Snapshot.Hold,
		Bus:       r.busStatus(),
		Pauses:    append([]api.Pause{}, r.Pauses...),
		Faults:    r.nodeFaults(),
		Notices:   r.notices(),
		Watched:   r.watchCounts(),
		Running:   r.longWork(),
		Counts:    map[string]int{},
		Resources: []api.ResourceStatus{},
	}
	if r.Revision.Catalog != nil {
		status.Catalog = new(*r.Revision.Catalog)
		status.Catalog.Resources = len(r.Snapshot.Resources)
	}
	status.Polled = status.Watched.RunInterval
	status.Trial = r.Revision.Trial
	if r.Revision.Deferred != nil {
		status.DeferredReload = r.Revision.Deferred.Error()
	}
	for _, resource := range r.Snapshot.Resources {
		status.Counts[string(resource.State)]++
		if needsAttention(resource, r.NodePaused) {
			status.Resources = append(status.Resources, Describe(resource))
		}
	}
	return status
}

// State sums up the node.
func (r Reading) State() api.NodeState {
	switch {
	case len(r.Revision.Stale) > 0:
		return api.Stale
	case len(r.nodeFaults()) > 0 || r.anyResource(isFault):
		return api.Failed
	case len(r.Pauses) > 0 || r.anyResource(isPaused):
		return api.Paused
	case r.isUnfinished():
		return api.Converging
	case r.anyResource(isUndone):
		return api.Drifted
	}
	return api.Converged
}

// OwnState is State without what is wrong elsewhere. A lost broker or one node's bad export touches many
// nodes at once, and must not have them all taken out of service.
func (r Reading) OwnState() api.NodeState {
	r.BusFaults, r.BusIsBusy = nil, false
	r.Revision.Faults = slices.DeleteFunc(slices.Clone(r.Revision.Faults), func(fault error) bool {
		_, isAnothers := errors.AsType[*plan.ExportFault](fault)
		return isAnothers
	})
	return r.State()
}

func (r Reading) isUnfinished() bool {
	awaitsRevision := r.Revision.Catalog == nil || r.Revision.Reloading || r.Revision.Deferred != nil
	isAtWork := !r.Snapshot.Settled || len(r.Snapshot.Work) > 0 || r.anyResource(isPending)
	return awaitsRevision || isAtWork || r.BusIsBusy
}

func (r Reading) anyResource(matches func(engine.Status) bool) bool {
	return slices.ContainsFunc(r.Snapshot.Resources, matches)
}

// longWork lists what has been under way for long enough to be worth naming.
func (r Reading) longWork() []api.Work {
	list := []api.Work{}
	if since := r.Revision.CompilingSince; !since.IsZero() && r.At.Sub(since) > sched.LongWork {
		list = append(list, api.Work{Doing: "compiling", Since: since})
	}
	for _, work := range r.Snapshot.Work {
		if r.At.Sub(work.Since) > sched.LongWork {
			list = append(list, DescribeWork(work))
		}
	}
	return list
}

func (r Reading) busStatus() *api.BusStatus {
	if !r.HasBus {
		return nil
	}
	status := &api.BusStatus{State: "ok", Exports: r.Revision.Exports, Collected: r.Revision.Collected}
	if len(r.BusFaults) > 0 {
		status.State = "fault"
	} else if r.BusIsBusy {
		status.State = "syncing"
	}
	return status
}
