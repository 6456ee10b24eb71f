package sched

import (
	"context"
	"time"

	"github.com/tautcm/taut/providers/resource"
)

// A Phase is one call to a resource. A node's work is a Check, an Apply and a Refresh, each if needed.
type Phase uint8

// The phases, in order.
const (
	Check Phase = iota
	Apply
	Refresh
	// Complete turns an outline into a unit that can be checked. It is work of its own, ahead of the others.
	Complete
)

// A Job is one phase for one node, or for a batch.
type Job struct {
	Phase   Phase
	Members []Member
	Scope   resource.Scope
	// Journalled asks that the records emitted so far be on disk before the phase begins.
	Journalled bool
	// RunsCommand asks the same, but the phase goes ahead if they cannot be written.
	RunsCommand bool
	// Interrupted is set by the owner if the phase broke off and may have made changes that it did not report.
	Interrupted bool

	issuedAt  time.Time
	cancelled bool
}

// IsCancelled reports whether an operator has cancelled the job. Only the machine's owner may ask.
func (j *Job) IsCancelled() bool { return j.cancelled }

// A Member is one node's part in a job.
type Member struct {
	Node *Node
	// Generation changes when a swap replaces the node's resource.
	Generation int
	Resource   resource.Resource
	// Planned is what an Apply is to make.
	Planned []resource.Change
	Traits  resource.Traits
	// Rerun has a command run whatever its guards say.
	Rerun bool
	// Complete is what the phase of that name calls.
	Complete func(context.Context) (resource.Unit, error)
	// Result is filled in by the owner, and so is Completion if that phase succeeds.
	Result     resource.Result
	Completion *Completion
}

// work is a node's state from its first phase to its last.
type work struct {
	job     *Job // of the phase under way
	phase   Phase
	ordered bool // in its turn, given by the cursor
	passive bool
	routine bool // a routine retry
	// superseded is set when a swap has replaced or removed the declaration being worked on.
	superseded bool
	revisionID string
	corrective bool
	noticed    time.Time
	notices    int // the refresh's count when the phase began
	intended   []*Node
	// These say why the Check was asked for; see delay and footing.
	stirred, excused, hurried, asked bool

	planned       []resource.Change
	began         tick
	act           *act
	cutBefore     Cut
	isPackageWork bool
	reportedSlow  bool
}

// begin starts work on a node, or on a batch of dirty ones.
func (m *Machine) begin(nodes []*Node, ordered bool) {
	job := &Job{Phase: Check, Scope: resource.Noticed}
	for _, n := range nodes {
		n.work = &work{ordered: ordered, passive: n.traits().Passive, routine: n.routineRetry(), noticed: n.noticed}
		n.work.revisionID, n.work.corrective = m.plan.RevisionID, !n.fresh
		n.work.began, n.reportedBlocked = m.tick(), false
		m.count(n.work, 1)
		if !n.dirty {
			n.fresh = false
			m.refreshOrEnd(n)
			continue
		}
		n.dirty, job.Scope = false, min(job.Scope, n.scope)
		n.work.stirred, n.work.excused, n.work.hurried = n.delay.stirred, n.delay.excused, n.delay.hurried
		n.delay.stirred, n.delay.excused, n.delay.hurried = false, false, false
		n.work.asked = n.footing.asked
		n.footing.asked, n.footing.parked = false, false
		job.Members = append(job.Members, Member{Node: n, Generation: n.generation, Resource: n.step.Unit.Resource})
		m.touch(n)
	}
	m.issue(job)
}

func (m *Machine) count(w *work, delta int) {
	m.running += delta
	if w.passive {
		m.runningPassive += delta
	}
	if w.routine {
		m.runningRoutine += delta
	}
	if w.ordered {
		m.cursor.running += delta
	}
}

func (m *Machine) issue(job *Job) {
	if len(job.Members) == 0 {
		return
	}
	job.issuedAt = m.now
	for _, member := range job.Members {
		n := member.Node
		n.work.job = job
		if at := n.slowAt(); !at.IsZero() {
			m.alarms.set(n, at)
		}
	}
	m.effects.Jobs = append(m.effects.Jobs, job)
}

// enlist adds n to a job that changes the machine.
func (m *Machine) enlist(job *Job, n *Node, planned []resource.Change) {
	n.work.phase, n.work.notices, n.work.planned = job.Phase, n.refresh.notices, planned
	m.intend(n)
	m.beginRun(n, job)
	m.beginAct(n)
	if n.traits().Lengthy && !n.work.isPackageWork {
		n.work.isPackageWork = true
		m.packageWork++
	}
	job.Journalled = job.Journalled || m.config.Live && len(n.work.intended) > 0
	job.Members = append(job.Members, Member{
		Node: n, Generation: n.generation, Resource: n.step.Unit.Resource,
		Planned: planned, Traits: n.traits(), Rerun: n.cut.forced && n.cut.Refresh == n.work.cutBefore.Refresh,
	})
}

// Finish takes back a job whose results have been filled in.
func (m *Machine) Finish(job *Job) {
	apply := &Job{Phase: Apply}
	for _, member := range job.Members {
		if job.cancelled {
			member.Result = resultOfCancel(job.Phase, member.Result)
		}
		switch n := member.Node; job.Phase {
		case Check:
			m.checked(n, member.Result, apply)
		case Apply:
			m.applied(n, member.Result, job.Interrupted)
		case Refresh:
			m.refreshed(n, member.Result, job.Interrupted)
		case Complete:
			m.completed(n, member)
		}
	}
	m.issue(apply)
}

func (m *Machine) end(n *Node) {
	m.count(n.work, -1)
	if n.work.isPackageWork {
		if m.packageWork--; m.packageWork == 0 {
			m.reviewWaits()
		}
	}
	n.work = nil
	if n.removed {
		m.retire(n)
		return
	}
	m.endTurn(n)
	if n.dirty || n.wantsRefresh() {
		m.applySchedule(n)
	}
	m.touch(n)
}
