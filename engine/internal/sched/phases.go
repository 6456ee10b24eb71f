package sched

import (
	"slices"

	"github.com/tautcm/taut/providers/resource"
)

func (m *Machine) checked(n *Node, result resource.Result, apply *Job) {
	n.noise.countCheck(m.now)
	switch {
	case n.work.superseded:
		m.end(n)
	case result.Err != nil:
		m.fail(n, Check, result.Err)
	case len(result.Changes) == 0:
		m.succeed(n)
	case !n.enforced():
		m.reportDrift(n, result.Changes)
	case m.mustPutOff(n, result.Changes):
		m.end(n)
	default:
		n.noise.checks = 0
		m.enlist(apply, n, result.Changes)
	}
}

func (m *Machine) reportDrift(n *Node, changes []resource.Change) {
	isNews := !slices.Equal(n.drift, changes)
	n.drift, n.trouble = changes, nil
	if isNews {
		m.emit(n, Event{Kind: WouldChange, Changes: changes, Reason: n.paused})
	}
	if n.paused != "" {
		m.end(n)
		return
	}
	if isNews {
		m.wouldNotify(n)
	}
	n.fresh, n.refresh.wouldBe = false, n.refresh.wouldBe && !slices.ContainsFunc(changes, refreshes)
	m.refreshOrEnd(n)
}

func refreshes(change resource.Change) bool { return change.Refreshes }

// mustPutOff decides whether the changes that a Check found have to wait, and arranges for what follows.
func (m *Machine) mustPutOff(n *Node, changes []resource.Change) bool {
	switch {
	case n.backingOff() || n.fight.isOn() && !n.fresh && n.fight.repairAt.After(m.now):
		n.drift = changes
	case m.hold != "" || m.stopping || n.fresh && !n.work.ordered:
		m.markDirty(n, resource.Everything, n.cause)
	case n.traits().ChecksUpstream && !n.fresh && !n.upstreamChecked && m.checkUpstream(n):
		n.upstreamChecked = true
		m.markDirty(n, resource.Everything, n.cause)
	default:
		return false
	}
	return true
}

func (m *Machine) applied(n *Node, result resource.Result, interrupted bool) {
	if len(result.Changes) > 0 {
		m.emit(n, Event{Kind: Changed, Changes: result.Changes, Latency: m.now.Sub(n.work.noticed)})
	}
	m.resolveIntents(n, len(result.Changes) > 0 || interrupted)
	if n.work.superseded {
		m.end(n)
		return
	}
	if !n.fresh && !isBusy(result.Err) && (result.Err != nil || len(result.Changes) > 0) {
		m.countRepair(n)
	}
	if slices.ContainsFunc(result.Changes, refreshes) {
		m.payRefresh(n)
	}
	if result.Err != nil {
		m.fail(n, Apply, result.Err)
		return
	}
	if n.traits().Once {
		n.ran, n.ranAt = m.runKey(n), m.now
		n.due, n.dueAtSweep, n.dirty = false, false, false
	}
	m.succeed(n)
}

// succeed follows a Check or Apply that left n in sync.
func (m *Machine) succeed(n *Node) {
	n.drift, n.upstreamChecked = nil, false
	if n.fight.isOn() && m.due(n.fight.endsAt()) {
		n.fight = nil
	}
	if n.trouble != nil && (n.trouble.phase != Refresh || !n.refresh.owed) {
		m.recover(n)
	}
	if n.paused == "" {
		n.fresh = false
		if n.step.Unit.Schedule != nil && !n.step.Noop {
			n.applied = m.now
		}
	}
	m.refreshOrEnd(n)
}

func (m *Machine) recover(n *Node) {
	if n.failed() {
		m.emit(n, Event{Kind: Recovered})
	}
	n.trouble = nil
}

func (m *Machine) fail(n *Node, phase Phase, err error) {
	n.upstreamChecked = false
	m.stumble(n, phase, err)
	if !m.config.Live && n.failed() && phase != Refresh {
		m.refreshOrEnd(n) // Puppet refreshes a resource even if it has just failed
		return
	}
	m.end(n)
}

func (m *Machine) refreshOrEnd(n *Node) {
	if m.hold != "" || m.stopping || !m.mayRefresh(n, n.work.ordered) {
		m.end(n)
		return
	}
	if !n.fresh && n.refresh.cause != (Cause{}) {
		n.cause = n.refresh.cause
	}
	n.work.corrective = n.refresh.corrective
	if n.step.Noop || !n.refresh.owed {
		n.refresh.wouldBe, n.refresh.ordered = false, false
		m.emit(n, Event{Kind: WouldRefresh})
		m.wouldNotify(n)
		m.end(n)
		return
	}
	job := &Job{Phase: Refresh}
	m.enlist(job, n, nil)
	m.touch(n)
	m.issue(job)
}

func (m *Machine) refreshed(n *Node, result resource.Result, interrupted bool) {
	// As in Puppet, a refresh that had nothing to do still notifies.
	m.resolveIntents(n, result.Err == nil || len(result.Changes) > 0 || interrupted)
	switch {
	case result.Err == nil:
		m.emit(n, Event{Kind: Refreshed, Changes: result.Changes})
		m.payRefresh(n)
		if m.config.Live || !n.failed() {
			m.recover(n)
		}
	case n.work.superseded:
		m.emit(n, Event{Kind: Failed, Err: result.Err})
	case ranAndFailed(result.Err) && !interrupted && m.config.Live:
		m.emit(n, Event{Kind: Failed, Err: result.Err})
		m.payRefresh(n)
		if n.trouble = nil; !n.refresh.owed {
			n.refresh.failure = result.Err.Error()
		}
	default:
		if m.stumble(n, Refresh, result.Err); !m.config.Live && n.failed() {
			m.payRefresh(n) // a one-off apply tries nothing twice
		}
	}
	m.end(n)
}
