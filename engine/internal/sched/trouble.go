package sched

import (
	"errors"
	"fmt"
	"time"

	"github.com/tautcm/taut/providers/resource"
)

const (
	firstBackoff        = time.Second
	firstCommandBackoff = time.Minute
	longestBackoff      = 5 * time.Minute

	firstBusyWait   = 250 * time.Millisecond
	longestBusyWait = 5 * time.Second
	busyPatience    = 10 * time.Minute

	// A failed attempt often disturbs its own resource, so the attempt that a watcher's report earns is made
	// no sooner than this after the last. The window doubles with each attempt that a watcher earns in
	// vain, since two failing resources can wake each other for ever.
	echoWindow = 500 * time.Millisecond
	// Repeating a command may do harm, so a report this soon after it failed is taken for its own doing.
	commandEcho = 100 * time.Millisecond

	// mostOvertaken is how often in a row an Apply may find that things have changed since its Check.
	mostOvertaken = 10
)

// trouble is a run of attempts that failed, or found someone else at work.
type trouble struct {
	err     error  // nil if only busy
	busy    string // who is at work
	since   time.Time
	lastAt  time.Time
	backoff time.Duration
	echo    time.Duration // how long after lastAt a watcher's report earns no attempt at once
	// earned is set once a report within that time has brought retryAt forward.
	earned  bool
	retryAt time.Time // zero if the next attempt may be made, or none ever will
	// routine is set while the next attempt is due to the back-off alone, with no reason to hope for better.
	routine bool
	// gaveUp is set if the error is that someone else's work went on too long. No new wait begins then.
	gaveUp bool
	// phase is the one that stumbled. A clean Check does not cure a Refresh.
	phase Phase
}

// earnsAttempt hears of a watcher's report, and says whether it earns an attempt now. One that comes too
// soon for that earns it for when the window ends.
func (t *trouble) earnsAttempt(now time.Time) bool {
	age := now.Sub(t.lastAt)
	isLate := age > t.echo
	if !isLate {
		if t.earned || t.err == nil || ranAndFailed(t.err) && age < commandEcho {
			return false
		}
		t.earned, t.retryAt = true, earliest(t.retryAt, latest(t.lastAt.Add(t.echo), now.Add(time.Millisecond)))
	}
	t.echo = min(2*t.echo, longestBackoff)
	return isLate
}

func (t *trouble) allowAttempt(isRoutine bool) { t.retryAt, t.routine = time.Time{}, isRoutine }

// backingOff reports whether n may be checked but must not be changed yet.
func (n *Node) backingOff() bool {
	return n.trouble != nil && !n.trouble.retryAt.IsZero() && (n.failed() || n.trouble.phase == Apply)
}

// routineRetry reports whether whatever n has to do is such an attempt. It stays stuck meanwhile, so that
// many failing resources can keep neither first applies from their turn nor the machine from settling.
func (n *Node) routineRetry() bool { return n.failed() && n.trouble.routine }

// attemptIsDue reports whether n has failed and now has something to try again.
func (n *Node) attemptIsDue() bool {
	switch {
	case n.step.Withheld != "" || n.late.awaitsRetry():
		return false
	case n.late.due:
		return true
	case !n.failed():
		return false
	}
	return n.dirty || n.trouble.phase == Refresh && n.trouble.retryAt.IsZero() && n.wantsRefresh()
}

// stumble records that a phase ended in an error.
func (m *Machine) stumble(n *Node, phase Phase, err error) {
	busy, foundBusy := errors.AsType[*resource.BusyError](err)
	if foundBusy {
		if n.trouble == nil || n.failed() && !n.trouble.gaveUp {
			n.trouble = &trouble{since: m.now, echo: echoWindow}
		}
		if !n.trouble.gaveUp && m.now.Sub(n.trouble.since) < busyPatience {
			m.wait(n, phase, busy.Reason)
			return
		}
		err = fmt.Errorf("gave up waiting after %v: %s", busyPatience, busy.Reason)
	}
	if n.failed() && n.backingOff() && n.trouble.err.Error() == err.Error() {
		return
	}
	if !n.failed() {
		n.trouble = &trouble{since: m.now, echo: echoWindow}
	}
	t := n.trouble
	t.err, t.lastAt, t.phase, t.gaveUp, t.earned = err, m.now, phase, foundBusy, false
	n.refresh.ordered = n.refresh.ordered && phase != Refresh // it has had its turn
	t.backoff = min(max(2*t.backoff, firstBackoff), longestBackoff)
	if ranAndFailed(err) {
		t.backoff = max(t.backoff, firstCommandBackoff)
	}
	if m.config.Live {
		t.retryAt = m.now.Add(t.backoff)
	}
	m.emit(n, Event{Kind: Failed, Err: err, RetryAt: t.retryAt})
}

func ranAndFailed(err error) bool {
	_, ok := errors.AsType[*resource.CommandError](err)
	return ok
}

func isBusy(err error) bool {
	_, ok := errors.AsType[*resource.BusyError](err)
	return ok
}

func (m *Machine) wait(n *Node, phase Phase, reason string) {
	t := n.trouble
	if t.busy != reason {
		m.emit(n, Event{Kind: Waiting, Reason: reason})
	}
	t.busy, t.lastAt, t.phase = reason, m.now, phase
	t.backoff = min(max(2*t.backoff, firstBusyWait), longestBusyWait)
	t.retryAt = m.now.Add(t.backoff)
}

// retry lets a node in trouble make its next attempt now.
func (m *Machine) retry(n *Node, cause Cause) {
	n.trouble.allowAttempt(cause.Kind == Retried)
	m.askGuardsAgain(n, cause)
	if n.failed() && (n.fresh || n.refresh.owed) && cause.Kind != UpstreamChanged {
		m.checkMounts(n)
	}
	m.markDirty(n, resource.Everything, cause)
}
