package api

import (
	"strings"
	"time"

	"github.com/tautcm/taut/internal/localzone"
)

// A Revision is one deploy that the node keeps.
type Revision struct {
	ID string `json:"id"`
	// Serial counts up on each node, and tells apart revisions that have one id.
	Serial      int       `json:"serial"`
	InForce     bool      `json:"in_force"`
	CreatedAt   time.Time `json:"created_at"`
	Environment string    `json:"environment"`
}

// Reloaded is what a reload put in force.
type Reloaded struct {
	Revision    string `json:"revision"`
	Environment string `json:"environment"`
	// Trial is the one that is under way, and EndedTrial the one that the reload ended.
	Trial      *Trial `json:"trial,omitempty"`
	EndedTrial *Trial `json:"ended_trial,omitempty"`
	// Warnings tell how a trial that has just begun touches other nodes, or they this one.
	Warnings []string `json:"warnings,omitempty"`
}

// A Trial has a node enforce another environment than its own, for a time.
type Trial struct {
	Environment    string    `json:"environment"`
	OwnEnvironment string    `json:"own_environment"`
	Until          time.Time `json:"until"`
}

func (t Trial) String() string {
	const withZone = time.DateTime + " MST"
	return "trying the environment " + t.Environment + " until " + localzone.In(t.Until).Format(withZone) + ", then returning to " + t.OwnEnvironment
}

// ReloadAsked is what a reload of other nodes did.
type ReloadAsked struct {
	// Nodes are the running daemons that were meant, and Unreached those meant that are silent or have stopped.
	Nodes     []string `json:"nodes"`
	Unreached []string `json:"unreached"`
	// SplayLimit is the longest, in seconds, that a node waits first.
	SplayLimit float64 `json:"splaylimit"`
}

// Reverted is what a revert did.
type Reverted struct {
	From Revision `json:"from"`
	To   Revision `json:"to"`
	// Left lists the resources that only the newer revision declared. They stay as they are.
	Left []string `json:"left"`
}

// ShortID cuts an id that ends in a long hash to what a person needs. JSON always has the whole id.
func ShortID(id string) string {
	const shown, shortestHash = 12, 32
	prefix := strings.TrimRight(id, "0123456789abcdef")
	if len(id)-len(prefix) < shortestHash {
		return id
	}
	return id[:len(prefix)+shown]
}
