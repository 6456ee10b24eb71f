package sched

import "github.com/tautcm/taut/providers/resource"

// mostEvictions is how often between two sweeps a node may remove others' rules from the firewall. Docker,
// kube-proxy and fail2ban put theirs back too seldom for that to be a fight, and to remove them each time
// would keep the host's network broken. Puppet breaks it once a run.
const mostEvictions = 3

func (n *Node) evicts(changes []resource.Change) bool {
	return n.traits().ReloadsFirewall || n.traits().KeepsOrder && hasKind(changes, resource.Extra)
}

// renewEvictions allows a sweep only its own eviction if the rules have kept coming back.
func (n *Node) renewEvictions() {
	if n.evictions >= mostEvictions && len(n.delay.waiting) > 0 {
		n.evictions = mostEvictions - 1
	} else {
		n.evictions = 0
	}
}

// whyNotEvict says what keeps n from removing others' rules, if anything does.
func (m *Machine) whyNotEvict(n *Node) string {
	for _, part := range m.ordered {
		// Whoever paused a rule may have put one of their own in its place.
		if part.paused != "" {
			return "no firewall rule is purged while " + part.step.Unit.Declaration.Ref.String() + " is paused"
		}
	}
	if n.evictions >= mostEvictions && !n.fresh {
		return "something else keeps changing the firewall, so this waits for the next run interval"
	}
	return ""
}
