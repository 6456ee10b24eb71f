package record

import (
	"time"
)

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
	// OneShot marks a run that sends no heartbeats. Its state alone cannot tell, since a daemon may be "failed" too.
	OneShot bool `json:"one_shot,omitempty"`
}

// DecodeStatus reads a Status, and checks it against the subject that it came on.
func DecodeStatus(key Key, payload []byte) (Status, error) {
	status, err := Decode[Status](payload)
	if err != nil {
		return status, err
	}
	return status, checkEnvironment(key, status.Environment)
}
