// Package gate carries out what package admit decides. It tells that machine of pauses, plans, other programs'
// locks and the time, and keeps the engine and the pause file in step with its verdict.
//
// Plans reach the engine through the gate, so that no resource is ever in force before it is known whether
// a pause holds it.
package gate

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/admit"
	"github.com/tautcm/taut/engine/daemon/internal/report"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/wakeup"
	"github.com/tautcm/taut/providers"
	"github.com/tautcm/taut/watchers"
)

// commandPoll is how often the gate looks whether a pause's command is still running. That matters only
// once `taut pause` has been killed, since it otherwise ends the pause itself.
const commandPoll = 500 * time.Millisecond

var errClosed = errors.New("the daemon is stopping")

// Config says where a gate keeps its pauses and finds others' locks.
type Config struct {
	Vardir string
	// PuppetRunLock and PuppetDisableLock are heeded besides the usual places of those locks.
	PuppetRunLock, PuppetDisableLock string
	// Files and Reporter are nil for a one-off apply, which heeds only pauses and keeps no history.
	Files    *watchers.Files
	Reporter *report.Reporter
	Log      *zap.Logger
}

// A Gate stands between the engine and each change. Its methods may be called from any goroutine.
type Gate struct {
	config Config
	engine *engine.Engine
	others *providers.OthersWatch
	// verdict is read without mu, so that no change waits while pauses are being saved.
	verdict       atomic.Pointer[admit.Verdict]
	pausesChanged chan struct{}
	eased         chan struct{}

	mu      sync.Mutex
	machine admit.Machine
	plan    *sched.Plan
	file    pauseFile
	alarm   *time.Timer
	closed  bool
}

// New returns a gate that knows no stored pauses, for a run that changes nothing and so leaves the vardir alone.
func New(config Config) *Gate {
	g := &Gate{
		config:        config,
		file:          pauseFile{vardir: config.Vardir},
		pausesChanged: make(chan struct{}, 1),
		eased:         make(chan struct{}, 1),
	}
	g.verdict.Store(&admit.Verdict{})
	return g
}

// Open reads the pauses that an earlier process left. The vardir must be locked. Until Start, pauses are only stored.
func Open(config Config) (*Gate, error) {
	g := New(config)
	stored, err := g.file.load(config.Log)
	if err != nil {
		return nil, err
	}
	g.machine.Advance(time.Now())
	for _, pause := range stored {
		g.machine.Pause(pause)
	}
	g.machine.Resume(g.commandHasEnded)
	// These make no events, since the history has those of the process that took them.
	g.verdict.Store(new(g.machine.Verdict()))
	return g, nil
}

// Start puts the gate to work. The engine must have no plan yet, so that nothing slips through.
func (g *Gate) Start(running *engine.Engine) {
	g.engine = running
	g.engine.Pause(g.Verdict().WhyPaused)
	g.notify(func(*admit.Machine) {})
	if g.config.Files == nil {
		return
	}
	for _, pause := range g.Verdict().Pauses {
		g.config.Log.Info(pause.String())
	}
	g.watchOthers()
}

