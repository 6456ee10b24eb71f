package sched

import (
	"time"

	"github.com/tautcm/taut/providers/resource"
)

// A Node is the scheduler's state for one real thing. It lasts as long as some catalog manages that thing.
type Node struct {
	identity   string
	step       *Step
	generation int
	position   int32 // of its vertex
	removed    bool  // has left the catalog, and lingers only while its work ends

	// fresh lasts until the current declaration has been applied once.
	fresh bool
	// dirty asks for a Check.
	dirty   bool
	scope   resource.Scope
	noticed time.Time // when it became dirty
	cause   Cause
	// upstreamChecked is set once what is upstream has been looked at for this repair.
	upstreamChecked bool
	// drift is what the last Check found and no Apply has made.
	drift []resource.Change

	work     *work // nil unless at work
	refresh  refreshState
	trouble  *trouble // nil unless failing or busy
	fight    *fight   // nil unless repaired lately
	noise    noise
	late     lateValues
	delay    delay
	footing  footing
	queueing queueing
	rounds   rounds
	undoing  undoing
	cut      cutState
	// evictions counts the repairs since the last sweep that removed others' rules from the firewall.
	evictions int
	// overtaken counts the applies in a row that found something else than their Check had.
	overtaken int

	paused  string
	closed  bool      // outside its schedule
	opensAt time.Time // zero if the schedule never opens again
	applied time.Time
	ran     string
	ranAt   time.Time
	// due is set while a once-a-boot command has to run, and dueAtSweep until the sweep makes it so.
	due, dueAtSweep bool
	// isAheadOfSweep is set if the end of a hold has had the node checked, so that its sweep need not.
	isAheadOfSweep bool
	saved          Record

	own             signals
	alarm           time.Time
	isCandidate     bool
	inOverflow      bool
	reportedBlocked bool
}

func (n *Node) traits() resource.Traits { return n.step.Unit.Traits }

func (n *Node) isBatcher() bool {
	_, ok := n.step.Unit.Resource.(resource.Batcher)
	return ok && n.traits().Group != ""
}

func (n *Node) isRefresher() bool {
	_, ok := n.step.Unit.Resource.(resource.Refresher)
	return ok
}

func (n *Node) isWatcher() bool {
	_, ok := n.step.Unit.Resource.(resource.Watcher)
	return ok
}

// needsWatch reports whether n has a state that can drift. What is passive and has no watcher only orders others.
func (n *Node) needsWatch() bool {
	traits := n.traits()
	hasNoState := traits.Once || traits.RefreshOnly || traits.Passive && !n.isWatcher()
	return !hasNoState && !n.step.Excluded && !n.late.missing
}

// dormant nodes do nothing and hold nothing back.
func (n *Node) dormant() bool { return n.removed || n.step.Excluded || n.closed }

func (n *Node) idle() bool { return n.work == nil && !n.dormant() && n.step.Withheld == "" }

func (n *Node) failed() bool { return n.trouble != nil && n.trouble.err != nil }

// wantsRepair reports whether n asks for a Check that follows edges alone. A paused node only
// reports, so it need not wait for its turn even when fresh.
func (n *Node) wantsRepair() bool { return n.idle() && n.dirty && (!n.fresh || n.paused != "") }

// wantsRefresh reports whether n has a refresh to make, or to report under noop.
func (n *Node) wantsRefresh() bool {
	return n.paused == "" && (n.refresh.owed && !n.step.Noop || n.refresh.wouldBe)
}

// wantsTurn reports whether n has work that follows manifest order.
func (n *Node) wantsTurn() bool {
	return !n.dormant() && n.paused == "" && (n.fresh || n.late.due || n.refresh.ordered && n.wantsRefresh())
}

// signals says what n's own state means for those downstream.
func (n *Node) signals() signals {
	var s signals
	if n.fresh && n.work == nil && n.cause.Kind == Started && !n.dormant() && n.paused == "" {
		s |= untouched
	}
	if n.work != nil && n.traits().Lengthy {
		s |= lengthy
	}
	if (n.work != nil || n.wantsRepair()) && !n.failed() {
		s |= active
	}
	s |= n.footingSignals()
	switch {
	case n.dormant() && n.work == nil:
		return s
	case n.late.awaitsRetry() && n.paused == "":
		return s | unsettled | stuck
	case n.step.Withheld != "" || n.cannotProceed() && (n.routineRetry() || n.work == nil && !n.dirty):
		return s | unsettled | stuck
	case n.work != nil || n.dirty || n.paused == "" && (n.fresh || n.late.due || n.wantsRefresh() || n.trouble != nil || n.delay.holdsUp):
		return s | unsettled
	}
	return s
}

func (n *Node) cannotProceed() bool {
	if n.staysUnsound() {
		return true
	}
	if n.paused != "" {
		return n.fresh && (len(n.drift) > 0 || n.late.missing)
	}
	refreshFailed := n.refresh.lastingFailure() != "" && !n.refresh.owed && !n.step.Noop
	return n.failed() || n.cut.fault != nil && !n.refresh.owed || refreshFailed || n.losingFight()
}

// losingFight reports whether n has drifted and its repair is backing off.
func (n *Node) losingFight() bool { return n.fight.isOn() && n.fight.holdsBack && n.enforced() }

// touch must follow every change to a node's state.
func (m *Machine) touch(n *Node) {
	m.save(n)
	if n.removed {
		return
	}
	m.signal(n)
	m.consider(n)
	for _, deadline := range n.deadlines() {
		if deadline.After(m.now) {
			m.alarms.set(n, deadline)
		}
	}
}

// consider has the next Dispatch look at n.
func (m *Machine) consider(n *Node) {
	if n.wantsTurn() && n.work == nil {
		m.cursor.comeBackTo(n)
	}
	if !n.isCandidate && (n.wantsRepair() || n.footing.parked || n.idle() && n.wantsRefresh()) {
		n.isCandidate = true
		m.candidates = append(m.candidates, n)
	}
}

// markDirty asks for a Check. A once-a-boot command is checked only while it is due, and an outline
// only once it is complete.
func (m *Machine) markDirty(n *Node, scope resource.Scope, cause Cause) {
	if n.traits().Once && !n.due || n.late.missing {
		m.touch(n)
		return
	}
	if !n.dirty {
		n.dirty, n.scope, n.noticed = true, scope, m.now
		if !n.fresh && n.work == nil {
			n.cause = cause
		}
	}
	n.scope = min(n.scope, scope)
	n.delay.stirred = n.delay.stirred || cause.Kind == Drifted
	m.applySchedule(n)
	m.touch(n)
}

// applySchedule closes a node whose schedule does not allow it to be applied now.
func (m *Machine) applySchedule(n *Node) {
	n.closed, n.opensAt = false, time.Time{}
	if schedule := n.step.Unit.Schedule; schedule != nil && n.work == nil {
		if next := schedule.Next(m.now, n.applied); next.IsZero() || next.After(m.now) {
			n.closed, n.opensAt = true, next
		}
	}
}
