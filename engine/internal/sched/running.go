package sched

import (
	"fmt"
	"slices"
	"time"

	"github.com/tautcm/taut/graph"
)

const (
	// LongWork is how long a phase may run before the status names it.
	LongWork = 5 * time.Second
	// slowNotice is the same for the log.
	slowNotice = 30 * time.Second
)

// Work is a phase that is under way.
type Work struct {
	// Declaration may have left the catalog meanwhile.
	Declaration *graph.Resource
	Phase       Phase
	Since       time.Time
}

// Doing says what a resource does in the phase.
func (p Phase) Doing() string {
	return [...]string{Check: "checking", Apply: "applying", Refresh: "refreshing", Complete: "computing its values"}[p]
}

// Running counts the resources that are at work.
func (m *Machine) Running() int { return m.running }

// Work lists what is under way, in the order of application.
func (m *Machine) Work() []Work {
	var list []Work
	for _, n := range m.atWork() {
		list = append(list, n.workUnderWay())
	}
	return list
}

func (n *Node) workUnderWay() Work {
	return Work{n.step.Unit.Declaration, n.work.job.Phase, n.work.job.issuedAt}
}

// atWork includes the nodes that have left the catalog.
func (m *Machine) atWork() []*Node {
	if m.running == 0 {
		return nil
	}
	var nodes []*Node
	for _, n := range m.nodes {
		if n.work != nil {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, byPosition)
	return nodes
}

// describeWork is empty unless n has been at work for long.
func (m *Machine) describeWork(n *Node) string {
	if n.work == nil || m.now.Sub(n.work.job.issuedAt) <= LongWork {
		return ""
	}
	return fmt.Sprintf("%s for %v", n.work.job.Phase.Doing(), m.now.Sub(n.work.job.issuedAt).Truncate(time.Second))
}

// slowAt is when the phase under way is to be reported as slow, or zero. Passive resources are too many
// and too quick to be worth an alarm each.
func (n *Node) slowAt() time.Time {
	if n.work == nil || n.work.job == nil || n.work.passive || n.work.reportedSlow {
		return time.Time{}
	}
	return n.work.job.issuedAt.Add(slowNotice)
}

func (m *Machine) reportSlow(n *Node) {
	n.work.reportedSlow = true
	m.emit(n, Event{Kind: Slow, Reason: fmt.Sprintf("still %s after %v", n.work.job.Phase.Doing(), slowNotice)})
}
