// Package status puts together how the node stands, from the parts that each know a piece of it. It keeps
// no state, and waits for no compile and no resource.
package status

import (
	"os"
	"slices"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/cluster"
	"github.com/tautcm/taut/engine/daemon/internal/gate"
	"github.com/tautcm/taut/engine/daemon/internal/reloader"
	"github.com/tautcm/taut/engine/daemon/internal/report"
	"github.com/tautcm/taut/engine/internal/sched"
)

// Parts are where the status comes from.
type Parts struct {
	Engine    *engine.Engine
	Journal   *engine.Journal
	Reloader  *reloader.Reloader
	Gate      *gate.Gate
	Member    *cluster.Member
	Publisher *cluster.Publisher
	Reporter  *report.Reporter
}

// Now is how the node stands at this moment.
func (p Parts) Now() api.Status { return p.Of(p.Engine.Snapshot()) }

// Of is how the node stands, with its resources as in the snapshot.
func (p Parts) Of(snapshot engine.Snapshot) api.Status {
	revision, verdict := p.Reloader.State(), p.Gate.Verdict()
	status := api.Status{
		PID:       os.Getpid(),
		Noop:      revision.Noop,
		Hold:      snapshot.Hold,
		Bus:       p.busStatus(revision),
		Pauses:    append([]api.Pause{}, verdict.Pauses...),
		Faults:    p.nodeFaults(revision, snapshot),
		Counts:    map[string]int{},
		Resources: []api.ResourceStatus{},
	}
	if revision.Catalog != nil {
		status.Catalog = new(*revision.Catalog)
		status.Catalog.Resources = len(snapshot.Resources)
	}
	if revision.Deferred != nil {
		status.DeferredReload = revision.Deferred.Error()
	}
	failed, nodePaused := len(status.Faults) > 0, verdict.NodePaused()
	for _, r := range snapshot.Resources {
		status.Counts[string(r.State)]++
		failed = failed || r.Fault
		if needsAttention(r, nodePaused) {
			status.Resources = append(status.Resources, Describe(r))
		}
	}
	has := func(state sched.State) bool { return status.Counts[string(state)] > 0 }
	switch {
	case len(revision.Stale) > 0:
		status.State = api.Stale
	case failed:
		status.State = api.Failed
	case len(status.Pauses) > 0:
		status.State = api.Paused
	case revision.Reloading || has(sched.StateConverging) || has(sched.StateWaiting):
		status.State = api.Converging
	case has(sched.StateDrifted):
		status.State = api.Drifted
	default:
		status.State = api.Converged
	}
	return status
}

// Faults lists everything that keeps the machine from being as the current inputs declare.
func (p Parts) Faults(snapshot engine.Snapshot) []string {
	faults := p.nodeFaults(p.Reloader.State(), snapshot)
	for _, r := range snapshot.Resources {
		if r.Fault {
			faults = append(faults, r.Declaration.Ref.String()+": "+string(r.State)+": "+r.Reason)
		}
	}
	return faults
}

// KindsOfFault is Faults for the bus: each resource and the kind of its fault, but no text of an error.
func (p Parts) KindsOfFault(snapshot engine.Snapshot) []string {
	var kinds []string
	revision := p.Reloader.State()
	for _, reason := range revision.Stale {
		kinds = append(kinds, cluster.KindOfStaleness(reason))
	}
	for _, fault := range revision.Faults {
		kinds = append(kinds, cluster.KindOfFault(fault))
	}
	kinds = append(kinds, p.ownFaults(snapshot)...)
	for _, r := range snapshot.Resources {
		if r.Fault {
			kinds = append(kinds, r.Declaration.Ref.String()+": "+string(r.State))
		}
	}
	return slices.Compact(kinds)
}

// nodeFaults are those that are not one resource's.
func (p Parts) nodeFaults(revision reloader.State, snapshot engine.Snapshot) []string {
	faults := []string{}
	for _, err := range slices.Concat(revision.Stale, revision.Faults) {
		faults = append(faults, err.Error())
	}
	return append(faults, p.ownFaults(snapshot)...)
}

// ownFaults are those of the daemon's own workings, and so quote nothing of the site's.
func (p Parts) ownFaults(snapshot engine.Snapshot) []string {
	var faults []string
	for _, err := range p.Member.Health().Faults {
		faults = append(faults, err.Error())
	}
	if err := p.Journal.Fault(); err != nil {
		faults = append(faults, "cannot write the journal: "+err.Error())
	}
	if err := p.Reporter.Fault(); err != nil {
		faults = append(faults, "cannot write the history: "+err.Error())
	}
	if blindness := snapshot.Blindness(); blindness != "" {
		faults = append(faults, blindness)
	}
	return faults
}

func (p Parts) busStatus(revision reloader.State) *api.BusStatus {
	if !p.Member.HasBus() {
		return nil
	}
	status := &api.BusStatus{State: "ok", Exports: revision.Exports, Collected: revision.Collected}
	if health := p.Member.Health(); len(health.Faults) > 0 {
		status.State = "fault"
	} else if health.Busy || p.Publisher.Busy() {
		status.State = "syncing"
	}
	return status
}
