package reload

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// A world is a pretend node. Code, exports and facts are counters, and tasks read them as real ones would.
type world struct {
	t       *testing.T
	where   string
	random  *rand.Rand
	machine *Machine
	now     time.Time

	code, exports, facts int
	broken, locked       bool
	// address is a live fact, and gathered is the value that the compiler has. changedAt is when it last changed.
	address, gathered int
	changedAt         time.Time
	// looked is the changedAt of the value that the last Look saw.
	looked time.Time
	// differsSince is when it began to differ from the one in force, and isOutage whether it should come back.
	differsSince time.Time
	isOutage     bool
	editedAt     time.Time

	// compiled is the code that the last Current task read.
	compiled int
	// compiledFacts are the facts that it read, which the compiler keeps even if it failed.
	compiledFacts int
	inForce       *catalog
	// reverted is the code that was deployed when an operator reverted, or -1.
	reverted int
	task     *pretendTask

	unanswered, unchecked, settingsUnread bool
	// askedFor is the code that was deployed when a reload was last asked for.
	askedFor int

	// trialEnds is zero unless a trial is under way. Its code is in force while trialInForce is set.
	trialEnds                 time.Time
	trialInForce, awaitsTrial bool
	owesRemote                bool
}

type catalog struct{ code, exports, facts, address int }

type pretendTask struct {
	Task
	read              catalog
	address           int
	broken            bool
	startedAt, endsAt time.Time
	cancelled         bool
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s: %s\n%+v", w.where, fmt.Sprintf(format, args...), *w.machine)
}

func (w *world) dispatch() {
	effects := w.machine.Dispatch()
	if effects.Cancel {
		w.task.cancelled, w.task.endsAt = true, w.now
	}
	if effects.Answer {
		if !w.unanswered || effects.Refusal == nil && w.inForce.code < w.askedFor {
			w.fail("a wrong answer, with %+v in force", w.inForce)
		}
		w.unanswered = false
	}
	if effects.TrialAnswer {
		if !w.awaitsTrial || effects.TrialRefusal == nil && !w.trialInForce {
			w.fail("a wrong answer about a trial")
		}
		w.awaitsTrial = false
	}
	w.unchecked = w.unchecked && effects.CheckAllDue.IsZero()
	if effects.Start == nil {
		return
	}
	task := *effects.Start
	switch {
	case w.task != nil:
		w.fail("two tasks at once")
	case task.Kind == Kept && w.inForce == nil:
		w.fail("there is no revision to compile")
	case task.Kind == Current && task.Settled && !task.Asked && w.now.Sub(w.editedAt) < settle:
		w.fail("edits have not settled")
	case task.RenewFacts && !task.Settled && !task.GatherFacts && w.isRestless():
		w.fail("facts have not been quiet")
	case task.Kind == Try && !w.awaitsTrial:
		w.fail("nobody wants a trial")
	case task.Kind == Return && w.trialEnds.IsZero():
		w.fail("there is no trial to end")
	}
	if task.Kind == Current && task.Asked {
		w.owesRemote = false
	}
	duration := time.Duration(w.random.IntN(1500)) * time.Millisecond
	if w.random.IntN(40) == 0 {
		duration *= 10
	}
	if task.GatherFacts || task.RenewFacts || task.CheckFacts {
		w.gathered = w.address
	}
	if task.AtFacts && !w.machine.facts.renew { // otherwise an earlier Look has decided
		w.looked = w.changedAt
	}
	w.task = &pretendTask{Task: task, address: w.address, read: catalog{w.code, w.exports, w.facts, w.gathered}, broken: w.broken, startedAt: w.now, endsAt: w.now.Add(duration)}
	if !task.GatherFacts && w.inForce != nil {
		w.task.read.facts = max(w.inForce.facts, w.compiledFacts)
	}
}

// isRestless reports whether the address that the machine knows of is too new to be compiled.
func (w *world) isRestless() bool {
	return w.now.Sub(w.looked) < factsQuiet && w.now.Sub(w.differsSince) < factsPatience
}

func (w *world) changeAddress(isOutage bool) {
	if w.inForce != nil && w.inForce.address == w.address {
		w.differsSince = w.now
	}
	w.address++
	w.changedAt, w.isOutage = w.now, isOutage
	w.machine.FactsStirred()
}

