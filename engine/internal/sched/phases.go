package sched

import (
	"errors"
	"slices"

	"github.com/tautcm/taut/providers/resource"
)

func (m *Machine) checked(n *Node, result resource.Result, apply *Job) {
	n.noise.countCheck(m.now)
	if n.work.superseded {
		m.end(n)
		return
	}
	if result.Err != nil {
		n.delay.forget()
		m.fail(n, Check, result.Err)
		return
	}
	switch changes, isFault := m.checkedAfterCut(n, result.Changes); {
	case isFault:
		n.delay.forget()
		m.refreshOrEnd(n)
	case len(changes) == 0:
		n.undoing.inSync()
		n.undoing.cleared = n.work.began
		m.leaveAsItIs(n)
	case !n.enforced():
		n.delay.forget()
		m.reportDrift(n, changes)
	default:
		m.repair(n, m.unconceded(n, changes), apply)
	}
}

// repair adds n to the job if any of its changes may be made now, and otherwise ends its work.
func (m *Machine) repair(n *Node, changes []resource.Change, apply *Job) {
	if len(changes) == 0 {
		m.leaveAsItIs(n)
		return
	}
	n.setDrift(changes)
	switch due := m.dueChanges(n, changes); {
	case len(due) == 0:
		m.leaveWaiting(n)
	case m.concedesToItself(n, changes):
		m.leaveAsItIs(n)
	case m.mustPutOff(n, due):
		m.end(n)
	default:
		n.noise.checks = 0
		n.work.noticed = earliest(n.work.noticed, n.delay.firstSeen(due))
		m.enlist(apply, n, due)
	}
}

// leaveAsItIs follows a Check that found nothing to repair.
func (m *Machine) leaveAsItIs(n *Node) {
	n.delay.forget()
	n.overtaken = 0
	m.succeed(n)
}

func (m *Machine) reportDrift(n *Node, changes []resource.Change) {
	isNews := !slices.Equal(n.drift, changes)
	n.setDrift(changes)
	n.trouble, n.upstreamChecked = nil, false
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

// mustPutOff decides whether changes that are due have to wait all the same, and arranges for what follows.
func (m *Machine) mustPutOff(n *Node, changes []resource.Change) bool {
	switch {
	case n.backingOff():
	case n.fight.isOn() && !n.fresh && n.fight.repairAt.After(m.now):
		n.fight.holdsBack = true
	case m.holds(n) || n.fresh && !n.work.ordered:
		m.markDirty(n, resource.Everything, n.cause)
	default:
		return m.mustLookUpstream(n, changes) || m.mustQueue(n, changes)
	}
	return true
}

func (m *Machine) applied(n *Node, result resource.Result, interrupted bool) {
	m.endAct(n, result)
	m.endRun(n, result)
	if len(result.Changes) > 0 {
		m.emit(n, Event{Kind: Changed, Changes: result.Changes, Latency: m.now.Sub(n.work.noticed)})
	}
	m.resolveIntents(n, len(result.Changes) > 0 || interrupted)
	if n.work.superseded {
		m.end(n)
		return
	}
	if n.traits().Command && errors.Is(result.Err, errCancelled) {
		m.failCancelledCommand(n)
		return
	}
	if len(result.Changes) > 0 {
		m.passTurnOn(n)
		if !n.fresh && n.evicts(n.work.planned) {
			n.evictions++
		}
	}
	wasOvertaken := errors.Is(result.Err, resource.ErrOvertaken) && n.overtaken < mostOvertaken
	if !isBusy(result.Err) {
		n.delay.afterApply(n.work.planned, result.Changes, result.Err, wasOvertaken)
	}
	if !n.fresh && !isBusy(result.Err) && (result.Err != nil && !wasOvertaken || len(result.Changes) > 0) {
		m.countRepair(n)
	}
	if slices.ContainsFunc(result.Changes, refreshes) {
		m.payRefresh(n)
	}
	if _, isUnrefreshed := errors.AsType[*resource.RefreshError](result.Err); isUnrefreshed && m.config.Live {
		m.failRefresh(n, result.Err)
		n.refresh.isOwn, result.Err = !n.refresh.owed, nil
	}
	if wasOvertaken {
		n.overtaken++
		n.delay.wokenAt, n.upstreamChecked = m.now, false
		m.markDirty(n, resource.Everything, Cause{Kind: Drifted})
		m.end(n)
		return
	}
	if n.overtaken = 0; result.Err != nil {
		m.fail(n, Apply, result.Err)
		return
	}
	m.noteApplied(n, result.Changes)
	if n.traits().Once {
		n.ran, n.ranAt = m.runKey(n), m.now
		n.due, n.dueAtSweep, n.dirty = false, false, false
	}
	m.succeed(n)
}

// succeed follows a Check or Apply that left n in sync, but for what has to wait.
func (m *Machine) succeed(n *Node) {
	n.setDrift(n.delay.waiting)
	n.upstreamChecked = false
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
	if m.holds(n) || !m.mayRefresh(n, n.work.ordered) {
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
	m.endAct(n, result)
	interrupted = m.endRun(n, result) || interrupted
	isUnfinished := result.Err == nil && n.cut.Count > 0 && n.cut.Refresh
	// As in Puppet, a refresh that had nothing to do still notifies.
	m.resolveIntents(n, result.Err == nil && !isUnfinished || len(result.Changes) > 0 || interrupted)
	if len(result.Changes) > 0 {
		m.passTurnOn(n)
	}
	switch {
	case isUnfinished:
		m.failRefresh(n, errCutAndGuarded)
	case result.Err == nil:
		m.emit(n, Event{Kind: Refreshed, Changes: result.Changes})
		m.payRefresh(n)
		if m.config.Live || !n.failed() {
			m.recover(n)
		}
	case n.work.superseded:
		m.emit(n, Event{Kind: Failed, Err: result.Err})
	case errors.Is(result.Err, errCancelled):
		m.failRefresh(n, errCommandCancelled)
	case ranAndFailed(result.Err) && !interrupted && m.config.Live:
		m.failRefresh(n, result.Err)
	default:
		if m.stumble(n, Refresh, result.Err); !m.config.Live && n.failed() {
			m.payRefresh(n) // a one-off apply tries nothing twice
		}
	}
	m.end(n)
}

// failRefresh makes a fault of a refresh that is not to be repeated unasked.
func (m *Machine) failRefresh(n *Node, err error) {
	m.emit(n, Event{Kind: Failed, Err: err})
	m.payRefresh(n)
	if n.trouble = nil; !n.refresh.owed {
		n.refresh.failure = err.Error()
	}
}
