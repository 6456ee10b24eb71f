// Package reloader carries out what package reload decides, and so takes a deploy from its origin to the engine.
//
// One goroutine feeds the machine, and never waits for a task. Another runs the tasks,
// one at a time, and owns the worker. Other goroutines see only the published State.
package reloader

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/certname"
	"github.com/tautcm/taut/engine/daemon/internal/cluster"
	"github.com/tautcm/taut/engine/daemon/internal/reload"
	"github.com/tautcm/taut/engine/daemon/internal/report"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/internal/wakeup"
	"github.com/tautcm/taut/watchers"
)

// Config gives a reloader its rules and the parts that it drives.
type Config struct {
	Settings Settings
	// SettingsFile is watched, and Reread is called when it has changed.
	SettingsFile string
	Reread       func() (Settings, error)

	Vardir           string
	FileserverConfig string
	Settle           time.Duration
	RunInterval      time.Duration
	OnSignal         bool
	// Signals asks for a reload.
	Signals <-chan os.Signal

	Certname  *certname.Name
	Engine    *engine.Engine
	Planner   *plan.Planner
	Member    *cluster.Member
	Follower  *cluster.Follower
	Publisher *cluster.Publisher
	Files     *watchers.Files
	Reporter  *report.Reporter
	Log       *zap.Logger
}

// A Reloader keeps what is deployed in force. Its methods may be called from any goroutine.
type Reloader struct {
	config                      Config
	worker                      *worker
	standing                    atomic.Pointer[reload.Standing]
	viewChanged, settingsEdited chan struct{}
	// calls carries work to the goroutine that owns the fields below.
	calls chan func()
	// stopped is closed once that goroutine takes no more.
	stopped chan struct{}

	machine *reload.Machine
	// cancelTask is nil unless a task is running, which ends by sending to ended.
	cancelTask context.CancelFunc
	tasks      chan func() reload.Outcome
	ended      chan reload.Outcome
	// These wait for the machine to come to rest, for a reload, for a trial, for the next revert and for the running one.
	resting           []chan<- struct{}
	asking, trying    []chan<- error
	toRevert, reverts []chan<- revertReply
}

type revertReply struct {
	reverted api.Reverted
	err      error
}

// New reads no code and starts nothing.
func New(config Config) (*Reloader, error) {
	worker, err := newWorker(config)
	if err != nil {
		return nil, err
	}
	r := &Reloader{
		config:         config,
		worker:         worker,
		viewChanged:    make(chan struct{}, 1),
		settingsEdited: make(chan struct{}, 1),
		calls:          make(chan func()),
		stopped:        make(chan struct{}),
		tasks:          make(chan func() reload.Outcome, 1),
		ended:          make(chan reload.Outcome),
	}
	r.standing.Store(&reload.Standing{Reloading: true, Busy: true})
	return r, nil
}

// Run returns when the context has ended, and its last task with it.
func (r *Reloader) Run(ctx context.Context) {
	defer r.worker.close()
	settings := r.config.Files.Subscribe(r.config.SettingsFile, watchers.Itself, func(string) { wakeup.Send(r.settingsEdited) })
	defer settings.Close()
	rules := reload.Config{Settle: r.config.Settle, OnSignal: r.config.OnSignal}
	r.worker.recall(ctx, &rules)
	r.machine = reload.New(rules)
	r.machine.Advance(time.Now())
	go r.runTasks()
	defer close(r.tasks)
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	periodic := time.Tick(r.config.RunInterval)
	for ctx.Err() == nil {
		r.carryOut(ctx, r.machine.Dispatch())
		if next := r.machine.NextAlarm(); next.IsZero() {
			alarm.Stop()
		} else {
			alarm.Reset(time.Until(next))
		}
		tell := r.awaitNews(ctx, alarm.C, periodic)
		r.machine.Advance(time.Now())
		tell()
	}
	close(r.stopped)
	if r.cancelTask != nil {
		<-r.ended
	}
}

// awaitNews returns a function that tells the machine what has happened.
func (r *Reloader) awaitNews(ctx context.Context, alarm, periodic <-chan time.Time) (tell func()) {
	select {
	case <-ctx.Done():
	case <-alarm:
	case <-r.worker.watch.edited:
		return r.machine.Edited
	case <-r.worker.watch.stirred:
		return r.machine.Stirred
	case <-r.worker.factWatch.stirred:
		return r.machine.FactsStirred
	case <-r.worker.factWatch.zoneChanged:
		return r.config.Engine.ZoneChanged
	case <-r.settingsEdited:
		return r.machine.SettingsEdited
	case acted := <-r.worker.factsMayDiffer:
		return func() {
			r.machine.FactsMayDiffer()
			r.publish()
			close(acted)
		}
	case <-r.viewChanged:
		return r.machine.ViewChanged
	case <-r.config.Follower.Gate.Eased(): // exports may be waiting to be tried
		return r.machine.ViewChanged
	case <-periodic:
		r.config.Planner.NewRound()
		return r.machine.RunIntervalPassed
	case <-r.config.Signals:
		return func() { r.machine.Ask(false) }
	case request := <-r.config.Member.Reloads():
		return func() { r.noteRemoteReload(request) }
	case <-r.worker.appliedQuietly:
		return r.machine.AppliedQuietly
	case outcome := <-r.ended:
		return func() { r.finishTask(outcome) }
	case call := <-r.calls:
		return call
	}
	return func() {}
}

