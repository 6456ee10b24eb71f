// Package reload decides when to fetch and swap, as a pure state machine: it has no goroutines, no clock
// and no I/O. Its owner tells it what happened and when, calls Dispatch, and carries out the effects.
//
// The machine follows two things. What is deployed is compiled by a Current task, once edits have settled.
// Whenever that is not, or not yet, the revision in force, exports and facts still reach that revision
// through a Kept task. A compile of either kind that runs for much longer than usual gives way to the other,
// and has twice as long the next time. So neither a bad deploy nor a stream of exports can starve the other.
//
// Live facts reach the revision in force in the same way, once they are quiet: see facts.go.
//
// Its invariants are that one task runs at a time, that nothing which falls due is forgotten, and that it
// sets no alarm while all is well and nothing is due.
package reload

import "time"

const (
	// collectPace is the least time between two plans that other nodes cause.
	collectPace = time.Second
	// A deploy that looks unfinished is looked at each quickPoll, and each slowPoll once it is stale.
	quickPoll, slowPoll = 250 * time.Millisecond, 5 * time.Second
	// holdPatience is how long such a deploy may last before the node is stale.
	holdPatience = time.Minute
	// firstCompilePatience is how long a restarted daemon enforces nothing while its first compile runs.
	firstCompilePatience = 30 * time.Second
	// A failure is tried again after firstRetry, and any back-off doubles up to longestBackoff.
	firstRetry, longestBackoff = 5 * time.Second, 5 * time.Minute
	// stirPatience is the longest that activity beside the inputs puts off a compile.
	stirPatience = 10 * time.Second
	// leastAllowance is the least time that one compile may keep another kind waiting.
	leastAllowance = 5 * time.Second
	// trustAfter is how many compiles in a row are thrown away for a change that no watcher saw.
	trustAfter = 2
)

// Config is fixed for the life of a Machine.
type Config struct {
	// Settle is how long code and data must be quiet before they are compiled.
	Settle time.Duration
	// OnSignal leaves edits until a reload is asked for.
	OnSignal bool
	// CanRestore says that an earlier process left a revision.
	CanRestore bool
	// Reverted, if set, says that an operator chose that revision over what is deployed.
	Reverted error
	// TrialEnds is when the trial ends that an earlier process left, if it left one. That may be past.
	TrialEnds time.Time
}

// A Machine decides what to compile, and when.
type Machine struct {
	config  Config
	now     time.Time
	effects Effects

	// running is nil while no task is.
	running   *Task
	startedAt time.Time
	cancelled bool
	inForce   bool
	// canRestore is set while a stored revision is to be enforced if what is deployed cannot be.
	canRestore bool

	current currentDue
	// notBefore puts off the Current task that is due.
	notBefore time.Time
	// editedSince is when the edits began that have yet to settle.
	editedSince time.Time
	// compilingSince is when a Current task began that has yet to end but by giving way.
	compilingSince time.Time
	// allowance starts at twice the longestCompile that has succeeded.
	allowance, longestCompile time.Duration
	// currentFirst is set once a Kept task has been made to give way.
	currentFirst bool
	// hasYielded is set from when a Current task gives way until the Kept task has started.
	hasYielded bool
	// settingsAt is when a change to puppet.conf will have settled, or zero.
	settingsAt time.Time
	// These say which other tasks are due.
	lookDue, lookAtInputs, lookAtFacts, keptDue, keptFactsDue, restoreDue, revertDue bool
	// exportsDue is set from when a query's result has changed until a compile has taken that in.
	exportsDue bool
	// mendDue asks for a Current task because a change on the bus may have cured the last one's failure.
	mendDue bool
	// servesExports says that the running task began for the sake of either.
	servesExports bool
	pacedUntil    time.Time
	checkAllDue   time.Time
	// askers is set while somebody waits to hear how a reload went.
	askers bool
	// heldRefusal is their answer, while it waits for a Restore task.
	heldRefusal error
	trial       trial
	remote      remote
	facts       liveFacts

	trouble
	// mayMend is that of the plan in force.
	mayMend      bool
	retryAt      time.Time
	retryBackoff time.Duration
	unwitnessed  int
	loop         loop
	// appliedQuietly is set if AppliedQuietly has been called since the running task began.
	appliedQuietly bool
}

// currentDue is what the next Current task is for. The zero value means that none is due.
type currentDue struct {
	edit, anyway, asked, forced, facts bool
}

// New returns a machine whose first task is due.
func New(config Config) *Machine {
	m := &Machine{config: config, current: currentDue{anyway: true, facts: true}, allowance: leastAllowance}
	m.passedOver = config.Reverted
	m.canRestore, m.restoreDue = config.CanRestore, config.Reverted != nil
	m.trial.endsAt = config.TrialEnds
	return m
}

// Advance tells the time.
func (m *Machine) Advance(now time.Time) { m.now = now }

