// Package gate carries out what package admit decides. It tells that machine of pauses, of other programs'
// locks and of the time, and keeps the engine and the pause file in step with its verdict.
package gate

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/admit"
	"github.com/tautcm/taut/engine/daemon/internal/report"
	"github.com/tautcm/taut/providers"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// Config says where a gate keeps its pauses and finds others' locks.
type Config struct {
	Vardir string
	// PuppetRunLock and PuppetDisableLock are heeded besides the usual places of those locks.
	PuppetRunLock, PuppetDisableLock string
	Files                            *watchers.Files
	Reporter                         *report.Reporter
	Log                              *zap.Logger
}

// A Gate stands between the engine and each change. Its methods may be called from any goroutine.
type Gate struct {
	config Config
	saved  []api.Pause
	engine *engine.Engine
	others *providers.OthersWatch
	// verdict is read without mu, so that no change waits while pauses are being saved.
	verdict       atomic.Pointer[admit.Verdict]
	pausesChanged chan struct{}

	mu      sync.Mutex
	machine admit.Machine
	alarm   *time.Timer
	closed  bool
}

// Open reads the pauses that an earlier process left. The vardir must be locked.
func Open(config Config) (*Gate, error) {
	saved, err := loadPauses(config.Vardir, config.Log)
	if err != nil {
		return nil, err
	}
	g := &Gate{config: config, saved: saved, pausesChanged: make(chan struct{}, 1)}
	g.verdict.Store(&admit.Verdict{})
	return g, nil
}

// Start puts the gate to work. The engine must have no plan yet, so that nothing slips through.
func (g *Gate) Start(running *engine.Engine) {
	g.engine = running
	g.restore()
	g.others = providers.WatchOthers(providers.OthersOptions{
		Files:       g.config.Files,
		RunLock:     g.config.PuppetRunLock,
		DisableLock: g.config.PuppetDisableLock,
		Working:     g.noteLock,
		Disabled:    g.noteDisabled,
	})
	g.noteDisabled(g.others.Disabled())
}

// restore makes no events, since the history has those of the process that took the pauses.
func (g *Gate) restore() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.machine.Advance(time.Now())
	for _, pause := range g.saved {
		g.machine.Pause(pause)
	}
	verdict := g.publish()
	g.engine.Pause(verdict.WhyPaused)
	for _, pause := range verdict.Pauses {
		g.config.Log.Info(pause.String())
	}
}

// Close ends the gate's watches and its alarm.
func (g *Gate) Close() {
	_ = g.others.Close()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	if g.alarm != nil {
		g.alarm.Stop()
	}
}

// Verdict is the decision in force.
func (g *Gate) Verdict() admit.Verdict { return *g.verdict.Load() }

// NodePaused reports whether a pause holds the whole node.
func (g *Gate) NodePaused() bool { return g.Verdict().NodePaused() }

// PausesChanged signals that a pause has started or ended. It is for one receiver.
func (g *Gate) PausesChanged() <-chan struct{} { return g.pausesChanged }

// WhyNot looks at the locks just before a change, since taking one makes no event.
func (g *Gate) WhyNot(traits resource.Traits, changes []resource.Change) string {
	if reason, held := g.others.Held(); held && !g.Verdict().Overdue {
		if !providers.IsPackageWork(reason) || !admit.BeyondPackages(traits) {
			return reason
		}
	}
	// One of taut's own commands may have begun it.
	if g.Verdict().YieldsToAnyPackageWork(changes) && g.others.PackageOperation() {
		return "a package operation is under way"
	}
	reason, _ := g.others.Disabled() // its watcher may not have been heard yet
	return reason
}

// Pause starts a pause. It takes effect even if it cannot be saved: a full disk is no reason to go on
// reverting an edit.
func (g *Gate) Pause(pause api.Pause) error {
	_, err := g.tell(func(m *admit.Machine) { m.Pause(pause) })
	return err
}

// Resume ends the pauses that are chosen, and returns them.
func (g *Gate) Resume(chosen func(api.Pause) bool) ([]api.Pause, error) {
	return g.tell(func(m *admit.Machine) { m.Resume(chosen) })
}

// Mirror follows a pause that is kept elsewhere.
func (g *Gate) Mirror(pause api.Pause, inForce bool) {
	g.notify(func(m *admit.Machine) { m.Mirror(pause, inForce) })
}

func (g *Gate) noteDisabled(reason string, disabled bool) {
	g.Mirror(api.Pause{Source: api.PausedByPuppet, Reason: reason}, disabled)
}

func (g *Gate) noteLock(reason string, held bool) {
	if held {
		g.notify(func(m *admit.Machine) { m.Lock(reason, providers.IsPackageWork(reason)) })
	} else {
		g.notify((*admit.Machine).Unlock)
	}
}

// notify is tell for news that nobody is waiting on.
func (g *Gate) notify(news func(*admit.Machine)) {
	if _, err := g.tell(news); err != nil {
		g.config.Log.Warn("could not save the pauses", zap.Error(err))
	}
}

// tell gives the machine news, and carries out what that changes.
func (g *Gate) tell(news func(*admit.Machine)) (ended []api.Pause, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, nil
	}
	earlier := g.Verdict()
	g.machine.Advance(time.Now())
	news(&g.machine)
	verdict := g.publish()
	g.enforceHold(earlier, verdict)

	started, ended := verdict.PausesSince(earlier)
	if len(started)+len(ended) == 0 {
		return nil, nil
	}
	g.engine.Pause(verdict.WhyPaused)
	g.announce(started, ended)
	if slices.ContainsFunc(slices.Concat(started, ended), api.Pause.IsLocal) {
		err = savePauses(g.config.Vardir, verdict.Pauses)
	}
	return ended, err
}

// publish shows the machine's verdict to other goroutines, and sets the alarm for its next one.
func (g *Gate) publish() admit.Verdict {
	verdict := g.machine.Verdict()
	g.verdict.Store(&verdict)
	if g.alarm != nil {
		g.alarm.Stop()
	}
	if next := g.machine.NextAlarm(); !next.IsZero() {
		g.alarm = time.AfterFunc(time.Until(next), func() { g.notify(func(*admit.Machine) {}) })
	}
	return verdict
}

func (g *Gate) enforceHold(earlier, verdict admit.Verdict) {
	switch {
	case verdict.Hold == earlier.Hold && verdict.Overdue == earlier.Overdue:
	case verdict.IsPackageWork:
		g.config.Log.Info("repairs wait: " + verdict.Hold)
		g.engine.Hold(verdict.Hold, admit.BeyondPackages)
	case verdict.Hold != "":
		g.config.Log.Info("repairs wait: " + verdict.Hold)
		g.engine.Hold(verdict.Hold, nil)
	case verdict.Overdue:
		g.config.Log.Warn("another program has held its lock for " + admit.LockPatience.String() + "; repairs go on")
		g.engine.Release()
	default:
		g.config.Log.Info("the other program has finished; checking everything")
		g.engine.Release()
	}
}

func (g *Gate) announce(started, ended []api.Pause) {
	for _, pause := range started {
		g.config.Reporter.Announce(zap.InfoLevel, api.Event{Kind: api.EventPaused, Resource: pause.Target, Message: pause.String()})
	}
	for _, pause := range ended {
		message := pause.Subject() + " is no longer paused"
		g.config.Reporter.Announce(zap.InfoLevel, api.Event{Kind: api.EventResumed, Resource: pause.Target, Message: message})
	}
	select {
	case g.pausesChanged <- struct{}{}:
	default:
	}
}