// noteRemoteReload draws this node's place in a reload that an admin has asked for over the bus.
func (r *Reloader) noteRemoteReload(request bus.Reload) {
	if !r.config.Member.IsMeantBy(request) {
		return
	}
	var delay time.Duration
	if request.Splay > 0 {
		delay = rand.N(request.Splay)
	}
	if r.machine.AskRemotely(delay, request.Splay) {
		r.config.Reporter.Announce(zap.InfoLevel, api.Event{Kind: api.EventReloadAsked, Message: request.By + " has asked for a reload"})
	}
}

// publish shows how the machine stands to other goroutines.
func (r *Reloader) publish() reload.Standing {
	standing := r.machine.Standing()
	r.announceTrouble(*r.standing.Load(), standing)
	r.standing.Store(&standing)
	r.config.Reporter.StateChanged()
	return standing
}

func (r *Reloader) carryOut(ctx context.Context, effects reload.Effects) {
	standing := r.publish()
	if effects.Cancel {
		r.cancelTask()
	}
	if effects.Start != nil {
		r.startTask(ctx, *effects.Start)
	}
	if !effects.CheckAllDue.IsZero() {
		r.config.Engine.CheckAll(effects.CheckAllDue)
	}
	if effects.Answer {
		answerAll(&r.asking, effects.Refusal)
	}
	if effects.TrialAnswer {
		answerAll(&r.trying, effects.TrialRefusal)
	}
	if !standing.Busy {
		answerAll(&r.resting, struct{}{})
	}
}

// answerAll never blocks, since each channel has room for its one answer.
func answerAll[T any](waiting *[]chan<- T, answer T) {
	for _, reply := range *waiting {
		reply <- answer
	}
	*waiting = nil
}

func (r *Reloader) startTask(daemonContext context.Context, task reload.Task) {
	if task.Kind == reload.Revert {
		r.reverts, r.toRevert = r.toRevert, nil
	}
	ctx, cancel := context.WithCancel(daemonContext)
	r.cancelTask = cancel
	wasStale := len(r.standing.Load().Stale) > 0
	r.tasks <- func() reload.Outcome { return r.worker.perform(ctx, task, wasStale) }
}

// runTasks keeps one goroutine for all of them. A new one would have to grow its stack again for each compile.
func (r *Reloader) runTasks() {
	for task := range r.tasks {
		r.ended <- task()
	}
}

func (r *Reloader) finishTask(outcome reload.Outcome) {
	r.cancelTask()
	r.cancelTask = nil
	r.machine.Finish(outcome)
	if r.reverts == nil {
		return
	}
	reply := revertReply{reverted: r.worker.lastRevert}
	if outcome.Result != reload.Done {
		reply.err = outcome.Err
	}
	r.publish() // whoever reverted may ask for the status at once
	answerAll(&r.reverts, reply)
}

// announceTrouble tells of what is new in a standing.
func (r *Reloader) announceTrouble(earlier, standing reload.Standing) {
	known := slices.Concat(earlier.Stale, earlier.Faults)
	isNew := func(trouble error) bool {
		return !slices.ContainsFunc(known, func(other error) bool { return other.Error() == trouble.Error() })
	}
	for _, reason := range standing.Stale {
		if !isNew(reason) {
			continue
		}
		inForce := r.worker.state().Catalog
		event := api.Event{Kind: api.EventStale, Message: reason.Error()}
		if inForce != nil {
			event.Revision = inForce.Revision
		}
		if !isFailure(reason) {
			r.config.Reporter.Announce(zap.WarnLevel, event)
			continue
		}
		r.config.Reporter.Announce(zap.ErrorLevel, event)
		if inForce != nil {
			r.config.Log.Warn("the last good catalog stays in force")
		}
	}
	for _, fault := range standing.Faults {
		if isNew(fault) {
			r.config.Log.Error(fault.Error())
		}
	}
	isNewlyDeferred := standing.Deferred != nil && earlier.Deferred == nil && !errors.Is(standing.Deferred, reload.ErrFactsSettle)
	if isNewlyDeferred && len(standing.Stale)+len(standing.Faults) == 0 {
		r.config.Log.Info(standing.Deferred.Error())
	}
}
