package record

import "time"

// ReloadsKey is the one record that lists the latest reloads that admins have asked for.
var ReloadsKey = Key{Writer: ByAdmin, Environment: Public, Type: "RELOAD", Node: Fleet}

// Reloads is the body of that record.
type Reloads struct {
	// Requests are in order, the newest last.
	Requests []Reload `json:"requests"`
}

// A Reload asks nodes to take up what is deployed.
type Reload struct {
	// Environment or Node says which nodes are meant. With neither, all are.
	Environment string `json:"environment,omitempty"`
	Node        string `json:"node,omitempty"`
	// Splay is the longest that a node may wait first.
	Splay time.Duration `json:"splay_ns"`
	By    string        `json:"by"`
	// At is by the broker's clock.
	At time.Time `json:"at"`
	// Replaces is the sequence number of the last version of the record that lacked this request.
	Replaces uint64 `json:"replaces"`
}
