// Package sched makes every decision of the engine, as a pure state machine: it has no goroutines, no
// clock and no I/O. Its owner tells it what happened and when, calls Dispatch, and carries out the effects.
package sched

import (
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

const (
	// upstreamPatience is how long a repair waits for work upstream, and a sweep for one resource.
	upstreamPatience = 2 * time.Second
	// A refresh waits for refreshQuiet after the last notification, and refreshPatience at most after the first.
	refreshQuiet    = 200 * time.Millisecond
	refreshPatience = 2 * time.Second
	// Each blocked system call holds a thread, so only this many passive resources are at work at once.
	// First applies get half, which leaves room for repairs.
	passiveLimit = 64
)

// A Plan is a catalog made ready to run.
type Plan struct {
	DAG *graph.DAG
	// Steps has an entry for each vertex.
	Steps []Step
	// Provisional marks a plan that is only watched or may lack collected resources. The journal does not
	// forget the resources that it leaves out.
	Provisional bool
	// RevisionID names the deploy that the plan is from, on every event.
	RevisionID string
	// Revision differs from the last plan's if the plan is of a new revision, or was asked for. Late values
	// are then computed again, and the commands upstream of what has changed get another turn.
	Revision int
}

// A Step is how one vertex is to be treated.
type Step struct {
	// Unit is nil for a container.
	Unit *resource.Unit
	// Fingerprint changes when the unit must be replaced.
	Fingerprint string
	Noop        bool
	// Excluded by tags: never run, and no refresh passes through it.
	Excluded bool
	// Revised marks, in a daemon's first plan, what a revision added or changed while no daemon ran.
	Revised bool
	// Withheld is the reason, if any, to hold back the unit and its dependents.
	Withheld string
}

// A Record is what must outlive the process for one resource.
type Record struct {
	// Owed is set while a refresh is owed, or a change that would owe one is being made.
	Owed bool `json:"owed,omitempty"`
	// Ran is the boot and fingerprint under which a once-a-boot command last succeeded.
	Ran string `json:"ran,omitempty"`
	// RefreshFailure is the error of a refresh command that ran and failed.
	RefreshFailure string `json:"refresh_failure,omitempty"`
	// Applied is when a resource that has a schedule was last applied.
	Applied time.Time `json:"applied,omitzero"`
	// Cut is set while a command runs, and after a stop or a crash has cut a run short.
	Cut Cut `json:"cut,omitzero"`
}

// Effects are what the owner must do, records first.
type Effects struct {
	// Records replace those of the same identity; a zero Record deletes.
	Records map[string]Record
	Jobs    []*Job
	Events  []Event
	// Retired nodes have left the catalog and will get no more jobs.
	Retired []*Node
}

// Config is fixed for the life of a Machine.
type Config struct {
	// Live is true for the daemon. Otherwise each resource is applied once, as Puppet would.
	Live bool
	// Boot identifies this boot of the host.
	Boot string
	// Records are those that an earlier process left.
	Records map[string]Record
	Grace   Grace
}

// A Machine schedules the resources of one plan after another.
type Machine struct {
	config  Config
	now     time.Time
	effects Effects

	plan     *Plan
	vertices []vertex
	nodes    map[string]*Node
	batches  map[string][]*Node // the Batchers of each group, in order

	ordered       []*Node // those that keep order, in order
	someAreQueued bool

	candidates []*Node // may be able to start
	overflow   []*Node // could start but for passiveLimit
	alarms     alarms
	cursor     cursor
	sweep      sweep
	blockers   map[int32]*Node // remembers blocker() until a stuck signal changes

	running, runningPassive, runningRoutine int

	ticks         tick
	walks         int     // numbers the walks of the graph
	round         int     // the latest
	awaitingRound []*Node // revised, and the commands upstream have not been given their turn yet
	// openActs are under way. endedActs are the latest that changed something, in the order of their ends.
	openActs, endedActs []*act

	packageWork       int     // Lengthy resources that are being applied
	someWaitForOthers bool    // for that, a hold or a pause to end
	pausedPaths       []*Node // remembers pausedWithPaths() until the pauses or the plan change
	realPaths         map[string]string

	hold     string
	spared   Spared
	pauses   Pauses
	stopping bool
}

// Pauses returns why a resource is paused, or "".
type Pauses func(index *graph.Index, declaration *graph.Resource) string

// Spared reports whether a hold lets a resource go ahead.
type Spared func(resource.Traits) bool

// New returns a machine with nothing to do.
func New(config Config) *Machine {
	return &Machine{config: config, nodes: map[string]*Node{}, plan: &Plan{DAG: &graph.DAG{}}}
}

// Advance moves time on. Call it before each round of inputs.
func (m *Machine) Advance(now time.Time) {
	m.now = now
	for n := m.alarms.popDue(now); n != nil; n = m.alarms.popDue(now) {
		m.ring(n)
	}
}

// Dispatch starts whatever can start, and returns the effects since the last call.
func (m *Machine) Dispatch() Effects {
	// Starting or skipping one thing can free another.
	for again := !m.stopping; again; {
		m.startRound()
		m.advanceQueue()
		m.startRepairs()
		m.advanceCursor()
		m.advanceSweep()
		again = len(m.candidates) > 0
	}
	effects := m.effects
	m.effects = Effects{}
	return effects
}

// NextAlarm is when Advance must be called if nothing happens sooner, or zero.
func (m *Machine) NextAlarm() time.Time {
	next := m.alarms.next()
	for _, deadline := range []time.Time{m.cursor.giveUpAt, m.sweep.giveUpAt} {
		if deadline.After(m.now) {
			next = earliest(next, deadline)
		}
	}
	return next
}

// earliest takes a zero time to mean never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Settled reports whether all that can be done for now has been done.
func (m *Machine) Settled() bool {
	if m.running > m.runningRoutine || m.sweep.active {
		return false
	}
	for n := range m.each {
		if !m.isAtRest(n) {
			return false
		}
	}
	return true
}

// isAtRest reports whether n has nothing to do, or cannot do it for now.
func (m *Machine) isAtRest(n *Node) bool {
	if n.own&unsettled == 0 || n.own&stuck != 0 {
		return true
	}
	return m.upstream(n, stuck) && !n.wantsRepair() && n.work == nil
}

// Applied reports whether every resource has had its first apply, and the refreshes that followed, or
// cannot have it for now. Unlike Settled, it does not wait for repairs.
func (m *Machine) Applied() bool {
	for n := range m.each {
		if n.wantsTurn() || n.work != nil && n.work.ordered {
			return m.Settled()
		}
	}
	return true
}

func (m *Machine) emit(n *Node, event Event) {
	event.Declaration, event.Cause = n.step.Unit.Declaration, n.cause
	event.RevisionID = m.plan.RevisionID
	if n.work != nil {
		event.RevisionID, event.Corrective = n.work.revisionID, n.work.corrective
	}
	m.effects.Events = append(m.effects.Events, event)
}

func (m *Machine) record(identity string, record Record) {
	if m.effects.Records == nil {
		m.effects.Records = map[string]Record{}
	}
	m.effects.Records[identity] = record
}

// save emits a node's record if it has changed. A one-off apply leaves the daemon's part as it found it.
func (m *Machine) save(n *Node) {
	record := n.saved
	record.Applied = n.applied
	if m.config.Live {
		record.Owed, record.Ran, record.RefreshFailure = n.refresh.owed || n.refresh.intents > 0, n.ran, n.refresh.lastingFailure()
		record.Cut = n.cut.Cut
	}
	if record != n.saved && !n.removed {
		n.saved = record
		m.record(n.identity, record)
	}
}
