package sched

import (
	"slices"
	"time"

	"github.com/tautcm/taut/providers/resource"
)

// A repair that does not last may be someone else's doing, which is a fight. It may also be the catalog's
// own: two resources undo each other, or one is never satisfied. A run of Puppet applies each once and
// ends. So the daemon concedes such drift, and repairs it only once each run interval.
//
// Conceding to an outsider would leave real drift in place, so the evidence has to repeat. A pair is also
// put on trial: the later resource is held back for a while, and the earlier one must stay right until
// then, and be wrong when it is checked straight afterwards.
const (
	trialTime = time.Second
	// A file's watcher reports a change within fileLag of its end, and others within unitLag.
	fileLag = 25 * time.Millisecond
	unitLag = 2 * time.Second
	// mostActs bounds the recent changes that are remembered.
	mostActs = 256
)

// A tick orders what happens, even within one instant.
type tick int

func (m *Machine) tick() tick {
	m.ticks++
	return m.ticks
}

// An act is a phase that changed the machine, or is doing so.
type act struct {
	node *Node
	// endedAt is zero while it is under way.
	beganAt, endedAt time.Time
	// ended stays zero if it changed nothing.
	began, ended tick
}

// undoing is what a node knows of why its repairs do not last.
type undoing struct {
	// aim is what the last Apply set out to do, until a Check finds the node in sync. streak counts the
	// applies in a row that had this aim.
	aim       []resource.Change
	streak    int
	appliedAt time.Time
	// acted is when the node's last act began, and cleared when the last Check began that found it in sync.
	acted, cleared tick

	// examined is set once the present drift has been matched with the acts that may have caused it.
	examined bool
	culprits []*act
	// suspects counts, for each node, the drifts in a row that came just as it acted.
	suspects  map[*Node]int
	suspected tick
	// notifier is the last passive resource to have notified a command.
	notifier *Node
	// rival is the later resource that is known to undo this one.
	rival *Node

	// conceded is the drift that is left alone, and concession says why.
	conceded   []resource.Change
	concession string
	warned     string
	// mayRepeat has drift that does not last repaired once more, and dueAtSweep does so once the sweep gets
	// here. due is set as well if that drift is known already.
	mayRepeat, due, dueAtSweep bool
}

// inSync follows a Check that found nothing.
func (u *undoing) inSync() {
	u.aim, u.streak, u.examined = nil, 0, false
	u.mayRepeat, u.due = false, false
	u.conceded, u.concession = nil, ""
}

// allowOnce lets drift that does not last be repaired once more.
func (u *undoing) allowOnce() { u.mayRepeat, u.due = true, u.concession != "" }

func (m *Machine) beginAct(n *Node) {
	if !m.config.Live {
		return
	}
	n.work.act = &act{node: n, beganAt: m.now, began: m.tick()}
	n.undoing.acted = n.work.act.began
	m.openActs = append(m.openActs, n.work.act)
}

// endAct has whatever n may have undone checked at once, which clears n if it has not.
func (m *Machine) endAct(n *Node, result resource.Result) {
	if n.work.act == nil {
		return
	}
	m.openActs = slices.DeleteFunc(m.openActs, func(a *act) bool { return a == n.work.act })
	if n.work.act.endedAt = m.now; len(result.Changes) == 0 {
		return
	}
	n.work.act.ended = m.tick()
	if len(m.endedActs) == 2*mostActs {
		m.endedActs = slices.Delete(m.endedActs, 0, mostActs)
	}
	m.endedActs = append(m.endedActs, n.work.act)
	var witnesses []*Node
	for other := range n.undoing.suspects {
		if other.position < n.position && (other.undoing.suspects[n] > 0 || n.traits().Command && other.traits().Passive) {
			witnesses = append(witnesses, other)
		}
	}
	if notifier := n.undoing.notifier; notifier != nil {
		witnesses, n.undoing.notifier = append(witnesses, notifier), nil
	}
	for _, witness := range distinct(witnesses) {
		if !witness.fresh && !witness.removed {
			m.markDirty(witness, resource.Noticed, Cause{Kind: Drifted})
		}
	}
}

// noteNotified takes a command's being run again for as much as its having been undone.
func (m *Machine) noteNotified(n, by *Node) {
	if !n.traits().Command || !m.config.Live {
		return
	}
	if by.traits().Passive {
		n.undoing.notifier = by
	}
	if by.undoing.suspects[n] > 0 {
		m.suspect(n, by, 1)
	}
}

// noteApplied follows an Apply that succeeded. If it was the second of its kind in a row, a Check follows
// at once, to see whether it lasted at all.
func (m *Machine) noteApplied(n *Node, made []resource.Change) {
	if !m.config.Live || n.traits().Once {
		return
	}
	u, planned := &n.undoing, n.work.planned
	streak := 1
	if sameAim(u.aim, planned) {
		streak += u.streak
	}
	u.inSync()
	u.appliedAt = m.now
	// A file that was made or rewritten is right, so only someone else can have undone that.
	mayNotLast := allAre(planned, resource.Differs) || allAre(planned, resource.Mislabelled) ||
		n.traits().Path == "" && allAre(planned, resource.Missing)
	if len(made) == 0 || !mayNotLast {
		return
	}
	if u.aim, u.streak = planned, streak; streak > 1 {
		m.markDirty(n, resource.Noticed, n.cause)
	}
}

func sameAim(a, b []resource.Change) bool {
	return slices.EqualFunc(a, b, func(a, b resource.Change) bool {
		// What is Wrong in another way has been changed by someone else.
		return a.Subject == b.Subject && a.Property == b.Property && a.To == b.To && (a.Kind != resource.Wrong || a.From == b.From)
	})
}

