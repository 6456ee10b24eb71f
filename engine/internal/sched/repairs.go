package sched

import "slices"

// startRepairs starts the work that follows edges alone: repairs, and the refreshes that they cause.
func (m *Machine) startRepairs() {
	for len(m.overflow) > 0 && m.runningPassive < passiveLimit {
		n := m.overflow[0]
		m.overflow, n.inOverflow = m.overflow[1:], false
		m.startRepair(n)
	}
	for len(m.candidates) > 0 {
		candidates := m.candidates
		m.candidates = nil
		slices.SortFunc(candidates, byPosition)
		for _, n := range candidates {
			n.isCandidate = false
			m.startRepair(n)
		}
	}
}

func (m *Machine) startRepair(n *Node) {
	m.unpark(n)
	if m.holds(n) || !m.mayRepair(n) && (!n.idle() || n.dirty || n.fresh || !m.mayRefresh(n, false)) {
		return
	}
	switch {
	case n.isBatcher() && n.dirty && n.enforced():
		batch := slices.DeleteFunc(slices.Clone(m.batches[n.traits().Group]), func(peer *Node) bool {
			return !peer.enforced() || m.holds(peer) || !m.mayJoinBatch(peer)
		})
		m.begin(batch, false)
	case !n.traits().Passive || m.runningPassive < passiveLimit:
		m.begin([]*Node{n}, false)
	case !n.inOverflow:
		n.inOverflow = true
		m.overflow = append(m.overflow, n)
	}
}

// enforced reports whether n's drift is repaired and not only reported.
func (n *Node) enforced() bool { return !n.step.Noop && n.paused == "" }

func (m *Machine) mayRepair(n *Node) bool {
	if !n.wantsRepair() || m.upstream(n, lengthy) || m.computesFirst(n) {
		return false
	}
	if deadline := n.noticed.Add(upstreamPatience); m.upstream(n, active) && deadline.After(m.now) {
		m.alarms.set(n, deadline)
		return false
	}
	return true
}

// mayRefresh reports whether n's refresh can be made now, in its turn or outside manifest order.
func (m *Machine) mayRefresh(n *Node, inTurn bool) bool {
	if !n.wantsRefresh() || n.late.outdated() || m.upstream(n, unsettled) || n.trouble != nil && !n.trouble.retryAt.IsZero() {
		return false
	}
	if inTurn || n.refresh.ordered {
		return inTurn
	}
	if due := latest(n.refresh.dueAt(), n.trialEndsAt()); due.After(m.now) {
		m.alarms.set(n, due)
		return false
	}
	return true
}
