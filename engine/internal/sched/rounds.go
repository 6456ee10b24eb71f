package sched

import (
	"slices"

	"github.com/tautcm/taut/providers/resource"
)

// A round gives commands another turn, as a run of Puppet would: first those upstream of what a revision
// has added or changed, then those downstream of any that ran. No command gets two turns in one round.
// Rounds are numbered from 1.
type rounds struct {
	// revised is set from when a revision adds or changes the node until that has been applied.
	revised bool
	// latest is the last round in which a command got a turn.
	latest int
	// passesOn is the round in which those downstream get theirs, if this command now runs.
	passesOn int
	// afterWork is the cause of a turn that begins when the work under way ends.
	afterWork Cause
}

// noteRevised has a round start for a node that a revision has added or changed.
func (m *Machine) noteRevised(n *Node) {
	n.rounds.revised = true
	m.awaitingRound = append(m.awaitingRound, n)
}

// startRound serves the revised nodes that can be applied. Nothing is run for the sake of one that is paused.
func (m *Machine) startRound() {
	var ready []*Node
	m.awaitingRound = slices.DeleteFunc(m.awaitingRound, func(n *Node) bool {
		isWanted := n.rounds.revised && !n.removed && !n.step.Noop && !n.step.Excluded
		if isWanted && (n.paused != "" || n.closed || n.step.Withheld != "") {
			return false
		}
		if isWanted {
			ready = append(ready, n)
		}
		return true
	})
	if len(ready) == 0 {
		return
	}
	m.round++
	for _, n := range ready {
		n.rounds.passesOn = m.round
	}
	m.walk(ready, edgesIn, func(up *Node) { m.giveTurn(up, m.round, Cause{Kind: Reloaded}) })
	m.checkMounts(ready...)
}

// resumeRound finishes what an earlier process may have begun: a command with no guard that has yet to run
// is followed by those downstream of it.
func (m *Machine) resumeRound() {
	m.round++
	for n := range m.each {
		if n.due {
			n.rounds.passesOn = m.round
		}
	}
}

// askGuardsAgain starts a round for the retry of a first apply. Commands with no guard have had their turn.
func (m *Machine) askGuardsAgain(n *Node, cause Cause) {
	isByHand := cause.Kind == RetriedByHand
	if !n.fresh || !n.failed() || n.paused != "" || !isByHand && (cause.Kind != Retried || !n.rounds.revised) {
		return
	}
	m.round++
	n.rounds.latest = m.round
	m.walk([]*Node{n}, edgesIn, func(up *Node) {
		if !up.traits().Once && !up.fresh && up.trouble == nil && (isByHand || up.undoing.concession == "") {
			m.giveTurn(up, m.round, cause)
		}
	})
}

// passTurnOn follows a phase in which n changed something.
func (m *Machine) passTurnOn(n *Node) {
	round := n.rounds.passesOn
	if round == 0 || !n.traits().Command || n.work.superseded {
		return
	}
	cause := Cause{Kind: UpstreamChanged, Upstream: n.step.Unit.Declaration.Ref}
	m.walk([]*Node{n}, edgesOut, func(down *Node) { m.giveTurn(down, round, cause) })
}

func (m *Machine) giveTurn(n *Node, round int, cause Cause) {
	if !n.traits().Command || n.rounds.latest >= round || n.step.Excluded {
		return
	}
	n.rounds.latest = round
	if n.work != nil {
		n.rounds.afterWork = cause
		return
	}
	m.beginTurn(n, cause)
}

func (m *Machine) beginTurn(n *Node, cause Cause) {
	n.rounds.passesOn, n.rounds.afterWork = n.rounds.latest, Cause{}
	if !n.fresh {
		n.fresh, n.cause = true, cause
	}
	if n.traits().Once {
		n.due, n.ran = true, "" // so that the turn outlasts a restart
	}
	if n.trouble != nil {
		n.trouble.allowAttempt(false)
	}
	m.markDirty(n, resource.Everything, cause)
}

// endTurn follows the end of a node's work.
func (m *Machine) endTurn(n *Node) {
	switch {
	case n.rounds.afterWork != Cause{}:
		m.beginTurn(n, n.rounds.afterWork)
	case !n.fresh && !n.refresh.owed:
		n.rounds.passesOn, n.rounds.revised = 0, false
	}
}
