package sched

import (
	"container/heap"
	"time"

	"github.com/tautcm/taut/providers/resource"
)

// alarms is a heap of the times at which nodes must be looked at. An entry that is no longer its
// node's alarm is skipped.
type alarms []alarm

type alarm struct {
	at   time.Time
	node *Node
}

func (a *alarms) Len() int           { return len(*a) }
func (a *alarms) Less(i, j int) bool { return (*a)[i].at.Before((*a)[j].at) }
func (a *alarms) Swap(i, j int)      { (*a)[i], (*a)[j] = (*a)[j], (*a)[i] }
func (a *alarms) Push(v any)         { *a = append(*a, v.(alarm)) }

func (a *alarms) Pop() any {
	last := len(*a) - 1
	popped := (*a)[last]
	(*a)[last], *a = alarm{}, (*a)[:last]
	return popped
}

// set keeps only a node's earliest alarm; ringing it sets the next.
func (a *alarms) set(n *Node, at time.Time) {
	if n.alarm.IsZero() || at.Before(n.alarm) {
		n.alarm = at
		heap.Push(a, alarm{at, n})
	}
}

func (a *alarms) next() time.Time {
	if len(*a) == 0 {
		return time.Time{}
	}
	return (*a)[0].at
}

func (a *alarms) popDue(now time.Time) *Node {
	for len(*a) > 0 && !a.next().After(now) {
		if due := heap.Pop(a).(alarm); due.at.Equal(due.node.alarm) && !due.node.removed {
			due.node.alarm = time.Time{}
			return due.node
		}
	}
	return nil
}

// deadlines lists the times at which n's state changes by itself. Zero means none.
func (n *Node) deadlines() [8]time.Time {
	var patienceEnds, retryAt, fightChanges time.Time
	if n.footing.parked {
		patienceEnds = n.footing.patientUntil
	}
	if n.trouble != nil {
		retryAt = n.trouble.retryAt
	}
	if n.losingFight() {
		fightChanges = n.fight.repairAt
	} else if n.fight.isOn() {
		fightChanges = n.fight.endsAt()
	}
	return [...]time.Time{n.opensAt, n.noise.wakeAt, n.late.retryAt, n.delay.checkAt, n.slowAt(), patienceEnds, retryAt, fightChanges}
}

func (m *Machine) due(deadline time.Time) bool { return !deadline.IsZero() && !deadline.After(m.now) }

// ring acts on whichever of a node's deadlines have passed.
func (m *Machine) ring(n *Node) {
	if m.due(n.opensAt) {
		m.applySchedule(n)
	}
	if m.due(n.noise.wakeAt) {
		n.noise.wakeAt = time.Time{}
		m.notice(n)
	}
	if n.trouble != nil && m.due(n.trouble.retryAt) {
		m.retry(n, Cause{Kind: Retried})
	}
	if m.due(n.delay.checkAt) {
		m.endDelay(n)
	}
	if m.due(n.slowAt()) {
		m.reportSlow(n)
	}
	if m.due(n.late.retryAt) {
		n.askToCompute(Cause{Kind: Retried})
	}
	if n.losingFight() && m.due(n.fight.repairAt) {
		m.markDirty(n, resource.Everything, Cause{Kind: Drifted})
	} else if n.fight.isOn() && !n.losingFight() && m.due(n.fight.endsAt()) {
		n.fight = nil
	}
	m.touch(n)
}
