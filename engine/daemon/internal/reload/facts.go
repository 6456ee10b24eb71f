package reload

import (
	"errors"
	"time"
)

// A watcher says only that something has happened to the machine. A Look then finds out whether a fact that
// the catalog rests on has changed, and it is that fact which must be quiet. So a host whose containers never
// stop coming and going is not recompiled for them, and is not kept from a new address by them either.
const (
	// factsQuiet is how long changed facts must keep their new values, and factsPatience the longest wait for that.
	factsQuiet, factsPatience = 10 * time.Second, time.Minute
	// Looks at facts are quickLook apart while a change is expected to be quiet soon, and otherwise slowLook.
	quickLook, slowLook = time.Second, 10 * time.Second
	// outagePatience is how long the catalog stays as it is for an address that should come back.
	outagePatience = 5 * time.Minute

	// After loopAfter reloads in a row that facts caused and that changed the catalog, the next waits firstFactsBackoff.
	firstFactsBackoff = 20 * time.Second
	// After fruitlessAfter that changed nothing, the next waits fruitlessBackoff. That is no fault.
	fruitlessAfter, fruitlessBackoff = 3, 30 * time.Second
	// factsLoopQuiet is how long after a back-off the next such reload must come to count as unrelated.
	factsLoopQuiet = factsPatience + 30*time.Second
)

var (
	errFactsLoop = errors.New("facts that the catalog is compiled from keep changing, so reloads back off")
	// ErrFactsSettle is why a compile is deferred while facts are not yet quiet. Most such waits come to nothing.
	ErrFactsSettle = errors.New("a fact has changed, and is compiled once it has been quiet for 10s")
)

// liveFacts is what the machine knows of the facts that have watchers.
type liveFacts struct {
	// stirredAt is when a watcher last saw something, or zero if a Look has begun since.
	stirredAt time.Time
	// lookCovers is the stirredAt that the running Look took over.
	lookCovers time.Time
	// lookAt is when the next Look is due, or zero, and lookedAt is when the last one ended that a watcher caused.
	lookAt, lookedAt time.Time
	// moved is set if a watcher has seen anything since facts were gathered.
	moved bool
	// change is nil unless the last Look found one that is still to be acted on.
	change *factChange
	// renew is set until a compile has been told to gather facts for such a change, and due until it
	// has reached the revision in force.
	renew, due bool
	// owesGathering is set if one was put off because of an outage.
	owesGathering bool
	loop          factsLoop
}

// A factChange is a difference between the machine and the facts that were compiled.
type factChange struct {
	digest string
	// since is when the facts began to differ, and steadySince when they took the values that they have now.
	since, steadySince time.Time
	outage             error
}

// A factsLoop counts the reloads in a row that facts have caused.
type factsLoop struct {
	changing, fruitless int
	backoff             time.Duration
	// until is the earliest time for the next.
	until time.Time
	// hasDelayed is set once the back-off has kept a change waiting.
	hasDelayed bool
}

// FactsStirred says that a watcher saw something happen to addresses, routes, the host name, mounts or the time zone.
func (m *Machine) FactsStirred() {
	m.facts.stirredAt, m.facts.moved = m.now, true
	m.lookAtFactsSoon()
}

func (m *Machine) lookAtFactsSoon() {
	pace := slowLook
	if m.facts.expectsQuiet() && !m.facts.loop.until.After(m.now) {
		pace = quickLook
	}
	m.facts.lookBy(latest(m.now.Add(quickLook), m.facts.lookedAt.Add(pace)))
}

// expectsQuiet reports whether a change is waiting that is worth following closely. One that has gone on for
// long is not, and neither is one after another that came to nothing.
func (f *liveFacts) expectsQuiet() bool {
	return f.change != nil && !f.hasOutage() && !f.change.isRestless() && f.loop.fruitless == 0
}

func (c *factChange) isRestless() bool { return c.steadySince.Sub(c.since) > factsQuiet }

