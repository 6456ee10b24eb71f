package cluster

import (
	"context"

	"github.com/tautcm/taut/bus"
)

// Fleet lists the nodes that this one may see.
func (m *Member) Fleet(ctx context.Context) ([]bus.Node, error) {
	access := m.config.Bus.Access
	if len(access.URLs) == 0 {
		access.URLs = []string{m.broker.Address()}
	}
	admin, err := bus.Connect(ctx, access)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	nodes, _, err := admin.Nodes(ctx, m.config.Bus.CollectFrom)
	return nodes, err
}
