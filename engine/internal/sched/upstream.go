package sched

import (
	"slices"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// footing is a node's part in the look that a repair takes upstream, as a run of Puppet would have.
type footing struct {
	// asked is set on a mount from when a repair downstream wants to know of it until its Check begins.
	asked bool
	// isAmiss is set while the node's drift is of the resource itself, and more than its owner or mode.
	isAmiss bool
	// lacks is set while its drift includes something missing.
	lacks bool

	// parked is set while the node's repair is due, and waits for something upstream.
	parked bool
	// The repair starts a service that was stopped cleanly, or one that may need files which are missing.
	// It waits for those until patientUntil.
	wasStopped   bool
	patientUntil time.Time
}

// setDrift records what differs and has not been repaired.
func (n *Node) setDrift(changes []resource.Change) {
	n.drift = changes
	if n.fight != nil {
		n.fight.holdsBack = false
	}
	n.footing.lacks = hasKind(changes, resource.Missing)
	n.footing.isAmiss = slices.ContainsFunc(changes, func(change resource.Change) bool {
		return change.Subject == "" && (change.Kind == resource.Missing || change.Kind == resource.Differs)
	})
}

// isUnsound reports whether nothing may be created or run downstream of n, since that might land in the
// wrong place. A directory that has failed is passed over, like any failure; a mount is not.
func (n *Node) isUnsound() bool {
	switch {
	case n.step.Noop || n.dormant():
		return false
	case n.traits().Mount:
		isUnknown := n.footing.asked || n.work != nil && n.work.asked || n.fresh && n.paused == ""
		neverLasts := len(n.undoing.conceded) > 0 && n.undoing.rival == nil
		return isUnknown || n.footing.isAmiss || n.failed() || neverLasts
	}
	return n.traits().Directory && n.footing.isAmiss && !n.fresh && !n.failed()
}

// staysUnsound reports whether that will last, through a pause or a long grace.
func (n *Node) staysUnsound() bool {
	isPending := n.paused == "" && (n.delay.holdsUp || n.footing.parked || n.fresh || n.trouble != nil)
	return n.isUnsound() && !isPending
}

// footingSignals says what n's state means for the repairs downstream that look upstream.
func (n *Node) footingSignals() (s signals) {
	if n.isUnsound() {
		s |= unsound
	}
	if n.footing.lacks && n.delay.holdsUp && n.paused == "" && !n.dormant() {
		s |= lacking
	}
	if n.traits().Command && n.work != nil {
		s |= commanding
	}
	if n.traits().Command && n.enforced() && !n.dormant() && (n.fresh || n.refresh.owed) {
		s |= commandDue
	}
	return s
}

// createsOrRuns reports whether a repair does more than put right a file that is there.
func createsOrRuns(n *Node, changes []resource.Change) bool {
	return !n.traits().Passive || !allAre(changes, resource.Wrong)
}

// mustLookUpstream decides whether a repair that is due has to wait for what is upstream, and arranges
// for it to be checked again if so.
func (m *Machine) mustLookUpstream(n *Node, changes []resource.Change) bool {
	if n.fresh || !createsOrRuns(n, changes) && !n.traits().OnMount {
		return false
	}
	f := &n.footing
	f.wasStopped = hasKind(changes, resource.Stopped)
	if !n.upstreamChecked && !m.awaitsCommand(n) {
		n.upstreamChecked, f.patientUntil = true, time.Time{}
		if m.checkUpstream(n, n.traits().ChecksUpstream) {
			m.markDirty(n, resource.Noticed, n.cause)
			return true
		}
	}
	if n.traits().ChecksUpstream && f.patientUntil.IsZero() {
		f.patientUntil = m.now.Add(upstreamPatience)
	}
	f.parked = m.awaited(n) != 0
	return f.parked
}

// awaited returns the signal that keeps a repair parked, if any does.
func (m *Machine) awaited(n *Node) signals {
	switch {
	case m.upstream(n, unsound):
		return unsound
	case m.awaitsCommand(n) && m.upstream(n, commanding):
		return commanding
	case m.awaitsCommand(n):
		return commandDue
	case m.upstream(n, lacking) && n.footing.patientUntil.After(m.now):
		return lacking
	}
	return 0
}

// awaitsCommand reports whether n is a service that a command upstream may have stopped for its own ends.
// The wait goes on between one command and the next.
func (m *Machine) awaitsCommand(n *Node) bool {
	return n.footing.wasStopped && (m.upstream(n, commanding) || m.upstream(n, commandDue) && !m.upstream(n, stuck))
}

func (m *Machine) unpark(n *Node) {
	if n.footing.parked && !n.removed && m.awaited(n) == 0 {
		n.footing.parked = false
		m.markDirty(n, resource.Noticed, n.cause)
	}
}

// checkUpstream has the mounts and directories upstream of n checked, and if asked all that is passive.
// It reports whether there are any.
func (m *Machine) checkUpstream(n *Node, passiveToo bool) bool {
	found := false
	m.walk([]*Node{n}, edgesIn, func(up *Node) {
		found = m.checkAsFooting(up, passiveToo) || found
	})
	return found
}

// checkMounts is the look upstream of work that takes its turn in manifest order, or is tried again.
func (m *Machine) checkMounts(below ...*Node) {
	m.walk(below, edgesIn, func(up *Node) {
		if up.traits().Mount {
			m.checkAsFooting(up, false)
		}
	})
}

func (m *Machine) checkAsFooting(n *Node, passiveToo bool) bool {
	scope := resource.Everything
	switch traits := n.traits(); {
	case n.fresh || n.dormant():
		return false
	case traits.Mount:
		n.footing.asked = true
	case traits.Passive && passiveToo:
	case traits.Directory:
		scope = resource.Noticed // it may be a large tree
	default:
		return false
	}
	m.markDirty(n, scope, Cause{Kind: Drifted})
	return true
}

// coverDependents spares those that lie in what n has just made a grace of their own.
func coverDependents(n *Node, dependents []*Node) {
	if !n.footing.isAmiss || !n.footing.lacks && !n.traits().Mount {
		return
	}
	for _, dependent := range dependents {
		inner := dependent.traits().Path
		if n.traits().Mount || within(inner, n.traits().Path) || inner == "" && n.traits().Directory {
			dependent.delay.excused = true
		}
	}
}

func edgesIn(v *graph.Vertex) []graph.Edge  { return v.In }
func edgesOut(v *graph.Vertex) []graph.Edge { return v.Out }

// walk visits once each node that the edges lead to from any of the given ones, at any distance. visit
// must not walk.
func (m *Machine) walk(from []*Node, edges func(*graph.Vertex) []graph.Edge, visit func(*Node)) {
	m.walks++
	var pending []int32
	for _, n := range from {
		pending = append(pending, n.position)
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, edge := range edges(&m.plan.DAG.Vertices[pending[0]]) {
			v := &m.vertices[edge.Vertex]
			if v.walked == m.walks {
				continue
			}
			v.walked, pending = m.walks, append(pending, edge.Vertex)
			if v.node != nil {
				visit(v.node)
			}
		}
	}
}