func (w *world) outcomeOfLook(task *pretendTask) Outcome {
	differ := w.inForce != nil && w.inForce.exports != w.exports
	outcome := Outcome{Edited: task.AtInputs && w.code != w.compiled, ViewMoved: differ, ExportsDiffer: differ}
	if task.AtFacts && w.inForce != nil && w.inForce.address != task.address {
		outcome.FactsDigest = fmt.Sprint(task.address)
		if w.isOutage {
			outcome.Outage = errLocked
		}
	}
	return outcome
}

func (w *world) outcomeOf(task *pretendTask) Outcome {
	switch {
	case task.Kind == Return:
		w.trialEnds = time.Time{}
		return Outcome{CanRestore: true}
	case task.cancelled && w.random.IntN(4) > 0:
		return Outcome{Result: Cancelled}
	case task.Kind == Look:
		return w.outcomeOfLook(task)
	case task.Kind == Settings:
		w.settingsUnread = false
		return Outcome{}
	case task.Kind == Try:
		return w.outcomeOfTry(task)
	case task.Kind == Restore:
		w.inForce, w.trialInForce = &catalog{0, task.read.exports, task.read.facts, task.read.address}, false
		if w.random.IntN(2) == 0 {
			w.inForce.exports, w.inForce.address = 0, -1 // as it was last compiled
			return Outcome{SwappedAt: w.now, HasOldFacts: true}
		}
	case task.Kind == Revert && (w.inForce == nil || w.trialInForce):
		return Outcome{Result: Failed, Err: errBroken}
	case task.Kind == Revert:
		w.reverted = max(w.reverted, w.inForce.code)
		w.inForce = &catalog{0, task.read.exports, task.read.facts, task.read.address}
		return Outcome{Err: errBroken, SwappedAt: w.now}
	case task.Kind == Kept:
		w.inForce.exports, w.inForce.facts, w.inForce.address = task.read.exports, task.read.facts, task.read.address
	default:
		return w.outcomeOfCurrent(task)
	}
	return Outcome{SwappedAt: w.now}
}

// outcomeOfTry has the trial's code follow the same counter as the node's own.
func (w *world) outcomeOfTry(task *pretendTask) Outcome {
	switch {
	case task.broken:
		return Outcome{Result: Failed, Err: errBroken}
	case w.locked && !task.Forced:
		return Outcome{Result: Held, Err: errLocked}
	case w.inForce != nil && w.inForce.exports != w.exports && w.now.Sub(task.startedAt) > task.Allowance:
		return Outcome{Result: Yielded}
	case task.read.code != w.code:
		return Outcome{Result: Overtaken, Witnessed: true}
	}
	w.inForce, w.compiled, w.reverted = &task.read, task.read.code, -1
	w.trialInForce, w.trialEnds = true, w.now.Add(task.Wish.Length)
	return Outcome{SwappedAt: w.now}
}

func (w *world) outcomeOfCurrent(task *pretendTask) Outcome {
	changed := task.read.code != w.compiled
	switch {
	case changed && task.Frozen:
		return Outcome{Result: AwaitsSignal, Err: errBroken}
	case !changed && !task.Anyway:
		return Outcome{Result: Unchanged}
	case w.inForce != nil && w.inForce.exports != w.exports && w.now.Sub(task.startedAt) > task.Allowance:
		return Outcome{Result: Yielded}
	case changed && w.locked && !task.Forced:
		return Outcome{Result: Held, Err: errLocked}
	case task.read.code != w.code, changed && !task.Settled && w.compiled >= 0:
		return Outcome{Result: Overtaken, Witnessed: true}
	}
	w.compiled, w.compiledFacts = task.read.code, task.read.facts
	switch {
	case task.broken:
		return Outcome{Result: Failed, Err: errBroken}
	case task.read.code == w.reverted && !task.Forced:
		return Outcome{Result: PassedOver, Err: errBroken}
	}
	w.inForce, w.reverted = &task.read, -1
	w.trialInForce = !w.trialEnds.IsZero()
	return Outcome{SwappedAt: w.now}
}

// pass lets time go by. The machine is called only when a task ends or its own alarm rings.
func (w *world) pass(d time.Duration) {
	end := w.now.Add(d)
	for steps := 0; ; steps++ {
		next := w.machine.NextAlarm()
		taskEnds := w.task != nil && (next.IsZero() || !w.task.endsAt.After(next))
		if taskEnds {
			next = w.task.endsAt
		}
		if next.IsZero() || next.After(end) {
			break
		}
		if steps > 10_000 {
			w.fail("it spins")
		}
		w.now = next
		w.machine.Advance(next)
		if task := w.task; taskEnds {
			w.task = nil
			outcome := w.outcomeOf(task)
			outcome.HasNewFactReads = !outcome.SwappedAt.IsZero()
			w.machine.Finish(outcome)
		}
		w.dispatch()
	}
	w.now = end
	w.machine.Advance(end)
}