func (f *liveFacts) lookBy(moment time.Time) {
	if f.lookAt.IsZero() || moment.Before(f.lookAt) {
		f.lookAt = moment
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (f *liveFacts) beginLook() {
	f.lookCovers = f.stirredAt
	f.stirredAt, f.lookAt = time.Time{}, time.Time{}
}

func (f *liveFacts) hasOutage() bool { return f.change != nil && f.change.outage != nil }

func (m *Machine) finishLookAtFacts(outcome Outcome) {
	m.noteFactChange(outcome)
	if m.facts.owesGathering && !m.facts.hasOutage() {
		m.facts.owesGathering = false
		m.FactsMayDiffer()
	}
}

func (m *Machine) noteFactChange(outcome Outcome) {
	f := &m.facts
	if !f.lookCovers.IsZero() {
		f.lookedAt = m.now
	}
	if outcome.FactsDigest == "" || f.due {
		f.change = nil
		return
	}
	if f.change == nil || (f.change.outage == nil) != (outcome.Outage == nil) {
		f.change = &factChange{since: m.now}
	}
	change := f.change
	change.outage = outcome.Outage
	if change.digest != outcome.FactsDigest {
		change.digest, change.steadySince = outcome.FactsDigest, f.lookCovers
		if f.lookCovers.IsZero() { // the watcher's word is still on its way
			change.steadySince = m.now
		}
	}
	switch ripensAt := change.ripensAt(); {
	case ripensAt.After(m.now):
		f.lookBy(ripensAt)
	case f.loop.until.After(m.now):
		f.loop.hasDelayed = f.loop.backoff > 0
		f.lookBy(f.loop.until)
	default:
		f.change, f.renew, f.due = nil, true, m.inForce
		m.current.anyway = true
	}
}

func (c *factChange) ripensAt() time.Time {
	if c.outage != nil {
		return c.since.Add(outagePatience)
	}
	quietAt, patienceEnds := c.steadySince.Add(factsQuiet), c.since.Add(factsPatience)
	if patienceEnds.Before(quietAt) {
		return patienceEnds
	}
	return quietAt
}

// beginCompile says whether the task is to renew the facts. An edit has them checked, unless that would cut
// short a wait for quiet. During an outage, only an operator can have facts gathered.
func (f *liveFacts) beginCompile(task *Task) {
	if task.GatherFacts && !task.Asked && f.hasOutage() {
		task.GatherFacts, f.owesGathering = false, true
	}
	task.RenewFacts, f.renew = f.renew, false
	if task.RenewFacts || task.GatherFacts {
		f.moved = false
		return
	}
	task.CheckFacts = task.Settled && f.change == nil
}

// lookAgainAfter follows a task, which may have read other facts than the last, or newer ones.
func (m *Machine) lookAgainAfter(outcome Outcome) {
	hasCompiled := !outcome.SwappedAt.IsZero() || outcome.Result == Failed
	switch {
	case hasCompiled && m.facts.change != nil:
		m.facts.lookBy(m.now)
	case outcome.HasNewFactReads:
		m.lookAtFactsSoon()
	}
}

// noteFactsTaken follows a compile for the revision in force.
func (m *Machine) noteFactsTaken(changes bool) {
	if m.facts.due {
		m.facts.due = false
		m.facts.loop.noteReload(m.now, changes)
	}
}

func (l *factsLoop) noteReload(now time.Time, changes bool) {
	if now.After(l.endsAt()) {
		*l = factsLoop{}
	}
	if !changes {
		*l = factsLoop{fruitless: l.fruitless + 1, until: now}
		if l.fruitless >= fruitlessAfter {
			l.until = now.Add(fruitlessBackoff)
		}
		return
	}
	l.changing++
	l.fruitless = 0
	if l.changing >= loopAfter {
		l.backoff = min(max(2*l.backoff, firstFactsBackoff), longestBackoff)
	}
	l.until = now.Add(l.backoff)
}

func (l *factsLoop) endsAt() time.Time { return l.until.Add(factsLoopQuiet) }

// factsAlarms are for the next Look, and for the times at which the Standing changes by itself.
func (m *Machine) factsAlarms() []time.Time {
	alarms := []time.Time{m.facts.lookAt}
	if m.facts.loop.hasDelayed {
		alarms = append(alarms, m.facts.loop.endsAt())
	}
	return alarms
}

// describeFacts adds to a standing. Nobody should wait for facts that back off, or that are never quiet.
func (m *Machine) describeFacts(standing *Standing) {
	f := &m.facts
	if f.loop.hasDelayed && f.loop.endsAt().After(m.now) {
		standing.Faults = append(standing.Faults, errFactsLoop)
	}
	standing.Reloading = standing.Reloading || f.due
	switch change := f.change; {
	case change == nil:
	case change.outage != nil:
		standing.Stale = append(standing.Stale, change.outage)
	case !f.loop.until.After(change.ripensAt()) && !change.isRestless():
		standing.Reloading = true
		if standing.Deferred == nil {
			standing.Deferred = ErrFactsSettle
		}
	}
}
