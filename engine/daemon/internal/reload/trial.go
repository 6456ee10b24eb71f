package reload

import (
	"errors"
	"time"
)

// A trial has another environment stand for what is deployed, for a time. It begins with a Try task, which
// changes nothing unless it succeeds. It ends with a Return task, after which the node's own environment is
// compiled as after a restart: if that comes to nothing, its last revision is restored.

// mostTries is how often a Try is overtaken by edits before it is refused. The last one is Trusting.
const mostTries = trustAfter + 1

var (
	errOtherWish     = errors.New("another trial is being started")
	errCalledOff     = errors.New("the trial was ended before it had begun")
	errKeepsChanging = errors.New("its code, data or facts keep changing")
)

// A Wish is an operator's request for a trial.
type Wish struct {
	Environment string
	Length      time.Duration
	// Forced passes over a deploy that looks unfinished.
	Forced bool
}

// trial is the machine's state for trials.
type trial struct {
	// endsAt is zero unless a trial is under way. endedAt is when the last one ended.
	endsAt, endedAt time.Time
	// wish is nil unless somebody waits for one to begin.
	wish      *Wish
	overtaken int
	notBefore time.Time
}

// AskTrial says that an operator wants a trial, in place of any that is under way. Unless it returns an error,
// Effects.TrialAnswer tells how that went.
func (m *Machine) AskTrial(wish Wish) error {
	if m.trial.wish != nil {
		return errOtherWish
	}
	m.trial.wish, m.trial.overtaken, m.trial.notBefore = &wish, 0, time.Time{}
	m.cancelCompile()
	return nil
}

// WithdrawTrial says that the operator has stopped waiting, so the trial must not begin. No answer follows.
func (m *Machine) WithdrawTrial() {
	m.trial.wish = nil
	if m.isTrying() {
		m.cancelCompile()
	}
}

// AskReturn is Ask, for an operator who first wants any trial ended.
func (m *Machine) AskReturn(forced bool) {
	if m.trial.wish != nil {
		m.answerWish(errCalledOff)
	}
	if !m.trial.endsAt.IsZero() {
		m.trial.endsAt = m.now
	}
	m.cancelCompile()
	m.Ask(forced)
}

func (m *Machine) isTrying() bool { return m.running != nil && m.running.Kind == Try }

func (m *Machine) wishIsRipe() bool { return m.trial.wish != nil && !m.trial.notBefore.After(m.now) }

func (m *Machine) answerWish(refusal error) {
	m.trial.wish = nil
	m.effects.TrialAnswer, m.effects.TrialRefusal = true, refusal
}

func (m *Machine) tryTask() *Task {
	return &Task{
		Kind:        Try,
		Wish:        m.trial.wish,
		GatherFacts: true,
		Anyway:      true,
		Settled:     true,
		Asked:       true,
		Forced:      m.trial.wish.Forced,
		Trusting:    m.trial.overtaken >= trustAfter,
		Allowance:   m.allowance,
	}
}

func (m *Machine) finishTry(task Task, outcome Outcome) {
	if outcome.Result == Done {
		m.noteDeployInForce(outcome)
		m.loop, m.restoreDue = loop{}, false
		m.trial.endsAt = outcome.SwappedAt.Add(task.Wish.Length)
	} else {
		m.Doubt() // the inputs in force were not watched meanwhile
	}
	if outcome.Result == Yielded {
		m.noteYielded()
	}
	if task.Wish != m.trial.wish {
		if outcome.Result == Done {
			m.trial.endsAt = m.now // it was called off too late
		}
		return
	}
	switch outcome.Result {
	case Cancelled, Yielded: // the wish stands
	case Overtaken:
		m.trial.overtaken++
		m.trial.notBefore = m.now.Add(m.config.Settle)
		if m.trial.overtaken >= mostTries {
			m.answerWish(errKeepsChanging)
		}
	default:
		m.answerWish(outcome.Err)
	}
}

func (m *Machine) finishReturn(outcome Outcome) {
	m.trial.endsAt, m.trial.endedAt = time.Time{}, m.now
	m.trouble, m.loop = trouble{}, loop{}
	m.canRestore, m.restoreDue = outcome.CanRestore, false
	m.scheduleRetry(false)
	if m.heldRefusal != nil {
		m.answer(m.heldRefusal) // the Restore task that it waited for will not come
	}
	// What was deployed here during the trial counts as an edit, so `--reload signal` still leaves it.
	m.current.edit, m.current.anyway, m.current.facts = true, true, true
	m.currentFirst = true
}
