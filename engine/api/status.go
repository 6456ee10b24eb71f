// Package api holds what the daemon says to the outside: the documented JSON types, and a client for
// the control socket, which speaks HTTP. Programs rely on the JSON, so a field may be added but none
// may change its name or meaning.
package api

import "time"

// NodeState sums up a daemon.
type NodeState string

// The states of a node. Where several apply, the earliest here is the one shown.
const (
	// Stale is a node whose catalog is not that of its current inputs, or that has none.
	Stale      NodeState = "stale"
	Failed     NodeState = "failed"
	Paused     NodeState = "paused"
	Converging NodeState = "converging"
	// Drifted is a node on which noop, a long grace or a purge that has to wait leaves something different, or a
	// refresh owed.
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
	Hold string `json:"hold,omitempty"`
	// Trial is nil unless the node is trying another environment than its own.
	Trial *Trial `json:"trial,omitempty"`
	// DeferredReload is why what is deployed is not being compiled, if it is not.
	DeferredReload string  `json:"deferred_reload,omitempty"`
	Pauses         []Pause `json:"pauses"`
	// Faults are those of the node as a whole.
	Faults []string `json:"faults"`
	// Notices are worth an operator's time, but are no faults.
	Notices []string `json:"notices"`
	// Running lists the work that has been under way for over 5 s.
	Running []Work `json:"running"`
	// Polled counts the resources whose drift is found only by the check of each run interval.
	Polled int `json:"polled"`
	// Watched counts those too, beside the others that have a state that can drift.
	Watched WatchCounts `json:"watched"`
	// Counts gives the number of resources in each state.
	Counts map[string]int `json:"counts"`
	// Resources lists those that need attention.
	Resources []ResourceStatus `json:"resources"`
}

// Work is something that the daemon is doing.
type Work struct {
	// Ref is empty for a compile.
	Ref string `json:"ref,omitempty"`
	// Doing is "compiling", "computing its values", "checking", "applying" or "refreshing".
	Doing string    `json:"doing"`
	Since time.Time `json:"since"`
}

// CatalogStatus describes the catalog in force.
type CatalogStatus struct {
	Version     string    `json:"version"`
	Revision    string    `json:"revision"`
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
	Ref     string    `json:"ref"`
	State   string    `json:"state"`
	Reason  string    `json:"reason,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Drift describes what differs and has not been repaired.
	Drift       []string `json:"drift,omitempty"`
	RefreshOwed bool     `json:"refresh_owed,omitempty"`
	// Watching is what is watched, and Unwatched why that is not working.
	Watching  string `json:"watching,omitempty"`
	Unwatched string `json:"unwatched,omitempty"`
	// WatchedBy is the slowest way in which what is watched is seen. It is empty for a resource that has no state
	// to drift, or that has yet to have its turn. Watches has the detail.
	WatchedBy Manner  `json:"watched_by,omitempty"`
	Watches   []Watch `json:"watches,omitempty"`
}

// An Outcome is how things stood when a wait ended.
type Outcome struct {
	// Settled is false if time ran out. Pending then lists what was still to be done.
	Settled bool     `json:"settled"`
	Pending []string `json:"pending,omitempty"`
	Faults  []string `json:"faults,omitempty"`
	// Undone lists the resources that a pause, noop or a long wait keeps out of sync.
	Undone []string `json:"undone,omitempty"`
}
