package sched

import (
	"time"

	"github.com/tautcm/taut/providers/resource"
)

// lateValues is the state of a node whose step is an outline: some of its values are computed only when
// its turn has come, after everything before it in manifest order. They are computed again for each
// revision and each periodic sweep. A result that differs is a changed declaration; one that does not
// changes nothing. If computing fails, the unit that the node already has goes on being repaired.
type lateValues struct {
	// outline is the fingerprint of the step as it was planned.
	outline string
	// missing is set until this outline has been completed. There is nothing to check until then.
	missing bool
	// due asks for a turn to compute in, and dueAtSweep does so once the sweep gets here.
	due, dueAtSweep bool
	cause           Cause

	failure error // of the last attempt
	backoff time.Duration
	retryAt time.Time
}

// A Completion is the result of the Complete phase.
type Completion struct {
	Unit        resource.Unit
	Fingerprint string
}

// awaitsRetry reports whether computing has failed and is not to be tried yet.
func (l *lateValues) awaitsRetry() bool { return l.failure != nil && !l.due }

// outdated reports whether the node's unit may no longer say what is wanted.
func (l *lateValues) outdated() bool { return l.missing || l.due || l.failure != nil }

// plannedFingerprint is what a new plan's step is compared with.
func (n *Node) plannedFingerprint() string {
	if n.step.Unit.Complete != nil {
		return n.late.outline
	}
	return n.step.Fingerprint
}

// resetLate follows the arrival of a new or changed step.
func (n *Node) resetLate(cause Cause) {
	n.late = lateValues{}
	if n.step.Unit.Complete != nil {
		n.late = lateValues{outline: n.step.Fingerprint, missing: true, due: true, cause: cause}
		n.dirty = false
	}
}

// askToCompute has a node's late values computed in its next turn. The caller touches the node.
func (n *Node) askToCompute(cause Cause) {
	if n.step.Unit.Complete != nil {
		n.late.due, n.late.dueAtSweep = true, false
		n.late.cause, n.late.retryAt = cause, time.Time{}
	}
}

// computesFirst reports whether a repair must wait for n's values. It need not if they cannot get their turn.
func (m *Machine) computesFirst(n *Node) bool {
	return n.late.due && n.paused == "" && !m.upstream(n, stuck)
}

// beginComplete starts the Complete phase, which is a turn of its own.
func (m *Machine) beginComplete(n *Node) {
	n.work = &work{ordered: true, noticed: n.noticed, revisionID: m.plan.RevisionID}
	n.late.due, n.reportedBlocked = false, false
	m.count(n.work, 1)
	m.touch(n)
	m.issue(&Job{Phase: Complete, Members: []Member{{Node: n, Complete: n.step.Unit.Complete}}})
}

func (m *Machine) completed(n *Node, member Member) {
	defer m.end(n)
	if n.work.superseded {
		return
	}
	if err := member.Result.Err; err != nil {
		m.failToCompute(n, err)
		return
	}
	if n.late.failure != nil {
		m.emit(n, Event{Kind: Recovered})
	}
	wasMissing := n.late.missing
	n.late.missing, n.late.failure, n.late.backoff = false, nil, 0
	if !wasMissing && member.Completion.Fingerprint == n.step.Fingerprint {
		return
	}
	unit := member.Completion.Unit
	n.step.Unit.Resource, n.step.Unit.Traits = unit.Resource, unit.Traits
	n.step.Unit.Traits.Group = "" // what a function reads may be written by any neighbour, so the node stays a barrier
	n.step.Fingerprint = member.Completion.Fingerprint
	if wasMissing {
		n.generation++
	} else {
		m.replace(n, n.late.cause)
		if n.late.cause.Kind == Reloaded {
			m.noteRevised(n)
		}
	}
	m.renew(n, n.late.cause)
}

func (m *Machine) failToCompute(n *Node, err error) {
	l := &n.late
	l.failure = err
	l.backoff = min(max(2*l.backoff, firstBackoff), longestBackoff)
	if m.config.Live {
		l.retryAt = m.now.Add(l.backoff)
	}
	n.cause = l.cause
	m.emit(n, Event{Kind: Failed, Err: err, RetryAt: l.retryAt})
}
