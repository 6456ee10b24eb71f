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

	// A failed attempt often disturbs its own resource. What a watcher reports this soon after one is
	// taken for that echo, and earns a check but no new attempt. The window doubles with each
	// attempt that a watcher earns in vain, since two failing resources can wake each other for ever.
	echoWindow = 500 * time.Millisecond
)

// trouble is a run of attempts that failed, or found someone else at work.
type trouble struct {
	err     error  // nil if only busy
	busy    string // who is at work
	since   time.Time
	lastAt  time.Time
	backoff time.Duration
	echo    time.Duration // how long after lastAt a watcher's report earns no attempt
	retryAt time.Time     // zero if the next attempt may be made, or none ever will
	// routine is set while the next attempt is due to the back-off alone, with no reason to hope for better.
	routine bool
	// gaveUp is set if the error is that someone else's work went on too long. No new wait begins then.
	gaveUp bool
	// phase is the one that stumbled. A clean Check does not cure a Refresh.
	phase Phase
}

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
	t.err, t.lastAt, t.phase, t.gaveUp = err, m.now, phase, foundBusy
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
	n.trouble.retryAt, n.trouble.routine = time.Time{}, cause.Kind == Retried
	m.markDirty(n, resource.Everything, cause)
}
