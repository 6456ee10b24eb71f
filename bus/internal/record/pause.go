package record

import (
	"time"
)

// A Pause asks the nodes of one environment, or all nodes, to change nothing.
type Pause struct {
	// Environment is empty for the whole fleet.
	Environment string    `json:"environment,omitempty"`
	Reason      string    `json:"reason,omitempty"`
	By          string    `json:"by,omitempty"`
	Since       time.Time `json:"since"`
	// Until is zero for a pause that lasts until it is cleared.
	Until time.Time `json:"until,omitzero"`
}

// PauseKey is where the pause of an environment is kept, or that of the fleet if it is empty.
func PauseKey(environment string) Key {
	if environment == "" {
		return Key{ByAdmin, Public, PauseType, Fleet}
	}
	return Key{ByAdmin, Public, PauseType, Environment(environment)}
}

// InForce reports whether the pause has yet to expire.
func (p Pause) InForce(now time.Time) bool { return p.Until.IsZero() || now.Before(p.Until) }