func (w *world) disturb() {
	switch w.random.IntN(23) {
	case 0, 1, 2:
		w.code++
		w.broken, w.editedAt = w.random.IntN(4) == 0, w.now
		w.machine.Edited()
	case 3:
		w.locked = !w.locked
	case 4, 5, 6:
		w.exports++
		w.machine.ViewChanged()
	case 7:
		w.unanswered, w.askedFor = true, w.code
		w.machine.Ask(w.random.IntN(3) == 0)
	case 8:
		w.facts++
		w.unchecked = true
		w.machine.RunIntervalPassed()
	case 9:
		w.machine.AskRevert()
	case 10:
		w.machine.Doubt()
	case 11:
		w.settingsUnread = true
		w.machine.SettingsEdited()
	case 12, 13:
		wish := Wish{Environment: "branch", Length: time.Duration(1+w.random.IntN(20)) * time.Second}
		if err := w.machine.AskTrial(wish); (err != nil) != w.awaitsTrial {
			w.fail("asking for a trial gave %v", err)
		}
		w.awaitsTrial = true
	case 14:
		w.awaitsTrial = false
		w.machine.WithdrawTrial()
	case 15:
		w.unanswered, w.askedFor = true, w.code
		w.machine.AskReturn(false)
	case 16:
		limit := time.Duration(1+w.random.IntN(20)) * time.Second
		w.owesRemote = true
		w.machine.AskRemotely(limit/2, limit)
	case 17, 18, 19:
		w.changeAddress(w.random.IntN(5) == 0)
	case 20, 21:
		w.machine.FactsStirred() // by something that was not read
	default:
		w.editedAt = w.now
		w.machine.Edited() // of something that was not read
	}
	w.dispatch()
}

// checkAtRest holds once everything that fell due has had time.
func (w *world) checkAtRest() {
	standing := w.machine.Standing()
	isCurrent := w.inForce != nil && w.inForce.code == w.code
	mayBeBehind := w.broken || w.locked || w.reverted == w.code || w.machine.config.OnSignal
	switch {
	case w.unanswered || w.unchecked:
		w.fail("a reload is unanswered (%v), or the periodic check was lost (%v)", w.unanswered, w.unchecked)
	case w.awaitsTrial || w.trialInForce || !w.trialEnds.IsZero():
		w.fail("a trial is unanswered (%v), or has not ended", w.awaitsTrial)
	case w.owesRemote:
		w.fail("a reload that came over the bus was lost")
	case w.settingsUnread:
		w.fail("puppet.conf was not read")
	case w.inForce != nil && w.inForce.exports != w.exports:
		w.fail("exports are behind: %+v", w.inForce)
	case w.inForce != nil && w.inForce.facts != w.facts:
		w.fail("facts are behind: %+v", w.inForce)
	case w.inForce != nil && w.inForce.address != w.address:
		w.fail("the address is behind: %+v", w.inForce)
	case !isCurrent && !mayBeBehind:
		w.fail("code %d is not in force: %+v", w.code, w.inForce)
	case isCurrent == (standing.Stale != nil) && w.reverted < 0:
		w.fail("code %d is deployed and %+v is in force, yet stale is %v", w.code, w.inForce, standing.Stale)
	case isCurrent && w.reverted < 0 && (standing.Busy || !w.machine.NextAlarm().IsZero()):
		w.fail("it is not idle")
	}
}

func TestRandomHistories(t *testing.T) {
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := &world{t: t, random: random, now: time.Unix(1e9, 0), code: 1, compiled: -1, reverted: -1, broken: seed%5 == 0}
		w.machine = New(Config{Settle: settle, OnSignal: seed%4 == 0, CanRestore: seed%3 == 0})
		w.machine.Advance(w.now)
		w.dispatch()
		for round := range 4 {
			w.where = fmt.Sprintf("seed %d, round %d", seed, round)
			for range random.IntN(15) {
				w.disturb()
				w.pass(time.Duration(random.IntN(900)) * time.Millisecond)
				if random.IntN(10) == 0 {
					w.pass(time.Duration(random.IntN(15)) * time.Second)
				}
			}
			w.pass(outagePatience + 5*holdPatience)
			w.checkAtRest()
		}
	}
}
