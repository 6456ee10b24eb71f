package daemon

import (
	"context"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/internal/plural"
	"github.com/tautcm/taut/providers/resource"
)

// NodeState sums up a daemon.
type NodeState string

// The states of a node. Where several apply, the earliest here is the one shown.
const (
	// Stale is a node whose catalog is not that of its current inputs, or that has none.
	Stale      NodeState = "stale"
	Failed     NodeState = "failed"
	Paused     NodeState = "paused"
	Converging NodeState = "converging"
	// Drifted is a node on which noop leaves something different.
	Drifted   NodeState = "drifted"
	Converged NodeState = "converged"
)

// Status is how a daemon stands.
type Status struct {
	State NodeState `json:"state"`
	PID   int       `json:"pid"`
	Noop  bool      `json:"noop"`
	// Catalog is nil until there is one.
	Catalog *CatalogStatus `json:"catalog"`
	// Bus is nil for a node that uses none.
	Bus *BusStatus `json:"bus"`
	// Hold is why repairs wait, if they do.
	Hold   string  `json:"hold,omitempty"`
	Pauses []Pause `json:"pauses"`
	// Faults are those of the node as a whole.
	Faults []string `json:"faults"`
	// Counts gives the number of resources in each state.
	Counts map[sched.State]int `json:"counts"`
	// Resources lists those that need attention.
	Resources []ResourceStatus `json:"resources"`
}

// CatalogStatus describes the catalog in force.
type CatalogStatus struct {
	Version     string    `json:"version"`
	Environment string    `json:"environment"`
	CompiledAt  time.Time `json:"compiled_at"`
	Resources   int       `json:"resources"`
}

// BusStatus is how the node stands with the bus. What has gone wrong is among the node's faults.
type BusStatus struct {
	// State is "ok", "syncing" or "fault".
	State string `json:"state"`
	// Exports and Collected count the resources that go to other nodes and come from them.
	Exports   int `json:"exports"`
	Collected int `json:"collected"`
}

// ResourceStatus is how one resource stands.
type ResourceStatus struct {
	Ref     string      `json:"ref"`
	State   sched.State `json:"state"`
	Reason  string      `json:"reason,omitempty"`
	RetryAt time.Time   `json:"retry_at,omitzero"`
	// Drift describes what differs and has not been repaired.
	Drift       []string `json:"drift,omitempty"`
	RefreshOwed bool     `json:"refresh_owed,omitempty"`
	// Watching is what is watched, and Unwatched why that is not working.
	Watching  string `json:"watching,omitempty"`
	Unwatched string `json:"unwatched,omitempty"`
}

// Status asks the daemon how it stands.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return ask[Status](ctx, c, http.MethodGet, "/v1/status", nil)
}

func (d *daemon) handleStatus(*http.Request) (Status, error) {
	return d.status(d.engine.Snapshot()), nil
}

func (d *daemon) status(snapshot engine.Snapshot) Status {
	catalog := d.reloader.state()
	status := Status{
		PID: os.Getpid(), Noop: d.config.Selection.Noop, Hold: snapshot.Hold, Bus: d.busStatus(),
		Pauses: orEmpty(d.pauses.list()), Faults: orEmpty(d.nodeFaults(snapshot)),
		Counts: map[sched.State]int{}, Resources: []ResourceStatus{},
	}
	if catalog.swaps > 0 {
		status.Catalog = &CatalogStatus{catalog.version, catalog.environment, catalog.compiledAt, len(snapshot.Resources)}
	}
	failed := len(status.Faults) > 0
	wholeNodePaused := slices.ContainsFunc(status.Pauses, func(pause Pause) bool { return pause.Target == "" })
	for _, r := range snapshot.Resources {
		status.Counts[r.State]++
		failed = failed || r.Fault
		if needsAttention(r, wholeNodePaused) {
			status.Resources = append(status.Resources, describeResource(r))
		}
	}
	switch {
	case catalog.stale != nil:
		status.State = Stale
	case failed:
		status.State = Failed
	case len(status.Pauses) > 0:
		status.State = Paused
	case catalog.reloading || status.Counts[sched.StateConverging]+status.Counts[sched.StateWaiting] > 0:
		status.State = Converging
	case status.Counts[sched.StateDrifted] > 0:
		status.State = Drifted
	default:
		status.State = Converged
	}
	return status
}

func needsAttention(r engine.Status, wholeNodePaused bool) bool {
	if _, blind := r.Watching(); blind != nil {
		return true
	}
	if r.State == sched.StatePaused && wholeNodePaused {
		return len(r.Drift) > 0
	}
	return r.State != sched.StateInSync && r.State != sched.StateSkipped && r.State != sched.StateConverging
}

func describeResource(r engine.Status) ResourceStatus {
	described := ResourceStatus{Ref: r.Declaration.Ref.String(), State: r.State, Reason: r.Reason, RetryAt: r.RetryAt, RefreshOwed: r.RefreshOwed}
	const mostDrift = 20
	for _, change := range r.Drift[:min(len(r.Drift), mostDrift)] {
		described.Drift = append(described.Drift, describeDrift(change))
	}
	if more := len(r.Drift) - mostDrift; more > 0 {
		described.Drift = append(described.Drift, "and "+plural.Count(more, "more change"))
	}
	var blind error
	if described.Watching, blind = r.Watching(); blind != nil {
		described.Unwatched = blind.Error()
	}
	return described
}

func describeDrift(change resource.Change) string {
	if change.Subject != "" {
		return change.Subject + ": " + change.Describe("would change")
	}
	return change.Describe("would change")
}

func (d *daemon) busStatus() *BusStatus {
	client := d.planner.cluster.client
	if client == nil {
		return nil
	}
	catalog := d.reloader.state()
	status := &BusStatus{"ok", catalog.exports, catalog.collected}
	if health := client.Health(); len(health.Faults) > 0 {
		status.State = "fault"
	} else if health.Busy {
		status.State = "syncing"
	}
	return status
}
