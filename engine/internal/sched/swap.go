package sched

import "github.com/tautcm/taut/providers/resource"

// Difference counts what a swap did.
type Difference struct{ Added, Changed, Removed int }

// Swap puts a new plan in force. A node whose step is unchanged keeps all its state.
func (m *Machine) Swap(plan *Plan) Difference {
	cause := Cause{Kind: Reloaded}
	if m.plan.Steps == nil {
		cause.Kind = Started
	}
	previous, revised := m.vertices, plan.Revision != m.plan.Revision
	m.plan, m.vertices = plan, make([]vertex, len(plan.Steps))
	m.batches, m.blockers, m.pausedPaths = map[string][]*Node{}, nil, nil
	m.ordered = nil
	m.cursor.restart()
	m.sweep.restart()

	var difference Difference
	for i := range plan.Steps {
		if step := &plan.Steps[i]; step.Unit != nil {
			before := difference
			n := m.adopt(step, cause, &difference)
			if step.Revised || revised && difference != before && cause.Kind == Reloaded {
				m.noteRevised(n)
			}
			n.position, n.own, m.vertices[i].node = int32(i), 0, n
			if revised {
				n.askToCompute(cause)
			}
			if n.traits().KeepsOrder {
				m.ordered = append(m.ordered, n)
			}
			if n.isBatcher() {
				m.batches[n.traits().Group] = append(m.batches[n.traits().Group], n)
			}
		}
	}
	for i := range previous {
		if n := previous[i].node; n != nil && (int(n.position) >= len(m.vertices) || m.vertices[n.position].node != n) {
			difference.Removed++
			m.remove(n)
		}
	}
	m.forgetUnclaimedRecords()
	for n := range m.each {
		m.applySchedule(n)
		n.closed = n.closed && (n.dirty || n.fresh || n.late.due || n.wantsRefresh())
		m.applyPause(n)
		m.reviewRival(n, cause)
	}
	m.reviewWaits()
	if cause.Kind == Started && m.config.Live {
		m.resumeRound()
	}
	return difference
}

// adopt returns the node for a step: the one that has its identity, or a new one.
func (m *Machine) adopt(step *Step, cause Cause, difference *Difference) *Node {
	n := m.nodes[step.Unit.Identity]
	switch {
	case n == nil:
		difference.Added++
		n = m.newNode(step)
	case n.removed || n.plannedFingerprint() != step.Fingerprint || n.step.Noop != step.Noop || n.step.Excluded != step.Excluded:
		difference.Changed++
		n.step, n.removed = step, false
		m.replace(n, cause)
	default:
		step.Unit.Resource = n.step.Unit.Resource // with its watches and what it has learned
		if step.Unit.Complete != nil {
			step.Unit.Traits, step.Fingerprint = n.traits(), n.step.Fingerprint
		}
		n.step = step
		return n
	}
	m.renew(n, cause)
	n.resetLate(cause)
	return n
}

// replace forgets what a node knew of the resource that it had.
func (m *Machine) replace(n *Node, cause Cause) {
	n.generation++
	n.trouble, n.fight, n.cut.fault = nil, nil, nil
	n.cut.Cancelled = false // the new declaration may be the cure
	n.delay, n.footing, n.undoing = delay{}, footing{}, undoing{}
	n.setDrift(nil)
	if n.work != nil {
		n.work.superseded = true
	}
	if n.refresh.failure != "" {
		m.oweQuietly(n, cause, true) // the new declaration may be the cure
	}
}

// renew has a node's resource applied for the first time.
func (m *Machine) renew(n *Node, cause Cause) {
	n.fresh, n.cause, n.noticed, n.scope = true, cause, m.now, resource.Everything
	n.due = n.traits().Once && n.ran != m.runKey(n)
	n.dirty = !n.traits().Once || n.due
	n.refresh.owed = n.refresh.owed && n.isRefresher()
}

func (m *Machine) newNode(step *Step) *Node {
	identity := step.Unit.Identity
	n := &Node{identity: identity, step: step, saved: m.config.Records[identity]}
	n.applied = n.saved.Applied
	if m.config.Live {
		n.ran, n.refresh.owed, n.refresh.failure = n.saved.Ran, n.saved.Owed, n.saved.RefreshFailure
		m.recallCut(n)
	}
	delete(m.config.Records, identity)
	m.nodes[identity] = n
	return n
}

// runKey says under what a once-a-boot command counts as having run.
func (m *Machine) runKey(n *Node) string { return m.config.Boot + " " + n.step.Fingerprint }

func (m *Machine) remove(n *Node) {
	n.removed = true
	if n.work == nil {
		m.retire(n)
	} else {
		n.work.superseded = true
	}
}

func (m *Machine) retire(n *Node) {
	delete(m.nodes, n.identity)
	if n.saved != (Record{}) && !m.plan.Provisional {
		m.record(n.identity, Record{})
	}
	m.effects.Retired = append(m.effects.Retired, n)
}

func (m *Machine) forgetUnclaimedRecords() {
	if !m.config.Live || m.plan.Provisional {
		return
	}
	for identity := range m.config.Records {
		m.record(identity, Record{})
	}
	m.config.Records = nil
}
