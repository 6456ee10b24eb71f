package sched

// isFollowedUp reports whether n is a command whose subscribers, or theirs, are about to be refreshed. Its guard
// may be true until they have been: puppet-nftables has a command reload a service, and the next one
// store the digest that the first compares. Asked too soon, the guard would hold that up and run the command again.
func (m *Machine) isFollowedUp(n *Node) bool {
	if !n.traits().Command {
		return false
	}
	seen := map[*Node]bool{}
	for pending := []*Node{n}; len(pending) > 0; pending = pending[1:] {
		for _, subscriber := range m.reachOf(pending[0].position).subscribers {
			if seen[subscriber] {
				continue
			}
			isDue := subscriber.refresh.owed || subscriber.refresh.intents > 0
			canProceed := subscriber.enforced() && !subscriber.dormant() && subscriber.trouble == nil &&
				subscriber.own&stuck == 0 && !m.upstream(subscriber, stuck)
			if isDue && canProceed {
				return true
			}
			seen[subscriber] = true
			pending = append(pending, subscriber)
		}
	}
	return false
}
