package sched

import (
	"slices"

	"github.com/tautcm/taut/providers/resource"
)

// Repairs follow edges alone, and wait only briefly for those. That would let "drop all" be put back before
// "accept ssh". So the nodes with the trait KeepsOrder are repaired as a run of Puppet would apply them:
// each after those before it, and none while one that it depends on has failed.

// A queueing is the wait of a repair that is due, for a node before it in Puppet's order.
type queueing struct {
	// behind is the nearest such node, or nil.
	behind *Node
	// dependsOnIt is set if edges lead from that node to this one.
	dependsOnIt bool
}

func (n *Node) isQueued() bool { return n.queueing.behind != nil && len(n.drift) > 0 && n.enforced() }

// firstInQueue returns the node that n's wait goes back to.
func (n *Node) firstInQueue() *Node {
	for n.isQueued() && n.queueing.behind.position < n.position {
		n = n.queueing.behind
	}
	return n
}

// holdsOrder reports whether n keeps a later node waiting. A purge that waits holds nothing back.
func (n *Node) holdsOrder(later *Node, isDependency bool) bool {
	switch first := n.firstInQueue(); {
	case n.dormant() || n.step.Noop:
		return false
	case first.paused != "":
		// Puppet would have put the paused rule back, and it may be the one that lets the admin in.
		mayBeMissing := first.dirty || first.work != nil || hasKind(first.drift, resource.Missing)
		return mayBeMissing && later.traits().DropsPackets
	case n.fresh:
		return false
	case first.failed():
		return isDependency
	}
	return n.dirty || n.work != nil || !allAre(n.drift, resource.Extra)
}

// mayJoinBatch reports whether n can be checked together with a peer whose repair is starting. One that keeps
// order need not wait for what is upstream to be checked first, since mustQueue looks before it is applied.
func (m *Machine) mayJoinBatch(n *Node) bool {
	if !n.traits().KeepsOrder {
		return m.mayRepair(n)
	}
	return n.wantsRepair() && !m.upstream(n, lengthy) && !m.computesFirst(n)
}

// mustQueue decides whether changes that are due have to wait for an earlier node.
func (m *Machine) mustQueue(n *Node, changes []resource.Change) bool {
	n.queueing = queueing{}
	if !n.traits().KeepsOrder || n.fresh || !m.config.Live {
		return false
	}
	isDependency := map[*Node]bool{}
	m.walk([]*Node{n}, edgesIn, func(up *Node) { isDependency[up] = true })
	for _, earlier := range slices.Backward(m.ordered) {
		if earlier.position >= n.position {
			continue
		}
		// A batch is applied in order, but goes on after a failure.
		isInBatch := earlier.work != nil && earlier.work.job == n.work.job
		if !earlier.holdsOrder(n, isDependency[earlier]) || isInBatch && !isDependency[earlier] {
			continue
		}
		n.queueing = queueing{behind: earlier, dependsOnIt: isDependency[earlier]}
		m.someAreQueued = true
		// They have had their grace, which the repairs before them must not start again.
		for _, change := range changes {
			n.delay.subjects[change.Subject].waived = true
		}
		return true
	}
	return false
}

// advanceQueue has those checked again whose wait is over, with the neighbours that can be applied in one go.
func (m *Machine) advanceQueue() {
	if !m.someAreQueued {
		return
	}
	m.someAreQueued = false
	released := map[*Node]bool{}
	for _, n := range m.ordered {
		if !n.isQueued() {
			n.queueing = queueing{}
			continue
		}
		behind, dependsOnIt := n.queueing.behind, n.queueing.dependsOnIt
		joinsIt := released[behind] && !dependsOnIt && n.isBatcher() && n.traits().Group == behind.traits().Group
		if behind.position < n.position && behind.holdsOrder(n, dependsOnIt) && !joinsIt {
			m.someAreQueued = true
			continue
		}
		released[n] = true
		n.queueing = queueing{}
		m.markDirty(n, resource.Noticed, n.cause)
	}
}

func describeQueued(n *Node) (State, string) {
	first := n.firstInQueue()
	reason := "waits for " + first.step.Unit.Declaration.Ref.String()
	switch {
	case first.paused != "":
		return StateDrifted, reason + ", which is paused"
	case first.failed():
		return StateBlocked, reason + ", which has failed"
	case first.own&unsettled == 0 || first.own&stuck != 0:
		return StateDrifted, reason
	}
	return StateConverging, reason
}

// sweepBatchOf has the sweep check a firewall's rules together, since reading one of them reads them all.
func (m *Machine) sweepBatchOf(first *Node) {
	if !first.traits().KeepsOrder || !first.isBatcher() || first.isAheadOfSweep {
		return
	}
	for _, peer := range m.batches[first.traits().Group] {
		if peer.position > first.position {
			m.visit(peer)
			peer.isAheadOfSweep = true
		}
	}
}
