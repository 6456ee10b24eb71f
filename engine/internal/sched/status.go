package sched

import (
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// A Selector chooses resources.
type Selector func(index *graph.Index, declaration *graph.Resource) bool

// State is where a resource stands.
type State string

// The states of a resource.
const (
	StateInSync     State = "in_sync"
	StateConverging State = "converging"
	StateDrifted    State = "drifted" // under noop, or during a long wait
	StateWaiting    State = "waiting" // for someone else's work
	StateBlocked    State = "blocked"
	StateFailed     State = "failed"
	StateFighting   State = "fighting"
	StatePaused     State = "paused"
	StateSkipped    State = "skipped" // by tags or schedule
)

// Standing is where one resource stands, and why.
type Standing struct {
	Declaration *graph.Resource
	State       State
	Reason      string
	// RetryAt is when the resource is next tried or its schedule opens, if that is known.
	RetryAt time.Time
	// Drift is what differs and has not been repaired.
	Drift       []resource.Change
	RefreshOwed bool
	AtWork      bool
	// Fault is set if the resource is not as declared and will not be without a change or a back-off.
	Fault bool
	// Stuck is set if what comes after the resource has to wait until something changes or a back-off ends.
	Stuck bool
	// NeedsWatch is set if the resource has a state that can drift, and Watchable if it can watch anything.
	NeedsWatch, Watchable bool
}

// Standings yields every resource, in the order of application.
func (m *Machine) Standings(yield func(*Node, Standing) bool) {
	awaited := map[int32]*Node{}
	for n := range m.each {
		standing := Standing{Declaration: n.step.Unit.Declaration, Drift: n.drift, RefreshOwed: n.refresh.owed, AtWork: n.work != nil}
		standing.State, standing.Reason, standing.RetryAt = m.describe(n, awaited)
		isBlockedByFault := standing.State == StateBlocked && !m.waitsForPause(n)
		standing.Fault = standing.State == StateFailed || isBlockedByFault || n.losingFight()
		standing.Stuck = n.own&stuck != 0
		standing.NeedsWatch, standing.Watchable = n.needsWatch(), n.isWatcher()
		if !yield(n, standing) {
			return
		}
	}
}

func (m *Machine) describe(n *Node, awaited map[int32]*Node) (state State, reason string, retryAt time.Time) {
	pending := n.own&unsettled != 0
	switch {
	case n.step.Excluded:
		return StateSkipped, "left out by tags", retryAt
	case n.closed:
		return StateSkipped, "outside its schedule", n.opensAt
	case n.step.Withheld != "":
		return StateBlocked, n.step.Withheld, retryAt
	case n.paused != "":
		return StatePaused, n.paused, retryAt
	case n.late.failure != nil:
		return StateFailed, n.late.failure.Error(), n.late.retryAt
	case n.failed():
		return StateFailed, n.trouble.err.Error(), n.trouble.retryAt
	case n.refresh.failure != "" && !n.step.Noop:
		return StateFailed, "its refresh failed: " + n.refresh.failure, retryAt
	case n.cut.fault != nil:
		return StateFailed, n.cut.fault.Error(), retryAt
	case n.trouble != nil && n.trouble.busy != "":
		return StateWaiting, n.trouble.busy, n.trouble.retryAt
	case n.fight.isOn():
		return StateFighting, "something else keeps changing it", n.fight.repairAt
	case n.footing.parked && m.awaited(n) != 0:
		state, reason = m.describeParked(n)
		return state, reason, retryAt
	case n.isQueued():
		state, reason = describeQueued(n)
		return state, reason, retryAt
	case pending && n.work == nil && m.hold != "" && m.holds(n):
		return StateWaiting, m.hold, retryAt
	case len(n.delay.waiting) > 0 && n.delay.holdsUp:
		return StateConverging, n.delay.reason, n.delay.checkAt
	case len(n.delay.waiting) > 0 && (n.work == nil || n.work.phase == Check) && !n.wantsRefresh():
		return StateDrifted, n.delay.reason, n.delay.checkAt
	case pending && n.idle() && !n.wantsRepair() && m.upstream(n, stuck):
		return StateBlocked, m.blockedBy(n), retryAt
	case pending && n.work == nil && m.upstream(n, unsettled):
		return StateConverging, "waits for " + m.source(n, unsettled, awaited).step.Unit.Declaration.Ref.String(), retryAt
	case pending:
		return StateConverging, m.describeWork(n), retryAt
	case len(n.drift) > 0:
		return StateDrifted, "noop", retryAt
	}
	return StateInSync, n.undoing.concession, retryAt
}

func (m *Machine) describeParked(n *Node) (State, string) {
	awaited := m.source(n, m.awaited(n), map[int32]*Node{})
	reason := "waits for " + awaited.step.Unit.Declaration.Ref.String()
	switch {
	case awaited.own&stuck != 0 && !awaited.staysUnsound() || awaited.fresh && m.upstream(awaited, stuck):
		return StateBlocked, m.blockedBy(n)
	case awaited.own&stuck != 0:
		return StateDrifted, reason
	}
	return StateConverging, reason
}

// waitsForPause reports whether what blocks n is paused, as a hotfix is when the daemon restarts.
func (m *Machine) waitsForPause(n *Node) bool {
	return n.step.Withheld == "" && m.upstream(n, stuck) && m.blocker(n).paused != ""
}

func (m *Machine) blockedBy(n *Node) string {
	blocker := m.blocker(n)
	condition := "has failed"
	switch {
	case blocker.step.Withheld != "":
		condition = "is held back"
	case blocker.paused != "":
		condition = "is paused"
	case !blocker.failed() && blocker.losingFight():
		condition = "is being fought over"
	case blocker.staysUnsound():
		condition = "has drifted"
	}
	return "waits for " + blocker.step.Unit.Declaration.Ref.String() + ", which " + condition
}

// Plan returns the plan in force.
func (m *Machine) Plan() *Plan { return m.plan }

// Held returns the reason for the hold in force, or "".
func (m *Machine) Held() string { return m.hold }

// Progress counts the resources that have had their first apply or will not get one, and all of them.
func (m *Machine) Progress() (done, total int) {
	for n := range m.each {
		total++
		if !n.wantsTurn() || m.vertices[n.position].carried&stuck != 0 {
			done++
		}
	}
	return done, total
}
