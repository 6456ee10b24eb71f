package cluster

import (
	"context"
	"time"

	"github.com/tautcm/taut/bus"
)

// policyMemory is how long a reader goes by what it has learnt of the broker's policy.
const policyMemory = 10 * time.Minute

// A Fleet is the nodes that this one may see.
type Fleet struct {
	Nodes []bus.Node
	// Confined is set if the broker's policy keeps some environments from this node.
	Confined bool
	// Unreadable counts the records that are damaged, or from a newer taut.
	Unreadable int
}

// A FleetReader lists the fleet again and again over one connection, which it makes anew after a failure. The
// connection is not the client's, so that looking cannot hold up exports. It is for one goroutine.
type FleetReader struct {
	member *Member
	// admin is nil while there is no connection.
	admin    *bus.Admin
	readable *bus.Readable
	learntAt time.Time
}

// FleetReader returns a reader that has not connected yet. The node must use a bus.
func (m *Member) FleetReader() *FleetReader { return &FleetReader{member: m} }

// Read lists the fleet as it is now.
func (r *FleetReader) Read(ctx context.Context) (fleet Fleet, err error) {
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	options := *r.member.config.Bus
	options.Local = r.member.broker
	if r.admin == nil {
		if r.admin, err = bus.Connect(ctx, options.Access); err != nil {
			return Fleet{}, err
		}
	}
	if time.Since(r.learntAt) > policyMemory {
		r.readable, r.learntAt = r.admin.Readable(), time.Now()
	}
	environments, confined, err := r.readable.Among(ctx, options.CollectFrom, r.member.Environment())
	if err != nil || confined && len(environments) == 0 {
		return Fleet{Confined: confined}, err
	}
	nodes, faults, err := r.admin.Nodes(ctx, environments)
	return Fleet{Nodes: nodes, Confined: confined, Unreadable: len(faults)}, err
}

// Close ends the connection. The next Read makes another.
func (r *FleetReader) Close() {
	if r.admin != nil {
		r.admin.Close()
	}
	*r = FleetReader{member: r.member}
}