// unconceded returns the changes that are still to be repaired.
func (m *Machine) unconceded(n *Node, changes []resource.Change) []resource.Change {
	u := &n.undoing
	if !m.config.Live || n.fresh || u.due || n.cut.forced {
		return changes
	}
	if len(u.conceded) > 0 && sameAim(u.conceded, changes) {
		return nil
	}
	u.conceded, u.concession = nil, ""
	recurs := func(change resource.Change) bool { return change.Recurs != "" }
	if i := slices.IndexFunc(changes, recurs); i >= 0 {
		if m.concede(n, nil, changes[i].Recurs); u.mayRepeat {
			return changes
		}
		return slices.DeleteFunc(slices.Clone(changes), recurs)
	}
	if u.examined {
		return changes
	}
	m.examine(n, changes)
	for _, culprit := range u.culprits {
		if m.provesRival(n, culprit) {
			m.concedeTo(n, culprit.node, changes)
			return nil
		}
	}
	return changes
}

// examine finds the acts that may have caused drift that has just been found.
func (m *Machine) examine(n *Node, changes []resource.Change) {
	u := &n.undoing
	earlier := u.suspects
	u.examined, u.culprits, u.suspects = true, nil, nil
	if n.traits().Path == "" && hasKind(changes, resource.Wrong) {
		return // it has crashed
	}
	lag := unitLag
	if n.traits().Passive {
		lag = fileLag
	}
	since, endedAfter := max(u.acted, u.cleared), n.work.noticed.Add(-lag)
	recent := len(m.endedActs)
	for recent > 0 && m.endedActs[recent-1].ended > since && !m.endedActs[recent-1].endedAt.Before(endedAfter) {
		recent--
	}
	for _, a := range slices.Concat(m.endedActs[recent:], m.openActs) {
		if a.mayTouch(n) {
			u.culprits = append(u.culprits, a)
			m.suspect(n, a.node, earlier[a.node]+1)
		}
	}
}

func (m *Machine) suspect(n, other *Node, count int) {
	u := &n.undoing
	if u.suspects == nil {
		u.suspects = map[*Node]int{}
	}
	u.suspects[other], u.suspected = count, m.tick()
}

func (a *act) mayTouch(n *Node) bool {
	own, other := n.traits().Path, a.node.traits().Path
	return a.node != n && !a.node.removed && (own == "" || other == "" || overlap(own, other))
}

func (m *Machine) provesRival(n *Node, culprit *act) bool {
	u, other := &n.undoing, culprit.node
	if other == u.rival {
		return true
	}
	isMutual := other.position > n.position && u.suspects[other] > 1 && other.undoing.suspects[n] > 0
	stayedRight := culprit.beganAt.Sub(u.appliedAt) >= trialTime && !n.work.noticed.Before(culprit.beganAt)
	return isMutual && stayedRight
}

// trialEndsAt is when n may act, if it and an earlier resource suspect each other. Otherwise it is zero.
func (n *Node) trialEndsAt() (endsAt time.Time) {
	for other := range n.undoing.suspects {
		u := &other.undoing
		tookTurns := u.suspects[n] > 0 && u.suspected < u.acted && u.acted < n.undoing.suspected
		isActing := other.work != nil && other.work.phase != Check
		if tookTurns && !isActing && other.position < n.position && u.rival != n && !other.removed {
			endsAt = latest(endsAt, u.appliedAt.Add(trialTime))
		}
	}
	return endsAt
}

// concedesToItself concedes drift that two applies in a row have not touched, while nothing else was heard of.
func (m *Machine) concedesToItself(n *Node, changes []resource.Change) bool {
	u := &n.undoing
	if n.fresh || u.due || u.streak < 2 || !sameAim(u.aim, changes) || n.cut.forced {
		return false
	}
	if n.delay.wokenAt.After(u.appliedAt.Add(fileLag)) {
		return false
	}
	var mate *Node
	for _, culprit := range u.culprits {
		if culprit.beganAt.After(u.appliedAt) {
			return false
		}
		// Entries that are written together undo each other within one Apply.
		if other := culprit.node; overlap(n.traits().Path, other.traits().Path) && other.undoing.streak > 1 {
			mate = other
		}
	}
	if mate != nil {
		m.concedeTo(n, mate, changes)
	} else {
		m.concede(n, changes, "it is still different after each time that it is applied")
	}
	return true
}

func (m *Machine) concedeTo(n, rival *Node, changes []resource.Change) {
	reason := "it and " + rival.step.Unit.Declaration.Ref.String() + " undo each other, and the later one wins"
	if n.undoing.rival = rival; rival.undoing.rival == n {
		n.undoing.warned = reason // the other has said so
	}
	m.concede(n, changes, reason)
}

func (m *Machine) concede(n *Node, changes []resource.Change, reason string) {
	u := &n.undoing
	u.conceded, u.concession = changes, reason+"; it is applied once each run interval"
	u.examined = false
	if u.warned != reason {
		u.warned = reason
		m.emit(n, Event{Kind: LeftAlone, Reason: u.concession})
	}
}

// reviewRival follows a swap, which may have taken away what n conceded to.
func (m *Machine) reviewRival(n *Node, cause Cause) {
	if rival := n.undoing.rival; rival != nil && (rival.removed || rival.fresh && !rival.traits().Command || rival.step.Noop) {
		n.undoing = undoing{}
		m.markDirty(n, resource.Everything, cause)
	}
}
