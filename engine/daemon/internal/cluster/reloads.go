package cluster

import (
	"strings"

	"github.com/tautcm/taut/bus"
)

// Reloads carries each reload that an admin asks for, of whichever nodes. It is nil with no bus.
func (m *Member) Reloads() <-chan bus.Reload {
	if m.client == nil {
		return nil
	}
	return m.client.Reloads()
}

// IsMeantBy reports whether a reload is for this node.
func (m *Member) IsMeantBy(reload bus.Reload) bool {
	matches := func(wanted, own string) bool { return wanted == "" || strings.EqualFold(wanted, own) }
	return matches(reload.Node, m.config.Bus.Certname) && matches(reload.Environment, m.Environment())
}