// Edited says that a watcher saw something happen to an input.
func (m *Machine) Edited() {
	if m.editedSince.IsZero() {
		m.editedSince = m.now
	}
	m.current.edit = true
	m.notBefore = m.now.Add(m.config.Settle)
}

// Stirred says that something came or went in a folder that a compile listed. That may be part of a deploy,
// or of something unrelated that never stops.
func (m *Machine) Stirred() {
	if m.editedSince.IsZero() || m.now.Sub(m.editedSince) < stirPatience {
		m.Edited()
	}
}

// SettingsEdited says that a watcher saw something happen to puppet.conf.
func (m *Machine) SettingsEdited() { m.settingsAt = m.now.Add(m.config.Settle) }

// FactsMayDiffer says that a first apply has changed the machine, and so perhaps its facts.
func (m *Machine) FactsMayDiffer() {
	m.current.anyway, m.current.facts = true, true
	m.keptDue, m.keptFactsDue = true, true
	if m.facts.moved { // an outage must be known of first
		m.lookDue, m.lookAtFacts = true, true
	}
}

// Ask says that an operator wants what is deployed compiled now. Effects.Answer tells how that went.
func (m *Machine) Ask(forced bool) {
	m.current.asked, m.current.anyway, m.current.facts = true, true, true
	m.current.forced = m.current.forced || forced
	m.notBefore, m.askers, m.heldRefusal = time.Time{}, true, nil
	m.facts.loop = factsLoop{}
	if !m.isTrying() {
		m.cancelCompile()
	}
}

// AskRevert says that an operator wants the revision before the one in force.
func (m *Machine) AskRevert() {
	m.revertDue = true
	m.cancelCompile()
}

func (m *Machine) cancelCompile() {
	if m.isCompiling() && !m.cancelled {
		m.cancelled, m.effects.Cancel = true, true
	}
}

func (m *Machine) isCompiling() bool {
	return m.running != nil && (m.running.Kind == Current || m.running.Kind == Kept || m.running.Kind == Try)
}

// RunIntervalPassed has facts gathered, the catalog compiled and then every resource checked.
func (m *Machine) RunIntervalPassed() {
	m.FactsMayDiffer()
	if m.checkAllDue.IsZero() {
		m.checkAllDue = m.now
	}
}

// ViewChanged says that other nodes' exports may have changed.
func (m *Machine) ViewChanged() { m.lookDue = true }

// Doubt has the inputs, the live facts and the bus looked at, since a watcher's word may still be on its way. The machine
// is Busy until it has acted on what is found.
func (m *Machine) Doubt() { m.lookDue, m.lookAtInputs, m.lookAtFacts = true, true, true }

// Dispatch decides what is to be done now.
func (m *Machine) Dispatch() Effects {
	if m.hasCome(m.retryAt) {
		m.retryAt = time.Time{}
		m.current.anyway, m.current.facts = true, true
		m.keptDue = m.keptDue || m.keptFailure != nil || m.mayMend
	}
	if m.hasCome(m.facts.lookAt) {
		m.lookDue, m.lookAtFacts = true, true
	}
	if m.hasCome(m.restoreDeadline()) {
		m.restoreDue = true
		m.cancelCompile()
	}
	if m.hasCome(m.keptDeadline()) && m.currentIsRipe() {
		m.currentFirst, m.allowance = true, 2*m.allowance
		m.cancelCompile()
	}
	if m.hasCome(m.settingsAt) || m.hasCome(m.trial.endsAt) {
		m.cancelCompile()
	}
	if m.running == nil {
		m.takeUpRemote()
		m.start(m.nextTask())
	}
	// The periodic check follows the compile that fell due with it, unless that has to wait or is slow.
	if !m.isCompiling() || m.hasCome(after(m.checkAllDue, holdPatience)) {
		m.effects.CheckAllDue, m.checkAllDue = m.checkAllDue, time.Time{}
	}
	effects := m.effects
	m.effects = Effects{}
	return effects
}

func (m *Machine) hasCome(moment time.Time) bool { return !moment.IsZero() && !moment.After(m.now) }

// after is zero if start is.
func after(start time.Time, wait time.Duration) time.Time {
	if start.IsZero() {
		return start
	}
	return start.Add(wait)
}

// keptDeadline is when a Kept task that is still running gives way to a deploy, which may be its cure.
func (m *Machine) keptDeadline() time.Time {
	if m.running == nil || m.running.Kind != Kept || m.cancelled || !m.current.edit {
		return time.Time{}
	}
	return m.startedAt.Add(m.allowance)
}

// restoreDeadline is when a first compile that is still running gives way to the revision on disk. After a
// trial, so do edits that have yet to settle.
func (m *Machine) restoreDeadline() time.Time {
	switch {
	case !m.canRestore || m.restoreDue:
		return time.Time{}
	case !m.trial.endedAt.IsZero():
		return m.trial.endedAt.Add(firstCompilePatience)
	case !m.isCompiling() || m.cancelled:
		return time.Time{}
	}
	return m.startedAt.Add(firstCompilePatience)
}

