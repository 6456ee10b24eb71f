package reload

import "time"

// Finish takes back the task that was running.
func (m *Machine) Finish(outcome Outcome) {
	task := *m.running
	m.running = nil
	if !outcome.SwappedAt.IsZero() {
		m.inForce, m.mayMend = true, outcome.MayMend
		m.canRestore = m.canRestore && task.Kind == Kept
	}
	if outcome.Result == Done && (task.Kind == Current || task.Kind == Kept) {
		m.longestCompile = max(m.longestCompile, m.now.Sub(m.startedAt))
	}
	m.lookAgainAfter(outcome)
	switch task.Kind {
	case Current:
		m.finishCurrent(task, outcome)
	case Kept:
		m.finishKept(task, outcome)
	case Restore:
		// The revision on disk has the exports of its time.
		m.lookDue = true
		m.facts.due = m.facts.due || outcome.HasOldFacts
		if m.heldRefusal != nil {
			m.answer(m.heldRefusal)
		}
	case Try:
		m.finishTry(task, outcome)
	case Return:
		m.finishReturn(outcome)
	case Revert:
		if outcome.Result == Done {
			m.trouble = trouble{passedOver: outcome.Err, failure: m.failure, hold: m.hold}
			m.lookDue = true
			m.scheduleRetry(m.failure != nil || m.mayMend)
		}
	case Look:
		m.finishLook(outcome)
		if task.AtFacts {
			m.finishLookAtFacts(outcome)
		}
	case Settings:
		if outcome.Result == Held && m.settingsAt.IsZero() {
			m.settingsAt = m.now.Add(quickPoll)
		}
	}
}

func (m *Machine) finishLook(outcome Outcome) {
	if outcome.Edited && !m.current.edit {
		m.Edited()
	}
	m.exportsDue = m.exportsDue || outcome.ExportsDiffer
	// A compile that failed may not have asked all its questions, so any change may mend it.
	m.mendDue = m.mendDue || outcome.ViewMoved && m.failure != nil
}

func (m *Machine) finishCurrent(task Task, outcome Outcome) {
	// One who asked while this task ran is owed the next, and at once.
	wasAsked, askedAgain := task.Asked, m.current.asked
	if outcome.Result != Held && outcome.Result != Cancelled {
		m.hold = nil
	}
	if outcome.Result != Yielded {
		m.compilingSince = time.Time{}
	}
	switch outcome.Result {
	case Yielded:
		m.oweAgain(task)
		m.current.anyway = true
		m.noteYielded()
		return
	case Cancelled:
		m.oweAgain(task)
		return
	case Overtaken:
		if m.unwitnessed++; outcome.Witnessed {
			m.unwitnessed = 0
		}
		m.oweAgain(task)
		m.current.anyway = true
		m.Edited()
		return
	case Held:
		m.noteHold(outcome)
		if !askedAgain {
			m.pollLater()
		}
		// A reload that has been refused for good must not carry off the next deploy.
		task.Asked = task.Asked && !outcome.Lasting
		m.oweAgain(task)
	case Unchanged:
		m.awaitsSignal, m.loop = nil, loop{}
	case AwaitsSignal:
		m.awaitsSignal = outcome.Err
	case PassedOver:
		m.passedOver, m.failure, m.awaitsSignal = outcome.Err, nil, nil
	case Failed:
		m.failure, m.awaitsSignal = outcome.Err, nil
		m.pace(m.now)
		m.scheduleRetry(true)
	case Done:
		m.noteDeployInForce(outcome)
		m.pace(outcome.SwappedAt)
		if task.Settled && !task.Asked {
			m.loop.noteReload(m.now, outcome.Changes && !m.appliedQuietly)
		}
	}
	if task.Settled && (outcome.Result == Failed || outcome.Result == PassedOver) {
		// The edit may have been to facts.
		m.keptDue, m.keptFactsDue = m.keptDue || m.inForce, m.keptFactsDue || task.GatherFacts
	}
	if outcome.Result != Held {
		m.allowance = max(leastAllowance, 2*m.longestCompile)
	}
	m.unwitnessed = 0
	m.restoreDue = m.canRestore
	switch {
	case !wasAsked || !m.askers || askedAgain:
	case m.restoreDue && outcome.Err != nil:
		m.heldRefusal = outcome.Err // whoever asked may look at once at what is in force instead
	default:
		m.answer(outcome.Err)
	}
}

func (m *Machine) answer(refusal error) {
	m.askers, m.heldRefusal = false, nil
	m.effects.Answer, m.effects.Refusal = true, refusal
}

// noteDeployInForce follows a compile of what is deployed that has been put in force.
func (m *Machine) noteDeployInForce(outcome Outcome) {
	m.trouble = trouble{}
	m.exportsDue = false
	m.noteFactsTaken(outcome.Changes)
	m.keptDue, m.keptFactsDue = m.current.facts, m.current.facts
	m.scheduleRetry(outcome.MayMend)
}

func (m *Machine) noteYielded() {
	m.exportsDue, m.hasYielded, m.allowance = true, true, 2*m.allowance
}

// oweAgain makes a Current task that came to nothing due again.
func (m *Machine) oweAgain(task Task) {
	due := &m.current
	due.edit = due.edit || task.Settled
	due.anyway = due.anyway || task.Anyway
	due.asked = due.asked || task.Asked
	due.forced = due.forced || task.Forced
	due.facts = due.facts || task.GatherFacts
}

func (m *Machine) noteHold(outcome Outcome) {
	since := m.now
	if m.hold != nil {
		since = m.hold.since
	}
	m.hold = &hold{reason: outcome.Err, since: since, alarming: outcome.Alarming, lasting: outcome.Lasting}
}

func (m *Machine) pollLater() {
	poll := quickPoll
	if m.now.Sub(m.hold.since) >= holdPatience {
		poll = slowPoll
	}
	// An edit that came meanwhile still has to settle.
	if next := m.now.Add(poll); !m.current.edit || next.After(m.notBefore) {
		m.notBefore = next
	}
	m.current.edit = true
}

func (m *Machine) finishKept(task Task, outcome Outcome) {
	switch outcome.Result {
	case Cancelled:
		m.keptDue, m.keptFactsDue = true, m.keptFactsDue || task.GatherFacts
		return
	case Done:
		m.keptFailure = nil
		m.pace(outcome.SwappedAt)
		m.scheduleRetry(m.failure != nil || outcome.MayMend)
	default:
		m.keptFailure = outcome.Err
		m.pace(m.now)
		m.scheduleRetry(true)
	}
	m.exportsDue = false
	m.noteFactsTaken(outcome.Changes)
}

func (m *Machine) pace(from time.Time) {
	if m.servesExports {
		m.pacedUntil = from.Add(collectPace)
	}
}

// scheduleRetry follows a compile, in case what is wrong with it passes by itself.
func (m *Machine) scheduleRetry(needed bool) {
	switch {
	case !needed:
		m.retryAt, m.retryBackoff = time.Time{}, 0
	case m.retryAt.IsZero():
		m.retryBackoff = min(max(2*m.retryBackoff, firstRetry), longestBackoff)
		m.retryAt = m.now.Add(m.retryBackoff)
	}
}
