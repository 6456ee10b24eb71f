package sched

import (
	"slices"
	"time"

	"github.com/tautcm/taut/providers/resource"
)

// refreshState is what a node is owed by those that it subscribes to.
type refreshState struct {
	owed bool
	// wouldBe is a refresh that noop keeps from happening, which is only reported.
	wouldBe bool
	// ordered is set if a first apply caused it, so that it takes its turn in manifest order.
	ordered bool
	// corrective is set if every notification came from a repair.
	corrective bool
	// intents counts the changes under way that will owe a refresh if they come to anything.
	intents int
	// notices counts notifications, to tell whether one came during a refresh.
	notices       int
	first, latest time.Time
	cause         Cause
	// failure is the error of a refresh command that ran and failed, and is not repeated unasked.
	failure string
	// isOwn is set if that refresh followed the node's own change. Its failure then blocks nothing, as at
	// Puppet's next run, and is not journalled, since a reboot cures it.
	isOwn bool
}

// lastingFailure is the failure that blocks dependents and outlives the daemon, if there is one.
func (r *refreshState) lastingFailure() string {
	if r.isOwn {
		return ""
	}
	return r.failure
}

func (r *refreshState) dueAt() time.Time {
	return earliest(r.latest.Add(refreshQuiet), r.first.Add(refreshPatience))
}

// reach is the resources that the edges out of a vertex lead to, through containers.
type reach struct {
	dependents  []*Node
	subscribers []*Node
}

func (m *Machine) reachOf(at int32) *reach {
	v := &m.vertices[at]
	if v.reach != nil {
		return v.reach
	}
	out := m.plan.DAG.Vertices[at].Out
	r := &reach{}
	for _, edge := range out {
		next, excluded := m.vertices[edge.Vertex].node, m.plan.Steps[edge.Vertex].Excluded
		if next != nil {
			r.dependents = append(r.dependents, next)
			if edge.Refresh && !excluded && next.isRefresher() {
				r.subscribers = append(r.subscribers, next)
			}
			continue
		}
		beyond := m.reachOf(edge.Vertex)
		r.dependents = join(r.dependents, beyond.dependents)
		if edge.Refresh && !excluded {
			r.subscribers = join(r.subscribers, beyond.subscribers)
		}
	}
	if v.node == nil {
		if len(out) > 1 {
			r.dependents, r.subscribers = distinct(r.dependents), distinct(r.subscribers)
		}
		v.reach = r
	}
	return r
}

// join shares b where it can, since most vertices lead only to the end of their container.
func join(a, b []*Node) []*Node {
	if len(a) == 0 {
		return slices.Clip(b)
	}
	return append(a, b...)
}

func distinct(nodes []*Node) []*Node {
	return slices.Compact(slices.SortedFunc(slices.Values(nodes), byPosition))
}

func byPosition(a, b *Node) int { return int(a.position - b.position) }

// intend journals the refreshes that a change to n would owe, before the change is made.
func (m *Machine) intend(n *Node) {
	for _, subscriber := range m.reachOf(n.position).subscribers {
		if !subscriber.step.Noop {
			subscriber.refresh.intents++
			n.work.intended = append(n.work.intended, subscriber)
			m.save(subscriber)
		}
	}
}

// resolveIntents follows a phase that may have changed n.
func (m *Machine) resolveIntents(n *Node, changed bool) {
	cause := Cause{Kind: UpstreamChanged, Upstream: n.step.Unit.Declaration.Ref, corrective: n.work.corrective}
	intended, ordered := n.work.intended, n.work.ordered
	n.work.intended = nil
	if changed {
		subscribers := intended // as they were when the change began
		if !n.removed {
			r := m.reachOf(n.position)
			subscribers = join(slices.Clip(intended), r.subscribers)
			coverDependents(n, r.dependents)
			m.disturb(r.dependents, cause)
		}
		for _, subscriber := range subscribers {
			m.owe(subscriber, cause, ordered)
			m.noteNotified(subscriber, n)
		}
	}
	for _, subscriber := range intended {
		subscriber.refresh.intents--
		m.save(subscriber)
	}
}

// disturb has the dependents of a changed resource checked, and those that had failed tried again.
func (m *Machine) disturb(dependents []*Node, cause Cause) {
	if !m.config.Live {
		return
	}
	for _, dependent := range dependents {
		if dependent.late.failure != nil || dependent.late.dueAtSweep {
			dependent.askToCompute(cause)
			m.touch(dependent)
		}
		if dependent.trouble != nil && dependent.work == nil {
			m.retry(dependent, cause)
		} else if !dependent.fresh || dependent.work != nil {
			m.markDirty(dependent, resource.Everything, cause)
		}
	}
}

func (m *Machine) owe(n *Node, cause Cause, ordered bool) {
	if !n.removed && n.isRefresher() {
		if !ordered && !n.refresh.owed && !n.step.Noop {
			m.checkUpstream(n, false) // a refresh runs something too
		}
		m.oweQuietly(n, cause, ordered)
		m.applySchedule(n)
		m.touch(n)
	}
}

func (m *Machine) oweQuietly(n *Node, cause Cause, ordered bool) {
	m.noteNotification(n, cause, ordered)
	if n.step.Noop {
		n.refresh.wouldBe = true
		return
	}
	n.refresh.owed, n.refresh.failure = true, ""
	n.refresh.isOwn = n.refresh.isOwn && cause.Kind != UpstreamChanged
	n.refresh.notices++
}

func (m *Machine) noteNotification(n *Node, cause Cause, ordered bool) {
	r := &n.refresh
	if !n.wantsRefresh() {
		r.first, r.cause, r.ordered, r.corrective = m.now, cause, false, true
	}
	r.corrective = r.corrective && cause.corrective
	r.latest, r.ordered = m.now, r.ordered || ordered
}

// wouldNotify tells n's subscribers of a change that noop kept from being made.
func (m *Machine) wouldNotify(n *Node) {
	cause := Cause{Kind: UpstreamChanged, Upstream: n.step.Unit.Declaration.Ref, corrective: n.work.corrective}
	for _, subscriber := range m.reachOf(n.position).subscribers {
		m.noteNotification(subscriber, cause, n.work.ordered)
		subscriber.refresh.wouldBe = true
		m.touch(subscriber)
	}
}

// payRefresh settles the notifications that had come when the phase that just ended began.
func (m *Machine) payRefresh(n *Node) {
	r := &n.refresh
	r.wouldBe, r.failure = false, ""
	if r.notices == n.work.notices {
		r.owed, r.ordered = false, false
	} else {
		r.first = r.latest
	}
}
