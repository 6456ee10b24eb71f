package api

import (
	"strings"
	"time"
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
	Revision string `json:"revision"`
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
