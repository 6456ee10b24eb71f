package sched

import (
	"errors"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

var (
	errCancelled        = errors.New("it was cancelled by hand")
	errCommandCancelled = errors.New("it was cancelled by hand; taut retry runs it again")
)

// Retry ends the back-off of the nodes that are chosen, owes again any refresh of theirs that failed,
// and has them checked. It returns how many were in trouble.
func (m *Machine) Retry(chosen Selector) int {
	troubled := 0
	cause := Cause{Kind: RetriedByHand}
	for _, n := range m.choose(chosen) {
		if n.trouble != nil || n.refresh.failure != "" || n.fight.isOn() || n.late.failure != nil || n.cut.fault != nil {
			troubled++
		}
		n.fight = nil
		m.retryCut(n)
		if n.refresh.failure != "" {
			m.owe(n, cause, false)
		}
		m.lookAgain(n, cause)
	}
	return troubled
}

// Check has the chosen nodes checked, and repaired with no grace or back-off. Unlike Retry, it repeats no
// command that is a fault. It returns them with their subscribers, and a condition that holds once all
// those have come to rest.
func (m *Machine) Check(chosen Selector) (affected []graph.Ref, atRest func() bool) {
	var awaited []*Node
	for _, n := range m.choose(chosen) {
		if n.fight.isOn() {
			n.fight.repairAt = m.now
		}
		m.lookAgain(n, Cause{Kind: CheckedByHand})
		n.delay.hurried = n.dirty && !n.dormant()
		awaited = append(awaited, n)
		awaited = append(awaited, m.reachOf(n.position).subscribers...)
	}
	awaited = distinct(awaited)
	for _, n := range awaited {
		affected = append(affected, n.step.Unit.Declaration.Ref)
	}
	return affected, func() bool {
		// In this order nothing that is at rest can be disturbed by what follows it.
		for len(awaited) > 0 && (awaited[0].removed || m.isAtRest(awaited[0])) {
			awaited = awaited[1:]
		}
		return len(awaited) == 0
	}
}

func (m *Machine) lookAgain(n *Node, cause Cause) {
	if n.late.failure != nil {
		n.askToCompute(cause)
	}
	n.undoing.allowOnce()
	n.evictions = min(n.evictions, mostEvictions-1)
	if n.trouble != nil {
		m.retry(n, cause)
	} else {
		m.markDirty(n, resource.Everything, cause)
	}
}

// Cancel returns the jobs that are under way for the chosen nodes. The owner ends their contexts, and
// whatever that cuts short is then a failure. A batch is cancelled whole.
func (m *Machine) Cancel(chosen Selector) (jobs []*Job, work []Work) {
	for _, n := range m.atWork() {
		job := n.work.job
		if slices.Contains(jobs, job) || !chosen(m.plan.DAG.Index, n.step.Unit.Declaration) {
			continue
		}
		job.cancelled = true
		jobs = append(jobs, job)
		for i := range job.Members { // no copies, since the job's goroutine is filling in their results
			work = append(work, job.Members[i].Node.workUnderWay())
		}
	}
	return jobs, work
}

// resultOfCancel fails a phase that was cancelled, unless it had made its change all the same. Like a
// command that ran and failed, it is not tried again in a hurry.
func resultOfCancel(phase Phase, result resource.Result) resource.Result {
	onlyLooks := phase == Check || phase == Complete
	if onlyLooks || result.Err != nil {
		result.Err = &resource.CommandError{Err: errCancelled}
	}
	return result
}

// failCancelledCommand makes a fault that only an operator ends: what has just been stopped by hand must
// not start again by itself, and its guard may take half a run for a whole one.
func (m *Machine) failCancelledCommand(n *Node) {
	n.cut = cutState{Cut: Cut{Count: 1, Cancelled: true}, fault: errCommandCancelled}
	n.fresh, n.trouble, n.upstreamChecked = false, nil, false
	m.payRefresh(n) // the run that follows a retry makes up for it
	m.emit(n, Event{Kind: Failed, Err: errCommandCancelled})
	m.end(n)
}

func (m *Machine) choose(chosen Selector) []*Node {
	var nodes []*Node
	for n := range m.each {
		if chosen(m.plan.DAG.Index, n.step.Unit.Declaration) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