// Close ends the gate's watches and its alarm, and stores how long each pause has left.
func (g *Gate) Close() {
	if g.others != nil {
		_ = g.others.Close()
	}
	g.notify(func(m *admit.Machine) { g.file.noteTimePassed(m.LocalPauses()) })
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

// Eased signals that the verdict's MayHold may have become false for some resource. It is for one receiver.
func (g *Gate) Eased() <-chan struct{} { return g.eased }

// Swap works the pauses out for a plan, and then puts it in force.
func (g *Gate) Swap(plan *sched.Plan) sched.Difference {
	g.mu.Lock()
	defer g.mu.Unlock()
	earlier := g.Verdict()
	g.plan = plan
	g.machine.Replan(len(unitsOf(plan)))
	if !g.machine.NeedsSurvey() {
		g.publish()
		return g.engine.Swap(plan)
	}
	g.survey()
	if !g.closed {
		g.warnUnsaved(g.file.save(g.machine.LocalPauses()))
	}
	verdict := g.publish()
	// The engine has the old plan for a moment more, so it needs the pauses of both.
	g.engine.Pause(func(index *graph.Index, declaration *graph.Resource) string {
		return cmp.Or(earlier.WhyPaused(index, declaration), verdict.WhyPaused(index, declaration))
	})
	difference := g.engine.Swap(plan)
	g.engine.Pause(verdict.WhyPaused)
	wakeup.Send(g.eased)
	return difference
}

// Pause starts a pause, and returns it as the verdict shows it. It takes effect even if it cannot be stored,
// which is an error: a full disk is no reason to go on reverting an edit.
func (g *Gate) Pause(pause admit.Pause) (api.Pause, error) {
	started, err := g.tell(func(m *admit.Machine) { m.Pause(pause) })
	if len(started) == 0 {
		return pause.Pause, err // it was so short that it is over
	}
	return started[0], err
}

// Resume ends those of this node's own pauses that are chosen, and returns them.
func (g *Gate) Resume(chosen func(admit.Pause) bool) ([]api.Pause, error) {
	var ended []api.Pause
	_, err := g.tell(func(m *admit.Machine) {
		m.Resume(func(pause admit.Pause) bool {
			isChosen := pause.IsLocal() && chosen(pause)
			if isChosen {
				ended = append(ended, pause.Pause)
			}
			return isChosen
		})
	})
	return ended, err
}

// Mirror follows the pauses of a source that keeps them elsewhere.
func (g *Gate) Mirror(source api.PauseSource, pauses []admit.Pause) {
	g.notify(func(m *admit.Machine) { m.Mirror(source, pauses) })
}

// notify is tell for news that nobody is waiting on.
func (g *Gate) notify(news func(*admit.Machine)) {
	if _, err := g.tell(news); !errors.Is(err, errClosed) {
		g.warnUnsaved(err)
	}
}

// tell gives the machine news, and carries out what that changes.
func (g *Gate) tell(news func(*admit.Machine)) (started []api.Pause, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, errClosed
	}
	earlier := g.Verdict()
	g.advance()
	news(&g.machine)
	g.survey()
	// The engine acts on it before the disk has it, which may be slow.
	verdict := g.machine.Verdict()
	g.verdict.Store(new(verdict))
	g.enforceHold(earlier, verdict)

	started, ended := verdict.PausesSince(earlier)
	hasChanged := len(started)+len(ended) > 0
	if hasChanged && g.engine != nil {
		g.engine.Pause(verdict.WhyPaused)
	}
	if slices.ContainsFunc(slices.Concat(started, ended), api.Pause.IsLocal) {
		g.file.noteChanged()
	}
	err = g.file.save(g.machine.LocalPauses())
	verdict = g.publish()
	if hasChanged {
		g.announce(verdict, started, ended)
	}
	return started, err
}

func (g *Gate) advance() {
	g.machine.Advance(time.Now())
	g.machine.Resume(g.commandHasEnded)
}

func (g *Gate) commandHasEnded(pause admit.Pause) bool {
	return isForCommand(pause.Pause) && api.ReapPauseLock(g.config.Vardir, pause.ID)
}

func isForCommand(pause api.Pause) bool { return pause.IsLocal() && pause.Command != "" }

func (g *Gate) survey() {
	if !g.machine.NeedsSurvey() {
		return
	}
	known := links{}
	if g.machine.Survey(layoutOf(g.plan, known)) {
		g.file.noteChanged()
	}
	if g.plan != nil {
		g.engine.SetRealPaths(realPathsOf(g.plan, known))
	}
}

// publish shows the machine's verdict to other goroutines, and sets the alarm for its next one.
func (g *Gate) publish() admit.Verdict {
	verdict := g.machine.Verdict()
	for i, pause := range verdict.Pauses {
		verdict.Pauses[i].Unsaved = pause.IsLocal() && !g.file.has(pause.ID)
	}
	g.verdict.Store(&verdict)

	alarms := []time.Time{g.machine.NextAlarm(), g.file.dueAt}
	if slices.ContainsFunc(verdict.Pauses, isForCommand) {
		alarms = append(alarms, time.Now().Add(commandPoll))
	}
	if g.alarm != nil {
		g.alarm.Stop()
	}
	if alarms = slices.DeleteFunc(alarms, time.Time.IsZero); len(alarms) > 0 {
		next := slices.MinFunc(alarms, time.Time.Compare)
		g.alarm = time.AfterFunc(time.Until(next), func() { g.notify(func(*admit.Machine) {}) })
	}
	return verdict
}

func (g *Gate) warnUnsaved(err error) {
	if err != nil {
		g.config.Log.Warn("could not store the pauses", zap.Error(err))
	}
}

func (g *Gate) announce(verdict admit.Verdict, started, ended []api.Pause) {
	wakeup.Send(g.pausesChanged)
	if len(ended) > 0 {
		wakeup.Send(g.eased)
	}
	if g.config.Reporter == nil {
		return
	}
	for _, pause := range started {
		g.config.Reporter.Announce(zap.InfoLevel, api.Event{Kind: api.EventPaused, Resource: pause.Target, Message: pause.String()})
	}
	for _, pause := range ended {
		message := pause.Subject() + " is no longer paused"
		if slices.ContainsFunc(verdict.Pauses, func(other api.Pause) bool { return other.Target == pause.Target || other.Target == "" }) {
			message = "a pause of " + pause.Subject() + " has ended, and another still holds"
		}
		g.config.Reporter.Announce(zap.InfoLevel, api.Event{Kind: api.EventResumed, Resource: pause.Target, Message: message})
	}
}
