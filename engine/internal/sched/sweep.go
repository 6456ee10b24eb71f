package sched

import (
	"time"

	"github.com/tautcm/taut/providers/resource"
)

// A sweep checks everything, one resource at a time, so that real events never queue behind it.
type sweep struct {
	active   bool
	position int32
	current  *Node
	giveUpAt time.Time
}

// restart follows a swap or a hold, after which what was checked before counts for nothing.
func (s *sweep) restart() { s.position = 0 }

// Sweep has everything checked. Late values are due again, and so are commands that have no guard, unless
// they have run since the given time.
func (m *Machine) Sweep(since time.Time) {
	m.sweep.active = true // one that is under way goes on, or a short interval would keep it from ending
	for n := range m.each {
		n.dueAtSweep = n.traits().Once && !n.ranAt.After(since)
		n.undoing.dueAtSweep = !n.undoing.appliedAt.After(since)
		n.isAheadOfSweep = false
		n.renewEvictions()
		n.late.dueAtSweep = n.step.Unit.Complete != nil
	}
}

func (m *Machine) advanceSweep() {
	s := &m.sweep
	for s.active && m.hold == "" {
		if n := s.current; n != nil && (n.work != nil || n.wantsRepair()) && !m.due(s.giveUpAt) {
			return
		}
		if int(s.position) == len(m.vertices) {
			*s = sweep{}
			return
		}
		s.current, s.giveUpAt = m.vertices[s.position].node, m.now.Add(upstreamPatience)
		s.position++
		if s.current != nil {
			m.sweepBatchOf(s.current)
			m.visit(s.current)
		}
	}
}

func (m *Machine) visit(n *Node) {
	cause := Cause{Kind: Periodic}
	due := n.dueAtSweep
	isChecked := n.isAheadOfSweep && !n.undoing.dueAtSweep
	n.dueAtSweep, n.isAheadOfSweep = false, false
	if n.undoing.dueAtSweep {
		n.undoing.dueAtSweep = false
		n.undoing.allowOnce()
	}
	if n.late.dueAtSweep {
		n.askToCompute(cause)
		m.touch(n)
	}
	if isChecked || n.fresh && n.paused == "" {
		return
	}
	if due && n.work == nil {
		n.fresh, n.due, n.cause = true, true, cause
	}
	m.markDirty(n, resource.Everything, cause)
	m.advanceCursor()
}