func (m *Machine) start(task *Task) {
	if task != nil {
		if task.Kind == Current || task.Kind == Kept {
			m.facts.beginCompile(task)
		}
		m.running, m.startedAt = task, m.now
		m.cancelled, m.appliedQuietly = false, false
		m.effects.Start = task
	}
}

func (m *Machine) nextTask() *Task {
	isPaced := m.pacedUntil.After(m.now)
	if !isPaced && (m.mendDue || m.exportsDue && !m.isBehind()) || m.facts.due && !m.isBehind() {
		m.current.anyway = true
	}
	switch {
	case m.hasCome(m.settingsAt):
		m.settingsAt = time.Time{}
		return &Task{Kind: Settings}
	case m.hasCome(m.trial.endsAt):
		return &Task{Kind: Return}
	case m.restoreDue:
		m.restoreDue, m.canRestore = false, false
		return &Task{Kind: Restore}
	case m.revertDue:
		m.revertDue = false
		m.current.forced = false // the later wish counts
		return &Task{Kind: Revert}
	case m.hasYielded:
		m.hasYielded = false
		return m.keptTask()
	case m.wishIsRipe():
		return m.tryTask()
	case (m.current.asked || m.currentFirst) && m.currentIsRipe():
		return m.currentTask()
	case m.lookDue:
		return m.lookTask()
	// Exports and facts go first, so that a deploy whose compile hangs again and again cannot starve them.
	case m.inForce && m.isBehind() && (m.exportsDue && !isPaced || m.facts.due):
		return m.keptTask()
	case m.currentIsRipe():
		return m.currentTask()
	case m.inForce && m.isBehind() && m.keptDue:
		return m.keptTask()
	}
	return nil
}

// isBehind reports whether what is deployed may differ from the revision in force.
func (m *Machine) isBehind() bool { return m.current.edit || m.inTrouble() }

func (m *Machine) currentIsRipe() bool {
	return m.current != currentDue{} && !m.ripensAt().After(m.now)
}

func (m *Machine) ripensAt() time.Time {
	if m.current.edit && !m.current.asked && m.loop.until.After(m.notBefore) {
		return m.loop.until
	}
	return m.notBefore
}

func (m *Machine) currentTask() *Task {
	due := m.current
	m.current, m.currentFirst, m.editedSince = currentDue{}, false, time.Time{}
	if m.compilingSince.IsZero() {
		m.compilingSince = m.now
	}
	m.servesExports = m.mendDue || m.exportsDue
	m.mendDue = false
	if due.asked {
		m.remote.dueAt = time.Time{} // this reload serves for that one too
	}
	return &Task{
		Kind:        Current,
		GatherFacts: due.facts,
		Anyway:      due.anyway || m.keptFailure != nil, // an edit that comes to nothing must still bring those exports
		Settled:     due.edit || due.asked,
		Asked:       due.asked,
		Forced:      due.forced,
		Frozen:      m.config.OnSignal && m.inForce && !due.asked,
		Trusting:    m.unwitnessed >= trustAfter,
		Allowance:   m.allowance,
	}
}

func (m *Machine) lookTask() *Task {
	task := &Task{Kind: Look, AtInputs: m.lookAtInputs, AtFacts: m.lookAtFacts}
	m.lookDue, m.lookAtInputs, m.lookAtFacts = false, false, false
	if task.AtFacts {
		m.facts.beginLook()
	}
	return task
}

func (m *Machine) keptTask() *Task {
	m.servesExports = m.exportsDue
	task := &Task{Kind: Kept, GatherFacts: m.keptFactsDue}
	m.keptDue, m.keptFactsDue = false, false
	return task
}

// NextAlarm is when Dispatch must be called even if nothing happens, or zero if it need not be.
func (m *Machine) NextAlarm() time.Time {
	alarms := []time.Time{
		m.retryAt,
		m.settingsAt,
		m.trial.endsAt,
		m.remote.dueAt,
		m.restoreDeadline(),
		m.keptDeadline(),
		after(m.checkAllDue, holdPatience),
		after(m.editedSince, holdPatience),
		after(m.compilingSince, leastAllowance),
	}
	alarms = append(alarms, m.factsAlarms()...)
	if m.current != (currentDue{}) {
		alarms = append(alarms, m.ripensAt())
	}
	if m.exportsDue || m.mendDue {
		alarms = append(alarms, m.pacedUntil)
	}
	if m.trial.wish != nil {
		alarms = append(alarms, m.trial.notBefore)
	}
	if m.hold != nil {
		alarms = append(alarms, m.hold.since.Add(holdPatience))
	}
	var next time.Time
	for _, alarm := range alarms {
		if alarm.After(m.now) && (next.IsZero() || alarm.Before(next)) {
			next = alarm
		}
	}
	return next
}
