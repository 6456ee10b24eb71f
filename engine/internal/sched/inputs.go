package sched

import "github.com/tautcm/taut/providers/resource"

// Wake says that a node's watcher saw something.
func (m *Machine) Wake(n *Node) {
	n.delay.wokenAt = m.now
	switch {
	case n.removed:
	case !n.noise.isLoud(m.now):
		m.notice(n)
	case n.noise.wakeAt.IsZero():
		n.noise.wakeAt = m.now.Add(noiseDelay)
		m.touch(n)
	}
}

func (m *Machine) notice(n *Node) {
	if m.isFollowedUp(n) {
		n.noise.wakeAt = m.now.Add(noiseDelay)
		m.touch(n)
		return
	}
	cause := Cause{Kind: Drifted}
	if n.backingOff() && n.work == nil && n.trouble.earnsAttempt(m.now) {
		m.retry(n, cause)
		return
	}
	// Entries of one file wake one after another. Taking them together keeps their order in it.
	if n.isBatcher() && !n.dirty {
		for _, peer := range m.batches[n.traits().Group] {
			if peer.trouble == nil && !peer.fresh {
				m.markDirty(peer, resource.Noticed, cause)
			}
		}
	}
	m.markDirty(n, resource.Noticed, cause)
}

// Hold stops new work while another program is at work on the host, but for that of the resources which
// are spared. Spared may be nil.
func (m *Machine) Hold(reason string, spared Spared) {
	m.hold, m.spared = reason, spared
	for n := range m.each {
		m.consider(n)
	}
	m.reviewWaits()
}

// holds reports whether n may start nothing new.
func (m *Machine) holds(n *Node) bool {
	return m.stopping || m.hold != "" && (m.spared == nil || !m.spared(n.traits()))
}

// Release ends a hold, and has everything checked. Whatever was found busy goes first, and so does
// Lengthy work, which the other program is the likeliest to have undone and repairs must wait for.
func (m *Machine) Release() {
	m.Hold("", nil)
	for n := range m.each {
		if n.trouble != nil && !n.failed() && n.work == nil {
			m.retry(n, n.cause)
		} else if n.traits().Lengthy && !n.fresh {
			m.markDirty(n, resource.Everything, Cause{Kind: Drifted})
			n.isAheadOfSweep = true
		}
	}
	m.sweep.active = true
	m.sweep.restart()
}

// Pause replaces the rule for which resources only report their drift.
func (m *Machine) Pause(pauses Pauses) {
	m.pauses = pauses
	for n := range m.each {
		m.applyPause(n)
	}
	m.pausedPaths = nil
	m.reviewWaits()
}

func (m *Machine) applyPause(n *Node) {
	was := n.paused
	if n.paused = ""; m.pauses != nil {
		n.paused = m.pauses(m.plan.DAG.Index, n.step.Unit.Declaration)
	}
	switch {
	case was == "" || n.paused != "":
		m.touch(n)
	case n.trouble != nil:
		m.retry(n, Cause{Kind: Resumed})
	default:
		m.markDirty(n, resource.Everything, Cause{Kind: Resumed})
	}
}

// PausedAreStill reports whether no paused resource is still being changed.
func (m *Machine) PausedAreStill() bool {
	for _, n := range m.nodes {
		if n.paused != "" && n.work != nil && n.work.phase != Check {
			return false
		}
	}
	return true
}

// Stop lets the phases that are under way end, and starts no other.
func (m *Machine) Stop() { m.stopping = true }

// each yields the nodes of the plan, in order.
func (m *Machine) each(yield func(*Node) bool) {
	for i := range m.vertices {
		if n := m.vertices[i].node; n != nil && !yield(n) {
			return
		}
	}
}
