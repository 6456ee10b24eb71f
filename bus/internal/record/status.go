package record

import (
	"time"
)

// NoopType stands in the place of a resource type, for the Status of a daemon under noop. No home lists
// that record, so it disturbs nothing that an enforcing daemon or an import has under the same name.
const NoopType Token = "NOOP"

// Stopped is the state with which a daemon signs off.
const Stopped = "stopped"

// Status is what a node says about itself, on each change and as its heartbeat.
type Status struct {
	Environment    string   `json:"environment"`
	Classes        []string `json:"classes,omitempty"`
	CatalogVersion string   `json:"catalog_version,omitempty"`
	State          string   `json:"state"`
	Faults         []string `json:"faults,omitempty"`
	// Connected is how long the node had been in touch with the broker without a break. It is the
	// evidence that the broker was up to see another node's silence.
	Connected time.Duration `json:"connected_ns"`
	// ConnectedAt is the broker's clock when that began. The two together show whether it has been stepped.
	ConnectedAt Stamp `json:"connected_at,omitempty"`
	// OneShot marks a run that sends no heartbeats. Its state alone cannot tell, since a daemon may be "failed" too.
	OneShot bool `json:"one_shot,omitempty"`
	// Heartbeat is the longest that the daemon waits between two statuses. Zero stands for a minute.
	Heartbeat time.Duration `json:"heartbeat_ns,omitempty"`
	// Seat is the same for daemons that follow each other in one vardir, on one boot of one machine.
	Seat string `json:"seat,omitempty"`
	// Releases is the token of a Claim whose daemon has signed off, or that an apply has found unanswered.
	Releases string `json:"releases,omitempty"`
}

// IsOneShot also knows the status of an apply from before OneShot was recorded.
func (s Status) IsOneShot() bool { return s.OneShot || s.State == "applied" }

// DecodeStatus reads a Status, and checks it against the subject that it came on.
func DecodeStatus(key Key, payload []byte) (Status, error) {
	status, err := Decode[Status](payload)
	if err != nil {
		return status, err
	}
	return status, checkEnvironment(key, status.Environment)
}
