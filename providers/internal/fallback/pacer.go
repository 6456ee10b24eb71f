package fallback

import (
	"sync"
	"time"

	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

const (
	// freeChecks may follow each other at once. Up to briskChecks they are briskGap apart, which is short
	// enough for a script's every step to draw out the grace, and lasts for as long as a grace can.
	freeChecks  = 5
	briskChecks = 20
	briskGap    = time.Second
	// slowGap is between any further checks. One check is forgotten in that time.
	slowGap = watchers.PollInterval
)

// A pacer keeps something that changes all the time, such as a busy tree or a chain of Docker's, from
// keeping Ruby running. It counts the checks that found nothing new, and holds wakes back ever longer.
// No wake is lost: those that are held back become one.
type pacer struct {
	mutex   sync.Mutex
	deliver func()
	// fruitless is the count as of lastCheck.
	fruitless int
	lastCheck time.Time
	// forgottenAt is when the count last went down with time.
	forgottenAt time.Time
	hasDrifted  bool
	// held is set while a wake is held back.
	held *time.Timer
}

func (p *pacer) start(deliver func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.deliver = deliver
}

func (p *pacer) stop() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.deliver = nil
	p.dropHeld()
}

func (p *pacer) wake() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.deliver == nil || p.held != nil {
		return
	}
	wait := p.gap() - time.Since(p.lastCheck)
	if wait <= 0 {
		p.deliver()
		return
	}
	p.held = time.AfterFunc(wait, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.releaseHeld()
	})
}

func (p *pacer) gap() time.Duration {
	switch {
	case p.fruitless < freeChecks:
		return 0
	case p.fruitless < briskChecks:
		return briskGap
	}
	return slowGap
}

func (p *pacer) isSlow() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.gap() == slowGap && time.Since(p.lastCheck) < slowGap
}

// beginCheck passes on a wake that is held back, whoever asked for the check. The engine must hear of it,
// so that it does not take a grace to have been quiet.
func (p *pacer) beginCheck() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.hasDrifted {
		p.releaseHeld()
	}
	p.dropHeld()
	p.lastCheck = time.Now()
}

func (p *pacer) endCheck(scope resource.Scope, hasDrifted bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	isNews := hasDrifted && !p.hasDrifted
	p.hasDrifted = hasDrifted
	switch {
	case isNews:
		p.reset()
	case scope == resource.Noticed:
		if forgotten := int(time.Since(p.forgottenAt) / slowGap); forgotten > 0 {
			p.fruitless = max(p.fruitless-forgotten, 0)
			p.forgottenAt = time.Now()
		}
		p.fruitless = min(p.fruitless+1, briskChecks)
	}
}

// applied follows a repair. The engine bounds how many of those there are.
func (p *pacer) applied() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.hasDrifted = false
	p.reset()
}

// forgive forgets the checks so far, for a resource that taut's own change to another is about to wake.
func (p *pacer) forgive() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.reset()
}

func (p *pacer) reset() {
	p.fruitless, p.forgottenAt = 0, time.Now()
	p.releaseHeld()
}

func (p *pacer) releaseHeld() {
	if p.held != nil {
		p.dropHeld()
		p.deliver()
	}
}

func (p *pacer) dropHeld() {
	if p.held != nil {
		p.held.Stop()
		p.held = nil
	}
}
